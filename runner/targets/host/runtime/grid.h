// What the threads of one launch share: the blocks that are left, the grid's barrier, and the
// watch for blocks that wait for others which have yet to start.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>

#include "../include/hip/host_launch.h"
#include "allocations.h"
#include "errors.h"
#include "limits.h"
#include "process.h"

namespace {

// A round gives each of a block's work-items one turn in its loop.
struct Round {
  bool has_changes = false; // Some work-item is in a state that it was not in lately.
  bool may_wait = false;    // Some work-item is in a loop that can end.
  uint64_t began_in_epoch = 0;
  uint64_t stuck_in_epoch = 0;
};

class Grid {
public:
  // Whether every thread of the process but these few is blocked until this launch ends.
  using IsAlone = bool (*)(size_t block_threads);
  using StartThread = void (*)(Grid &grid, uint64_t first_block);

  const hip_host::Shape shape;
  const hip_host::BoundKernel kernel;
  const bool is_cooperative;
  const uint64_t block_count = volume(shape.grid);
  // The threads that start together. More follow only if blocks may be waiting for them.
  const unsigned first_threads =
      is_cooperative ? block_count : std::min<uint64_t>(block_count, multiprocessor_count);

  Grid(const hip_host::Shape &shape, const hip_host::BoundKernel &kernel, bool is_cooperative,
       StartThread start_block_thread, IsAlone is_alone)
      : shape(shape), kernel(kernel), is_cooperative(is_cooperative),
        start_block_thread(start_block_thread), is_alone(is_alone) {}

  // A result of `block_count` or more means that none is left.
  uint64_t take_block() { return next_block++; }

  void begin_long_block() {
    std::lock_guard lock(mutex);
    long_blocks++;
  }

  void end_long_block() {
    std::lock_guard lock(mutex);
    long_blocks--;
    begin_epoch(false);
  }

  // Returns whether the grid is being watched for a deadlock, so that rounds should stay short.
  bool end_round(Round &round) {
    if (next_block >= block_count)
      return false;
    std::lock_guard lock(mutex);
    may_wait |= round.may_wait;
    if (!may_wait || is_reported)
      return false;
    if (long_blocks == threads && threads < max_live_blocks(shape.block))
      start_more_threads();
    else if (long_blocks == threads)
      watch_for_deadlock(round);
    round.began_in_epoch = epoch;
    return true;
  }

  // Called once for each block, when all its work-items have arrived.
  void synchronize() {
    std::unique_lock lock(mutex);
    uint64_t generation = barrier_generation;
    if (++blocks_at_barrier == block_count) {
      blocks_at_barrier = 0;
      barrier_generation++;
      barrier_opened.notify_all();
    }
    check_barrier();
    barrier_opened.wait(lock, [&] { return barrier_generation != generation; });
  }

  void end_cooperative_block() {
    std::lock_guard lock(mutex);
    ended_blocks++;
    check_barrier();
  }

private:
  const StartThread start_block_thread;
  const IsAlone is_alone;
  std::atomic<uint64_t> next_block{first_threads};

  std::mutex mutex;
  size_t threads = first_threads;
  size_t long_blocks = 0; // Those that have used up a turn.
  bool may_wait = false, is_reported = false;
  // An epoch lasts as long as nothing is seen to change.
  uint64_t epoch = 1;
  bool is_alone_in_epoch = false;
  size_t stuck_blocks = 0;
  std::optional<uint64_t> memory_when_stuck;

  std::condition_variable barrier_opened;
  uint64_t blocks_at_barrier = 0, ended_blocks = 0, barrier_generation = 0;

  void start_more_threads() {
    while (threads < max_live_blocks(shape.block)) {
      uint64_t block = take_block();
      if (block >= block_count)
        return;
      start_block_thread(*this, block);
      threads++;
    }
  }

  void begin_epoch(bool alone) {
    epoch++;
    is_alone_in_epoch = alone;
    stuck_blocks = 0;
  }

  // It is a deadlock if, after every other thread has blocked, each block runs a whole round
  // that changes nothing.
  void watch_for_deadlock(Round &round) {
    if (round.has_changes) {
      begin_epoch(false);
    } else if (!is_alone_in_epoch) {
      begin_epoch(is_alone(threads));
    } else if (round.began_in_epoch == epoch && round.stuck_in_epoch != epoch) {
      round.stuck_in_epoch = epoch;
      if (++stuck_blocks == threads)
        end_stuck_epoch();
    }
  }

  // A loop may keep its counter in memory, so that must be as it was after the epoch before.
  void end_stuck_epoch() {
    uint64_t memory = hash_of_known_memory();
    if (memory == memory_when_stuck)
      report_deadlock();
    memory_when_stuck = memory;
    begin_epoch(true);
  }

  void report_deadlock() {
    const char *message = "deadlock: the host target runs at most %zu blocks of %lu work-items at "
                          "once. All of them wait in a loop, so the other %lu cannot start";
    uint64_t left = block_count - next_block;
    // A debugger can still write what the blocks wait for.
    if (!has_debugger())
      die(message, threads, volume(shape.block), left);
    warn(message, threads, volume(shape.block), left);
    is_reported = true;
  }

  void check_barrier() const {
    if (blocks_at_barrier && ended_blocks)
      die("deadlock: a block waits in the grid's sync(), but another has ended without it");
  }
};

} // namespace
