// The stacks of work-items that have to wait while others run.
#pragma once

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "errors.h"

namespace {

// The stacks of one thread. Each of its blocks uses them afresh.
class Stacks {
public:
  // What is left above the guard is more than an AMD GPU gives a lane of a 64-lane wave.
  static constexpr size_t stack_bytes = 256 << 10;
  static constexpr size_t guard_bytes = 64 << 10;

  struct Stack {
    char *memory = nullptr;
    bool is_guarded = true;

    // A stack without a guard is checked whenever its work-item stops running.
    __attribute__((no_sanitize_address)) void check_for_overflow(const void *frame) const {
      if (is_guarded)
        return;
      const uint64_t *limit = reinterpret_cast<const uint64_t *>(memory + guard_bytes);
      uint64_t written = 0;
      for (const uint64_t *word = limit - 64; word != limit; word++)
        written |= *word;
      if (written || frame < limit)
        die("a work-item overflowed its stack of %zu KiB", (stack_bytes - guard_bytes) >> 10);
    }
  };

  Stacks() = default;
  Stacks(const Stacks &) = delete;

  ~Stacks() {
    for (const Stack &stack : stacks) {
      munmap(stack.memory, stack_bytes);
      guard_count -= stack.is_guarded;
    }
  }

  Stack take() {
    if (in_use == stacks.size())
      stacks.push_back(allocate());
    return stacks[in_use++];
  }

  void give_all_back() { in_use = 0; }

private:
  // A guard splits a mapping in two, and a process may have only 65,530 mappings.
  static constexpr int max_guards = 20000;
  static inline std::atomic<int> guard_count;

  std::vector<Stack> stacks;
  size_t in_use = 0;

  static Stack allocate() {
    void *memory = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
      die("cannot allocate a work-item's stack: %s", strerror(errno));
    bool is_guarded = guard_count < max_guards && mprotect(memory, guard_bytes, PROT_NONE) == 0;
    guard_count += is_guarded;
    return {static_cast<char *>(memory), is_guarded};
  }
};

} // namespace
