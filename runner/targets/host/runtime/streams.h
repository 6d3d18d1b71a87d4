// The calls on streams.
#pragma once

#include <vector>

#include "../include/hip/host_api.h"
#include "captures.h"
#include "errors.h"
#include "queues.h"

namespace {

// Gives `action` the tasks after which the stream is idle. For the null stream these include the
// blocking streams' work.
template <class Action> hipError_t with_pending_tasks(hipStream_t handle, Action action) {
  return with_stream(handle, [&](ihipStream_t &stream, Lock &lock) {
    if (!handle)
      return action(work_to_follow(stream), lock);
    const Capture *own = stream.captured.capture.get();
    auto forbids = [&](const Capture &other) {
      return own ? &other == own : forbids_unsafe_calls(other);
    };
    if (invalidate_captures(forbids))
      return fail(hipErrorStreamCaptureUnsupported);
    return action(last_tasks([&](const ihipStream_t &other) { return &other == handle; }), lock);
  });
}

} // namespace

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
  if (!stream || flags > hipStreamNonBlocking)
    return fail(hipErrorInvalidValue);
  Lock lock;
  *stream = create_stream(flags != hipStreamNonBlocking);
  return hipSuccess;
}

hipError_t hipStreamCreate(hipStream_t *stream) {
  return hipStreamCreateWithFlags(stream, hipStreamDefault);
}

hipError_t hipStreamDestroy(hipStream_t handle) {
  if (!handle)
    return fail(hipErrorInvalidHandle);
  return with_stream(handle, [](ihipStream_t &stream, Lock &) {
    if (stream.captured.capture && stream.captured.capture->origin == &stream)
      end_capture(stream.captured.capture);
    stream.captured = {};
    destroy_stream(stream);
    return hipSuccess;
  });
}

hipError_t hipStreamQuery(hipStream_t handle) {
  return with_pending_tasks(handle, [](const std::vector<TaskRef> &tasks, Lock &) {
    return tasks.empty() ? hipSuccess : hipErrorNotReady;
  });
}

hipError_t hipStreamSynchronize(hipStream_t handle) {
  return with_pending_tasks(handle, [](const std::vector<TaskRef> &tasks, Lock &lock) {
    lock.wait_for(tasks);
    return hipSuccess;
  });
}

hipError_t hipDeviceSynchronize() {
  if (hipError_t error = check_blocking_call(hipErrorStreamCaptureUnsupported))
    return error;
  wait_for_all_streams();
  return hipSuccess;
}

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void *data) {
  return function ? enqueue(stream, [=] { function(data); }) : fail(hipErrorInvalidValue);
}
