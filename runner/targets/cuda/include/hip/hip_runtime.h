// The part of HIP that the `host` target has, spelt in CUDA for nvcc.
#pragma once

#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cuda_atomics.h"
#include "cuda_wave.h"
#include "hip_runtime_api.h"

#define __HIPCC__ 1

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define hipLaunchKernelGGL(kernel, grid, block, shared_bytes, stream, ...)                         \
  kernel<<<(grid), (block), (shared_bytes), (stream)>>>(__VA_ARGS__)

// Index variables.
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

// Offsets and widths wrap round at the size of the type.
#define HIP_CUDA_BIT_FIELDS(T, size)                                                               \
  __device__ inline T __bitextract_u##size(T bits, unsigned offset, unsigned width) {              \
    return bits >> offset % size & ((T(1) << width % size) - 1);                                   \
  }                                                                                                \
  __device__ inline T __bitinsert_u##size(T bits, T field, unsigned offset, unsigned width) {      \
    T mask = ((T(1) << width % size) - 1) << offset % size;                                        \
    return (bits & ~mask) | (field << offset % size & mask);                                       \
  }
HIP_CUDA_BIT_FIELDS(unsigned, 32)
HIP_CUDA_BIT_FIELDS(uint64_t, 64)
#undef HIP_CUDA_BIT_FIELDS

#define wall_clock64() clock64()

// amdgcn builtins. A sleep period is about 64 cycles.
#define __builtin_amdgcn_s_sleep(periods) __nanosleep((periods) * 40)
#define __builtin_amdgcn_s_barrier() __syncthreads()
#define __builtin_amdgcn_fence(order, scope) __threadfence_system()
#define __builtin_amdgcn_s_memtime() clock64()
#define __builtin_amdgcn_s_memrealtime() clock64()
#define __builtin_amdgcn_s_waitcnt(counts) __threadfence_system()
#define __builtin_amdgcn_s_setprio(priority) void()
#define __builtin_amdgcn_wavefrontsize() warpSize
#define __builtin_amdgcn_workitem_id_x() threadIdx.x
#define __builtin_amdgcn_workitem_id_y() threadIdx.y
#define __builtin_amdgcn_workitem_id_z() threadIdx.z
#define __builtin_amdgcn_workgroup_id_x() blockIdx.x
#define __builtin_amdgcn_workgroup_id_y() blockIdx.y
#define __builtin_amdgcn_workgroup_id_z() blockIdx.z
#define __builtin_amdgcn_workgroup_size_x() blockDim.x
#define __builtin_amdgcn_workgroup_size_y() blockDim.y
#define __builtin_amdgcn_workgroup_size_z() blockDim.z
#define __builtin_amdgcn_grid_size_x() (gridDim.x * blockDim.x)
#define __builtin_amdgcn_grid_size_y() (gridDim.y * blockDim.y)
#define __builtin_amdgcn_grid_size_z() (gridDim.z * blockDim.z)
