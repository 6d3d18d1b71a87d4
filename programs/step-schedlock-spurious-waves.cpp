// Far more waves than a device holds at once, so new ones are always waiting to start.
#include "check.h"

// A breakpoint here shows any wave that runs when it should not.
__device__ FRAME void end_of_kernel() {}

__global__ void sleeper() {
  for (int nap = 0; nap < 100; nap++) // loop head
    __builtin_amdgcn_s_sleep(1);      // loop body
  end_of_kernel();
}

int main() {
  sleeper<<<4096, 256>>>();
  CHECK(hipDeviceSynchronize());
}
