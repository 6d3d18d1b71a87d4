// The memory that HIP knows. All of it is the process's heap, and the rest is pageable host memory.
#pragma once

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include <map>
#include <mutex>

#include "entries.h"
#include "hash.h"

namespace {

constexpr size_t allocation_alignment = 256;

enum class MemoryKind { device, stream_ordered, graph, host_visible, registered };

struct Allocation {
  size_t size;
  MemoryKind kind;
  // A graph's allocation keeps its address while the graph exists, and is in use from a launch
  // until it is freed.
  bool is_in_use = true;
  bool has_graph = false;
};

// Holds the table's lock while it lives.
class Allocations {
public:
  void add(void *start, Allocation allocation) {
    table().by_start[static_cast<char *>(start)] = allocation;
  }

  void remove(void *start) { table().by_start.erase(static_cast<char *>(start)); }

  Allocation *starting_at(void *start) {
    auto found = table().by_start.find(static_cast<char *>(start));
    return found == table().by_start.end() ? nullptr : &found->second;
  }

  Extent holding(const void *address, MemoryKind *kind = nullptr) {
    auto after = table().by_start.upper_bound(static_cast<const char *>(address));
    if (after == table().by_start.begin())
      return {};
    const auto &[start, allocation] = *--after;
    if (address >= start + allocation.size)
      return {};
    if (kind)
      *kind = allocation.kind;
    return {start, allocation.size};
  }

  uint64_t hash_of_contents() {
    uint64_t hash = 0;
    for (const auto &[start, allocation] : table().by_start)
      hash = hash_bytes(hash, start, allocation.size);
    return hash;
  }

private:
  struct Table {
    std::mutex mutex;
    std::map<const char *, Allocation> by_start;
  };

  std::lock_guard<std::mutex> lock{table().mutex};

  // Never freed, since busy stream threads outlive `main`.
  static Table &table() {
    static Table *state = [] {
      auto unlock = [] { state->mutex.unlock(); };
      pthread_atfork([] { state->mutex.lock(); }, unlock, unlock);
      return new Table;
    }();
    return *state;
  }
};

// The allocation or the device variable that holds `address`.
Extent find_memory(const void *address) {
  Extent allocation = Allocations().holding(address);
  return allocation ? allocation : find_variable(address);
}

uint64_t hash_of_known_memory() {
  uint64_t hash = Allocations().hash_of_contents();
  std::lock_guard lock(loaded_objects().mutex);
  for (const hip_host::Entries *object : loaded_objects().entries)
    for (auto *entry = object->variables; entry != object->variables_end; entry++)
      hash = hash_bytes(hash, entry->address, entry->size);
  return hash;
}

// Whether the memory is of a kind that the host is not meant to read.
bool is_device_memory(const void *address) {
  MemoryKind kind;
  if (!Allocations().holding(address, &kind))
    return false;
  return kind != MemoryKind::host_visible && kind != MemoryKind::registered;
}

// ROCm's own switch for this.
bool kernels_reach_pageable_memory() {
  const char *value = getenv("HSA_XNACK");
  return value && strcmp(value, "1") == 0;
}

} // namespace

namespace hip_host {

// Keeps the address of a captured hipMallocAsync, for as long as some graph has it.
struct GraphMemory {
  void *const start;

  explicit GraphMemory(void *start) : start(start) {}
  GraphMemory(const GraphMemory &) = delete;

  ~GraphMemory() {
    Allocations allocations;
    Allocation &allocation = *allocations.starting_at(start);
    allocation.has_graph = false;
    if (!allocation.is_in_use) {
      allocations.remove(start);
      free(start);
    }
  }
};

} // namespace hip_host
