// Two kernels, captured from a stream into a graph that is then replayed.
#include "check.h"

#ifndef NUM_REPLAYS
#define NUM_REPLAYS 3
#endif

__global__ void add_one(int *out) {
  out[0] += 1; // break add_one
}

__global__ void times_three(int *out) {
  out[0] *= 3; // break times_three
}

int main() {
  int *out = device_zeros(1);
  hipStream_t stream;
  hipGraph_t graph;
  hipGraphExec_t replay;

  CHECK(hipStreamCreate(&stream));
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  add_one<<<1, 1, 0, stream>>>(out);
  times_three<<<1, 1, 0, stream>>>(out);
  CHECK(hipStreamEndCapture(stream, &graph));
  CHECK(hipGraphInstantiate(&replay, graph, nullptr, nullptr, 0));

  for (int count = 0; count < NUM_REPLAYS; count++)
    CHECK(hipGraphLaunch(replay, stream));
  printf("result is %d\n", read_back(out));

  CHECK(hipGraphExecDestroy(replay));
  CHECK(hipGraphDestroy(graph));
  CHECK(hipStreamDestroy(stream));
  CHECK(hipFree(out));
}
