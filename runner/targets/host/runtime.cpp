// The `host` target's HIP runtime, as one translation unit.
//
// It is linked into executables and shared libraries alike. Every entry point
// has default visibility, so the dynamic linker binds all callers to one copy
// and there is one set of streams and index variables in a process.

#define HIP_HOST_BUILTIN inline __attribute__((used))

#include "runtime/blocks.h"
#include "runtime/device.h"
#include "runtime/errors.h"
#include "runtime/graphs.h"
#include "runtime/memory.h"
#include "runtime/modules.h"
#include "runtime/streams.h"
