// Loads the code object that the argument names, runs its kernel and unloads it, twice.
#include "check.h"

int main(int, char **argv) {
  int *value = device_zeros(1);
  for (int factor = 2; factor <= 3; factor++) {
    hipModule_t module;
    hipFunction_t scale;
    void *arguments[] = {&value, &factor};
    CHECK(hipModuleLoad(&module, argv[1]));
    CHECK(hipModuleGetFunction(&scale, module, "scale"));
    CHECK(hipModuleLaunchKernel(scale, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    printf("scaled to %d\n", read_back(value));
    CHECK(hipModuleUnload(module));
  }
}
