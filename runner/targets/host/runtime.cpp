// The `host` target's HIP runtime, as one translation unit. It follows HIP 7.
//
// It is linked into executables and shared libraries alike. Every entry point
// has default visibility, so the dynamic linker binds all callers to one copy
// and there is one set of streams and index variables in a process.

#define HIP_HOST_BUILTIN inline __attribute__((used))

#include "include/hip/host_arithmetic.h"
#include "include/hip/host_atomics.h"
#include "runtime/builtins.h"
#include "runtime/captures.h"
#include "runtime/copies.h"
#include "runtime/device.h"
#include "runtime/events.h"
#include "runtime/graphs.h"
#include "runtime/launches.h"
#include "runtime/memory.h"
#include "runtime/modules.h"
#include "runtime/streams.h"
#include "runtime/waves.h"
