// A three-dimensional launch in which one work-item calls a function of its own.
#include "check.h"

__device__ FRAME void chosen(int *count) { *count += 1; }

__global__ void survey(int *count) {
  if (blockIdx.x == 1 && blockIdx.y == 2 && blockIdx.z == 0 && threadIdx.x == 3 &&
      threadIdx.y == 0 && threadIdx.z == 1)
    chosen(count);
}

int main() {
  int *count = device_zeros(1);
  survey<<<dim3(2, 3, 1), dim3(4, 3, 2)>>>(count);
  return read_back(count) != 1;
}
