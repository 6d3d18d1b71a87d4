// A kernel that runs until a debugger writes a number to `*release`.
#include "check.h"

#include <sys/prctl.h>
#include <unistd.h>

__global__ void spin(volatile int *started, volatile int *release) {
  *started = 1;
  __threadfence_system();
  while (*release == 0)
    __builtin_amdgcn_s_sleep(8); // spinning
}

int main() {
  // Many systems let only a parent attach.
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);

  int *started, *release = device_zeros(1);
  CHECK(hipHostMalloc(&started, sizeof(int), hipHostMallocCoherent));
  *started = 0;

  spin<<<1, 1>>>(started, release);
  CHECK(hipGetLastError());
  while (!*(volatile int *)started)
    usleep(1000);
  puts("the kernel is running");
  fflush(stdout);
  printf("released with %d\n", read_back(release));
}
