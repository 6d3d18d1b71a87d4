// How the small functions that kernels call are defined.
#pragma once

// An unoptimised program calls the runtime's copy of each of these, which has no debug
// information. So `step` does not enter it, and the calling line has code for a breakpoint.
#ifndef HIP_HOST_BUILTIN
#define HIP_HOST_BUILTIN extern inline __attribute__((gnu_inline))
#endif
