// Exits 0 if the visible device can run a kernel. Otherwise its last line says why not.
#include <hip/hip_runtime.h>
#include <stdio.h>

// The debugger stops here. Unlike a kernel, it has no stub on the host that a breakpoint could hit.
extern "C" __device__ __attribute__((noinline)) void wavetest_on_device(int *out) { *out = 42; }

__global__ void answer(int *out) { wavetest_on_device(out); }

static bool failed(const char *what, hipError_t error) {
  if (error != hipSuccess) printf("%s: %s\n", what, hipGetErrorString(error));
  return error != hipSuccess;
}

int main() {
  int *on_device = nullptr;
  int result = 0;
  if (failed("hipMalloc", hipMalloc(&on_device, sizeof result))) return 1;
  answer<<<1, 1>>>(on_device);
  if (failed("the launch", hipGetLastError())) return 1;
  if (failed("hipMemcpy", hipMemcpy(&result, on_device, sizeof result, hipMemcpyDeviceToHost))) return 1;
  if (result != 42) printf("the kernel wrote %d in place of 42\n", result);
  if (result == 42) printf("the kernel works\n");
  return result != 42;
}
