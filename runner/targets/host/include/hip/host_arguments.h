// A kernel's arguments. A GPU gets their bytes, and runs no constructor or destructor of theirs.
#pragma once

#include <stdint.h>

namespace hip_host {

#pragma GCC visibility push(default)
// The address that a kernel gets for a pointer argument. For pageable memory it is one that faults.
uintptr_t address_for_kernel(uintptr_t address);
#pragma GCC visibility pop

template <class T> constexpr bool points_to_data = false;
template <class T> constexpr bool points_to_data<T *> = true;
template <class Result, class... Parameters>
constexpr bool points_to_data<Result (*)(Parameters...)> = false;
template <class Result, class... Parameters>
constexpr bool points_to_data<Result (*)(Parameters...) noexcept> = false;

template <class T>
constexpr bool is_copied_as_bytes =
    __is_trivially_constructible(T, const T &) && __has_trivial_destructor(T);
template <class T>
constexpr bool is_moved_as_bytes =
    __is_trivially_constructible(T, T &&) && __has_trivial_destructor(T);

// How each work-item gets its own copy of the bytes. The ABI may pass any trivially copyable type
// in registers, so none gets a stand-in, even if its copy then fails to compile.
enum class Passing { copy, move, stand_in };
template <class T>
constexpr Passing passing_of = is_copied_as_bytes<T>        ? Passing::copy
                               : is_moved_as_bytes<T>       ? Passing::move
                               : __is_trivially_copyable(T) ? Passing::copy
                                                            : Passing::stand_in;

struct BytesAt {
  const volatile void *address;
};

template <class T> struct Bytes {
  alignas(T) char bytes[sizeof(T)];

  explicit Bytes(BytesAt source) {
    __builtin_memcpy(bytes, const_cast<const void *>(source.address), sizeof bytes);
    if constexpr (points_to_data<T>)
      value() = reinterpret_cast<T>(address_for_kernel(reinterpret_cast<uintptr_t>(value())));
  }
  explicit Bytes(const T &source) : Bytes(BytesAt{__builtin_addressof(source)}) {}

  T &value() { return *reinterpret_cast<T *>(bytes); }
};

// What a launch keeps for a parameter of type T. The kernel is called with `passed()`, as if its
// parameter were a `Parameter`.
template <class T, Passing = passing_of<T>> struct Argument : Bytes<T> {
  using Bytes<T>::Bytes;
  using Parameter = T;
  const T &passed() { return this->value(); }
};

template <class T> struct Argument<T, Passing::move> : Bytes<T> {
  using Bytes<T>::Bytes;
  using Parameter = T;
  T &&passed() { return static_cast<T &&>(this->value()); }
};

// Its own copy constructor makes the C++ ABI pass it as it does T: by the address of a copy.
template <class T> struct Argument<T, Passing::stand_in> : Bytes<T> {
  using Bytes<T>::Bytes;
  using Parameter = Argument;
  Argument(const Argument &other) : Bytes<T>(other) {}
  const Argument &passed() { return *this; }
};

// A reference is passed as the address of what it refers to.
template <class T> struct Argument<T &, Passing::copy> : Argument<T *> {
  explicit Argument(BytesAt source) : Argument<T *>(source) {}
  explicit Argument(T &referent) : Argument<T *>(__builtin_addressof(referent)) {}
};

} // namespace hip_host
