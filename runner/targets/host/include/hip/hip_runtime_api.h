// The HIP runtime API: the C calls, and the C++ overloads that wrap them.
#pragma once

#include <stddef.h>

#include "host_api.h"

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
template <class T> hipError_t hipGetSymbolAddress(void **address, T &symbol) {
  *address = (void *)&symbol;
  return hipSuccess;
}
template <class T>
hipError_t hipMemcpyToSymbol(T &symbol, const void *from, size_t size, size_t offset = 0,
                             hipMemcpyKind kind = hipMemcpyHostToDevice) {
  return hipMemcpy(offset + size <= sizeof(T) ? (char *)&symbol + offset : nullptr, from, size,
                   kind);
}
template <class T>
hipError_t hipMemcpyFromSymbol(void *to, T &symbol, size_t size, size_t offset = 0,
                               hipMemcpyKind kind = hipMemcpyDeviceToHost) {
  return hipMemcpy(to, offset + size <= sizeof(T) ? (const char *)&symbol + offset : nullptr, size,
                   kind);
}
