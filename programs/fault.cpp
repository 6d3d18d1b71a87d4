// A kernel in which one work-item goes wrong, in the way that the argument names.
#include "await-stores.h"
#include "check.h"

#include <assert.h>
#include <string.h>

__device__ FRAME void store(int *address, int value) {
  *address = value; // the bad store
}

__global__ void bad_store(int *good, int *bad) {
  store(threadIdx.x == 5 ? bad : good, 1);
  AWAIT_STORES();
}

__global__ void bad_assert(int limit) {
  int item = threadIdx.x;
  assert(item != limit);
}

int main(int argc, char **argv) {
  int *good = device_zeros(1);
  if (argc > 1 && strcmp(argv[1], "assert") == 0)
    bad_assert<<<1, 8>>>(5);
  else
    bad_store<<<1, 8>>>(good, nullptr);
  printf("no fault: %d\n", read_back(good));
}
