// Makes the mistakes that its arguments name, in order, and then prints what HIP said of each.
#include "check.h"

#include <string.h>
#include <vector>

__global__ void never_runs() {}

static hipError_t make_mistake(const char *kind) {
  if (strcmp(kind, "device") == 0)
    return hipSetDevice(1 << 20);
  if (strcmp(kind, "pointer") == 0)
    return hipGetDevice(nullptr);

  hipDeviceProp_t device;
  CHECK(hipGetDeviceProperties(&device, 0));
  never_runs<<<1, device.maxThreadsPerBlock + 1>>>();
  return hipGetLastError();
}

int main(int argc, char **argv) {
  std::vector<hipError_t> errors;
  for (int index = 1; index < argc; index++)
    errors.push_back(make_mistake(argv[index]));
  for (hipError_t error : errors)
    printf("error %d is %s: %s\n", error, hipGetErrorName(error), hipGetErrorString(error));
}
