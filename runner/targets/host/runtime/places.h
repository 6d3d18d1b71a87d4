// How far a lane has come in its kernel.
//
// On a GPU the lanes of a wave run in step. Those that take different branches run one group
// after the other, and join again where the branches do. Here each lane runs alone until it calls
// a wave function. The lanes that have come least far then make that call together, which gives the
// same groups. This needs code in the order of the source, and frame pointers, so the rewrite
// refuses wave functions in optimised code.
#pragma once

#include <stdint.h>

#include <algorithm>
#include <vector>

#include "errors.h"
#include "hash.h"

namespace {

// For each frame from the outermost: the end and the iteration of each loop that the lane is in,
// and then the address of the call. A lane that has come further has a greater place.
using Place = std::vector<uintptr_t>;

class PlaceTracker {
public:
  void start(const void *top_of_stack) {
    top = top_of_stack;
    loops.clear();
  }

  const void *top_of_stack() const { return top; }

  // `frame` is that of the runtime's function which the kernel called.
  void count_iteration(const void *frame, const void *loop_end) {
    look_at_stack(frame);
    Loop loop{reinterpret_cast<uintptr_t>(loop_end), calls.size() - 1, 0, 0};
    for (size_t index = 0; index < loops.size(); index++) {
      if (loops[index].end == loop.end && loops[index].depth == loop.depth) {
        loops[index].iteration++;
        loops.resize(index + 1);
        return;
      }
    }
    loop.callers = hash_of_callers(loop.depth);
    loops.push_back(loop);
  }

  void find_place(const void *frame, Place &place) {
    look_at_stack(frame);
    place.clear();
    auto loop = loops.begin();
    for (size_t depth = 0; depth < calls.size(); depth++) {
      for (; loop != loops.end() && loop->depth == depth; ++loop)
        place.insert(place.end(), {loop->end, loop->iteration});
      place.insert(place.end(), {calls[depth], 0});
    }
  }

private:
  struct Loop {
    uintptr_t end;
    size_t depth;     // Of the frame that it is in.
    uint64_t callers; // A hash of the calls that led to that frame.
    uintptr_t iteration;
  };

  // What a frame pointer points to, on x86-64 and AArch64 alike.
  struct Frame {
    const Frame *caller;
    uintptr_t return_address;
  };

  const void *top = nullptr;
  std::vector<uintptr_t> calls; // Return addresses, from the outermost.
  std::vector<Loop> loops;      // From the outermost.

  // Reads the calls, and forgets the loops that the lane has left.
  void look_at_stack(const void *innermost) {
    calls.clear();
    const Frame *frame = static_cast<const Frame *>(innermost);
    for (; frame->caller > frame && frame->caller < top; frame = frame->caller)
      calls.push_back(frame->return_address);
    if (frame->caller != top)
      die("a kernel that may use wave functions has optimised code in it; build all of it with -O0");
    std::reverse(calls.begin(), calls.end());
    while (!loops.empty() && !is_inside(loops.back()))
      loops.pop_back();
  }

  bool is_inside(const Loop &loop) const {
    return loop.depth < calls.size() && calls[loop.depth] <= loop.end &&
           hash_of_callers(loop.depth) == loop.callers;
  }

  uint64_t hash_of_callers(size_t depth) const {
    uint64_t hash = 0;
    for (size_t index = 0; index < depth; index++)
      hash = hash_step(hash, calls[index]);
    return hash;
  }
};

} // namespace
