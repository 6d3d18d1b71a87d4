// Streams and events. Each stream has a thread, so streams run side by side.
#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "../include/hip/host_api.h"
#include "../include/hip/host_device.h"
#include "../include/hip/host_launch.h"
#include "blocks.h"
#include "errors.h"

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

} // namespace hip_host

using hip_host::Task, hip_host::TaskRef, hip_host::Work;

struct ihipGraph {
  std::vector<Work> nodes;
};

struct ihipStream_t {
  bool joins_null_stream = true;
  bool has_thread = false;
  bool destroyed = false;
  std::deque<TaskRef> queue; // The front one is running.
  std::shared_ptr<ihipGraph> capture;
};

struct ihipEvent_t {
  bool timed;
  TaskRef task;
  std::weak_ptr<ihipGraph> capture;
};

namespace {

struct Device {
  std::mutex mutex;
  std::condition_variable changed;
  ihipStream_t null_stream;
  std::set<hipStream_t> streams{&null_stream};
  std::map<void *, size_t> allocations;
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

  void wait_for(TaskRef task) {
    device().changed.wait(*this, [&] { return !task || task->done; });
  }
};

// Runs `action` on the stream with the device locked. Null names the null stream.
template <class Action> hipError_t with_stream(hipStream_t handle, Action action) {
  Lock lock;
  hipStream_t stream = handle ? handle : &device().null_stream;
  if (!device().streams.count(stream) || stream->destroyed)
    return fail(hipErrorInvalidHandle);
  return action(*stream, lock);
}

void *stream_thread(void *handle) {
  auto *stream = static_cast<hipStream_t>(handle);
  Lock lock;
  for (;;) {
    device().changed.wait(lock, [&] { return device().exiting || stream->destroyed || !stream->queue.empty(); });
    if (stream->queue.empty())
      break;
    TaskRef task = stream->queue.front();
    for (TaskRef &earlier : task->after)
      lock.wait_for(earlier);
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

// The null stream and the blocking streams wait for each other's earlier work.
std::vector<TaskRef> work_to_follow(ihipStream_t &stream) {
  std::vector<TaskRef> tasks;
  hipStream_t null_stream = &device().null_stream;
  for (hipStream_t other : device().streams) {
    bool joined = (&stream == null_stream && other->joins_null_stream) ||
                  (other == null_stream && stream.joins_null_stream);
    if ((joined || other == &stream) && !other->queue.empty())
      tasks.push_back(other->queue.back());
  }
  return tasks;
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

hipError_t enqueue(hipStream_t handle, Work work) {
  return with_stream(handle, [&](ihipStream_t &stream, Lock &) {
    if (stream.capture)
      stream.capture->nodes.push_back(std::move(work));
    else
      push(stream, std::move(work));
    return hipSuccess;
  });
}

} // namespace

hipError_t hip_host::submit(const Shape &shape, BoundKernel kernel) {
  std::shared_ptr<void> arguments(kernel.call, kernel.destroy);
  if (!volume(shape.grid) || !volume(shape.block) || volume(shape.block) > max_block_size)
    return fail(hipErrorInvalidConfiguration);
  if (shape.shared_bytes > max_shared_bytes)
    return fail(hipErrorInvalidValue);
  return enqueue(shape.stream, [shape, kernel, arguments] { run_grid(shape, kernel); });
}

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void *data) {
  return function ? enqueue(stream, [=] { function(data); }) : fail(hipErrorInvalidValue);
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
  if (!stream || flags > hipStreamNonBlocking)
    return fail(hipErrorInvalidValue);
  Lock lock;
  *stream = new ihipStream_t;
  (*stream)->joins_null_stream = flags != hipStreamNonBlocking;
  device().streams.insert(*stream);
  return hipSuccess;
}

hipError_t hipStreamCreate(hipStream_t *stream) {
  return hipStreamCreateWithFlags(stream, hipStreamDefault);
}

hipError_t hipStreamDestroy(hipStream_t handle) {
  if (!handle)
    return fail(hipErrorInvalidHandle);
  return with_stream(handle, [](ihipStream_t &stream, Lock &) {
    stream.destroyed = true;
    if (stream.has_thread) {
      device().changed.notify_all();
    } else {
      device().streams.erase(&stream);
      delete &stream;
    }
    return hipSuccess;
  });
}

hipError_t hipStreamQuery(hipStream_t handle) {
  return with_stream(handle, [](ihipStream_t &stream, Lock &) {
    return stream.queue.empty() ? hipSuccess : hipErrorNotReady;
  });
}

hipError_t hipStreamSynchronize(hipStream_t handle) {
  return with_stream(handle, [](ihipStream_t &stream, Lock &lock) {
    if (stream.capture)
      return fail(hipErrorStreamCaptureUnsupported);
    for (TaskRef &task : work_to_follow(stream))
      lock.wait_for(task);
    return hipSuccess;
  });
}

hipError_t hipDeviceSynchronize() {
  Lock lock;
  std::vector<TaskRef> last_tasks;
  for (hipStream_t stream : device().streams)
    if (!stream->queue.empty())
      last_tasks.push_back(stream->queue.back());
  for (TaskRef &task : last_tasks)
    lock.wait_for(task);
  return hipSuccess;
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
  if (!event)
    return fail(hipErrorInvalidValue);
  *event = new ihipEvent_t{!(flags & hipEventDisableTiming), {}, {}};
  return hipSuccess;
}

hipError_t hipEventCreate(hipEvent_t *event) {
  return hipEventCreateWithFlags(event, hipEventDefault);
}

hipError_t hipEventDestroy(hipEvent_t event) {
  if (!event)
    return fail(hipErrorInvalidHandle);
  delete event;
  return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t handle) {
  if (!event)
    return fail(hipErrorInvalidHandle);
  return with_stream(handle, [&](ihipStream_t &stream, Lock &) {
    event->capture = stream.capture;
    event->task = stream.capture ? nullptr : push(stream, [] {});
    return hipSuccess;
  });
}

hipError_t hipStreamWaitEvent(hipStream_t handle, hipEvent_t event, unsigned) {
  if (!event)
    return fail(hipErrorInvalidHandle);
  return with_stream(handle, [&](ihipStream_t &stream, Lock &) {
    if (auto capture = event->capture.lock())
      stream.capture = capture;
    else if (event->task)
      push(stream, [] {})->after.push_back(event->task);
    return hipSuccess;
  });
}

hipError_t hipEventQuery(hipEvent_t event) {
  if (!event)
    return fail(hipErrorInvalidHandle);
  Lock lock;
  return !event->task || event->task->done ? hipSuccess : hipErrorNotReady;
}

hipError_t hipEventSynchronize(hipEvent_t event) {
  if (!event)
    return fail(hipErrorInvalidHandle);
  Lock lock;
  lock.wait_for(event->task);
  return hipSuccess;
}

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t stop) {
  Lock lock;
  for (hipEvent_t event : {start, stop}) {
    if (!event || !event->timed || !event->task)
      return fail(hipErrorInvalidHandle);
    if (!event->task->done)
      return hipErrorNotReady;
  }
  *milliseconds = (stop->task->done_at - start->task->done_at) / 1e6;
  return hipSuccess;
}
