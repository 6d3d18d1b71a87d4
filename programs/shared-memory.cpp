// Each block fills BYTES of shared memory, and after two barriers reports what has changed in it.
// Without BYTES, the program says how much a block can have.
#include "check.h"

#ifndef BYTES
#define BYTES 0
#endif

// One word is for `label`.
constexpr int words = (BYTES ? BYTES : 1024) / sizeof(int) - 1;

__global__ void fill(int *change) {
  __shared__ int tile[words];
  __shared__ int label;
  int item = threadIdx.x, block = blockIdx.x;
  for (int word = item; word < words; word += blockDim.x)
    tile[word] = 100000 * block + word;
  if (item == 0)
    label = 70 + block;
  __syncthreads();                    // the barrier
  int changed = label - (70 + block); // between the barriers
  __syncthreads();
  for (int word = item; word < words; word += blockDim.x)
    changed += tile[word] - (100000 * block + word);
  atomicAdd(change + block, changed);
}

int main() {
  hipDeviceProp_t device;
  CHECK(hipGetDeviceProperties(&device, 0));
  if (!BYTES) {
    printf("%zu bytes\n", device.sharedMemPerBlock);
    return 0;
  }

#ifdef __HIP_PLATFORM_AMD__
  int blocks = 128, width = device.maxThreadsPerBlock;
#else
  // The other debuggers take far longer over a breakpoint's condition.
  int blocks = 4, width = 128;
#endif
  int *change = device_zeros(blocks);
  fill<<<blocks, width>>>(change);
  for (int block = 0; block < blocks; block++)
    if (int changed = read_back(change + block))
      printf("block %d changed by %d\n", block, changed);
}
