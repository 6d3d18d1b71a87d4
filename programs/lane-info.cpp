// One block of 69 work-items, so that its last wave has five, whether a wave holds 32 or 64.
// The even ones wait in `linger` until a debugger writes a number to `*release`.
#include "check.h"

__device__ FRAME void linger(int item, volatile int *release) {
  while (*release == 0)
    __builtin_amdgcn_s_sleep(8);
}

__global__ void uneven(int *release) {
  int item = threadIdx.x;
  __syncthreads();
  if (item % 2 == 0)
    linger(item, release);
  __syncthreads();
}

int main() {
  int *release = device_zeros(1);
  uneven<<<1, 69>>>(release);
  printf("released with %d\n", read_back(release));
}
