#pragma once

#include <hip/hip_runtime.h>
#include <stdio.h>
#include <stdlib.h>

// Ends the program if a HIP call fails, so that a broken device never looks like a pass.
#define CHECK(call) check_hip((call), #call)

// Keeps a function a frame of its own on every compiler.
#define FRAME __attribute__((noinline))

static inline void check_hip(hipError_t error, const char *call) {
  if (error != hipSuccess) {
    fprintf(stderr, "%s: %s\n", call, hipGetErrorString(error));
    exit(2);
  }
}

// Device memory for `count` integers, all zero.
static inline int *device_zeros(int count) {
  int *memory;
  CHECK(hipMalloc(&memory, count * sizeof(int)));
  CHECK(hipMemset(memory, 0, count * sizeof(int)));
  CHECK(hipDeviceSynchronize());
  return memory;
}

// Waits for every kernel, then reads one integer from the device.
static inline int read_back(const int *memory) {
  int value;
  CHECK(hipGetLastError());
  CHECK(hipDeviceSynchronize());
  CHECK(hipMemcpy(&value, memory, sizeof value, hipMemcpyDeviceToHost));
  return value;
}
