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
  const void *address;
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

template <class... Parameters>
BoundKernel bind_parameters(void (*kernel)(Parameters...), Argument<Parameters>... arguments) {
  auto *as_passed = reinterpret_cast<void (*)(typename Argument<Parameters>::Parameter...)>(kernel);
  auto call = [=]() mutable { as_passed(arguments.passed()...); };
  using Call = decltype(call);
  return {(const void *)kernel, new Call(call), run_call<Call>, destroy_call<Call>};
}

// Asks a kernel's twin for the default value of a parameter.
template <size_t index> struct DefaultArgument {};

template <size_t index, class Pointer> struct ParameterOf;
template <size_t index, class First, class... Rest>
struct ParameterOf<index, void (*)(First, Rest...)> : ParameterOf<index - 1, void (*)(Rest...)> {};
template <class First, class... Rest> struct ParameterOf<0, void (*)(First, Rest...)> {
  using Type = First;
};

// A call of it stands for an argument of type T. What cannot be copied must have been moved.
template <class T, bool = __is_constructible(T, T &)> constexpr T &(*argument_of_type)() = nullptr;
template <class T> constexpr T &&(*argument_of_type<T, false>)() = nullptr;

// Picks, of the functions that a name stands for, the one with this type.
template <class Pointer> struct Pick {
  Pointer operator()(Pointer kernel) const { return kernel; }
};

// An overloaded name, a template with deduced arguments, or a launch that leaves out defaults.
// C++ does not say which function a call picks, so the rewrite gives each kernel a twin that does.
template <class Offer, class TypeOf, class DefaultOf> struct NamedLaunch {
  Shape shape;
  Offer offer;
  TypeOf type_of;
  DefaultOf default_of;

  template <class... Arguments> void operator()(Arguments... arguments) const { pick(arguments...); }

  template <class... Arguments> void pick(Arguments &...arguments) const {
    static_assert(!__is_same(TypeOf, decltype(nullptr)),
                  "the host target cannot tell which kernel takes these arguments. Write out every "
                  "argument, and launch through a pointer that has the kernel's type");
    using Pointer = decltype(type_of(argument_of_type<Arguments>...));
    complete(offer(Pick<Pointer>()), arguments...);
  }

  template <class... Parameters, class... Arguments>
  void complete(void (*kernel)(Parameters...), Arguments &...arguments) const {
    if constexpr (sizeof...(Arguments) < sizeof...(Parameters)) {
      auto omitted = default_of(DefaultArgument<sizeof...(Arguments)>(), kernel);
      complete(kernel, arguments..., omitted);
    } else {
      submit(shape, hip_host::bind_parameters(
                        kernel, Argument<Parameters>(hip_host::converted<Parameters>(arguments))...));
    }
  }
};

// A name that stands for one function: its parameter types convert the arguments at the launch.
template <class Named, class... Parameters> struct TypedLaunch {
  Named named;
  void (*kernel)(Parameters...);

  void operator()(Parameters... arguments) const {
    submit(named.shape, hip_host::bind_parameters(kernel, Argument<Parameters>(arguments)...));
  }
  // Fewer arguments than parameters leave out defaults. More mean an overloaded name, for which
  // deduction has picked the function that has none.
  template <class... Arguments,
            class = char[sizeof...(Arguments) != sizeof...(Parameters) ? 1 : -1]>
  void operator()(Arguments... arguments) const {
    named.pick(arguments...);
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

// `offer(f)` is `f(kernel)`. The next two call the kernel's twin, and are null if it has none.
template <class Offer, class TypeOf, class DefaultOf>
auto launch(Offer offer, TypeOf type_of, DefaultOf default_of, dim3 grid, dim3 block,
            size_t shared_bytes = 0, hipStream_t stream = nullptr) {
  Shape shape{grid, block, shared_bytes, stream};
  return hip_host::choose(NamedLaunch<Offer, TypeOf, DefaultOf>{shape, offer, type_of, default_of}, 0);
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
