// The HIP runtime API: the C calls, and the C++ overloads that wrap them.
#pragma once

#include <stddef.h>

#include "hip_version.h"
#include "host_api.h"
#include "host_launch.h"

template <class T> hipError_t hipMalloc(T **pointer, size_t size) {
  return hipMalloc((void **)pointer, size);
}
template <class T> hipError_t hipMallocAsync(T **pointer, size_t size, hipStream_t stream) {
  return hipMallocAsync((void **)pointer, size, stream);
}
template <class T>
hipError_t hipMallocManaged(T **pointer, size_t size, unsigned flags = hipMemAttachGlobal) {
  return hipMallocManaged((void **)pointer, size, flags);
}
template <class T>
hipError_t hipHostMalloc(T **pointer, size_t size, unsigned flags = hipHostMallocDefault) {
  return hipHostMalloc((void **)pointer, size, flags);
}

#pragma GCC visibility push(default)
namespace hip_host {
// `symbol_size` bounds a copy if the variable is one that the rewrite could not list.
hipError_t copy_to_symbol(const void *symbol, size_t symbol_size, const void *from, size_t size,
                          size_t offset, hipMemcpyKind kind);
hipError_t copy_from_symbol(void *to, const void *symbol, size_t symbol_size, size_t size,
                            size_t offset, hipMemcpyKind kind);
// `typed` serves if the kernel is one that the rewrite could not list.
hipError_t launch_by_address(KernelEntry typed, const Shape &shape, void **arguments,
                             bool cooperative);
} // namespace hip_host
#pragma GCC visibility pop

template <class T> hipError_t hipGetSymbolAddress(void **address, const T &symbol) {
  return hipGetSymbolAddress(address, (const void *)&symbol);
}
template <class T>
hipError_t hipMemcpyToSymbol(const T &symbol, const void *from, size_t size, size_t offset = 0,
                             hipMemcpyKind kind = hipMemcpyHostToDevice) {
  return hip_host::copy_to_symbol((const void *)&symbol, sizeof(T), from, size, offset, kind);
}
template <class T>
hipError_t hipMemcpyFromSymbol(void *to, const T &symbol, size_t size, size_t offset = 0,
                               hipMemcpyKind kind = hipMemcpyDeviceToHost) {
  return hip_host::copy_from_symbol(to, (const void *)&symbol, sizeof(T), size, offset, kind);
}

template <class... Parameters>
hipError_t hipLaunchCooperativeKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block,
                                      void **arguments, unsigned shared_bytes, hipStream_t stream) {
  using Untyped = hip_host::Untyped<void(Parameters...)>;
  return hip_host::launch_by_address({(void *)kernel, Untyped::count, Untyped::bind, 0},
                                     {grid, block, shared_bytes, stream}, arguments, true);
}
