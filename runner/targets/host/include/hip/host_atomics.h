// Atomic operations.
#pragma once

#include "host_builtin.h"
#include "host_loops.h"

#pragma GCC visibility push(default)

// A compare-and-swap loop serves integers and floating point alike.
#define HIP_HOST_ATOMIC(T, name, result)                                                           \
  HIP_HOST_BUILTIN T name(T *address, T value) {                                                   \
    T old, next;                                                                                   \
    hip_host::count_as_iterations(8);                                                              \
    __atomic_load(address, &old, __ATOMIC_SEQ_CST);                                                \
    do                                                                                             \
      next = (result);                                                                             \
    while (!__atomic_compare_exchange(address, &old, &next, false, __ATOMIC_SEQ_CST,               \
                                      __ATOMIC_SEQ_CST));                                          \
    return old;                                                                                    \
  }                                                                                                \
  HIP_HOST_BUILTIN T name##_system(T *address, T value) { return name(address, value); }
#define HIP_HOST_NUMBER_ATOMICS(T)                                                                 \
  HIP_HOST_ATOMIC(T, atomicAdd, old + value)                                                       \
  HIP_HOST_ATOMIC(T, atomicSub, old - value)                                                       \
  HIP_HOST_ATOMIC(T, atomicExch, value)                                                            \
  HIP_HOST_ATOMIC(T, atomicMin, value < old ? value : old)                                         \
  HIP_HOST_ATOMIC(T, atomicMax, value > old ? value : old)                                         \
  HIP_HOST_BUILTIN T atomicCAS(T *address, T old, T next) {                                        \
    hip_host::count_as_iterations(8);                                                              \
    __atomic_compare_exchange(address, &old, &next, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);    \
    return old;                                                                                    \
  }                                                                                                \
  HIP_HOST_BUILTIN T atomicCAS_system(T *address, T old, T next) {                                 \
    return atomicCAS(address, old, next);                                                          \
  }
#define HIP_HOST_INTEGER_ATOMICS(T)                                                                \
  HIP_HOST_NUMBER_ATOMICS(T)                                                                       \
  HIP_HOST_ATOMIC(T, atomicAnd, (old & value))                                                     \
  HIP_HOST_ATOMIC(T, atomicOr, old | value)                                                        \
  HIP_HOST_ATOMIC(T, atomicXor, old ^ value)
HIP_HOST_INTEGER_ATOMICS(int)
HIP_HOST_INTEGER_ATOMICS(unsigned)
HIP_HOST_INTEGER_ATOMICS(long)
HIP_HOST_INTEGER_ATOMICS(unsigned long)
HIP_HOST_INTEGER_ATOMICS(long long)
HIP_HOST_INTEGER_ATOMICS(unsigned long long)
HIP_HOST_NUMBER_ATOMICS(float)
HIP_HOST_NUMBER_ATOMICS(double)
HIP_HOST_ATOMIC(unsigned, atomicInc, old >= value ? 0 : old + 1)
HIP_HOST_ATOMIC(unsigned, atomicDec, old == 0 || old > value ? value : old - 1)
#undef HIP_HOST_INTEGER_ATOMICS
#undef HIP_HOST_NUMBER_ATOMICS
#undef HIP_HOST_ATOMIC

#pragma GCC visibility pop

// Clang's scoped atomics. The CPU has one scope, which is the widest.
#ifndef __HIP_MEMORY_SCOPE_SYSTEM
#define __HIP_MEMORY_SCOPE_SINGLETHREAD 1
#define __HIP_MEMORY_SCOPE_WAVEFRONT 2
#define __HIP_MEMORY_SCOPE_WORKGROUP 3
#define __HIP_MEMORY_SCOPE_AGENT 4
#define __HIP_MEMORY_SCOPE_SYSTEM 5
#endif
#define __hip_atomic_load(address, order, scope) __atomic_load_n(address, order)
#define __hip_atomic_store(address, value, order, scope) __atomic_store_n(address, value, order)
#define __hip_atomic_exchange(address, value, order, scope)                                        \
  __atomic_exchange_n(address, value, order)
#define __hip_atomic_fetch_add(address, value, order, scope)                                       \
  __atomic_fetch_add(address, value, order)
#define __hip_atomic_fetch_and(address, value, order, scope)                                       \
  __atomic_fetch_and(address, value, order)
#define __hip_atomic_fetch_or(address, value, order, scope) __atomic_fetch_or(address, value, order)
#define __hip_atomic_fetch_xor(address, value, order, scope)                                       \
  __atomic_fetch_xor(address, value, order)
#define __hip_atomic_compare_exchange_strong(address, expected, value, success, failure, scope)    \
  __atomic_compare_exchange_n(address, expected, value, false, success, failure)
#define __hip_atomic_compare_exchange_weak __hip_atomic_compare_exchange_strong
