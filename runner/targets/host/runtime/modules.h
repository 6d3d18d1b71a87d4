// A code object is a shared object, and a module is one loaded copy of it.
#pragma once

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "../include/hip/host_api.h"
#include "../include/hip/host_launch.h"
#include "captures.h"
#include "entries.h"
#include "errors.h"
#include "launches.h"
#include "queues.h"

struct ihipModule_t {
  void *library;
  int memory_file; // -1 if it was loaded from its own file.
  bool is_destroyed = false;
};

namespace {

// A debugger reads the file by this path too, so it does not say /proc/self.
struct MemoryFilePath {
  char text[64];
  explicit MemoryFilePath(int file) { snprintf(text, sizeof text, "/proc/%d/fd/%d", getpid(), file); }
};

bool is_loaded(const char *path) {
  void *library = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
  if (library)
    dlclose(library);
  return library;
}

// The dynamic linker knows a library by its path, which must not be reused while it stays loaded.
void close_if_unloaded(int memory_file) {
  if (memory_file >= 0 && !is_loaded(MemoryFilePath(memory_file).text))
    close(memory_file);
}

hipError_t open_module(hipModule_t *module, const char *path, int memory_file) {
  const size_t objects_before = count_objects_with_entries();
  void *library = dlopen(path, RTLD_NOW);
  // Any other shared library is no code object.
  if (!library || count_objects_with_entries() == objects_before) {
    if (library)
      dlclose(library);
    close_if_unloaded(memory_file);
    return fail(hipErrorInvalidImage);
  }
  *module = new ihipModule_t{library, memory_file};
  return hipSuccess;
}

hipError_t open_module_in_memory(hipModule_t *module, const void *image, size_t size) {
  int file = memfd_create("hip-module", MFD_CLOEXEC);
  if (file < 0 || write(file, image, size) != ssize_t(size))
    die("cannot copy a code object: %s", strerror(errno));
  return open_module(module, MemoryFilePath(file).text, file);
}

// Each load of a file has its own variables, but dlopen would hand back the first.
hipError_t open_copy_of_module(hipModule_t *module, const char *path) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  struct stat status;
  if (file < 0 || fstat(file, &status))
    die("cannot read %s: %s", path, strerror(errno));
  std::vector<char> image(status.st_size);
  if (read(file, image.data(), image.size()) != status.st_size)
    die("cannot read all of %s", path);
  close(file);
  return open_module_in_memory(module, image.data(), image.size());
}

// An image comes without a size. A linker puts the section headers last. Zero means no ELF file.
size_t size_of_elf_image(const void *image) {
  if (strncmp(static_cast<const char *>(image), ELFMAG, SELFMAG))
    return 0;
  Elf64_Ehdr header;
  memcpy(&header, image, sizeof header);
  return header.e_shoff + size_t(header.e_shnum) * header.e_shentsize;
}

// HIP wants exactly these five entries.
bool is_valid_extra(void **extra) {
  return extra[0] == HIP_LAUNCH_PARAM_BUFFER_POINTER && extra[2] == HIP_LAUNCH_PARAM_BUFFER_SIZE &&
         extra[4] == HIP_LAUNCH_PARAM_END;
}

} // namespace

hipError_t hipModuleLoad(hipModule_t *module, const char *path) {
  if (!module || !path)
    return fail(hipErrorInvalidValue);
  // dlopen would search the library path for a bare file name.
  char *full_path = realpath(path, nullptr);
  if (!full_path)
    return fail(hipErrorFileNotFound);
  hipError_t result = is_loaded(full_path) ? open_copy_of_module(module, full_path)
                                           : open_module(module, full_path, -1);
  free(full_path);
  return result;
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
  if (!module || !image)
    return fail(hipErrorInvalidValue);
  size_t size = size_of_elf_image(image);
  return size ? open_module_in_memory(module, image, size) : fail(hipErrorInvalidImage);
}

hipError_t hipModuleUnload(hipModule_t module) {
  if (!module)
    return fail(hipErrorInvalidHandle);
  refuse_if_destroyed(module, __func__);
  if (hipError_t error = check_unsafe_call())
    return error;
  wait_for_all_streams();
  dlclose(module->library);
  close_if_unloaded(module->memory_file);
  module->is_destroyed = true;
  return hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
  if (!function || !name || !*name)
    return fail(hipErrorInvalidValue);
  if (!module)
    return fail(hipErrorInvalidHandle);
  refuse_if_destroyed(module, __func__);
  const KernelEntry *entry = find_kernel(dlsym(module->library, name));
  *function = reinterpret_cast<hipFunction_t>(const_cast<KernelEntry *>(entry));
  return entry ? hipSuccess : fail(hipErrorNotFound);
}

hipError_t hipModuleGetGlobal(hipDeviceptr_t *address, size_t *size, hipModule_t module,
                              const char *name) {
  if ((!address && !size) || !name || !*name)
    return fail(hipErrorInvalidValue);
  if (!module)
    return fail(hipErrorInvalidHandle);
  refuse_if_destroyed(module, __func__);
  void *symbol = dlsym(module->library, name);
  Extent variable = find_variable(symbol);
  if (!variable || variable.size == unknown_size)
    return fail(hipErrorNotFound);
  if (address)
    *address = symbol;
  if (size)
    *size = variable.size;
  return hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared_bytes, hipStream_t stream,
                                 void **parameters, void **extra) {
  const hip_host::Shape shape{
      {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream};
  // Only this way to launch holds a grid to the device's limits.
  if (!is_valid_shape(shape) || grid_x > max_grid_size[0] || grid_y > max_grid_size[1] ||
      grid_z > max_grid_size[2])
    return fail(hipErrorInvalidValue);
  if (!function)
    return fail(hipErrorInvalidHandle);
  if (extra && (parameters || !is_valid_extra(extra)))
    return fail(hipErrorInvalidValue);
  const auto *entry = reinterpret_cast<const KernelEntry *>(function);
  const bool has_buffer = extra && extra[1] && *static_cast<size_t *>(extra[3]);
  if (entry->parameter_count && !parameters && !has_buffer)
    return fail(hipErrorInvalidValue);
  if (!entry->parameter_count && has_buffer)
    return fail(hipErrorLaunchOutOfResources);
  char *buffer = has_buffer ? static_cast<char *>(extra[1]) : nullptr;
  return launch_kernel(shape, entry->bind(entry->kernel, {parameters, buffer, 0}), false);
}
