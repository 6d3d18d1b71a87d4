// The calls on events.
#pragma once

#include "../include/hip/host_api.h"
#include "captures.h"
#include "errors.h"
#include "queues.h"

struct ihipEvent_t {
  bool timed;
  // Where it was last recorded: in a stream's queue, or in a capture.
  TaskRef task;
  hip_host::CapturePoint captured;
  hipStream_t stream;

  bool is_in_capture() const { return captured.capture && !captured.capture->has_ended; }
};

namespace {

// With the device locked: whether the state of the event may be asked for.
hipError_t check_event_query(const ihipEvent_t &event) {
  if (event.is_in_capture()) {
    event.captured.capture->is_invalidated = true;
    return fail(hipErrorCapturedEvent);
  }
  if (event.stream && invalidate_captures(forbids_unsafe_calls))
    return fail(hipErrorStreamCaptureUnsupported);
  return hipSuccess;
}

hipError_t join_capture(ihipStream_t &stream, const hip_host::CapturePoint &point) {
  if (&stream == &device().null_stream)
    return fail(hipErrorInvalidHandle);
  if (stream.captured.capture && stream.captured.capture != point.capture)
    return fail(hipErrorStreamCaptureMerge);
  stream.captured.capture = point.capture;
  stream.captured.last_nodes.insert(point.last_nodes.begin(), point.last_nodes.end());
  return hipSuccess;
}

} // namespace

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
  if (!event || flags & ~(hipEventBlockingSync | hipEventDisableTiming))
    return fail(hipErrorInvalidValue);
  *event = new ihipEvent_t{!(flags & hipEventDisableTiming), {}, {}, nullptr};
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
    event->stream = handle;
    event->captured = stream.captured;
    event->task = stream.captured.capture ? nullptr : push_marker(stream);
    return hipSuccess;
  });
}

hipError_t hipStreamWaitEvent(hipStream_t handle, hipEvent_t event, unsigned flags) {
  const unsigned wait_external = 1;
  if (flags == wait_external)
    die("the host target lacks hipEventWaitExternal");
  if (flags)
    return fail(hipErrorInvalidValue);
  if (!event)
    return fail(hipErrorInvalidHandle);
  return with_stream(handle, [&](ihipStream_t &stream, Lock &) {
    if (event->is_in_capture())
      return join_capture(stream, event->captured);
    if (device().streams.count(event->stream) && event->stream->captured.capture)
      return fail(hipErrorStreamCaptureIsolation);
    if (event->task)
      push_marker(stream)->after.push_back(event->task);
    return hipSuccess;
  });
}

hipError_t hipEventQuery(hipEvent_t event) {
  if (!event)
    return fail(hipErrorInvalidHandle);
  Lock lock;
  if (hipError_t error = check_event_query(*event))
    return error;
  return !event->task || event->task->done ? hipSuccess : hipErrorNotReady;
}

hipError_t hipEventSynchronize(hipEvent_t event) {
  if (!event)
    return fail(hipErrorInvalidHandle);
  Lock lock;
  if (hipError_t error = check_event_query(*event))
    return error;
  if (event->task)
    lock.wait_for({event->task});
  return hipSuccess;
}

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t stop) {
  if (!milliseconds)
    return fail(hipErrorInvalidValue);
  Lock lock;
  for (hipEvent_t event : {start, stop})
    if (!event || !event->timed || !event->task)
      return fail(hipErrorInvalidHandle);
  if (!start->task->done || !stop->task->done)
    return hipErrorNotReady;
  *milliseconds = (stop->task->done_at - start->task->done_at) / 1e6;
  return hipSuccess;
}
