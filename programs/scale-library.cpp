// A shared library that launches a kernel of its own.
#include "check.h"
#include "scale-kernel.cpp"

extern "C" int run_scale(int factor) {
  int *value = device_zeros(1);
  scale<<<1, 1>>>(value, factor);
  return read_back(value);
}
