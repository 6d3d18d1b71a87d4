// Checking a launch, and putting it into its stream.
#pragma once

#include <memory>

#include "../include/hip/hip_runtime_api.h"
#include "../include/hip/host_launch.h"
#include "allocations.h"
#include "block_threads.h"
#include "captures.h"
#include "entries.h"
#include "errors.h"
#include "limits.h"
#include "process.h"
#include "queues.h"

namespace {

bool is_valid_shape(const hip_host::Shape &shape) {
  // Along each axis, a dispatch counts its work-items in 32 bits.
  auto fits = [](uint64_t blocks, uint64_t items) {
    return blocks && items && items <= max_block_size && blocks * items <= UINT32_MAX;
  };
  return fits(shape.grid.x, shape.block.x) && fits(shape.grid.y, shape.block.y) &&
         fits(shape.grid.z, shape.block.z) && volume(shape.block) <= max_block_size;
}

hipError_t launch_kernel(const hip_host::Shape &shape, hip_host::BoundKernel kernel,
                         bool is_cooperative) {
  std::shared_ptr<void> arguments(kernel.call, kernel.destroy);
  if (!is_valid_shape(shape))
    return fail(hipErrorInvalidConfiguration);
  if (shape.shared_bytes > hip_host::max_shared_bytes)
    return fail(is_cooperative ? hipErrorCooperativeLaunchTooLarge : hipErrorInvalidValue);
  const KernelEntry *entry = find_kernel(kernel.address);
  if (entry && entry->launch_bounds && volume(shape.block) > entry->launch_bounds)
    return fail(hipErrorLaunchFailure);
  if (is_cooperative && volume(shape.grid) > max_live_blocks(shape.block))
    return fail(hipErrorCooperativeLaunchTooLarge);
  return enqueue(shape.stream, [shape, kernel, is_cooperative, arguments] {
    GridRunner(shape, kernel, is_cooperative, is_only_launch_running).run();
  });
}

} // namespace

hipError_t hip_host::submit(const Shape &shape, const BoundKernel &kernel) {
  return launch_kernel(shape, kernel, false);
}

hipError_t hip_host::launch_by_address(KernelEntry typed, const Shape &shape, void **arguments,
                                       bool cooperative) {
  if (!typed.kernel)
    return fail(hipErrorInvalidDeviceFunction);
  const KernelEntry *entry = typed.bind ? &typed : find_kernel(typed.kernel);
  if (!entry)
    die("the host target cannot launch this function by its address. That needs a kernel that is "
        "no template or member, and has no default arguments");
  if (entry->parameter_count && !arguments)
    return fail(hipErrorInvalidValue);
  return launch_kernel(shape, entry->bind(entry->kernel, {arguments, nullptr, 0}), cooperative);
}

hipError_t hipLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                           size_t shared_bytes, hipStream_t stream) {
  return hip_host::launch_by_address({const_cast<void *>(kernel), 0, nullptr, 0},
                                     {grid, block, shared_bytes, stream}, arguments, false);
}

hipError_t hipLaunchCooperativeKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                                      unsigned shared_bytes, hipStream_t stream) {
  return hip_host::launch_by_address({const_cast<void *>(kernel), 0, nullptr, 0},
                                     {grid, block, shared_bytes, stream}, arguments, true);
}

uintptr_t hip_host::address_for_kernel(uintptr_t address) {
  const char *pointer = reinterpret_cast<const char *>(address);
  // A pointer may also mark the end of an allocation. What follows a device variable is a host's,
  // though. A pointer that is not readable faults by itself.
  const bool ends_allocation = pointer && Allocations().holding(pointer - 1);
  if (!pointer || find_memory(pointer) || ends_allocation ||
      kernels_reach_pageable_memory() || !is_readable(pointer))
    return address;
  warn("a kernel's argument points to memory that HIP has not allocated, so the kernel gets an "
       "address that faults, as on a GPU. HSA_XNACK=1 allows such pointers");
  // No process has memory there, and the distance between two such pointers stays the same.
  return address | uintptr_t(1) << 55;
}
