// The memory behind `extern __shared__`.
#pragma once

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "../include/hip/host_launch.h"
#include "errors.h"

namespace {

// It ends at a guard, so a kernel that uses more than its launch asked for faults.
class SharedMemory {
public:
  SharedMemory() = default;
  SharedMemory(const SharedMemory &) = delete;

  ~SharedMemory() {
    if (mapping)
      munmap(mapping, 2 * half);
  }

  void *get(size_t bytes) {
    if (!mapping) {
      void *memory = mmap(nullptr, 2 * half, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (memory == MAP_FAILED || mprotect(memory, half, PROT_READ | PROT_WRITE))
        die("cannot allocate a block's shared memory: %s", strerror(errno));
      mapping = static_cast<char *>(memory);
    }
    return mapping + half - (bytes + granule - 1) / granule * granule;
  }

private:
  static constexpr size_t half = hip_host::max_shared_bytes;
  // An AMD GPU rounds the size up too.
  static constexpr size_t granule = 512;

  char *mapping = nullptr;
};

} // namespace
