// Error names, each thread's last error, and the runtime's own messages.
#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "../include/hip/host_api.h"

namespace {

thread_local hipError_t last_error = hipSuccess;

hipError_t fail(hipError_t error) { return last_error = error; }

void warn(const char *format, ...) {
  char message[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  fprintf(stderr, "host HIP runtime: %s\n", message);
}

// Ends the program. The first thread to get here keeps the others from repeating its message.
template <class... Arguments> [[noreturn]] void die(const char *format, Arguments... arguments) {
  fflush(stdout);
  flockfile(stderr);
  warn(format, arguments...);
  abort();
}

// A destroyed graph or module is emptied and never freed, so that a later use can be told.
template <class Handle> void refuse_if_destroyed(Handle handle, const char *call) {
  if (handle && handle->is_destroyed)
    die("%s was given a graph or a module that has been destroyed", call);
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
