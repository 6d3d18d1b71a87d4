// Copies and fills. They keep their place in a stream, and hold up the caller when HIP's do.
#pragma once

#include <string.h>

#include <vector>

#include "../include/hip/hip_runtime_api.h"
#include "allocations.h"
#include "captures.h"
#include "entries.h"
#include "errors.h"
#include "memory.h"
#include "queues.h"

namespace {

// Follows the null stream's work, and runs on the caller's thread, where a watchpoint then stops.
// HIP does not hold up the caller for work that only touches device memory. So if there is
// something to follow, such work goes into the null stream.
hipError_t run_in_null_stream(bool holds_up_caller, Work work) {
  Lock lock;
  std::vector<TaskRef> earlier = work_to_follow(device().null_stream);
  if (!holds_up_caller && !earlier.empty()) {
    push(device().null_stream, std::move(work));
    return hipSuccess;
  }
  lock.wait_for(earlier);
  lock.unlock();
  work();
  return hipSuccess;
}

hipError_t check_copy(void *to, size_t to_size, const void *from, size_t from_size,
                      hipMemcpyKind kind) {
  if (!to || !from)
    return fail(hipErrorInvalidValue);
  if (unsigned(kind) > hipMemcpyDefault)
    return fail(hipErrorInvalidMemcpyDirection);
  if (overruns(to, to_size) || overruns(from, from_size))
    return fail(hipErrorInvalidValue);
  // HIP goes by the addresses, and uses `kind` only to refuse a device side that is pageable.
  bool lacks_device_side = (kind == hipMemcpyHostToDevice && !find_memory(to)) ||
                           (kind == hipMemcpyDeviceToHost && !find_memory(from)) ||
                           (kind == hipMemcpyDeviceToDevice && !find_memory(to) && !find_memory(from));
  return lacks_device_side && !kernels_reach_pageable_memory() ? fail(hipErrorInvalidValue)
                                                               : hipSuccess;
}

hipError_t check_fill(void *to, size_t count, size_t element_size) {
  size_t size;
  if (__builtin_mul_overflow(count, element_size, &size) || !find_memory(to) || overruns(to, size))
    return fail(hipErrorInvalidValue);
  return hipSuccess;
}

template <class T> hipError_t fill(void *to, T value, size_t count) {
  if (hipError_t error = check_blocking_call())
    return error;
  if (!count)
    return hipSuccess;
  if (hipError_t error = check_fill(to, count, sizeof(T)))
    return error;
  bool holds_up_caller = !is_device_memory(to) || find_memory(to).start != to;
  return run_in_null_stream(holds_up_caller,
                            [=] { std::fill_n(static_cast<T *>(to), count, value); });
}

// `direction` is the one kind of copy to or from the host that the call allows.
hipError_t check_symbol_copy(const void *symbol, size_t symbol_size, size_t size, size_t offset,
                             hipMemcpyKind kind, hipMemcpyKind direction) {
  if (hipError_t error = check_blocking_call())
    return error;
  if (kind != direction && kind != hipMemcpyDeviceToDevice)
    return fail(hipErrorInvalidMemcpyDirection);
  Extent variable = find_variable(symbol);
  if (!variable || variable.start != symbol)
    return fail(hipErrorInvalidSymbol);
  if (variable.size != unknown_size)
    symbol_size = variable.size;
  return offset > symbol_size || size > symbol_size - offset ? fail(hipErrorInvalidValue)
                                                             : hipSuccess;
}

} // namespace

hipError_t hipMemcpy(void *to, const void *from, size_t size, hipMemcpyKind kind) {
  if (hipError_t error = check_blocking_call())
    return error;
  if (!size)
    return hipSuccess;
  if (hipError_t error = check_copy(to, size, from, size, kind))
    return error;
  bool holds_up_caller = !is_device_memory(to) || !is_device_memory(from);
  return run_in_null_stream(holds_up_caller, [=] { memmove(to, from, size); });
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t size, hipMemcpyKind kind,
                          hipStream_t handle) {
  if (!size)
    return hipSuccess;
  if (hipError_t error = check_copy(to, size, from, size, kind))
    return error;
  const bool to_pageable = !find_memory(to), from_pageable = !find_memory(from);
  return with_stream(handle, [&](ihipStream_t &stream, Lock &lock) {
    Work copy = [=] { memmove(to, from, size); };
    if (stream.captured.capture)
      return add_node(stream, copy);
    // The caller may use pageable memory again as soon as the call returns.
    if (to_pageable) {
      lock.wait_for({push(stream, copy)});
    } else if (from_pageable) {
      const char *bytes = static_cast<const char *>(from);
      std::vector<char> staged(bytes, bytes + size);
      push(stream, [to, staged = std::move(staged)] { memcpy(to, staged.data(), staged.size()); });
    } else {
      push(stream, copy);
    }
    return hipSuccess;
  });
}

hipError_t hipMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                       size_t height, hipMemcpyKind kind) {
  if (hipError_t error = check_blocking_call())
    return error;
  if (!width || !height)
    return hipSuccess;
  if (width > to_pitch || width > from_pitch)
    return fail(hipErrorInvalidPitchValue);
  auto span = [&](size_t pitch) { return pitch * (height - 1) + width; };
  if (hipError_t error = check_copy(to, span(to_pitch), from, span(from_pitch), kind))
    return error;
  return run_in_null_stream(true, [=] {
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

hipError_t hipMemset(void *to, int byte, size_t size) { return fill<unsigned char>(to, byte, size); }

hipError_t hipMemsetAsync(void *to, int byte, size_t size, hipStream_t stream) {
  if (!size)
    return hipSuccess;
  if (hipError_t error = check_fill(to, size, 1))
    return error;
  return enqueue(stream, [=] { memset(to, byte, size); });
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

hipError_t hipGetSymbolAddress(void **address, const void *symbol) {
  if (!address)
    return fail(hipErrorInvalidValue);
  if (!symbol || find_variable(symbol).start != symbol)
    return fail(hipErrorInvalidSymbol);
  *address = const_cast<void *>(symbol);
  return hipSuccess;
}

hipError_t hip_host::copy_to_symbol(const void *symbol, size_t symbol_size, const void *from,
                                    size_t size, size_t offset, hipMemcpyKind kind) {
  if (hipError_t error =
          check_symbol_copy(symbol, symbol_size, size, offset, kind, hipMemcpyHostToDevice))
    return error;
  return hipMemcpy(static_cast<char *>(const_cast<void *>(symbol)) + offset, from, size, kind);
}

hipError_t hip_host::copy_from_symbol(void *to, const void *symbol, size_t symbol_size, size_t size,
                                      size_t offset, hipMemcpyKind kind) {
  if (hipError_t error =
          check_symbol_copy(symbol, symbol_size, size, offset, kind, hipMemcpyDeviceToHost))
    return error;
  return hipMemcpy(to, static_cast<const char *>(symbol) + offset, size, kind);
}

hipError_t hipMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset,
                             hipMemcpyKind kind) {
  return hip_host::copy_to_symbol(symbol, unknown_size, from, size, offset, kind);
}

hipError_t hipMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset,
                               hipMemcpyKind kind) {
  return hip_host::copy_from_symbol(to, symbol, unknown_size, size, offset, kind);
}
