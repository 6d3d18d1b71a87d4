// HIP's wave functions. CUDA has only those that take a mask, so the others get the active lanes.
#pragma once

#include <cuda_runtime.h>

#define __lane_id()                                                                                \
  ((threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % warpSize)

// CUDA's headers may declare these names for old GPUs.
#define __shfl hip_cuda_shfl
#define __shfl_up hip_cuda_shfl_up
#define __shfl_down hip_cuda_shfl_down
#define __shfl_xor hip_cuda_shfl_xor
#define __ballot hip_cuda_ballot
#define __ballot64 hip_cuda_ballot

template <class T> __device__ T __shfl(T value, int lane, int width = 32) {
  return __shfl_sync(__activemask(), value, lane, width);
}
template <class T> __device__ T __shfl_up(T value, unsigned distance, int width = 32) {
  return __shfl_up_sync(__activemask(), value, distance, width);
}
template <class T> __device__ T __shfl_down(T value, unsigned distance, int width = 32) {
  return __shfl_down_sync(__activemask(), value, distance, width);
}
template <class T> __device__ T __shfl_xor(T value, int lane_bits, int width = 32) {
  return __shfl_xor_sync(__activemask(), value, lane_bits, width);
}
__device__ inline unsigned long long __ballot(int predicate) {
  return __ballot_sync(__activemask(), predicate);
}

// Only with brackets, since the C++ library has variables of the first two names.
#define __all(predicate) __all_sync(__activemask(), predicate)
#define __any(predicate) __any_sync(__activemask(), predicate)
#define __match_any(value) (0ull + __match_any_sync(__activemask(), value))
#define __match_all(value, all_equal) (0ull + __match_all_sync(__activemask(), value, all_equal))

#define __builtin_amdgcn_wave_barrier() __syncwarp()
#define __builtin_amdgcn_read_exec() __ballot(1)
#define __builtin_amdgcn_ballot_w64(predicate) __ballot(predicate)
#define __builtin_amdgcn_readlane(value, lane) __shfl(value, lane)
#define __builtin_amdgcn_readfirstlane(value) __shfl(value, __ffs(__activemask()) - 1)
#define __builtin_amdgcn_ds_bpermute(byte_address, value) __shfl(value, (byte_address) >> 2)
#define __builtin_amdgcn_mbcnt_lo(mask, base) ((base) + __popc((mask) & ((1u << __lane_id()) - 1)))
// A wave has no upper half here.
#define __builtin_amdgcn_mbcnt_hi(mask, base) (base)
