// Kernels whose names need demangling, kept in order across two streams by an event.
#include "check.h"

extern "C" __global__ void unmangled(int *digits) { *digits = *digits * 10 + 1; }

namespace physics {
__global__ void nested(int *digits) { *digits = *digits * 10 + 2; }
} // namespace physics

__global__ void overloaded(int *digits, int digit) { *digits = *digits * 10 + digit; }

__global__ void overloaded(int *digits, float half) { *digits = *digits * 10 + int(2 * half); }

template <class T> __global__ void generic(int *digits, T digit) { *digits = *digits * 10 + digit; }

int main() {
  int *digits = device_zeros(1);
  hipStream_t first, second;
  hipEvent_t first_done;
  CHECK(hipStreamCreate(&first));
  CHECK(hipStreamCreate(&second));
  CHECK(hipEventCreate(&first_done));

  unmangled<<<1, 1, 0, first>>>(digits);
  physics::nested<<<1, 1, 0, first>>>(digits);
  CHECK(hipEventRecord(first_done, first));
  CHECK(hipStreamWaitEvent(second, first_done, 0));
  overloaded<<<1, 1, 0, second>>>(digits, 3);
  overloaded<<<1, 1, 0, second>>>(digits, 2.0f);
  hipLaunchKernelGGL(generic<int>, dim3(1), dim3(1), 0, second, digits, 5);
  printf("digits are %d\n", read_back(digits));
}
