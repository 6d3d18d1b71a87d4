// A code object is a shared object, and a module is its dlopen handle.
#pragma once

#include <dlfcn.h>
#include <stdlib.h>

#include "../include/hip/host_api.h"
#include "../include/hip/host_launch.h"
#include "errors.h"
#include "streams.h"

using hip_host::KernelEntry;

// The linker defines these in each object that has the section. The empty entry makes sure of one.
extern "C" __attribute__((visibility("hidden"))) KernelEntry __start_hip_kernels[],
    __stop_hip_kernels[];
static KernelEntry no_kernel __attribute__((used, section("hip_kernels"), aligned(8)));

// Reached through dlsym, which finds the module's own copy and so its own kernels.
extern "C" __attribute__((visibility("default"))) KernelEntry *hip_host_find_kernel(void *kernel) {
  for (KernelEntry *entry = __start_hip_kernels; entry != __stop_hip_kernels; entry++)
    if (entry->kernel == kernel)
      return entry;
  return nullptr;
}

hipError_t hipModuleLoad(hipModule_t *module, const char *path) {
  if (!module || !path)
    return fail(hipErrorInvalidValue);
  // dlopen would search the library path for a bare file name.
  char *full_path = realpath(path, nullptr);
  if (!full_path)
    return fail(hipErrorFileNotFound);
  *module = static_cast<hipModule_t>(dlopen(full_path, RTLD_NOW));
  free(full_path);
  return *module ? hipSuccess : fail(hipErrorInvalidImage);
}

hipError_t hipModuleUnload(hipModule_t module) {
  hipDeviceSynchronize();
  return module && dlclose(module) == 0 ? hipSuccess : fail(hipErrorInvalidHandle);
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
  if (!function || !module || !name)
    return fail(hipErrorInvalidValue);
  auto find =
      reinterpret_cast<decltype(&hip_host_find_kernel)>(dlsym(module, "hip_host_find_kernel"));
  void *kernel = dlsym(module, name);
  *function = find && kernel ? reinterpret_cast<hipFunction_t>(find(kernel)) : nullptr;
  return *function ? hipSuccess : fail(hipErrorNotFound);
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared_bytes, hipStream_t stream,
                                 void **parameters, void **extra) {
  if (!function)
    return fail(hipErrorInvalidHandle);
  auto *entry = reinterpret_cast<KernelEntry *>(function);
  char *buffer = nullptr;
  for (; extra && *extra != HIP_LAUNCH_PARAM_END; extra += 2)
    if (*extra == HIP_LAUNCH_PARAM_BUFFER_POINTER)
      buffer = static_cast<char *>(extra[1]);
  if (entry->parameter_count && !parameters && !buffer)
    return fail(hipErrorInvalidValue);
  return hip_host::submit(
      {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream},
      entry->bind(entry->kernel, {parameters, buffer, 0}));
}
