// Stream capture: work becomes the nodes of a graph, and many calls are refused meanwhile.
#pragma once

#include <pthread.h>

#include <memory>
#include <set>
#include <vector>

#include "../include/hip/host_api.h"
#include "allocations.h"
#include "errors.h"
#include "queues.h"

namespace hip_host {

struct Graph {
  struct Node {
    Work work;
    std::set<size_t> after; // Earlier nodes.
    const void *branch;     // The stream that captured it, or null for the one that began.
  };

  std::vector<Node> nodes;
  std::vector<std::shared_ptr<GraphMemory>> allocated;
  std::set<void *> freed;
};

struct Capture {
  hipStream_t origin;
  hipStreamCaptureMode mode;
  pthread_t thread;
  bool is_invalidated = false;
  bool has_ended = false;
  Graph graph;
};

} // namespace hip_host

using hip_host::Capture, hip_host::Graph;

struct ihipGraph : Graph {
  bool is_destroyed = false;
};

namespace {

// With the device locked: invalidates the captures that `forbids` picks, and says if there were any.
template <class Filter> bool invalidate_captures(Filter forbids) {
  bool found = false;
  for (hipStream_t stream : device().streams) {
    Capture *capture = stream->captured.capture.get();
    if (capture && forbids(*capture))
      found = capture->is_invalidated = true;
  }
  return found;
}

// Calls such as hipMalloc are unsafe in a global capture, and in the thread's own unless relaxed.
bool forbids_unsafe_calls(const Capture &capture) {
  return capture.mode == hipStreamCaptureModeGlobal ||
         (capture.mode == hipStreamCaptureModeThreadLocal &&
          pthread_equal(capture.thread, pthread_self()));
}

hipError_t check_unsafe_call() {
  Lock lock;
  return invalidate_captures(forbids_unsafe_calls) ? fail(hipErrorStreamCaptureUnsupported)
                                                   : hipSuccess;
}

// Calls such as hipMemcpy are refused during a capture of any mode.
hipError_t check_blocking_call(hipError_t refusal = hipErrorStreamCaptureImplicit) {
  Lock lock;
  return invalidate_captures([](const Capture &) { return true; }) ? fail(refusal) : hipSuccess;
}

hipError_t add_node(ihipStream_t &stream, Work work) {
  auto &[capture, last_nodes] = stream.captured;
  if (capture->is_invalidated)
    return fail(hipErrorStreamCaptureInvalidated);
  std::vector<Graph::Node> &nodes = capture->graph.nodes;
  nodes.push_back({std::move(work), last_nodes, &stream == capture->origin ? nullptr : &stream});
  last_nodes = {nodes.size() - 1};
  return hipSuccess;
}

// Runs the work in its turn, or adds it to the stream's capture.
hipError_t enqueue(hipStream_t handle, Work work) {
  return with_stream(handle, [&](ihipStream_t &stream, Lock &) {
    if (stream.captured.capture)
      return add_node(stream, std::move(work));
    push(stream, std::move(work));
    return hipSuccess;
  });
}

// Whether the first stream has waited for all the work of those that joined its capture.
bool are_all_joined(const Graph &graph, std::set<size_t> followed) {
  for (size_t node = graph.nodes.size(); node-- > 0;) {
    if (!followed.count(node))
      return false;
    followed.insert(graph.nodes[node].after.begin(), graph.nodes[node].after.end());
  }
  return true;
}

void end_capture(std::shared_ptr<Capture> capture) {
  capture->has_ended = true;
  capture->graph = {};
  for (hipStream_t member : device().streams)
    if (member->captured.capture == capture)
      member->captured = {};
}

} // namespace

hipError_t hipStreamBeginCapture(hipStream_t handle, hipStreamCaptureMode mode) {
  if (!handle)
    return fail(hipErrorStreamCaptureUnsupported);
  if (unsigned(mode) > hipStreamCaptureModeRelaxed)
    return fail(hipErrorInvalidValue);
  return with_stream(handle, [&](ihipStream_t &stream, Lock &) {
    if (stream.captured.capture)
      return fail(hipErrorIllegalState);
    stream.captured.capture.reset(new Capture{handle, mode, pthread_self(), false, false, {}});
    return hipSuccess;
  });
}

hipError_t hipStreamEndCapture(hipStream_t handle, hipGraph_t *graph) {
  if (!graph)
    return fail(hipErrorInvalidValue);
  return with_stream(handle, [&](ihipStream_t &stream, Lock &) {
    std::shared_ptr<Capture> capture = stream.captured.capture;
    if (!capture)
      return fail(hipErrorIllegalState);
    if (capture->origin != handle)
      return fail(hipErrorStreamCaptureUnmatched);
    if (capture->mode != hipStreamCaptureModeRelaxed &&
        !pthread_equal(capture->thread, pthread_self()))
      return fail(hipErrorStreamCaptureWrongThread);

    hipError_t result = hipSuccess;
    if (capture->is_invalidated)
      result = fail(hipErrorStreamCaptureInvalidated);
    else if (!are_all_joined(capture->graph, stream.captured.last_nodes))
      result = fail(hipErrorStreamCaptureUnjoined);
    *graph = result == hipSuccess ? new ihipGraph{capture->graph} : nullptr;
    end_capture(capture);
    return result;
  });
}

hipError_t hipStreamIsCapturing(hipStream_t handle, hipStreamCaptureStatus *status) {
  if (!status)
    return fail(hipErrorInvalidValue);
  return with_stream(handle, [&](ihipStream_t &stream, Lock &) {
    for (hipStream_t other : device().streams)
      if (!handle && other->joins_null_stream && other->captured.capture)
        return fail(hipErrorStreamCaptureImplicit);
    const Capture *capture = stream.captured.capture.get();
    *status = !capture                  ? hipStreamCaptureStatusNone
              : capture->is_invalidated ? hipStreamCaptureStatusInvalidated
                                        : hipStreamCaptureStatusActive;
    return hipSuccess;
  });
}
