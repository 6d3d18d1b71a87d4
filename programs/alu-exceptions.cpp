// One operation on the device: `A times B` or `A over B` on floats, or `A div B` on integers.
#include "check.h"

__global__ void calculate(char operation, float left, float right, int dividend, int divisor,
                          float *real, int *whole) {
  if (operation == 't')
    *real = left * right; // times
  if (operation == 'o')
    *real = left / right; // over
  if (operation == 'd')
    *whole = dividend / divisor; // div
}

int main(int argc, char **argv) {
  if (argc != 4)
    return 2;
  float *real;
  CHECK(hipMalloc(&real, sizeof *real));
  int *whole = device_zeros(1);
  calculate<<<1, 1>>>(argv[2][0], strtof(argv[1], nullptr), strtof(argv[3], nullptr), atoi(argv[1]),
                      atoi(argv[3]), real, whole);
  // Some runtimes abort on an exception, and others only report it.
  if (hipDeviceSynchronize() != hipSuccess)
    abort();
}
