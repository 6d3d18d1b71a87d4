// Device memory is heap memory. Copies and fills keep their place in a stream.
#pragma once

#include <stdlib.h>
#include <string.h>

#include "../include/hip/host_api.h"
#include "errors.h"
#include "graphs.h"
#include "streams.h"

namespace {

constexpr size_t allocation_alignment = 256;

// A blocking call follows the null stream's work and then runs on the caller's thread.
template <class Action> hipError_t run_blocking(bool valid, Action action) {
  if (!valid)
    return fail(hipErrorInvalidValue);
  hipError_t error = hipStreamSynchronize(nullptr);
  if (error == hipSuccess)
    action();
  return error;
}

template <class T> hipError_t fill(void *to, T value, size_t count) {
  return run_blocking(to || !count, [&] {
    for (size_t index = 0; index < count; index++)
      static_cast<T *>(to)[index] = value;
  });
}

bool is_allocation(const void *pointer) {
  Lock lock;
  auto after = device().allocations.upper_bound(const_cast<void *>(pointer));
  if (after == device().allocations.begin())
    return false;
  --after;
  return pointer < static_cast<char *>(after->first) + after->second;
}

bool forget_allocation(void *pointer) {
  Lock lock;
  return !pointer || device().allocations.erase(pointer);
}

} // namespace

hipError_t hipMalloc(void **pointer, size_t size) {
  if (!pointer)
    return fail(hipErrorInvalidValue);
  *pointer = nullptr;
  if (!size)
    return hipSuccess;
  if (posix_memalign(pointer, allocation_alignment, size))
    return fail(hipErrorOutOfMemory);
  Lock lock;
  device().allocations[*pointer] = size;
  return hipSuccess;
}

hipError_t hipMallocAsync(void **pointer, size_t size, hipStream_t) {
  return hipMalloc(pointer, size);
}

hipError_t hipMallocManaged(void **pointer, size_t size, unsigned) {
  return hipMalloc(pointer, size);
}

hipError_t hipHostMalloc(void **pointer, size_t size, unsigned) { return hipMalloc(pointer, size); }

hipError_t hipMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height) {
  *pitch = (width + allocation_alignment - 1) / allocation_alignment * allocation_alignment;
  return hipMalloc(pointer, *pitch * height);
}

hipError_t hipHostGetDevicePointer(void **device, void *host, unsigned) {
  if (!device || !is_allocation(host))
    return fail(hipErrorInvalidValue);
  *device = host;
  return hipSuccess;
}

hipError_t hipFree(void *pointer) {
  hipDeviceSynchronize();
  if (!forget_allocation(pointer))
    return fail(hipErrorInvalidValue);
  free(pointer);
  return hipSuccess;
}

hipError_t hipFreeAsync(void *pointer, hipStream_t stream) {
  if (pointer && !is_allocation(pointer))
    return fail(hipErrorInvalidValue);
  return enqueue(stream, [=] {
    if (forget_allocation(pointer))
      free(pointer);
  });
}

hipError_t hipHostFree(void *pointer) { return hipFree(pointer); }

hipError_t hipMemcpy(void *to, const void *from, size_t size, hipMemcpyKind) {
  return run_blocking((to && from) || !size, [&] { memmove(to, from, size); });
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t size, hipMemcpyKind,
                          hipStream_t stream) {
  if (size && !(to && from))
    return fail(hipErrorInvalidValue);
  hipStreamCaptureStatus capture;
  if (hipError_t error = hipStreamIsCapturing(stream, &capture))
    return error;
  enqueue(stream, [=] { memmove(to, from, size); });
  // As in HIP, the caller may reuse memory that is not pinned as soon as the call returns.
  bool pinned = is_allocation(to) && is_allocation(from);
  return pinned || capture ? hipSuccess : hipStreamSynchronize(stream);
}

hipError_t hipMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                       size_t height, hipMemcpyKind) {
  return run_blocking(to && from && width <= to_pitch && width <= from_pitch, [&] {
    for (size_t row = 0; row < height; row++)
      memmove(static_cast<char *>(to) + row * to_pitch,
              static_cast<const char *>(from) + row * from_pitch, width);
  });
}

hipError_t hipMemcpyHtoD(hipDeviceptr_t to, const void *from, size_t size) {
  return hipMemcpy(to, from, size, hipMemcpyHostToDevice);
}

hipError_t hipMemcpyDtoH(void *to, hipDeviceptr_t from, size_t size) {
  return hipMemcpy(to, from, size, hipMemcpyDeviceToHost);
}

hipError_t hipMemcpyDtoD(hipDeviceptr_t to, hipDeviceptr_t from, size_t size) {
  return hipMemcpy(to, from, size, hipMemcpyDeviceToDevice);
}

hipError_t hipMemset(void *to, int byte, size_t size) {
  return run_blocking(to || !size, [&] { memset(to, byte, size); });
}

hipError_t hipMemsetAsync(void *to, int byte, size_t size, hipStream_t stream) {
  return to || !size ? enqueue(stream, [=] { memset(to, byte, size); })
                     : fail(hipErrorInvalidValue);
}

hipError_t hipMemsetD8(hipDeviceptr_t to, unsigned char value, size_t count) {
  return fill(to, value, count);
}

hipError_t hipMemsetD16(hipDeviceptr_t to, unsigned short value, size_t count) {
  return fill(to, value, count);
}

hipError_t hipMemsetD32(hipDeviceptr_t to, int value, size_t count) {
  return fill(to, value, count);
}
