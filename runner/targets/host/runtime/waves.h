// The wave functions. In each, the lanes first meet, and each then works out its own result.
#pragma once

#include <string.h>

#include "../include/hip/host_wave.h"
#include "blocks.h"
#include "errors.h"

using hip_host::LaneMask;

// Macros, since the frame must be that of the function which the kernel called.
#define MEET(value) meet(__builtin_frame_address(0), value)
#define MEET_IN(mask, value) meet_in(__builtin_frame_address(0), __func__, mask.bits, value)

namespace {

// One lane's view of the lanes that make a call with it.
template <class T> struct Lanes {
  const WaveCall &call;
  uint64_t members;
  int self = __lane_id();

  bool has(int lane) const { return members >> lane & 1; }

  // As on an AMD GPU, a lane that does not make the call reads as zero.
  T at(int lane) const {
    T value = 0;
    lane &= warpSize - 1;
    if (call.active >> lane & 1)
      memcpy(&value, &call.values[lane], sizeof value);
    return value;
  }

  // A wave is cut into segments of `width` lanes. A lane whose source is out of range reads itself.
  int segment_start(int width) const { return self & ~(width - 1); }
  T in_segment(int lane, int width) const {
    return at(segment_start(width) + (lane & (width - 1)));
  }
  T below(unsigned distance, int width) const {
    int source = self - distance;
    return at(source < segment_start(width) ? self : source);
  }
  T above(unsigned distance, int width) const {
    return at(int((self & (width - 1)) + distance) >= width ? self : self + distance);
  }
  T across(int lane_bits, int width) const {
    int source = self ^ lane_bits;
    return at(source >= segment_start(width) + width ? self : source);
  }

  uint64_t with_value(T value) const {
    uint64_t found = 0;
    for (int lane = 0; lane < warpSize; lane++)
      found |= uint64_t(has(lane) && at(lane) == value) << lane;
    return found;
  }
  uint64_t ballot() const { return members & ~with_value(0); }
  uint64_t match_all(int *all_equal) const {
    *all_equal = with_value(at(self)) == members;
    return *all_equal ? members : 0;
  }

  template <class Combine> T reduce(Combine combine) const {
    T result = at(self);
    for (int lane = 0; lane < warpSize; lane++)
      if (has(lane) && lane != self)
        result = combine(result, at(lane));
    return result;
  }
};

template <class T> Lanes<T> meet(const void *frame, T value, uint64_t mask = 0) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof value);
  const WaveCall &call = this_block().meet_in_wave(frame, bits, mask);
  return {call, call.active};
}

// HIP asserts that a mask names exactly the lanes which make the call with that mask.
template <class T> Lanes<T> meet_in(const void *frame, const char *name, uint64_t mask, T value) {
  const WaveCall &call = meet(frame, value, mask).call;
  uint64_t callers = 0;
  for (int lane = 0; lane < warpSize; lane++)
    callers |= uint64_t((call.active >> lane & 1) && call.masks[lane] == mask) << lane;
  if (callers != mask)
    die("%s has the mask 0x%lx, but the lanes that call it with that mask are 0x%lx", name, mask,
        callers);
  return {call, mask};
}

} // namespace

void __syncwarp() { MEET(0); }
void __syncwarp(LaneMask mask) { MEET_IN(mask, 0); }
unsigned long long __activemask() { return MEET(0).members; }
unsigned long long __ballot(int predicate) { return MEET(predicate).ballot(); }
unsigned long long __ballot64(int predicate) { return MEET(predicate).ballot(); }
int __all(int predicate) { return !MEET(predicate).with_value(0); }
int __any(int predicate) { return MEET(predicate).ballot() != 0; }
unsigned long long __ballot_sync(LaneMask mask, int predicate) {
  return MEET_IN(mask, predicate).ballot();
}
int __all_sync(LaneMask mask, int predicate) { return !MEET_IN(mask, predicate).with_value(0); }
int __any_sync(LaneMask mask, int predicate) { return MEET_IN(mask, predicate).ballot() != 0; }

#define DEFINE_SHUFFLE(T, name, Operand, source)                                                   \
  T name(T value, Operand operand, int width) { return MEET(value).source(operand, width); }       \
  T name##_sync(LaneMask mask, T value, Operand operand, int width) {                              \
    return MEET_IN(mask, value).source(operand, width);                                            \
  }
#define DEFINE_FOR_TYPE(T)                                                                         \
  DEFINE_SHUFFLE(T, __shfl, int, in_segment)                                                       \
  DEFINE_SHUFFLE(T, __shfl_up, unsigned, below)                                                    \
  DEFINE_SHUFFLE(T, __shfl_down, unsigned, above)                                                  \
  DEFINE_SHUFFLE(T, __shfl_xor, int, across)                                                       \
  unsigned long long __match_any(T value) { return MEET(value).with_value(value); }                \
  unsigned long long __match_all(T value, int *all_equal) {                                        \
    return MEET(value).match_all(all_equal);                                                       \
  }                                                                                                \
  unsigned long long __match_any_sync(LaneMask mask, T value) {                                    \
    return MEET_IN(mask, value).with_value(value);                                                 \
  }                                                                                                \
  unsigned long long __match_all_sync(LaneMask mask, T value, int *all_equal) {                    \
    return MEET_IN(mask, value).match_all(all_equal);                                              \
  }
HIP_HOST_LANE_TYPES(DEFINE_FOR_TYPE)

#define DEFINE_REDUCTION(T, name, result)                                                          \
  T name(LaneMask mask, T value) {                                                                 \
    return MEET_IN(mask, value).reduce([](T a, T b) { return T(result); });                        \
  }
DEFINE_REDUCTION(int, __reduce_add_sync, unsigned(a) + unsigned(b))
DEFINE_REDUCTION(int, __reduce_min_sync, std::min(a, b))
DEFINE_REDUCTION(int, __reduce_max_sync, std::max(a, b))
DEFINE_REDUCTION(unsigned, __reduce_add_sync, a + b)
DEFINE_REDUCTION(unsigned, __reduce_min_sync, std::min(a, b))
DEFINE_REDUCTION(unsigned, __reduce_max_sync, std::max(a, b))
DEFINE_REDUCTION(unsigned, __reduce_and_sync, (a & b))
DEFINE_REDUCTION(unsigned, __reduce_or_sync, a | b)
DEFINE_REDUCTION(unsigned, __reduce_xor_sync, a ^ b)

void __builtin_amdgcn_wave_barrier() { MEET(0); }
uint64_t __builtin_amdgcn_read_exec() { return MEET(0).members; }
uint64_t __builtin_amdgcn_ballot_w64(bool predicate) { return MEET(int(predicate)).ballot(); }
int __builtin_amdgcn_ds_bpermute(int byte_address, int value) {
  return MEET(value).at(byte_address >> 2);
}

int __builtin_amdgcn_readfirstlane(int value) {
  Lanes<int> lanes = MEET(value);
  return lanes.at(__builtin_ctzll(lanes.members));
}

int __builtin_amdgcn_readlane(int value, int lane) {
  Lanes<int> lanes = MEET(value);
  if (!lanes.has(lane & (warpSize - 1)))
    die("the host target cannot read lane %d with readlane, as that lane does not make the call",
        lane);
  return lanes.at(lane);
}
