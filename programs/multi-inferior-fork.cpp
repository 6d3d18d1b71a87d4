// Forks, and only the child uses the device.
#include "check.h"

#include <sys/wait.h>
#include <unistd.h>

__global__ void in_kernel(int *answer) { *answer = 42; }

FRAME int in_child() {
  int *answer = device_zeros(1);
  in_kernel<<<1, 1>>>(answer);
  return read_back(answer) != 42;
}

int main() {
  pid_t child = fork();
  if (child == 0)
    return in_child();
  return waitpid(child, nullptr, 0) != child;
}
