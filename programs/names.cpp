// Kernels with every kind of name, each on a stream of its own. Unless the program has an argument,
// events keep them in order, and none starts before the last is launched.
#include "check.h"

extern "C" __global__ void unmangled(int *done) { atomicAdd(done, 1); }

namespace physics {
__global__ void nested(int *done) { atomicAdd(done, 1); }
} // namespace physics

namespace {
__global__ void hidden(int *done) { atomicAdd(done, 1); }
} // namespace

__global__ void overloaded(int *done) { atomicAdd(done, 1); }

__global__ void overloaded(int *done, int step) { atomicAdd(done, step); }

// A value without a name puts parentheses into the kernel's: by_value<(Unit)0>.
enum Unit {};
template <Unit unit> __global__ void by_value(int *done) { atomicAdd(done, 1); }

template <class... Types> __global__ void by_types(int *done, Types...) { atomicAdd(done, 1); }

// Too long for a wave's name, and alike in the part that fits.
__global__ void transpose_rows_of_a_matrix(int *done) { atomicAdd(done, 1); }

__global__ void transpose_rows_of_a_tensor(int *done) { atomicAdd(done, 1); }

__global__ void gate(volatile int *open) {
  while (!*open)
    __builtin_amdgcn_s_sleep(8);
}

static hipStream_t next_stream(bool in_order) {
  static hipStream_t last;
  hipStream_t stream;
  CHECK(hipStreamCreate(&stream));
  if (in_order && last) {
    hipEvent_t last_done;
    CHECK(hipEventCreate(&last_done));
    CHECK(hipEventRecord(last_done, last));
    CHECK(hipStreamWaitEvent(stream, last_done, 0));
  }
  return last = stream;
}

int main(int argc, char **) {
  bool in_order = argc == 1;
  int *done = device_zeros(1), *open;
  CHECK(hipHostMalloc(&open, sizeof(int), hipHostMallocCoherent));
  *open = 0;
  if (in_order)
    gate<<<1, 1, 0, next_stream(in_order)>>>(open);
  unmangled<<<1, 1, 0, next_stream(in_order)>>>(done);
  physics::nested<<<1, 1, 0, next_stream(in_order)>>>(done);
  hidden<<<1, 1, 0, next_stream(in_order)>>>(done);
  overloaded<<<1, 1, 0, next_stream(in_order)>>>(done);
  overloaded<<<1, 1, 0, next_stream(in_order)>>>(done, 1);
  by_value<Unit(0)><<<1, 1, 0, next_stream(in_order)>>>(done);
  by_types<int, long><<<1, 1, 0, next_stream(in_order)>>>(done, 2, 3L);
  transpose_rows_of_a_matrix<<<1, 1, 0, next_stream(in_order)>>>(done);
  hipStream_t stream = next_stream(in_order);
  hipLaunchKernelGGL(transpose_rows_of_a_tensor, dim3(1), dim3(1), 0, stream, done);
  *open = 1;
  printf("%d kernels ran\n", read_back(done));
}
