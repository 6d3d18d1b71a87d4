// BLOCKS blocks of eight work-items, whose odd and even lanes take different branches.
#include "check.h"

__device__ FRAME int odd_path(int item) {
  return 3 * item + 1; // odd lanes
}

__device__ FRAME int even_path(int item) {
  return item / 2; // even lanes
}

__global__ void branch(int *total) {
  int item = blockIdx.x * blockDim.x + threadIdx.x;
  int next = item % 2 ? odd_path(item) : even_path(item); // before the branch
  atomicAdd(total, next); // after the branch
}

int main() {
  int *total = device_zeros(1);
  branch<<<BLOCKS, 8>>>(total);
  printf("total is %d\n", read_back(total));
}
