// What kernels call, apart from the wave functions.
#pragma once

#include <signal.h>
#include <time.h>

#include "../include/hip/host_device.h"
#include "../include/hip/host_launch.h"
#include "../include/hip/host_loops.h"
#include "blocks.h"
#include "errors.h"
#include "hash.h"
#include "process.h"

namespace {

// The hash of the stack above this call tells whether a work-item has come any further.
__attribute__((noinline)) void hash_and_give_way(const void *frame, bool is_endless) {
  // A `__host__ __device__` function may run outside a kernel.
  if (BlockRunner *block = BlockRunner::current) {
    const char *bottom = static_cast<const char *>(__builtin_frame_address(0)) + 2 * sizeof(void *);
    const char *top = static_cast<const char *>(block->tracker().top_of_stack());
    block->give_way(frame, hash_bytes(0, bottom, top - bottom), is_endless);
  }
}

// Inlined into each entry point, which thus saves the kernel's registers on the stack.
__attribute__((always_inline)) inline bool end_turn_in_loop(const void *frame, bool is_endless) {
  __builtin_unwind_init();
  hash_and_give_way(frame, is_endless);
  return true;
}

} // namespace

bool hip_host::give_way() { return end_turn_in_loop(nullptr, false); }

bool hip_host::give_way_in_endless_loop() { return end_turn_in_loop(nullptr, true); }

bool hip_host::next_iteration(void *loop_end, bool is_endless) {
  if (!BlockRunner::current)
    return true;
  BlockRunner::current->tracker().count_iteration(__builtin_frame_address(0), loop_end);
  count_as_iterations(16);
  return --iterations_left || end_turn_in_loop(__builtin_frame_address(0), is_endless);
}

void *hip_host::dynamic_shared_memory() { return this_block().shared_memory(); }

void hip_host::check_launch_bounds(unsigned max_size) {
  uint64_t size = volume(this_block().grid.shape.block);
  if (max_size && size > max_size)
    die("a kernel with __launch_bounds__(%u) was launched with %lu work-items in a block", max_size,
        size);
}

void __syncthreads() { this_block().barrier(false); }

int __syncthreads_count(int predicate) { return this_block().barrier(predicate); }

bool hip_host::is_cooperative_launch() { return this_block().grid.is_cooperative; }

void hip_host::synchronize_grid() {
  if (!is_cooperative_launch())
    die("the grid's sync() needs a kernel that hipLaunchCooperativeKernel started");
  this_block().barrier(false, true);
}

bool hip_host::is_being_debugged() { return has_debugger(); }

void hip_host::raise_debug_trap() { raise(SIGTRAP); }

// A few cycles a period. A million work-items may each sleep in a loop, so no system call.
void __builtin_amdgcn_s_sleep(int periods) {
  hip_host::count_as_iterations(1 + periods / 4);
  for (int cycle = 0; cycle < periods; cycle++)
    asm volatile("" ::: "memory");
}

long long clock64() {
  // A loop that waits for the clock is no deadlock.
  if (BlockRunner::current)
    BlockRunner::current->note_change();
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}
