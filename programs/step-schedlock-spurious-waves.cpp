// Far more waves than a device holds at once, so new ones are always waiting to start.
// With an argument, the program holds half of the device's wave slots until it is killed.
#include "check.h"

#include <unistd.h>

// A breakpoint here shows any wave that runs when it should not.
__device__ FRAME void end_of_kernel() {}

// The loop has no call: over one, cuda-gdb's `next` can end in another warp.
__global__ void count_up() {
  for (int turn = 0, sum = 0; turn < 100; turn++) // loop head
    sum += turn;                                  // loop body
  end_of_kernel();
}

__global__ void occupy(volatile int *started) {
  started[blockIdx.x] = 1;
  __threadfence_system();
  for (volatile bool stay = true; stay;)
    __builtin_amdgcn_s_sleep(64);
}

static void hold_slots() {
  hipDeviceProp_t device;
  CHECK(hipGetDeviceProperties(&device, 0));
  int waves = device.multiProcessorCount * device.maxThreadsPerMultiProcessor / device.warpSize / 2;
  int *started;
  CHECK(hipHostMalloc(&started, waves * sizeof(int), hipHostMallocCoherent));
  for (int wave = 0; wave < waves; wave++)
    started[wave] = 0;

  occupy<<<waves, device.warpSize>>>(started);
  CHECK(hipGetLastError());
  for (int wave = 0; wave < waves; wave++)
    while (!((volatile int *)started)[wave])
      usleep(1000);
  puts("the slots are taken");
  fflush(stdout);
}

int main(int argc, char **) {
  if (argc > 1)
    hold_slots();
  else
    count_up<<<4096, 256>>>();
  CHECK(hipDeviceSynchronize());
}
