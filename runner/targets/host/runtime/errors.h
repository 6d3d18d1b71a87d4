// Error names, and each thread's last error.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../include/hip/host_api.h"

namespace {

thread_local hipError_t last_error = hipSuccess;

hipError_t fail(hipError_t error) { return last_error = error; }

[[noreturn]] void die(const char *what, int error) {
  fprintf(stderr, "host HIP runtime: %s: %s\n", what, strerror(error));
  abort();
}

} // namespace

const char *hipGetErrorName(hipError_t error) {
#define NAME_CASE(name, number, text) case name: return #name;
  switch (error) { HIP_HOST_ERRORS(NAME_CASE) }
  return "hipErrorUnknown";
}

const char *hipGetErrorString(hipError_t error) {
#define TEXT_CASE(name, number, text) case name: return text;
  switch (error) { HIP_HOST_ERRORS(TEXT_CASE) }
  return "unknown error";
}

hipError_t hipPeekAtLastError() { return last_error; }

hipError_t hipGetLastError() {
  hipError_t error = last_error;
  last_error = hipSuccess;
  return error;
}
