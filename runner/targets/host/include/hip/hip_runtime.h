// HIP on CPU threads, for the `host` target. Every test program includes this,
// so it keeps clear of the heavy C++ headers.
#pragma once

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hip_runtime_api.h"
#include "host_device.h"
#include "host_launch.h"

// These two survive preprocessing; the runner's rewrite then translates them.
#define __global__ __global__
#define __shared__ __shared__

#define __host__
#define __device__
#define __constant__
#define __managed__
#define __launch_bounds__(...)
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define hipLaunchKernelGGL(kernel, grid, block, shared_bytes, stream, ...)                         \
  kernel<<<(grid), (block), (shared_bytes), (stream)>>>(__VA_ARGS__)
