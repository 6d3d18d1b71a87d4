// What the runner's rewrite of `<<<>>>`, `__global__` and `extern __shared__` calls.
#pragma once

#include "host_api.h"

namespace hip_host {

struct Shape {
  dim3 grid, block;
  size_t shared_bytes;
  hipStream_t stream;
};

// A kernel with copies of its arguments. `run` executes one work-item.
struct BoundKernel {
  void *call;
  void (*run)(void *call);
  void (*destroy)(void *call);
};

#pragma GCC visibility push(default)
hipError_t submit(const Shape &shape, BoundKernel kernel);
void *dynamic_shared_memory();
#pragma GCC visibility pop

template <class Call> void run_call(void *call) { (*static_cast<Call *>(call))(); }
template <class Call> void destroy_call(void *call) { delete static_cast<Call *>(call); }

template <class Kernel, class... Arguments>
BoundKernel bind_arguments(Kernel kernel, Arguments... arguments) {
  auto call = [=]() mutable { kernel(arguments...); };
  using Call = decltype(call);
  return {new Call(call), run_call<Call>, destroy_call<Call>};
}

// A name that stands for one function: its parameter types convert the arguments at the launch.
template <class ByName, class... Parameters> struct TypedLaunch {
  Shape shape;
  void (*kernel)(Parameters...);
  ByName by_name;

  void operator()(Parameters... arguments) const {
    submit(shape, hip_host::bind_arguments(kernel, arguments...));
  }
  // Default arguments belong to the name, not to the pointer.
  template <class... Arguments,
            class = char[sizeof...(Arguments) != sizeof...(Parameters) ? 1 : -1]>
  void operator()(Arguments... arguments) const {
    submit(shape, hip_host::bind_arguments(by_name, arguments...));
  }
};

// An overloaded name, or a template with deduced arguments: the call by name picks the function.
template <class ByName> struct NamedLaunch {
  Shape shape;
  ByName by_name;

  template <class... Arguments> void operator()(Arguments... arguments) const {
    submit(shape, hip_host::bind_arguments(by_name, arguments...));
  }
};

template <class ByName> struct Resolve {
  Shape shape;
  ByName by_name;

  template <class... Parameters>
  TypedLaunch<ByName, Parameters...> operator()(void (*kernel)(Parameters...)) const {
    return {shape, kernel, by_name};
  }
};

template <class Offer, class ByName>
auto choose(Offer offer, Resolve<ByName> resolve, int) -> decltype(offer(resolve)) {
  return offer(resolve);
}
template <class Offer, class ByName>
NamedLaunch<ByName> choose(Offer, Resolve<ByName> resolve, long) {
  return {resolve.shape, resolve.by_name};
}

// `offer(f)` is `f(kernel)` and `by_name(arguments...)` is `kernel(arguments...)`.
template <class Offer, class ByName>
auto launch(Offer offer, ByName by_name, dim3 grid, dim3 block, size_t shared_bytes = 0,
            hipStream_t stream = nullptr) {
  return hip_host::choose(offer, Resolve<ByName>{{grid, block, shared_bytes, stream}, by_name}, 0);
}

struct DynamicShared {
  template <class T> operator T *() const { return static_cast<T *>(dynamic_shared_memory()); }
};

// hipModuleLaunchKernel's arguments: a pointer to each, or all of them in one buffer.
struct UntypedArguments {
  void **pointers;
  char *buffer;
  size_t offset;

  template <class T> T &next() {
    if (pointers)
      return *static_cast<T *>(*pointers++);
    size_t start = (offset + alignof(T) - 1) / alignof(T) * alignof(T);
    offset = start + sizeof(T);
    return *reinterpret_cast<T *>(buffer + start);
  }
};

// Each plain kernel has one in the section `hip_kernels`, since a symbol says nothing of types.
struct KernelEntry {
  void *kernel;
  size_t parameter_count;
  BoundKernel (*bind)(void *kernel, UntypedArguments arguments);
};

template <class T> struct Stored { using Type = T; };
template <class T> struct Stored<T &> { using Type = T; };

template <class Signature> struct Untyped;
template <class... Parameters> struct Untyped<void(Parameters...)> {
  using Pointer = void (*)(Parameters...);
  static constexpr size_t count = sizeof...(Parameters);
  BoundKernel bound;

  Untyped(Pointer kernel, Parameters... arguments)
      : bound(hip_host::bind_arguments(kernel, arguments...)) {}

  static BoundKernel bind(void *kernel, [[maybe_unused]] UntypedArguments arguments) {
    // Braces fix the order in which the arguments are read.
    return Untyped{reinterpret_cast<Pointer>(kernel),
                   arguments.next<typename Stored<Parameters>::Type>()...}
        .bound;
  }
};

} // namespace hip_host
