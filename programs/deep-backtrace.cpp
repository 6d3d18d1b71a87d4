// A chain of distinct device functions, each with its own argument and local.
#include "check.h"

template <int Level> __device__ FRAME int descend(int depth) {
  int mark = 100 + Level;
  return descend<Level - 1>(depth + 1) + mark; // the call
}

template <> __device__ FRAME int descend<0>(int depth) {
  return depth; // the bottom
}

__global__ void dive(int *out) { *out = descend<DEPTH>(0); }

int main() {
  int *out = device_zeros(1);
  dive<<<1, 1>>>(out);
  printf("result is %d\n", read_back(out));
}
