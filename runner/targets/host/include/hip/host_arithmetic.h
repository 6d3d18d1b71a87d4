// Bit operations and the arithmetic that HIP adds to <math.h>.
#pragma once

#include <stdint.h>

#include "host_builtin.h"

#pragma GCC visibility push(default)

HIP_HOST_BUILTIN unsigned __popc(unsigned bits) { return __builtin_popcount(bits); }
HIP_HOST_BUILTIN unsigned __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
HIP_HOST_BUILTIN int __ffs(int bits) { return __builtin_ffs(bits); }
HIP_HOST_BUILTIN int __ffsll(long long bits) { return __builtin_ffsll(bits); }
HIP_HOST_BUILTIN int __clz(int bits) { return bits ? __builtin_clz(bits) : 32; }
HIP_HOST_BUILTIN int __clzll(long long bits) { return bits ? __builtin_clzll(bits) : 64; }

HIP_HOST_BUILTIN unsigned long long __brevll(unsigned long long bits) {
  unsigned long long reversed = 0;
  for (int bit = 0; bit < 64; bit++)
    reversed = reversed << 1 | (bits >> bit & 1);
  return reversed;
}
HIP_HOST_BUILTIN unsigned __brev(unsigned bits) { return __brevll(bits) >> 32; }

// Offsets and widths wrap round at the size of the type.
#define HIP_HOST_BIT_FIELDS(T, size)                                                               \
  HIP_HOST_BUILTIN T __bitextract_u##size(T bits, unsigned offset, unsigned width) {               \
    return bits >> offset % size & ((T(1) << width % size) - 1);                                   \
  }                                                                                                \
  HIP_HOST_BUILTIN T __bitinsert_u##size(T bits, T field, unsigned offset, unsigned width) {       \
    T mask = ((T(1) << width % size) - 1) << offset % size;                                        \
    return (bits & ~mask) | (field << offset % size & mask);                                       \
  }
HIP_HOST_BIT_FIELDS(unsigned, 32)
HIP_HOST_BIT_FIELDS(uint64_t, 64)
#undef HIP_HOST_BIT_FIELDS

#define HIP_HOST_BIT_CAST(name, From, To)                                                          \
  HIP_HOST_BUILTIN To name(From value) {                                                           \
    To result;                                                                                     \
    __builtin_memcpy(&result, &value, sizeof result);                                              \
    return result;                                                                                 \
  }
HIP_HOST_BIT_CAST(__float_as_int, float, int)
HIP_HOST_BIT_CAST(__float_as_uint, float, unsigned)
HIP_HOST_BIT_CAST(__int_as_float, int, float)
HIP_HOST_BIT_CAST(__uint_as_float, unsigned, float)
HIP_HOST_BIT_CAST(__double_as_longlong, double, long long)
HIP_HOST_BIT_CAST(__longlong_as_double, long long, double)
#undef HIP_HOST_BIT_CAST

// Plain overloads, which win over std::min and std::max without clashing.
#define HIP_HOST_MIN_MAX(T)                                                                        \
  HIP_HOST_BUILTIN T min(T a, T b) { return b < a ? b : a; }                                       \
  HIP_HOST_BUILTIN T max(T a, T b) { return a < b ? b : a; }
// Beside an int, HIP makes the other number an int too.
#define HIP_HOST_MIN_MAX_AND_MIXED(T)                                                              \
  HIP_HOST_MIN_MAX(T)                                                                              \
  HIP_HOST_BUILTIN int min(T a, int b) { return min(int(a), b); }                                  \
  HIP_HOST_BUILTIN int min(int a, T b) { return min(a, int(b)); }                                  \
  HIP_HOST_BUILTIN int max(T a, int b) { return max(int(a), b); }                                  \
  HIP_HOST_BUILTIN int max(int a, T b) { return max(a, int(b)); }
HIP_HOST_MIN_MAX(int)
HIP_HOST_MIN_MAX_AND_MIXED(unsigned)
HIP_HOST_MIN_MAX_AND_MIXED(long)
HIP_HOST_MIN_MAX_AND_MIXED(unsigned long)
HIP_HOST_MIN_MAX_AND_MIXED(long long)
HIP_HOST_MIN_MAX_AND_MIXED(unsigned long long)
#undef HIP_HOST_MIN_MAX_AND_MIXED
#undef HIP_HOST_MIN_MAX
// These prefer a number to a NaN.
HIP_HOST_BUILTIN float min(float a, float b) { return __builtin_fminf(a, b); }
HIP_HOST_BUILTIN float max(float a, float b) { return __builtin_fmaxf(a, b); }
HIP_HOST_BUILTIN double min(double a, double b) { return __builtin_fmin(a, b); }
HIP_HOST_BUILTIN double max(double a, double b) { return __builtin_fmax(a, b); }

#pragma GCC visibility pop
