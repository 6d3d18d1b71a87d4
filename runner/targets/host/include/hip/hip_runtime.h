// HIP on CPU threads, for the `host` target. Every test program includes this,
// so it keeps clear of the heavy C++ headers.
#pragma once

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hip_runtime_api.h"
#include "hip_vector_types.h"
#include "host_arithmetic.h"
#include "host_assembly.h"
#include "host_atomics.h"
#include "host_device.h"
#include "host_launch.h"
#include "host_loops.h"
#include "host_wave.h"

// These survive preprocessing; the runner's rewrite then translates them, and `__noinline__`.
#define __global__ __global__
#define __shared__ __shared__
#define __device__ __device__
#define __constant__ __device__
#define __managed__ __device__
#define __launch_bounds__(...) __launch_bounds__(__VA_ARGS__)

// One pass compiles host and device code, so neither answer to `#ifdef` would be right.
#pragma GCC poison __HIP_DEVICE_COMPILE__
// The compiler would ignore these attributes, and give the type another size than HIP does.
#define address_space(number) _Pragma("GCC error \"the host target lacks address spaces\"")
#ifndef __clang__
#define ext_vector_type(size) _Pragma("GCC error \"the host target lacks ext_vector_type\"")
#endif

#define __host__
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define hipLaunchKernelGGL(kernel, grid, block, shared_bytes, stream, ...)                         \
  kernel<<<(grid), (block), (shared_bytes), (stream)>>>(__VA_ARGS__)
