// The kernels and device variables of the executable and of each shared object. The runner's
// rewrite lists them in two sections, since a symbol says nothing of types.
#pragma once

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <mutex>
#include <vector>

#include "../include/hip/host_launch.h"

using hip_host::KernelEntry, hip_host::VariableEntry;

// The linker defines these in each object that has the sections. The empty entries make sure of that.
#pragma GCC visibility push(hidden)
extern "C" KernelEntry __start_hip_kernels[], __stop_hip_kernels[];
extern "C" VariableEntry __start_hip_variables[], __stop_hip_variables[];
#pragma GCC visibility pop
static KernelEntry no_kernel __attribute__((used, section("hip_kernels"), aligned(8)));
static VariableEntry no_variable
    __attribute__((used, section("hip_variables"), aligned(8))) = {&no_kernel, 0};

namespace hip_host {

struct Entries {
  const KernelEntry *kernels, *kernels_end;
  const VariableEntry *variables, *variables_end;
};

#pragma GCC visibility push(default)
void add_entries(const Entries *entries);
void remove_entries(const Entries *entries);
#pragma GCC visibility pop

} // namespace hip_host

namespace {

struct LoadedObjects {
  std::mutex mutex;
  std::vector<const hip_host::Entries *> entries;
  size_t times_added = 0;
};

// Never freed, since busy stream threads outlive `main`.
LoadedObjects &loaded_objects() {
  static LoadedObjects *objects = [] {
    auto unlock = [] { objects->mutex.unlock(); };
    pthread_atfork([] { objects->mutex.lock(); }, unlock, unlock);
    return new LoadedObjects;
  }();
  return *objects;
}

const hip_host::Entries own_entries{__start_hip_kernels, __stop_hip_kernels, __start_hip_variables,
                                    __stop_hip_variables};

// Each object's copy of the runtime gives its entries to the one copy that is in use. These run
// before the program's own constructors, which may launch kernels.
__attribute__((constructor(101))) void add_own_entries() { hip_host::add_entries(&own_entries); }
__attribute__((destructor(101))) void remove_own_entries() {
  hip_host::remove_entries(&own_entries);
}

// Also those that have been unloaded since.
size_t count_objects_with_entries() {
  std::lock_guard lock(loaded_objects().mutex);
  return loaded_objects().times_added;
}

const KernelEntry *find_kernel(const void *address) {
  std::lock_guard lock(loaded_objects().mutex);
  for (const hip_host::Entries *object : loaded_objects().entries)
    for (const KernelEntry *entry = object->kernels; entry != object->kernels_end; entry++)
      if (address && entry->kernel == address)
        return entry;
  return nullptr;
}

// A stretch of memory that HIP knows.
struct Extent {
  const char *start = nullptr;
  size_t size = 0;

  explicit operator bool() const { return start; }
  size_t bytes_from(const void *address) const {
    return size - (static_cast<const char *>(address) - start);
  }
};

constexpr size_t unknown_size = SIZE_MAX;

// The device variable that holds `address`. If some could not be listed, as with a variable
// template, any static address may be one, of unknown size.
Extent find_variable(const void *address) {
  bool is_list_complete = true;
  {
    std::lock_guard lock(loaded_objects().mutex);
    for (const hip_host::Entries *object : loaded_objects().entries) {
      for (auto *entry = object->variables; entry != object->variables_end; entry++) {
        const char *start = static_cast<const char *>(const_cast<const void *>(entry->address));
        if (!start)
          is_list_complete = false;
        else if (address >= start && address < start + entry->size)
          return {start, entry->size};
      }
    }
  }
  Dl_info object;
  if (!is_list_complete && dladdr(address, &object))
    return {static_cast<const char *>(address), unknown_size};
  return {};
}

} // namespace

void hip_host::add_entries(const Entries *entries) {
  std::lock_guard lock(loaded_objects().mutex);
  loaded_objects().entries.push_back(entries);
  loaded_objects().times_added++;
}

void hip_host::remove_entries(const Entries *entries) {
  std::lock_guard lock(loaded_objects().mutex);
  auto &all = loaded_objects().entries;
  all.erase(std::remove(all.begin(), all.end(), entries), all.end());
}
