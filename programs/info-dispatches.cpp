// Two single-wave kernels on two streams. Each waits for the other to start,
// so both are on the device when either reaches its marked line.
#include "check.h"

__device__ void meet(int *arrived) {
  atomicAdd(arrived, 1);
  while (atomicAdd(arrived, 0) < 2)
    __builtin_amdgcn_s_sleep(1);
}

__global__ void left_kernel(int *arrived, int *total) {
  meet(arrived);
  atomicAdd(total, 10); // break left
}

__global__ void right_kernel(int *arrived, int *total) {
  meet(arrived);
  atomicAdd(total, 7); // break right
}

int main() {
  int *arrived = device_zeros(1), *total = device_zeros(1);
  hipStream_t left, right;
  CHECK(hipStreamCreate(&left));
  CHECK(hipStreamCreate(&right));

  left_kernel<<<1, 1, 0, left>>>(arrived, total);
  right_kernel<<<1, 1, 0, right>>>(arrived, total);
  printf("total is %d\n", read_back(total));
}
