#include <hip/hip_runtime.h>
#include <stdio.h>

#ifndef BLOCKS
#define BLOCKS 4
#endif

__device__ __attribute__((noinline)) int square(int number) {
  int result = number * number;
  return result; // return the square
}

__global__ void square_all(int *numbers) {
  int index = blockIdx.x;
  numbers[index] = square(numbers[index]); // square one number
}

int main() {
  int numbers[BLOCKS], *on_device, sum = 0;
  for (int index = 0; index < BLOCKS; index++) numbers[index] = index + 1;

  if (hipMalloc(&on_device, sizeof numbers) != hipSuccess) return 1;
  if (hipMemcpy(on_device, numbers, sizeof numbers, hipMemcpyHostToDevice) != hipSuccess) return 1;
  square_all<<<BLOCKS, 1>>>(on_device);
  if (hipMemcpy(numbers, on_device, sizeof numbers, hipMemcpyDeviceToHost) != hipSuccess) return 1;

  for (int number : numbers) sum += number;
  printf("the sum is %d\n", sum); // print the sum
  return 0;
}
