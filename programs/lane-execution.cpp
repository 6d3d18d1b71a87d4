// One full wave, whose odd and even lanes part and meet again several times.
#include "check.h"

__device__ FRAME int inner(int number) { return 3 * number; }

__device__ FRAME int outer(int number) { return inner(number); }

__device__ FRAME void choose(unsigned item, int *total) {
  int score = item; // all begin
  if (item % 2) {   // first test
    score += 10;    // odd one
    score += 20;    // odd two
  } else {
    score += 100; // even one
    score += 200; // even two
  }
  if (item % 2)           // second test
    score = outer(score); // odd call
  else
    score += 400; // even three
  if (item > 999) // third test
    score = 0;    // no lane
  else
    score += 1;            // every lane
  atomicAdd(total, score); // all end
}

__global__ void branch(int *total) { choose(threadIdx.x, total); }

int main() {
  hipDeviceProp_t device;
  CHECK(hipGetDeviceProperties(&device, 0));
  int *total = device_zeros(1);
  branch<<<1, device.warpSize>>>(total);
  printf("total is %d\n", read_back(total));
}
