// The queues behind streams. Each stream has a thread, so streams run side by side.
#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "../include/hip/host_api.h"
#include "../include/hip/host_device.h"
#include "errors.h"
#include "process.h"

namespace hip_host {

using Work = std::function<void()>;

// A piece of work in a stream.
struct Task {
  Work work;
  std::vector<std::shared_ptr<Task>> after;
  bool done = false;
  long long done_at = 0;
};
using TaskRef = std::shared_ptr<Task>;

struct Capture;

// A stream's or an event's place in a capture.
struct CapturePoint {
  std::shared_ptr<Capture> capture;
  std::set<size_t> last_nodes;
};

} // namespace hip_host

using hip_host::Task, hip_host::TaskRef, hip_host::Work;

struct ihipStream_t {
  bool joins_null_stream = true;
  bool has_thread = false;
  bool destroyed = false;
  std::deque<TaskRef> queue; // The front one is running.
  hip_host::CapturePoint captured;
};

namespace {

struct Device {
  std::mutex mutex;
  std::condition_variable changed;
  ihipStream_t null_stream;
  std::set<hipStream_t> streams{&null_stream};
  std::vector<const Task *> awaited;    // One for each of the program's threads that waits.
  std::vector<pthread_t> ended_threads; // Not joined yet.
  bool exiting = false;
};

// Never freed, since busy stream threads outlive `main`. A forked child has none of those threads.
Device &device() {
  static Device *state = [] {
    pthread_atfork(nullptr, nullptr, [] { state = new Device; });
    return new Device;
  }();
  return *state;
}

struct Lock : std::unique_lock<std::mutex> {
  Lock() : unique_lock(device().mutex) {}

  // For the program's own threads.
  void wait_for(const std::vector<TaskRef> &tasks) {
    if (is_runtime_thread)
      die("a kernel or a host function made a HIP call that waits for a stream, which HIP forbids");
    std::vector<const Task *> &awaited = device().awaited;
    for (const TaskRef &task : tasks) {
      awaited.push_back(task.get());
      device().changed.wait(*this, [&] { return task->done; });
      awaited.erase(std::find(awaited.begin(), awaited.end(), task.get()));
    }
  }
};

// Runs `action` on the stream with the device locked. Null names the null stream.
template <class Action> hipError_t with_stream(hipStream_t handle, Action action) {
  Lock lock;
  hipStream_t stream = handle ? handle : &device().null_stream;
  if (!device().streams.count(stream) || stream->destroyed)
    return fail(hipErrorContextIsDestroyed);
  return action(*stream, lock);
}

bool can_run(const Task &task) {
  return std::all_of(task.after.begin(), task.after.end(),
                     [](const TaskRef &earlier) { return earlier->done; });
}

void *stream_thread(void *handle) {
  is_runtime_thread = true;
  auto *stream = static_cast<hipStream_t>(handle);
  Lock lock;
  for (;;) {
    device().changed.wait(
        lock, [&] { return device().exiting || stream->destroyed || !stream->queue.empty(); });
    if (stream->queue.empty())
      break;
    TaskRef task = stream->queue.front();
    device().changed.wait(lock, [&] { return can_run(*task); });
    task->after.clear();
    lock.unlock();
    task->work();
    task->work = nullptr;
    lock.lock();
    task->done = true;
    task->done_at = clock64();
    stream->queue.pop_front();
    device().changed.notify_all();
  }
  stream->has_thread = false;
  if (stream->destroyed) {
    device().streams.erase(stream);
    delete stream;
  }
  device().ended_threads.push_back(pthread_self());
  device().changed.notify_all();
  return nullptr;
}

// GDB resumes threads one by one, and `continue` fails if the process exits before it is through.
// Waiting for the idle threads to end rules that out. The wait is limited, since scheduler-locking
// may hold them still.
__attribute__((destructor)) void end_idle_threads() {
  Lock lock;
  device().exiting = true;
  device().changed.notify_all();
  auto is_idle = [](hipStream_t stream) { return stream->has_thread && stream->queue.empty(); };
  auto &streams = device().streams;
  const int patience = 2;
  device().changed.wait_for(lock, std::chrono::seconds(patience),
                            [&] { return std::none_of(streams.begin(), streams.end(), is_idle); });
  const timespec deadline{time(nullptr) + patience, 0};
  for (pthread_t thread : device().ended_threads)
    pthread_timedjoin_np(thread, nullptr, &deadline);
  device().ended_threads.clear();
}

// Whether one launch is all that runs, and every thread but its own is blocked until it ends.
bool is_only_launch_running(size_t block_threads) {
  Lock lock;
  size_t known_threads = block_threads + device().awaited.size(), running_tasks = 0;
  for (hipStream_t stream : device().streams) {
    known_threads += stream->has_thread;
    running_tasks += !stream->queue.empty() && can_run(*stream->queue.front());
  }
  auto &awaited = device().awaited;
  return running_tasks == 1 && known_threads == thread_count() &&
         std::none_of(awaited.begin(), awaited.end(), [](const Task *task) { return task->done; });
}

template <class Filter> std::vector<TaskRef> last_tasks(Filter is_wanted) {
  std::vector<TaskRef> tasks;
  for (hipStream_t stream : device().streams)
    if (is_wanted(*stream) && !stream->queue.empty())
      tasks.push_back(stream->queue.back());
  return tasks;
}

// The null stream and the blocking streams wait for each other's earlier work.
std::vector<TaskRef> work_to_follow(const ihipStream_t &stream) {
  hipStream_t null_stream = &device().null_stream;
  return last_tasks([&](const ihipStream_t &other) {
    return &other == &stream || (&stream == null_stream && other.joins_null_stream) ||
           (&other == null_stream && stream.joins_null_stream);
  });
}

void wait_for_all_streams() {
  Lock lock;
  lock.wait_for(last_tasks([](const ihipStream_t &) { return true; }));
}

TaskRef push(ihipStream_t &stream, Work work) {
  auto task = std::make_shared<Task>(Task{std::move(work), work_to_follow(stream)});
  stream.queue.push_back(task);
  auto &ended = device().ended_threads;
  auto is_joined = [](pthread_t thread) { return pthread_tryjoin_np(thread, nullptr) == 0; };
  ended.erase(std::remove_if(ended.begin(), ended.end(), is_joined), ended.end());
  if (!stream.has_thread)
    start_thread("hip-stream", stream_thread, &stream);
  stream.has_thread = true;
  device().changed.notify_all();
  return task;
}

// A task that does nothing, and so is done when all that it follows is.
TaskRef push_marker(ihipStream_t &stream) {
  return push(stream, [] {});
}

hipStream_t create_stream(bool joins_null_stream) {
  auto *stream = new ihipStream_t;
  stream->joins_null_stream = joins_null_stream;
  device().streams.insert(stream);
  return stream;
}

// The stream goes once its work is done.
void destroy_stream(ihipStream_t &stream) {
  stream.destroyed = true;
  if (stream.has_thread) {
    device().changed.notify_all();
  } else {
    device().streams.erase(&stream);
    delete &stream;
  }
}

} // namespace
