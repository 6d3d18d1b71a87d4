// Exits 0 if the visible device can still run a kernel.
#include <hip/hip_runtime.h>

__global__ void answer(int *out) { *out = 42; }

int main() {
  int *on_device = nullptr;
  int result = 0;
  if (hipMalloc(&on_device, sizeof result) != hipSuccess) return 1;
  answer<<<1, 1>>>(on_device);
  if (hipMemcpy(&result, on_device, sizeof result, hipMemcpyDeviceToHost) != hipSuccess) return 2;
  return result == 42 ? 0 : 3;
}
