// The process's threads, and what Linux knows of it.
#pragma once

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "errors.h"

namespace {

// Set on the threads that run kernels and host functions.
thread_local bool is_runtime_thread = false;

pthread_t start_thread(const char *name, void *(*body)(void *), void *argument) {
  pthread_t thread;
  if (int error = pthread_create(&thread, nullptr, body, argument))
    die("cannot start a thread: %s", strerror(error));
  pthread_setname_np(thread, name);
  return thread;
}

// The number after `label` in /proc/self/status, or 0.
long process_status(const char *label) {
  char text[8192] = {};
  int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return 0;
  const char *found = read(file, text, sizeof text - 1) > 0 ? strstr(text, label) : nullptr;
  close(file);
  return found ? atol(found + strlen(label)) : 0;
}

bool has_debugger() { return process_status("\nTracerPid:") != 0; }

size_t thread_count() { return process_status("\nThreads:"); }

bool is_readable(const void *address) {
  char byte;
  iovec to{&byte, 1}, from{const_cast<void *>(address), 1};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1;
}

} // namespace
