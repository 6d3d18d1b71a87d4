// Functions that return one value of each kind that an ABI treats differently.
// Most values depend on the lane, so reading another lane's registers shows.
#include "check.h"

struct Empty {};
struct Mixed { float ratio; short pair[2]; };
template <int N> struct Chars { char data[N]; };
union Word { int number; char letters[4]; };
template <int N> struct Words { Word data[N]; };
struct Flexible { int length; char tail[]; };
struct PackedBits { int low : 6, middle : 9, high : 6; };
struct UnpackedBits {
  int whole[3];
  unsigned low : 5, high : 9;
  char plain;
  char : 0;
  char narrow : 8;
};

__device__ int global_number = 42;
__device__ Chars<4> global_chars = {{'w', 'a', 'v', 'e'}};

__device__ FRAME Empty make_empty() { return {}; }

__device__ FRAME Mixed make_mixed(int lane) { return {lane + 0.5f, {short(lane), 7}}; }

template <int N> __device__ FRAME Chars<N> make_chars(int lane) {
  Chars<N> chars;
  for (int index = 0; index < N; index++)
    chars.data[index] = 'a' + (lane + index) % 26;
  return chars;
}

template <int N> __device__ FRAME Words<N> make_words(int lane) {
  Words<N> words;
  for (int index = 0; index < N; index++)
    words.data[index].number = 0x61616161 + lane + index;
  return words;
}

__device__ FRAME Flexible make_flexible(int lane) { return {lane}; }

__device__ FRAME PackedBits make_packed(int lane) { return {lane, -lane, lane + 2}; }

__device__ FRAME UnpackedBits make_unpacked(int lane) {
  return {{lane, lane + 1, lane + 2}, unsigned(lane), unsigned(lane + 300), 'p', 'n'};
}

__device__ FRAME int *pass_pointer(int *pointer) { return pointer; }

__device__ FRAME int &pass_reference(int &reference) { return reference; }

__device__ FRAME Chars<4> *struct_pointer() { return &global_chars; }

__device__ FRAME Chars<4> &struct_reference() { return global_chars; }

// nvcc has no static data members on the device.
#ifndef __HIP_PLATFORM_NVIDIA__
struct OnlyStatic { __device__ static int count; };
struct WithStatic {
  int pair[2];
  OnlyStatic inner;
  __device__ static int limit;
  double scale;
};
__device__ int OnlyStatic::count = 11;
__device__ int WithStatic::limit = 99;

__device__ FRAME OnlyStatic make_only_static() { return {}; }

__device__ FRAME WithStatic make_with_static(int lane) { return {{lane, 16}, {}, 0.25}; }
#endif

__global__ void call_each() {
  int lane = threadIdx.x;
  int private_number = 100 + lane;

  make_empty();
  make_mixed(lane);

  make_chars<1>(lane);
  make_chars<2>(lane);
  make_chars<4>(lane);
  make_chars<8>(lane);
  make_chars<9>(lane);
  make_chars<16>(lane);
  make_chars<32>(lane);
  make_chars<33>(lane);
  make_chars<64>(lane);
  make_chars<128>(lane);

  make_words<2>(lane);
  make_words<4>(lane);
  make_words<6>(lane);
  make_words<8>(lane);
  make_words<16>(lane);

  make_flexible(lane);
  make_packed(lane);
  make_unpacked(lane);

  pass_pointer(&private_number);
  pass_pointer(&global_number);
  struct_pointer();
  pass_reference(private_number);
  pass_reference(global_number);
  struct_reference();

#ifndef __HIP_PLATFORM_NVIDIA__
  make_only_static();
  make_with_static(lane);
#endif
}

int main() {
  hipDeviceProp_t device;
  CHECK(hipGetDeviceProperties(&device, 0));
  call_each<<<1, device.warpSize>>>();
  CHECK(hipDeviceSynchronize());
}
