// A kernel that is built apart from the programs that use it.
#include <hip/hip_runtime.h>

extern "C" __global__ void scale(int *value, int factor) {
  *value = 7 * factor; // scaling
}
