// Launching a captured graph. Each stream that took part in the capture runs side by side again.
#pragma once

#include <map>
#include <vector>

#include "../include/hip/host_api.h"
#include "allocations.h"
#include "captures.h"
#include "errors.h"
#include "queues.h"

struct hipGraphExec {
  Graph graph;
  bool frees_on_launch;
  TaskRef last_launch;
  bool is_destroyed = false;
};

namespace {

// A graph cannot be launched again while memory that it allocated is still in use.
hipError_t take_graph_memory(const hipGraphExec &executable) {
  Allocations allocations;
  for (const auto &memory : executable.graph.allocated)
    if (allocations.starting_at(memory->start)->is_in_use && !executable.frees_on_launch)
      return fail(hipErrorInvalidValue);
  for (const auto &memory : executable.graph.allocated)
    allocations.starting_at(memory->start)->is_in_use = true;
  for (void *start : executable.graph.freed)
    if (Allocation *allocation = allocations.starting_at(start))
      allocation->is_in_use = false;
  return hipSuccess;
}

void push_graph(hipGraphExec &executable, ihipStream_t &stream) {
  // Launches of one graph do not overlap, even on different streams.
  TaskRef start = push_marker(stream);
  if (executable.last_launch)
    start->after.push_back(executable.last_launch);

  std::map<const void *, hipStream_t> branches;
  std::vector<TaskRef> tasks;
  for (const Graph::Node &node : executable.graph.nodes) {
    if (node.branch && !branches.count(node.branch))
      branches[node.branch] = create_stream(false);
    TaskRef task = push(node.branch ? *branches[node.branch] : stream, node.work);
    task->after.push_back(start);
    for (size_t earlier : node.after)
      task->after.push_back(tasks[earlier]);
    tasks.push_back(task);
  }

  // The last task keeps the graph's memory, in case the graph is destroyed while it runs.
  executable.last_launch = push(stream, [memory = executable.graph.allocated] {});
  for (const auto &branch : branches) {
    executable.last_launch->after.push_back(branch.second->queue.back());
    destroy_stream(*branch.second);
  }
}

// In another capture, a graph becomes one node.
hipError_t capture_graph(const Graph &graph, ihipStream_t &stream) {
  if (!graph.allocated.empty() || !graph.freed.empty())
    return fail(hipErrorNotSupported);
  return add_node(stream, [nodes = graph.nodes] {
    for (const Graph::Node &node : nodes)
      node.work();
  });
}

} // namespace

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t *executable, hipGraph_t graph,
                                        unsigned long long flags) {
  const unsigned long long use_node_priority = 8;
  bool frees_on_launch = flags == hipGraphInstantiateFlagAutoFreeOnLaunch;
  if (!executable || !graph || (flags && !frees_on_launch && flags != use_node_priority))
    return fail(hipErrorInvalidValue);
  refuse_if_destroyed(graph, "hipGraphInstantiate");
  *executable = new hipGraphExec{*graph, frees_on_launch, nullptr};
  return hipSuccess;
}

hipError_t hipGraphInstantiate(hipGraphExec_t *executable, hipGraph_t graph, hipGraphNode_t *,
                               char *, size_t) {
  return hipGraphInstantiateWithFlags(executable, graph, 0);
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t handle) {
  if (!executable)
    return fail(hipErrorInvalidValue);
  refuse_if_destroyed(executable, __func__);
  return with_stream(handle, [&](ihipStream_t &stream, Lock &) {
    if (stream.captured.capture)
      return capture_graph(executable->graph, stream);
    if (hipError_t error = take_graph_memory(*executable))
      return error;
    push_graph(*executable, stream);
    return hipSuccess;
  });
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  if (!executable)
    return fail(hipErrorInvalidValue);
  refuse_if_destroyed(executable, __func__);
  *executable = {};
  executable->is_destroyed = true;
  return hipSuccess;
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
  if (!graph)
    return fail(hipErrorInvalidValue);
  refuse_if_destroyed(graph, __func__);
  *graph = {};
  graph->is_destroyed = true;
  return hipSuccess;
}
