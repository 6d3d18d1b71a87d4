// A vector add whose shape the scenario chooses.
#include "check.h"

#if !defined(GRID_DIM) || !defined(BLOCK_DIM)
#error "define GRID_DIM and BLOCK_DIM"
#endif

constexpr int length = GRID_DIM * BLOCK_DIM;

__global__ void vector_add(const int *a, const int *b, int *sum) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  sum[index] = a[index] + b[index];
}

int main() {
  static int a[length], b[length], sum[length];
  for (int index = 0; index < length; index++) {
    a[index] = index;
    b[index] = 2 * index + 1;
  }

  int *device_a = device_zeros(length), *device_b = device_zeros(length);
  int *device_sum = device_zeros(length);
  CHECK(hipMemcpy(device_a, a, sizeof a, hipMemcpyHostToDevice));
  CHECK(hipMemcpy(device_b, b, sizeof b, hipMemcpyHostToDevice));
  vector_add<<<GRID_DIM, BLOCK_DIM>>>(device_a, device_b, device_sum);
  CHECK(hipMemcpy(sum, device_sum, sizeof sum, hipMemcpyDeviceToHost));

  int right = 0;
  for (int index = 0; index < length; index++)
    right += sum[index] == 3 * index + 1;
  printf("%d sums are right\n", right);
  return right != length;
}
