// What the runner's rewrite puts into the loops of device code.
#pragma once

#include <stdint.h>

#include "host_builtin.h"

// The rewrite reads this.
#ifdef __OPTIMIZE__
constexpr bool hip_host_is_optimised = true;
#else
constexpr bool hip_host_is_optimised = false;
#endif

#pragma GCC visibility push(default)
namespace hip_host {

// Each iteration does `--iterations_left || give_way()`, so that a work-item which waits for
// another in a loop lets that one run. Both functions return true.
extern __thread uint64_t iterations_left;
bool give_way();
// For a loop with no way out, which cannot be waiting for a block that has yet to start.
bool give_way_in_endless_loop();

// Shortens the turn, for a call that takes as long as this many iterations of an empty loop.
HIP_HOST_BUILTIN void count_as_iterations(uint64_t count) {
  iterations_left = iterations_left > count ? iterations_left - count : 1;
}

// Takes the place of that in a file that uses wave functions. It also counts the iterations, since
// lanes meet in a wave function only within the same one. `loop_end` is the code after the loop.
bool next_iteration(void *loop_end, bool is_endless);

} // namespace hip_host
#pragma GCC visibility pop
