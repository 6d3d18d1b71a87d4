// The vector types, with HIP's sizes and alignments. They are plain structs, without operators.
#pragma once

#include "host_builtin.h"

#pragma GCC visibility push(default)

#define HIP_HOST_VECTORS(name, T)                                                                  \
  struct name##1 { T x; };                                                                         \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                               \
  struct name##3 { T x, y, z; };                                                                   \
  struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; };                                         \
  HIP_HOST_BUILTIN name##1 make_##name##1(T x) { return {x}; }                                     \
  HIP_HOST_BUILTIN name##2 make_##name##2(T x, T y) { return {x, y}; }                             \
  HIP_HOST_BUILTIN name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                     \
  HIP_HOST_BUILTIN name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
HIP_HOST_VECTORS(char, char)
HIP_HOST_VECTORS(uchar, unsigned char)
HIP_HOST_VECTORS(short, short)
HIP_HOST_VECTORS(ushort, unsigned short)
HIP_HOST_VECTORS(int, int)
HIP_HOST_VECTORS(uint, unsigned)
HIP_HOST_VECTORS(long, long)
HIP_HOST_VECTORS(ulong, unsigned long)
HIP_HOST_VECTORS(longlong, long long)
HIP_HOST_VECTORS(ulonglong, unsigned long long)
HIP_HOST_VECTORS(float, float)
HIP_HOST_VECTORS(double, double)
#undef HIP_HOST_VECTORS

#pragma GCC visibility pop
