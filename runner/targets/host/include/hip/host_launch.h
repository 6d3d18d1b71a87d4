// What the runner's rewrite of `<<<>>>`, `__global__`, `__device__` and `__shared__` calls.
#pragma once

#include "host_api.h"
#include "host_arguments.h"

namespace hip_host {

struct Shape {
  dim3 grid, block;
  size_t shared_bytes;
  hipStream_t stream;
};

// A kernel with copies of its arguments. `run` executes one work-item.
struct BoundKernel {
  const void *address; // Null if only a call by name can pick the function.
  void *call;
  void (*run)(void *call);
  void (*destroy)(void *call);
};

#pragma GCC visibility push(default)
hipError_t submit(const Shape &shape, const BoundKernel &kernel);
void *dynamic_shared_memory();
void check_launch_bounds(unsigned max_block_size);
#pragma GCC visibility pop

template <class Call> void run_call(void *call) { (*static_cast<Call *>(call))(); }
template <class Call> void destroy_call(void *call) { delete static_cast<Call *>(call); }

template <class Kernel, class... Kept>
BoundKernel bind_call(const void *address, Kernel kernel, Kept... arguments) {
  auto call = [=]() mutable { kernel(arguments.passed()...); };
  using Call = decltype(call);
  return {address, new Call(call), run_call<Call>, destroy_call<Call>};
}

template <class... Parameters>
BoundKernel bind_parameters(void (*kernel)(Parameters...), Argument<Parameters>... arguments) {
  auto *as_passed = reinterpret_cast<void (*)(typename Argument<Parameters>::Parameter...)>(kernel);
  return hip_host::bind_call((const void *)kernel, as_passed, arguments...);
}

// Picks, of the functions that a name stands for, the one with exactly these parameters.
template <class... Parameters> struct Exact {
  auto operator()(void (*kernel)(Parameters...)) const { return kernel; }
};

// An overloaded name, or a template with deduced arguments: the call by name picks the function.
template <class Offer, class ByName> struct NamedLaunch {
  Shape shape;
  Offer offer;
  ByName by_name;

  template <class... Arguments> void operator()(Arguments... arguments) const {
    submit(shape, bind(0, arguments...));
  }

  // A stand-in can be passed only through a pointer to the function.
  template <class... Arguments, class = char[(is_copied_as_bytes<Arguments> && ...) ? -1 : 1]>
  auto bind(int, Arguments &...arguments) const
      -> decltype(offer(Exact<Arguments...>()), BoundKernel()) {
    return hip_host::bind_parameters(offer(Exact<Arguments...>()), Argument<Arguments>(arguments)...);
  }
  template <class... Arguments> BoundKernel bind(long, Arguments &...arguments) const {
    static_assert((is_copied_as_bytes<Arguments> && ...),
                  "with an argument that has its own copy constructor or destructor, the host target "
                  "needs every argument written out, and of exactly its parameter's type");
    return hip_host::bind_call(nullptr, by_name, Argument<Arguments>(arguments)...);
  }
};

// A name that stands for one function: its parameter types convert the arguments at the launch.
template <class Named, class... Parameters> struct TypedLaunch {
  Named named;
  void (*kernel)(Parameters...);

  void operator()(Parameters... arguments) const {
    submit(named.shape, hip_host::bind_parameters(kernel, Argument<Parameters>(arguments)...));
  }
  template <class... Arguments,
            class = char[sizeof...(Arguments) != sizeof...(Parameters) ? 1 : -1]>
  void operator()(Arguments... arguments) const {
    BoundKernel bound = named.bind(0, arguments...);
    // Default arguments belong to the name, not to the pointer. More arguments than parameters mean
    // an overloaded name, for which deduction has picked the function that has none.
    if (sizeof...(Arguments) < sizeof...(Parameters))
      bound.address = (const void *)kernel;
    submit(named.shape, bound);
  }
};

template <class Named> struct Resolve {
  Named named;

  template <class... Parameters>
  TypedLaunch<Named, Parameters...> operator()(void (*kernel)(Parameters...)) const {
    return {named, kernel};
  }
};

template <class Named> auto choose(Named named, int) -> decltype(named.offer(Resolve<Named>{named})) {
  return named.offer(Resolve<Named>{named});
}
template <class Named> Named choose(Named named, long) { return named; }

// `offer(f)` is `f(kernel)` and `by_name(arguments...)` is `kernel(arguments...)`.
template <class Offer, class ByName>
auto launch(Offer offer, ByName by_name, dim3 grid, dim3 block, size_t shared_bytes = 0,
            hipStream_t stream = nullptr) {
  return hip_host::choose(
      NamedLaunch<Offer, ByName>{{grid, block, shared_bytes, stream}, offer, by_name}, 0);
}

struct DynamicShared {
  template <class T> operator T *() const { return static_cast<T *>(dynamic_shared_memory()); }
};

// The arguments of a launch by address: a pointer to each, or all of them in one buffer.
struct UntypedArguments {
  void **pointers;
  char *buffer;
  size_t offset;

  template <class T> Argument<T> next() {
    using Kept = Argument<T>;
    if (pointers)
      return Kept(BytesAt{*pointers++});
    size_t start = (offset + alignof(Kept) - 1) / alignof(Kept) * alignof(Kept);
    offset = start + sizeof(Kept);
    return Kept(BytesAt{buffer + start});
  }
};

// Each plain kernel has one in the section `hip_kernels`, since a symbol says nothing of types.
struct KernelEntry {
  void *kernel;
  size_t parameter_count;
  BoundKernel (*bind)(void *kernel, UntypedArguments arguments);
  size_t launch_bounds; // The most work-items in a block, or 0 if the kernel does not say.
};

// Each device variable has one in the section `hip_variables`.
struct VariableEntry {
  const volatile void *address; // Null stands for variables that the rewrite could not name.
  size_t size;
};

// The first argument of `__launch_bounds__`. The second is a hint for the compiler.
constexpr size_t launch_bounds(size_t max_block_size, size_t = 0) { return max_block_size; }

constexpr size_t max_shared_bytes = 64 << 10;

template <class Signature> struct Untyped;
template <class... Parameters> struct Untyped<void(Parameters...)> {
  using Pointer = void (*)(Parameters...);
  static constexpr size_t count = sizeof...(Parameters);
  BoundKernel bound;

  Untyped(Pointer kernel, Argument<Parameters>... arguments)
      : bound(hip_host::bind_parameters(kernel, arguments...)) {}

  static BoundKernel bind(void *kernel, [[maybe_unused]] UntypedArguments arguments) {
    // Braces fix the order in which the arguments are read.
    return Untyped{reinterpret_cast<Pointer>(kernel), arguments.next<Parameters>()...}.bound;
  }
};

} // namespace hip_host
