// The atomic operations that HIP has and CUDA lacks.
#pragma once

#include <cuda_runtime.h>
#include <string.h>

namespace hip_cuda {

template <class T> struct Same { using Type = T; };
template <size_t Size> struct Word;
template <> struct Word<4> { using Type = unsigned; };
template <> struct Word<8> { using Type = unsigned long long; };

// Replaces the value by `change(value)`, and returns the old one.
template <class T, class Change> __device__ T update(T *address, Change change) {
  using Bits = typename Word<sizeof(T)>::Type;
  for (Bits seen = *reinterpret_cast<volatile Bits *>(address);;) {
    T old;
    memcpy(&old, &seen, sizeof old);
    T next = change(old);
    Bits expected = seen, next_bits;
    memcpy(&next_bits, &next, sizeof next);
    seen = atomicCAS_system(reinterpret_cast<Bits *>(address), expected, next_bits);
    if (seen == expected)
      return old;
  }
}

template <class T> __device__ bool have_same_bits(T a, T b) {
  typename Word<sizeof(T)>::Type first, second;
  memcpy(&first, &a, sizeof a);
  memcpy(&second, &b, sizeof b);
  return first == second;
}

template <class T> __device__ T after_fence(T value) {
  __threadfence_system();
  return value;
}

template <class T> __device__ T load(const T *address) {
  return *const_cast<const volatile T *>(address);
}

template <class T> __device__ void store(T *address, typename Same<T>::Type value) {
  __threadfence_system();
  *const_cast<volatile T *>(address) = value;
  __threadfence_system();
}

template <class T>
__device__ bool compare_exchange(T *address, T *expected, typename Same<T>::Type next) {
  T wanted = *expected;
  *expected = atomicCAS_system(address, wanted, next);
  return have_same_bits(*expected, wanted);
}

} // namespace hip_cuda

// These are templates, so CUDA's own function wins for each type that it has one for.
#define HIP_CUDA_ATOMIC(name, result)                                                              \
  template <class T> __device__ T name(T *address, typename hip_cuda::Same<T>::Type value) {       \
    return hip_cuda::update(address, [=](T old) { return T(result); });                            \
  }
HIP_CUDA_ATOMIC(atomicAdd, old + value)
HIP_CUDA_ATOMIC(atomicSub, old - value)
HIP_CUDA_ATOMIC(atomicExch, value)
HIP_CUDA_ATOMIC(atomicMin, value < old ? value : old)
HIP_CUDA_ATOMIC(atomicMax, value > old ? value : old)
HIP_CUDA_ATOMIC(atomicAnd, (old & value))
HIP_CUDA_ATOMIC(atomicOr, old | value)
HIP_CUDA_ATOMIC(atomicXor, old ^ value)
#undef HIP_CUDA_ATOMIC

template <class T>
__device__ T atomicCAS(T *address, typename hip_cuda::Same<T>::Type expected,
                       typename hip_cuda::Same<T>::Type next) {
  auto change = [=](T old) { return hip_cuda::have_same_bits(old, expected) ? next : old; };
  return hip_cuda::update(address, change);
}

// Clang's scoped atomics. Each gets the strictest order, whichever it asks for.
#define HIP_CUDA_FENCED(operation) (__threadfence_system(), hip_cuda::after_fence(operation))
#define __HIP_MEMORY_SCOPE_SINGLETHREAD 1
#define __HIP_MEMORY_SCOPE_WAVEFRONT 2
#define __HIP_MEMORY_SCOPE_WORKGROUP 3
#define __HIP_MEMORY_SCOPE_AGENT 4
#define __HIP_MEMORY_SCOPE_SYSTEM 5
#define __hip_atomic_load(address, order, scope) HIP_CUDA_FENCED(hip_cuda::load(address))
#define __hip_atomic_store(address, value, order, scope) hip_cuda::store(address, value)
#define __hip_atomic_exchange(address, value, order, scope)                                        \
  HIP_CUDA_FENCED(atomicExch_system(address, value))
#define __hip_atomic_fetch_add(address, value, order, scope)                                       \
  HIP_CUDA_FENCED(atomicAdd_system(address, value))
#define __hip_atomic_fetch_and(address, value, order, scope)                                       \
  HIP_CUDA_FENCED(atomicAnd_system(address, value))
#define __hip_atomic_fetch_or(address, value, order, scope)                                        \
  HIP_CUDA_FENCED(atomicOr_system(address, value))
#define __hip_atomic_fetch_xor(address, value, order, scope)                                       \
  HIP_CUDA_FENCED(atomicXor_system(address, value))
#define __hip_atomic_compare_exchange_strong(address, expected, value, success, failure, scope)    \
  HIP_CUDA_FENCED(hip_cuda::compare_exchange(address, expected, value))
#define __hip_atomic_compare_exchange_weak __hip_atomic_compare_exchange_strong
