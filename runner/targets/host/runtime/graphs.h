// Stream capture. A graph replays its nodes in the order of capture, which
// honours every dependency between them.
#pragma once

#include <memory>

#include "../include/hip/host_api.h"
#include "errors.h"
#include "streams.h"

struct hipGraphExec : ihipGraph {};

hipError_t hipStreamBeginCapture(hipStream_t handle, hipStreamCaptureMode) {
  if (!handle)
    return fail(hipErrorStreamCaptureUnsupported);
  return with_stream(handle, [](ihipStream_t &stream, Lock &) {
    if (stream.capture)
      return fail(hipErrorIllegalState);
    stream.capture = std::make_shared<ihipGraph>();
    return hipSuccess;
  });
}

hipError_t hipStreamEndCapture(hipStream_t handle, hipGraph_t *graph) {
  return with_stream(handle, [&](ihipStream_t &stream, Lock &) {
    std::shared_ptr<ihipGraph> capture = stream.capture;
    if (!capture)
      return fail(hipErrorIllegalState);
    // Other streams join a capture by waiting for one of its events.
    for (hipStream_t member : device().streams)
      if (member->capture == capture)
        member->capture = nullptr;
    *graph = new ihipGraph(*capture);
    return hipSuccess;
  });
}

hipError_t hipStreamIsCapturing(hipStream_t handle, hipStreamCaptureStatus *status) {
  return with_stream(handle, [&](ihipStream_t &stream, Lock &) {
    *status = stream.capture ? hipStreamCaptureStatusActive : hipStreamCaptureStatusNone;
    return hipSuccess;
  });
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t *executable, hipGraph_t graph,
                                        unsigned long long) {
  if (!executable || !graph)
    return fail(hipErrorInvalidValue);
  *executable = new hipGraphExec{*graph};
  return hipSuccess;
}

hipError_t hipGraphInstantiate(hipGraphExec_t *executable, hipGraph_t graph, hipGraphNode_t *,
                               char *, size_t) {
  return hipGraphInstantiateWithFlags(executable, graph, 0);
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
  if (!executable)
    return fail(hipErrorInvalidValue);
  return enqueue(stream, [nodes = executable->nodes] {
    for (const Work &node : nodes)
      node();
  });
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  if (!executable)
    return fail(hipErrorInvalidValue);
  delete executable;
  return hipSuccess;
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
  if (!graph)
    return fail(hipErrorInvalidValue);
  delete graph;
  return hipSuccess;
}
