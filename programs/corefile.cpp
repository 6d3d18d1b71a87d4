// Two kernels of two waves each. Once all four have started, one goes on to `square`.
// The others wait for it.
#include "check.h"

__device__ FRAME void wait_for(int *count, int wanted) {
  atomicAdd(count, 1);
  while (atomicAdd(count, 0) < wanted)
    __builtin_amdgcn_s_sleep(8);
}

__device__ FRAME int square(int number) {
  int result = number * number;
  return result; // square done
}

__global__ void idle(int *count) { wait_for(count, 5); }

__global__ void work(int *count) {
  int bonus = 1000;
  wait_for(count, 4 + blockIdx.x);
  if (blockIdx.x == 0)
    atomicAdd(count, square(3) + bonus); // the call
}

int main() {
  int *count = device_zeros(1);
  hipStream_t first, second;
  CHECK(hipStreamCreate(&first));
  CHECK(hipStreamCreate(&second));
  idle<<<2, 1, 0, first>>>(count);
  work<<<2, 1, 0, second>>>(count);
  printf("count is %d\n", read_back(count));
}
