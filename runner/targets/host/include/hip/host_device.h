// What a work-item knows of its place, and its barriers, fences, clocks and traps.
#pragma once

#include "hip_vector_types.h"
#include "host_api.h"
#include "host_builtin.h"

#pragma GCC visibility push(default)

extern "C" {
extern __thread uint3 threadIdx, blockIdx, blockDim, gridDim;
void __syncthreads();
int __syncthreads_count(int predicate);
void __builtin_amdgcn_s_sleep(int periods);
long long clock64();
}

namespace hip_host {
void synchronize_grid();
bool is_cooperative_launch();
bool is_being_debugged();
void raise_debug_trap();
} // namespace hip_host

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

HIP_HOST_BUILTIN unsigned __builtin_amdgcn_wavefrontsize() { return warpSize; }
HIP_HOST_BUILTIN void __builtin_amdgcn_s_barrier() { __syncthreads(); }
HIP_HOST_BUILTIN void __builtin_amdgcn_fence(int, const char *) { __threadfence(); }
HIP_HOST_BUILTIN void __builtin_amdgcn_s_waitcnt(int) { __threadfence(); }
HIP_HOST_BUILTIN uint64_t __builtin_amdgcn_s_memtime() { return clock64(); }
HIP_HOST_BUILTIN uint64_t __builtin_amdgcn_s_memrealtime() { return clock64(); }
// A scheduling hint, which changes no result.
HIP_HOST_BUILTIN void __builtin_amdgcn_s_setprio(short) {}

#pragma GCC visibility pop

// As on an AMD GPU, the debug trap does nothing unless a debugger is attached.
#ifdef __x86_64__
// The `nop` keeps the stop on the line of the trap.
#define __builtin_debugtrap()                                                                      \
  (::hip_host::is_being_debugged() ? __extension__({ __asm__ volatile("int3; nop"); }) : void())
#else
#define __builtin_debugtrap()                                                                      \
  (::hip_host::is_being_debugged() ? ::hip_host::raise_debug_trap() : void())
#endif
// A GPU reports a trap as SIGABRT.
#define __builtin_verbose_trap(category, message) __builtin_abort()
