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

// The twin hands the value on and does not return it, so that its temporaries outlive the launch.
template <class T> struct Receiver {
  void *next;
  void (*call)(void *next, T &value);

  template <class Next>
  explicit Receiver(Next *next)
      : next(next), call([](void *erased, T &value) { (*static_cast<Next *>(erased))(value); }) {}
  void operator()(T value) const { call(next, value); }
};
template <size_t index, class Pointer>
using ReceiverOf = Receiver<typename ParameterOf<index, Pointer>::Type>;

template <class DefaultOf, class... Parameters> struct Launch {
  Shape shape;
  void (*kernel)(Parameters...);
  DefaultOf default_of;

  template <class... Given> void complete(Given &...given) const {
    if constexpr (sizeof...(Given) < sizeof...(Parameters)) {
      constexpr size_t index = sizeof...(Given);
      auto next = [&](auto &omitted) { this->complete(given..., omitted); };
      default_of(DefaultArgument<index>(), kernel, ReceiverOf<index, decltype(kernel)>(&next));
    } else {
      submit(shape, hip_host::bind_parameters(kernel, Argument<Parameters>(given)...));
    }
  }
};

// Takes the parameters in `Given`, and then any number of `Optional`.
template <class Launch, class Given, class... Optional> struct Stub;

template <class Launch, class... Given> struct Stub<Launch, void(Given...)> : Launch {
  void operator()(Given... given) const { this->complete(given...); }
};

template <class Launch, class... Given, class Next, class... Later>
struct Stub<Launch, void(Given...), Next, Later...> : Stub<Launch, void(Given..., Next), Later...> {
  using Stub<Launch, void(Given..., Next), Later...>::operator();
  void operator()(Given... given) const { this->complete(given...); }
};

template <class... Parameters>
auto launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, size_t shared_bytes = 0,
            hipStream_t stream = nullptr) {
  using WithoutDefaults = Launch<decltype(nullptr), Parameters...>;
  return Stub<WithoutDefaults, void(Parameters...)>{{{grid, block, shared_bytes, stream}, kernel, {}}};
}

template <class DefaultOf, class... Parameters>
auto with_defaults(Shape shape, void (*kernel)(Parameters...), DefaultOf default_of) {
  using WithDefaults = Launch<DefaultOf, Parameters...>;
  return Stub<WithDefaults, void(), Parameters...>{WithDefaults{shape, kernel, default_of}};
}

// Takes a name that stands for one function, or for a variable that hides the kernel.
struct OnlyOne {
  template <class Function> Function *operator()(Function *kernel) const { return kernel; }
};

template <class Offer, class = void> constexpr bool is_only_one = false;
template <class Offer>
constexpr bool is_only_one<Offer, decltype(void((*static_cast<Offer *>(nullptr))(OnlyOne())))> = true;

// Picks, of the functions that a name stands for, the one with this type.
template <class Pointer> struct Pick {
  Pointer operator()(Pointer kernel) const { return kernel; }
};

// C++ does not tell a library which function a call picks, or its default arguments, so the
// rewrite gives each kernel a twin that does. `offer(f)` is `f(kernel)`; the next two call the twin.
template <bool has_template_arguments, class Offer, class TypeOf, class DefaultOf>
auto launch_by_name(Offer offer, [[maybe_unused]] TypeOf type_of, DefaultOf default_of, dim3 grid,
                    dim3 block, size_t shared_bytes = 0, hipStream_t stream = nullptr) {
  Shape shape{grid, block, shared_bytes, stream};
  if constexpr (!has_template_arguments && is_only_one<Offer>)
    return hip_host::with_defaults(shape, offer(OnlyOne()), default_of);
  else
    return hip_host::with_defaults(shape, offer(Pick<decltype(type_of())>()), default_of);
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
