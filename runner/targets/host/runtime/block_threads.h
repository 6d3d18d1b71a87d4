// The threads that run the blocks of one launch.
#pragma once

#include <pthread.h>

#include <deque>
#include <mutex>
#include <vector>

#include "blocks.h"
#include "grid.h"
#include "process.h"

namespace {

// Each of the first blocks gets a thread; a thread whose block ends takes the next one left.
class GridRunner : Grid {
public:
  GridRunner(const hip_host::Shape &shape, const hip_host::BoundKernel &kernel, bool is_cooperative,
             IsAlone is_alone)
      : Grid(shape, kernel, is_cooperative, start_later_thread, is_alone) {}

  void run() {
    pthread_barrier_t all_started;
    pthread_barrier_init(&all_started, nullptr, first_threads + 1);
    for (unsigned block = 0; block < first_threads; block++)
      start(block, &all_started);
    pthread_barrier_wait(&all_started);
    // A later thread is started by an earlier one, so it is listed before that one is joined.
    for (size_t index = 0;; index++) {
      std::unique_lock lock(list_mutex);
      if (index == thread_list.size())
        break;
      pthread_t thread = thread_list[index];
      lock.unlock();
      pthread_join(thread, nullptr);
    }
    pthread_barrier_destroy(&all_started);
  }

private:
  std::mutex list_mutex;
  std::deque<BlockRunner> runners;
  std::vector<pthread_t> thread_list;

  void start(uint64_t block, pthread_barrier_t *all_started) {
    std::lock_guard lock(list_mutex);
    BlockRunner &runner = runners.emplace_back(static_cast<Grid &>(*this), block, all_started);
    thread_list.push_back(start_thread("hip-block", BlockRunner::block_thread, &runner));
  }

  static void start_later_thread(Grid &grid, uint64_t block) {
    static_cast<GridRunner &>(grid).start(block, nullptr);
  }
};

} // namespace
