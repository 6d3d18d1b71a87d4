// Running a grid: blocks on threads, and a block's work-items one after another.
//
// A work-item that waits at a barrier keeps its stack, and the next one starts
// on a new stack (a fiber). A debugger tells frames apart by their stack
// address, so `next` over a barrier comes back to the same work-item.
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>

#include <atomic>
#include <deque>
#include <vector>

#include "../include/hip/host_api.h"
#include "../include/hip/host_device.h"
#include "../include/hip/host_launch.h"
#include "errors.h"

__thread uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace {

constexpr unsigned max_live_blocks = 64;
constexpr unsigned max_block_size = 1024;
constexpr size_t max_shared_bytes = 64 << 10;
constexpr size_t fiber_stack_bytes = 256 << 10;
constexpr size_t guard_bytes = 64 << 10;

uint64_t volume(dim3 size) { return uint64_t(size.x) * size.y * size.z; }

uint3 position(uint64_t index, dim3 size) {
  return {unsigned(index % size.x), unsigned(index / size.x % size.y),
          unsigned(index / size.x / size.y)};
}

pthread_t start_thread(const char *name, void *(*body)(void *), void *argument) {
  pthread_t thread;
  if (int error = pthread_create(&thread, nullptr, body, argument))
    die("cannot start a thread", error);
  pthread_setname_np(thread, name);
  return thread;
}

struct Grid {
  hip_host::Shape shape;
  hip_host::BoundKernel kernel;
  std::atomic<uint64_t> next_block;
  pthread_barrier_t all_started;
};

// One thread's state. It runs one block at a time.
class BlockRunner {
public:
  static thread_local BlockRunner *current;

  BlockRunner(Grid &grid, uint64_t first_block) : grid(grid), first_block(first_block) {}

  ~BlockRunner() {
    for (char *stack : stacks)
      munmap(stack, fiber_stack_bytes);
    free(shared);
  }

  static void *block_thread(void *runner) {
    current = static_cast<BlockRunner *>(runner);
    current->run_blocks();
    return nullptr;
  }

  void *shared_memory() {
    if (!shared)
      shared = aligned_alloc(256, max_shared_bytes);
    return shared;
  }

  // Returns how many work-items arrived with a true predicate.
  int barrier(bool predicate) {
    uint3 self = threadIdx;
    ucontext_t context;
    votes += predicate;
    // cppcheck-suppress danglingLifetime ; it leaves the queues before this frame resumes
    waiting.push_back(&context);
    ucontext_t *next = next_item < volume(grid.shape.block) ? new_fiber() : next_to_resume();
    if (next != &context)
      swapcontext(&context, next);
    threadIdx = self;
    return released_votes;
  }

private:
  Grid &grid;
  uint64_t first_block;
  uint64_t next_item = 0;
  std::deque<ucontext_t *> waiting, released;
  int votes = 0, released_votes = 0;
  ucontext_t block_end, fiber_start;
  std::vector<char *> stacks;
  size_t stacks_in_use = 0;
  void *shared = nullptr;

  void run_blocks() {
    const hip_host::Shape &shape = grid.shape;
    gridDim = {shape.grid.x, shape.grid.y, shape.grid.z};
    blockDim = {shape.block.x, shape.block.y, shape.block.z};
    // At the first stop in a kernel, a debugger then sees the same threads on every run.
    pthread_barrier_wait(&grid.all_started);
    for (uint64_t block = first_block; block < volume(shape.grid); block = grid.next_block++) {
      blockIdx = position(block, shape.grid);
      next_item = stacks_in_use = 0;
      run_work_items();
      if (ucontext_t *next = next_to_resume(); next != &block_end)
        swapcontext(&block_end, next);
    }
  }

  void run_work_items() {
    while (next_item < volume(grid.shape.block)) {
      threadIdx = position(next_item++, grid.shape.block);
      grid.kernel.run(grid.kernel.call);
    }
  }

  // Work-items that have ended do not hold up a barrier.
  ucontext_t *next_to_resume() {
    if (released.empty()) {
      released.swap(waiting);
      released_votes = votes;
      votes = 0;
    }
    if (released.empty())
      return &block_end;
    ucontext_t *next = released.front();
    released.pop_front();
    return next;
  }

  static void fiber() {
#ifdef __x86_64__
    // Ends a backtrace here, instead of at a frame with address 0.
    asm volatile(".cfi_undefined rip");
#endif
    current->run_work_items();
    setcontext(current->next_to_resume());
  }

  ucontext_t *new_fiber() {
    if (stacks_in_use == stacks.size()) {
      void *stack = mmap(nullptr, fiber_stack_bytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
      if (stack == MAP_FAILED)
        die("cannot allocate a work-item's stack", errno);
      // A guard splits the mapping, and a process may have only 65,530 of those.
      if (volume(grid.shape.block) <= 256)
        mprotect(stack, guard_bytes, PROT_NONE);
      stacks.push_back(static_cast<char *>(stack));
    }
    getcontext(&fiber_start);
    fiber_start.uc_stack = {stacks[stacks_in_use++], 0, fiber_stack_bytes};
    fiber_start.uc_link = nullptr;
    makecontext(&fiber_start, fiber, 0);
    return &fiber_start;
  }
};

thread_local BlockRunner *BlockRunner::current;

// Each of the first blocks gets a thread; a thread whose block ends takes the next one left.
void run_grid(const hip_host::Shape &shape, hip_host::BoundKernel kernel) {
  unsigned count = min(volume(shape.grid), uint64_t(max_live_blocks));
  Grid grid{shape, kernel, {count}, {}};
  pthread_barrier_init(&grid.all_started, nullptr, count + 1);
  std::deque<BlockRunner> runners;
  std::vector<pthread_t> threads;
  for (unsigned block = 0; block < count; block++)
    threads.push_back(
        start_thread("hip-block", BlockRunner::block_thread, &runners.emplace_back(grid, block)));
  pthread_barrier_wait(&grid.all_started);
  for (pthread_t thread : threads)
    pthread_join(thread, nullptr);
  pthread_barrier_destroy(&grid.all_started);
}

BlockRunner &this_block() {
  if (!BlockRunner::current)
    die("device code was called outside a kernel", EPERM);
  return *BlockRunner::current;
}

} // namespace

void *hip_host::dynamic_shared_memory() { return this_block().shared_memory(); }

void __syncthreads() { this_block().barrier(false); }

int __syncthreads_count(int predicate) { return this_block().barrier(predicate); }

// A few cycles a period. A million work-items may each sleep in a loop, so no system call.
void __builtin_amdgcn_s_sleep(int periods) {
  for (int cycle = 0; cycle < periods; cycle++)
    asm volatile("" ::: "memory");
}

long long clock64() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}
