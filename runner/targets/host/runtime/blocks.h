// Running a block: its work-items one after another, on one thread.
//
// A work-item runs until it ends, reaches a barrier or a wave function, or has used up its turn in
// a loop. If it has not ended it keeps its stack, and the next one starts on a new stack (a fiber).
// A debugger tells frames apart by their stack address, so `next` over a barrier comes back to the
// same work-item. Turns are counted in iterations, so a block's order is the same on every run.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <ucontext.h>

#include <deque>
#include <vector>

#include "../include/hip/host_device.h"
#include "../include/hip/host_launch.h"
#include "../include/hip/host_loops.h"
#include "errors.h"
#include "grid.h"
#include "hash.h"
#include "limits.h"
#include "places.h"
#include "process.h"
#include "shared_memory.h"
#include "stacks.h"

__thread uint3 threadIdx, blockIdx, blockDim, gridDim;
__thread uint64_t hip_host::iterations_left;

namespace {

// What the lanes that met in a wave function brought to it.
struct WaveCall {
  uint64_t active;
  uint64_t values[warpSize];
  uint64_t masks[warpSize];
};

// One thread's state. It runs one block at a time.
class BlockRunner {
public:
  static thread_local BlockRunner *current;
  Grid &grid;

  BlockRunner(Grid &grid, uint64_t first_block, pthread_barrier_t *all_started)
      : grid(grid), first_block(first_block), all_started(all_started),
        items(volume(grid.shape.block)), waves((items.size() + warpSize - 1) / warpSize),
        has_given_way(!all_started) {}

  static void *block_thread(void *runner) {
    is_runtime_thread = true;
    current = static_cast<BlockRunner *>(runner);
    current->run_blocks();
    return nullptr;
  }

  void *shared_memory() { return shared.get(grid.shape.shared_bytes); }

  PlaceTracker &tracker() { return running->tracker; }

  void note_change() { round.has_changes = true; }

  // Returns how many work-items arrived with a true predicate.
  int barrier(bool predicate, bool of_whole_grid = false) {
    votes += predicate;
    is_grid_barrier |= of_whole_grid;
    count_meeting();
    pause(State::at_barrier);
    return released_votes;
  }

  // The result holds until this work-item next stops.
  const WaveCall &meet_in_wave(const void *frame, uint64_t value, uint64_t mask) {
    WorkItem &self = *running;
    self.value = value;
    self.mask = mask;
    self.tracker.find_place(frame, self.place);
    wave_of(self).waiting++;
    count_meeting();
    pause(State::at_wave_function);
    return wave_of(self).call;
  }

  // `frame` is null if the loop is not one whose place is tracked.
  void give_way(const void *frame, uint64_t stack_hash, bool is_endless) {
    WorkItem &self = *running;
    if (frame)
      self.tracker.find_place(frame, self.place);
    else
      self.place.clear();
    has_given_way = true;
    become_long();
    round.has_changes |= self.stacks_seen.add(stack_hash);
    round.may_wait |= !is_endless;
    if (++turns_in_round >= runnable())
      end_round();
    pause(State::gave_way);
  }

private:
  // Lengths in loop iterations. Until some work-item has used up the first turn, none is taken to
  // be waiting for another, and each runs as far as it can. The threads of a launch share it.
  static constexpr uint64_t first_turn = 1 << 25;
  // A block's work-items share a round. Rounds grow while the loops go on, so that a debugger
  // which interrupts an endless kernel finds it in the kernel's own code.
  static constexpr uint64_t shortest_round = 1 << 14;
  static constexpr uint64_t longest_busy_round = 1 << 24;
  static constexpr uint64_t longest_idle_round = 1 << 28;
  static constexpr uint64_t meetings_per_round = 1 << 17;

  enum class State { ready, gave_way, at_barrier, at_wave_function, ended };

  struct WorkItem {
    State state = State::ended;
    ucontext_t *context = nullptr;
    Stacks::Stack stack;
    // A turn may end at another point of the same loop than the last one did.
    RecentHashes stacks_seen;
    PlaceTracker tracker;
    Place place;
    uint64_t value = 0, mask = 0;
  };

  struct Wave {
    unsigned unplaced = 0; // Lanes that have yet to run, or to stop, so their place is not known.
    unsigned waiting = 0;  // Lanes at a wave function.
    WaveCall call;
  };

  const uint64_t first_block;
  pthread_barrier_t *const all_started;
  SharedMemory shared;

  std::vector<WorkItem> items;
  std::vector<Wave> waves;
  size_t started = 0;
  WorkItem *running = nullptr;
  std::deque<WorkItem *> ready;
  Stacks stacks;
  Stacks::Stack newest_stack;
  ucontext_t block_end, fiber_start;

  unsigned at_barrier = 0;
  int votes = 0, released_votes = 0;
  bool is_grid_barrier = false;

  bool has_given_way, is_long = false;
  Round round;
  uint64_t round_length = shortest_round, turns_in_round = 0, meetings = 0;

  size_t index_of(const WorkItem &item) const { return &item - items.data(); }
  Wave &wave_of(const WorkItem &item) { return waves[index_of(item) / warpSize]; }
  size_t runnable() const { return 1 + ready.size() + (items.size() - started); }

  // Inlined, so that one frame of the runtime lies below a kernel's call.
  __attribute__((always_inline)) void run_blocks() {
    const hip_host::Shape &shape = grid.shape;
    gridDim = {shape.grid.x, shape.grid.y, shape.grid.z};
    blockDim = {shape.block.x, shape.block.y, shape.block.z};
    // At the first stop in a kernel, a debugger then sees the same threads on every run.
    if (all_started)
      pthread_barrier_wait(all_started);
    for (uint64_t block = first_block; block < grid.block_count; block = grid.take_block()) {
      begin_block(block);
      run_work_items();
      if (ucontext_t *next = next_to_resume(); next != &block_end)
        swapcontext(&block_end, next);
      end_block();
    }
  }

  void begin_block(uint64_t block) {
    blockIdx = coordinates(block, grid.shape.grid);
    for (size_t wave = 0; wave < waves.size(); wave++)
      waves[wave].unplaced = std::min<size_t>(warpSize, items.size() - wave * warpSize);
    started = meetings = 0;
    stacks.give_all_back();
    newest_stack = {};
  }

  void end_block() {
    if (is_long)
      grid.end_long_block();
    is_long = false;
    if (grid.is_cooperative)
      grid.end_cooperative_block();
  }

  __attribute__((always_inline)) void run_work_items() {
    const Stacks::Stack stack = newest_stack;
    while (started < items.size()) {
      WorkItem &item = items[started++];
      item.stack = stack;
      item.tracker.start(__builtin_frame_address(0));
      begin_turn(item);
      grid.kernel.run(grid.kernel.call);
      round_length = shortest_round;
      end_turn(State::ended);
    }
  }

  void begin_turn(WorkItem &item) {
    if (item.state == State::gave_way)
      wave_of(item).unplaced++;
    item.state = State::ready;
    running = &item;
    threadIdx = coordinates(index_of(item), grid.shape.block);
    hip_host::iterations_left =
        has_given_way ? round_length / runnable() : first_turn / grid.first_threads;
  }

  void end_turn(State state) {
    WorkItem &self = *running;
    self.stack.check_for_overflow(__builtin_frame_address(0));
    self.state = state;
    round.has_changes |= state != State::gave_way;
    at_barrier += state == State::at_barrier;
    if (state == State::gave_way)
      ready.push_back(&self);
    Wave &wave = wave_of(self);
    if (--wave.unplaced == 0 && wave.waiting)
      release_earliest_lanes(wave);
  }

  void pause(State state) {
    WorkItem &self = *running;
    ucontext_t context;
    // cppcheck-suppress autoVariables ; it is used only until this frame resumes
    self.context = &context;
    end_turn(state);
    ucontext_t *next = started < items.size() ? new_fiber() : next_to_resume();
    if (next != &context)
      swapcontext(&context, next);
    begin_turn(self);
  }

  void make_ready(WorkItem &item) {
    item.state = State::ready;
    wave_of(item).unplaced++;
    ready.push_back(&item);
  }

  // Lets the lanes that have come least far make their call, unless they are still in a loop.
  // Lanes at a barrier, and those that have ended, take no part.
  void release_earliest_lanes(Wave &wave) {
    const size_t first = (&wave - waves.data()) * warpSize;
    const size_t lane_count = std::min<size_t>(warpSize, items.size() - first);
    const WorkItem *earliest = nullptr;
    for (size_t lane = 0; lane < lane_count; lane++) {
      const WorkItem &item = items[first + lane];
      bool has_place = item.state == State::at_wave_function || item.state == State::gave_way;
      if (has_place && (!earliest || item.place < earliest->place))
        earliest = &item;
    }
    wave.call.active = 0;
    for (size_t lane = 0; lane < lane_count; lane++) {
      WorkItem &item = items[first + lane];
      if (item.state != State::at_wave_function || item.place != earliest->place)
        continue;
      wave.call.active |= 1ull << lane;
      wave.call.values[lane] = item.value;
      wave.call.masks[lane] = item.mask;
      wave.waiting--;
      make_ready(item);
    }
  }

  // Work-items that have ended do not hold up a barrier.
  void release_barrier() {
    if (is_grid_barrier)
      grid.synchronize();
    for (WorkItem &item : items)
      if (item.state == State::at_barrier)
        make_ready(item);
    released_votes = votes;
    at_barrier = votes = 0;
    is_grid_barrier = false;
  }

  ucontext_t *next_to_resume() {
    if (ready.empty() && at_barrier)
      release_barrier();
    if (ready.empty())
      return &block_end;
    WorkItem *next = ready.front();
    ready.pop_front();
    return next->context;
  }

  void become_long() {
    if (!is_long)
      grid.begin_long_block();
    is_long = true;
  }

  // A loop with a barrier or a wave function in it never uses up a turn, but may be waiting too.
  void count_meeting() {
    if (++meetings % meetings_per_round)
      return;
    become_long();
    round.has_changes = round.may_wait = true;
    end_round();
  }

  void end_round() {
    bool is_watched = grid.end_round(round);
    // There are far more threads than processors, and what this one waits for needs one too.
    if (is_watched)
      sched_yield();
    uint64_t idle_limit = is_watched ? shortest_round : longest_idle_round;
    round_length = std::min(2 * round_length, round.has_changes ? +longest_busy_round : idle_limit);
    round.has_changes = round.may_wait = false;
    turns_in_round = 0;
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
    newest_stack = stacks.take();
    getcontext(&fiber_start);
    fiber_start.uc_stack = {newest_stack.memory, 0, Stacks::stack_bytes};
    fiber_start.uc_link = nullptr;
    makecontext(&fiber_start, fiber, 0);
    return &fiber_start;
  }
};

thread_local BlockRunner *BlockRunner::current;

BlockRunner &this_block() {
  if (!BlockRunner::current)
    die("device code was called outside a kernel");
  return *BlockRunner::current;
}

} // namespace
