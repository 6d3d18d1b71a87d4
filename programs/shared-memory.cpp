// Each block reverses its numbers through shared memory, across a barrier.
#include "check.h"

constexpr int blocks = 4, width = 128;

__global__ void reverse(int *out) {
  __shared__ int tile[width];
  int item = threadIdx.x, block = blockIdx.x;
  tile[item] = 1000 * block + item;
  __syncthreads(); // the barrier
  int mirrored = tile[width - 1 - item]; // after the barrier
  out[block * width + item] = mirrored;
}

int main() {
  int *out = device_zeros(blocks * width);
  reverse<<<blocks, width>>>(out);
  for (int block = 0; block < blocks; block++)
    printf("block %d starts with %d\n", block, read_back(out + block * width));
}
