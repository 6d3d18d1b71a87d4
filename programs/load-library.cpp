// Opens the shared library that the argument names and calls into it.
#include "check.h"

#include <dlfcn.h>

int main(int, char **argv) {
  CHECK(hipInit(0));
  void *library = dlopen(argv[1], RTLD_NOW);
  if (!library) {
    fprintf(stderr, "%s\n", dlerror());
    return 1;
  }
  auto run_scale = (int (*)(int))dlsym(library, "run_scale");
  printf("scaled to %d\n", run_scale(6));
}
