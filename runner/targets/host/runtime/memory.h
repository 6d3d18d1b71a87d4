// The calls that allocate and free memory.
#pragma once

#include <stdlib.h>

#include <memory>

#include "../include/hip/host_api.h"
#include "allocations.h"
#include "captures.h"
#include "errors.h"
#include "queues.h"

namespace {

hipError_t allocate(void **pointer, Allocation allocation) {
  if (!pointer)
    return fail(hipErrorInvalidValue);
  *pointer = nullptr;
  if (!allocation.size)
    return hipSuccess;
  // One more byte keeps the address just past the end out of any other allocation.
  if (allocation.size == SIZE_MAX ||
      posix_memalign(pointer, allocation_alignment, allocation.size + 1))
    return fail(hipErrorOutOfMemory);
  Allocations().add(*pointer, allocation);
  return hipSuccess;
}

// Ends the use of an allocation. `to_free` stays null if a graph still needs the address.
hipError_t release(void *pointer, void *&to_free, MemoryKind &kind) {
  Allocations allocations;
  Allocation *allocation = allocations.starting_at(pointer);
  if (!allocation || !allocation->is_in_use || allocation->kind == MemoryKind::registered)
    return fail(hipErrorInvalidValue);
  kind = allocation->kind;
  allocation->is_in_use = false;
  if (!allocation->has_graph) {
    allocations.remove(pointer);
    to_free = pointer;
  }
  return hipSuccess;
}

hipError_t capture_allocation(ihipStream_t &stream, void **pointer, size_t size) {
  if (hipError_t error = add_node(stream, [] {}))
    return error;
  if (hipError_t error = allocate(pointer, {size, MemoryKind::graph, false, true}))
    return error;
  Graph &graph = stream.captured.capture->graph;
  graph.allocated.push_back(std::make_shared<hip_host::GraphMemory>(*pointer));
  return hipSuccess;
}

// A graph can free only what a graph has allocated.
hipError_t capture_free(ihipStream_t &stream, void *pointer) {
  MemoryKind kind = MemoryKind::device;
  if (Allocations().holding(pointer, &kind).start != pointer || kind != MemoryKind::graph ||
      !stream.captured.capture->graph.freed.insert(pointer).second)
    return fail(hipErrorInvalidValue);
  return add_node(stream, [] {});
}

bool is_device_or_cpu(int device) { return device == 0 || device == hipCpuDeviceId; }

// Memory that HIP does not know is of any size.
bool overruns(const void *pointer, size_t size) {
  Extent memory = find_memory(pointer);
  return memory && size > memory.bytes_from(pointer);
}

} // namespace

hipError_t hipMalloc(void **pointer, size_t size) {
  if (hipError_t error = check_unsafe_call())
    return error;
  return allocate(pointer, {size, MemoryKind::device});
}

hipError_t hipMallocAsync(void **pointer, size_t size, hipStream_t handle) {
  return with_stream(handle, [&](ihipStream_t &stream, Lock &) {
    if (stream.captured.capture && pointer && size)
      return capture_allocation(stream, pointer, size);
    return allocate(pointer, {size, MemoryKind::stream_ordered});
  });
}

hipError_t hipMallocManaged(void **pointer, size_t size, unsigned flags) {
  if (hipError_t error = check_unsafe_call())
    return error;
  if (!size || (flags != hipMemAttachGlobal && flags != hipMemAttachHost))
    return fail(hipErrorInvalidValue);
  return allocate(pointer, {size, MemoryKind::host_visible});
}

hipError_t hipHostMalloc(void **pointer, size_t size, unsigned flags) {
  if (hipError_t error = check_unsafe_call())
    return error;
  if (size && flags & hipHostMallocCoherent && flags & hipHostMallocNonCoherent)
    return fail(hipErrorInvalidValue);
  return allocate(pointer, {size, MemoryKind::host_visible});
}

hipError_t hipMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height) {
  if (hipError_t error = check_unsafe_call())
    return error;
  if (!pitch || width > SIZE_MAX - allocation_alignment)
    return fail(hipErrorInvalidValue);
  *pitch = (width + allocation_alignment - 1) / allocation_alignment * allocation_alignment;
  size_t size;
  if (__builtin_mul_overflow(*pitch, height, &size))
    return fail(hipErrorOutOfMemory);
  return allocate(pointer, {size, MemoryKind::device});
}

hipError_t hipHostRegister(void *pointer, size_t size, unsigned flags) {
  if (hipError_t error = check_unsafe_call())
    return error;
  if (!pointer || !size || flags > 15)
    return fail(hipErrorInvalidValue);
  Allocations allocations;
  if (allocations.holding(pointer))
    return fail(hipErrorHostMemoryAlreadyRegistered);
  allocations.add(pointer, {size, MemoryKind::registered});
  return hipSuccess;
}

hipError_t hipHostUnregister(void *pointer) {
  if (hipError_t error = check_unsafe_call())
    return error;
  if (!pointer)
    return fail(hipErrorInvalidValue);
  MemoryKind kind = MemoryKind::device;
  if (Allocations().holding(pointer, &kind).start != pointer || kind != MemoryKind::registered)
    return fail(hipErrorHostMemoryNotRegistered);
  wait_for_all_streams();
  Allocations().remove(pointer);
  return hipSuccess;
}

hipError_t hipHostGetDevicePointer(void **device, void *host, unsigned flags) {
  if (!device || flags || !find_memory(host))
    return fail(hipErrorInvalidValue);
  *device = host;
  return hipSuccess;
}

hipError_t hipFree(void *pointer) {
  if (hipError_t error = check_unsafe_call())
    return error;
  if (!pointer)
    return hipSuccess;
  void *to_free = nullptr;
  MemoryKind kind;
  if (hipError_t error = release(pointer, to_free, kind))
    return error;
  // HIP does not wait before it frees memory from hipMallocAsync.
  if (kind != MemoryKind::stream_ordered)
    wait_for_all_streams();
  free(to_free);
  return hipSuccess;
}

hipError_t hipFreeAsync(void *pointer, hipStream_t handle) {
  if (!pointer)
    return hipSuccess;
  return with_stream(handle, [&](ihipStream_t &stream, Lock &) {
    if (stream.captured.capture)
      return capture_free(stream, pointer);
    void *to_free = nullptr;
    MemoryKind kind;
    if (hipError_t error = release(pointer, to_free, kind))
      return error;
    push(stream, [=] { free(to_free); });
    return hipSuccess;
  });
}

hipError_t hipHostFree(void *pointer) { return hipFree(pointer); }

// Advice and prefetching say where pages should lie. Here there is one place, so only the
// arguments are checked.
hipError_t hipMemAdvise(const void *pointer, size_t size, hipMemoryAdvise advice, int device) {
  if (hipError_t error = check_unsafe_call())
    return error;
  if (advice > hipMemAdviseUnsetReadMostly && !is_device_or_cpu(device))
    return fail(hipErrorInvalidDevice);
  if (!pointer || !size || overruns(pointer, size))
    return fail(hipErrorInvalidValue);
  if (!find_memory(pointer) && !kernels_reach_pageable_memory())
    return fail(hipErrorInvalidValue);
  return hipSuccess;
}

hipError_t hipMemPrefetchAsync(const void *pointer, size_t size, int device, hipStream_t stream) {
  if (!pointer || !size || overruns(pointer, size))
    return fail(hipErrorInvalidValue);
  if (!is_device_or_cpu(device))
    return fail(hipErrorInvalidDevice);
  if (device != hipCpuDeviceId && !find_memory(pointer) && !kernels_reach_pageable_memory())
    return fail(hipErrorNotSupported);
  return with_stream(stream, [](ihipStream_t &, Lock &) { return hipSuccess; });
}
