// The functions in which the lanes of a wave meet. The runner's rewrite knows them by name, in
// `hip_syntax/loops.rs`, since it must follow the loops of a file that uses one.
#pragma once

#include "host_builtin.h"
#include "host_device.h"

#define HIP_HOST_LANE_TYPES(X)                                                                     \
  X(int) X(unsigned) X(long) X(unsigned long) X(long long) X(unsigned long long) X(float) X(double)

#pragma GCC visibility push(default)

namespace hip_host {
// The lanes that a `_sync` function names. HIP refuses a mask of 32 bits too, as it leaves out
// half of a wave.
struct LaneMask {
  unsigned long long bits;

  template <class T>
  __attribute__((always_inline, artificial)) constexpr LaneMask(T bits) : bits(bits) {
    static_assert(sizeof(T) == 8, "the mask of a wave function must be a 64-bit integer");
  }
};
} // namespace hip_host

void __syncwarp();
void __syncwarp(hip_host::LaneMask mask);
unsigned long long __activemask();
unsigned long long __ballot(int predicate);
unsigned long long __ballot64(int predicate);
int __all(int predicate);
int __any(int predicate);
unsigned long long __ballot_sync(hip_host::LaneMask mask, int predicate);
int __all_sync(hip_host::LaneMask mask, int predicate);
int __any_sync(hip_host::LaneMask mask, int predicate);

#define HIP_HOST_DECLARE(T)                                                                        \
  T __shfl(T value, int lane, int width = warpSize);                                               \
  T __shfl_up(T value, unsigned distance, int width = warpSize);                                   \
  T __shfl_down(T value, unsigned distance, int width = warpSize);                                 \
  T __shfl_xor(T value, int lane_bits, int width = warpSize);                                      \
  T __shfl_sync(hip_host::LaneMask mask, T value, int lane, int width = warpSize);                 \
  T __shfl_up_sync(hip_host::LaneMask mask, T value, unsigned distance, int width = warpSize);     \
  T __shfl_down_sync(hip_host::LaneMask mask, T value, unsigned distance, int width = warpSize);   \
  T __shfl_xor_sync(hip_host::LaneMask mask, T value, int lane_bits, int width = warpSize);        \
  unsigned long long __match_any(T value);                                                         \
  unsigned long long __match_all(T value, int *all_equal);                                         \
  unsigned long long __match_any_sync(hip_host::LaneMask mask, T value);                           \
  unsigned long long __match_all_sync(hip_host::LaneMask mask, T value, int *all_equal);
HIP_HOST_LANE_TYPES(HIP_HOST_DECLARE)
#undef HIP_HOST_DECLARE

int __reduce_add_sync(hip_host::LaneMask mask, int value);
int __reduce_min_sync(hip_host::LaneMask mask, int value);
int __reduce_max_sync(hip_host::LaneMask mask, int value);
unsigned __reduce_add_sync(hip_host::LaneMask mask, unsigned value);
unsigned __reduce_min_sync(hip_host::LaneMask mask, unsigned value);
unsigned __reduce_max_sync(hip_host::LaneMask mask, unsigned value);
unsigned __reduce_and_sync(hip_host::LaneMask mask, unsigned value);
unsigned __reduce_or_sync(hip_host::LaneMask mask, unsigned value);
unsigned __reduce_xor_sync(hip_host::LaneMask mask, unsigned value);

void __builtin_amdgcn_wave_barrier();
uint64_t __builtin_amdgcn_read_exec();
uint64_t __builtin_amdgcn_ballot_w64(bool predicate);
int __builtin_amdgcn_readfirstlane(int value);
int __builtin_amdgcn_readlane(int value, int lane);
int __builtin_amdgcn_ds_bpermute(int byte_address, int value);

// These count the bits of `mask` below the lane's own, in the lower and the upper half of a wave.
HIP_HOST_BUILTIN unsigned __builtin_amdgcn_mbcnt_lo(unsigned mask, unsigned base) {
  return base + __builtin_popcount(mask & unsigned((1ull << __lane_id()) - 1));
}
HIP_HOST_BUILTIN unsigned __builtin_amdgcn_mbcnt_hi(unsigned mask, unsigned base) {
  return base + __builtin_popcount(mask & unsigned(((1ull << __lane_id()) - 1) >> 32));
}

#pragma GCC visibility pop
