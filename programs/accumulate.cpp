// One work-item that adds squares into device memory.
#include "await-stores.h"
#include "check.h"

__device__ FRAME int square(int number) {
  int result = number * number;
  return result; // square done
}

__global__ void accumulate(int *total, int count) {
  int bonus = 1000; // kernel start
  for (int term = 1; term <= count; term++) // loop head
    *total += square(term);                 // loop body
  *total += bonus; // after the loop
  total[1] = count; // last line
  AWAIT_STORES();
}

int main() {
  int *total = device_zeros(2);
  accumulate<<<1, 1>>>(total, 4); // launch
  printf("total is %d\n", read_back(total));
}
