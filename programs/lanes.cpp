// BLOCKS blocks of eight work-items, whose odd and even lanes take different branches.
#include "check.h"

__global__ void branch(int *total) {
  int item = blockIdx.x * blockDim.x + threadIdx.x;
  int next;
  if (item % 2) {
    next = 3 * item + 1;
  } else {
    next = item; // even one
    next /= 2;   // even two
  }
  atomicAdd(total, next);
}

int main() {
  int *total = device_zeros(1);
  branch<<<BLOCKS, 8>>>(total);
  printf("total is %d\n", read_back(total));
}
