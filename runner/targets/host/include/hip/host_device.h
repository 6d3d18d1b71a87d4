// What kernels use: index variables, barriers, atomics and amdgcn builtins.
#pragma once

#include "host_api.h"

// An unoptimised program calls the runtime's copy of each of these, which has no debug
// information. So `step` does not enter it, and the calling line has code for a breakpoint.
#ifndef HIP_HOST_BUILTIN
#define HIP_HOST_BUILTIN extern inline __attribute__((gnu_inline))
#endif

#pragma GCC visibility push(default)

#define HIP_HOST_VECTORS(name, T)                                                                  \
  struct name##2 { T x, y; };                                                                      \
  struct name##3 { T x, y, z; };                                                                   \
  struct name##4 { T x, y, z, w; };                                                                \
  HIP_HOST_BUILTIN name##2 make_##name##2(T x, T y) { return {x, y}; }                             \
  HIP_HOST_BUILTIN name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                     \
  HIP_HOST_BUILTIN name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
HIP_HOST_VECTORS(int, int)
HIP_HOST_VECTORS(uint, unsigned)
HIP_HOST_VECTORS(float, float)
HIP_HOST_VECTORS(double, double)
#undef HIP_HOST_VECTORS

extern "C" {
extern __thread uint3 threadIdx, blockIdx, blockDim, gridDim;
void __syncthreads();
int __syncthreads_count(int predicate);
void __builtin_amdgcn_s_sleep(int periods);
long long clock64();
}

constexpr int warpSize = 64;

namespace hip_host {
// The runtime has no debug information, and the compiler describes only the
// declarations that are used. This use lets a debugger print all four.
__attribute__((used)) static unsigned describe_indices() {
  return threadIdx.x + blockIdx.x + blockDim.x + gridDim.x;
}
} // namespace hip_host

#define HIP_HOST_AXIS(axis)                                                                        \
  HIP_HOST_BUILTIN unsigned __builtin_amdgcn_workitem_id_##axis() { return threadIdx.axis; }       \
  HIP_HOST_BUILTIN unsigned __builtin_amdgcn_workgroup_id_##axis() { return blockIdx.axis; }       \
  HIP_HOST_BUILTIN unsigned __builtin_amdgcn_workgroup_size_##axis() { return blockDim.axis; }     \
  HIP_HOST_BUILTIN unsigned __builtin_amdgcn_grid_size_##axis() {                                  \
    return gridDim.axis * blockDim.axis;                                                           \
  }
HIP_HOST_AXIS(x)
HIP_HOST_AXIS(y)
HIP_HOST_AXIS(z)
#undef HIP_HOST_AXIS

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

HIP_HOST_BUILTIN unsigned __lane_id() {
  return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % warpSize;
}
HIP_HOST_BUILTIN int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) > 0; }
HIP_HOST_BUILTIN int __syncthreads_and(int predicate) { return !__syncthreads_count(!predicate); }
HIP_HOST_BUILTIN void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
HIP_HOST_BUILTIN void __threadfence_block() { __threadfence(); }
HIP_HOST_BUILTIN void __threadfence_system() { __threadfence(); }
HIP_HOST_BUILTIN long long wall_clock64() { return clock64(); }
HIP_HOST_BUILTIN int __popc(unsigned bits) { return __builtin_popcount(bits); }
HIP_HOST_BUILTIN int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
HIP_HOST_BUILTIN int __ffs(int bits) { return __builtin_ffs(bits); }
HIP_HOST_BUILTIN int __clz(int bits) { return bits ? __builtin_clz(bits) : 32; }

HIP_HOST_BUILTIN unsigned __builtin_amdgcn_wavefrontsize() { return warpSize; }
HIP_HOST_BUILTIN void __builtin_amdgcn_s_barrier() { __syncthreads(); }
HIP_HOST_BUILTIN void __builtin_amdgcn_fence(int, const char *) { __threadfence(); }
HIP_HOST_BUILTIN void __builtin_amdgcn_s_waitcnt(int) { __threadfence(); }
HIP_HOST_BUILTIN uint64_t __builtin_amdgcn_s_memtime() { return clock64(); }
HIP_HOST_BUILTIN uint64_t __builtin_amdgcn_s_memrealtime() { return clock64(); }
// Scheduling hints, which change no result.
HIP_HOST_BUILTIN void __builtin_amdgcn_s_setprio(short) {}
HIP_HOST_BUILTIN void __builtin_amdgcn_wave_barrier() {}

// Plain overloads, which win over std::min and std::max without clashing.
#define HIP_HOST_MIN_MAX(T)                                                                        \
  HIP_HOST_BUILTIN T min(T a, T b) { return b < a ? b : a; }                                       \
  HIP_HOST_BUILTIN T max(T a, T b) { return a < b ? b : a; }
HIP_HOST_MIN_MAX(int)
HIP_HOST_MIN_MAX(unsigned)
HIP_HOST_MIN_MAX(long)
HIP_HOST_MIN_MAX(unsigned long)
HIP_HOST_MIN_MAX(long long)
HIP_HOST_MIN_MAX(unsigned long long)
HIP_HOST_MIN_MAX(float)
HIP_HOST_MIN_MAX(double)
#undef HIP_HOST_MIN_MAX

// A compare-and-swap loop serves integers and floating point alike.
#define HIP_HOST_ATOMIC(T, name, result)                                                           \
  HIP_HOST_BUILTIN T name(T *address, T value) {                                                   \
    T old, next;                                                                                   \
    __atomic_load(address, &old, __ATOMIC_SEQ_CST);                                                \
    do                                                                                             \
      next = (result);                                                                             \
    while (!__atomic_compare_exchange(address, &old, &next, false, __ATOMIC_SEQ_CST,               \
                                      __ATOMIC_SEQ_CST));                                          \
    return old;                                                                                    \
  }                                                                                                \
  HIP_HOST_BUILTIN T name##_system(T *address, T value) { return name(address, value); }
#define HIP_HOST_NUMBER_ATOMICS(T)                                                                 \
  HIP_HOST_ATOMIC(T, atomicAdd, old + value)                                                       \
  HIP_HOST_ATOMIC(T, atomicSub, old - value)                                                       \
  HIP_HOST_ATOMIC(T, atomicExch, value)                                                            \
  HIP_HOST_ATOMIC(T, atomicMin, min(old, value))                                                   \
  HIP_HOST_ATOMIC(T, atomicMax, max(old, value))                                                   \
  HIP_HOST_BUILTIN T atomicCAS(T *address, T old, T next) {                                        \
    __atomic_compare_exchange(address, &old, &next, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);    \
    return old;                                                                                    \
  }
#define HIP_HOST_INTEGER_ATOMICS(T)                                                                \
  HIP_HOST_NUMBER_ATOMICS(T)                                                                       \
  HIP_HOST_ATOMIC(T, atomicAnd, (old & value))                                                     \
  HIP_HOST_ATOMIC(T, atomicOr, old | value)                                                        \
  HIP_HOST_ATOMIC(T, atomicXor, old ^ value)
HIP_HOST_INTEGER_ATOMICS(int)
HIP_HOST_INTEGER_ATOMICS(unsigned)
HIP_HOST_INTEGER_ATOMICS(long)
HIP_HOST_INTEGER_ATOMICS(unsigned long)
HIP_HOST_INTEGER_ATOMICS(long long)
HIP_HOST_INTEGER_ATOMICS(unsigned long long)
HIP_HOST_NUMBER_ATOMICS(float)
HIP_HOST_NUMBER_ATOMICS(double)
HIP_HOST_ATOMIC(unsigned, atomicInc, old >= value ? 0 : old + 1)
HIP_HOST_ATOMIC(unsigned, atomicDec, old == 0 || old > value ? value : old - 1)
#undef HIP_HOST_INTEGER_ATOMICS
#undef HIP_HOST_NUMBER_ATOMICS
#undef HIP_HOST_ATOMIC

#pragma GCC visibility pop
