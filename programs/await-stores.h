#pragma once

// An AMD GPU reports a watchpoint or a fault some time after the store, and loses the report if the
// wave has ended by then. This waits for the stores and then lingers. Other targets get no code.
#ifdef __AMDGCN__
#define AWAIT_STORES()                                                                             \
  do {                                                                                             \
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent");                                             \
    for (int nap = 0; nap < 1000; nap++)                                                           \
      __builtin_amdgcn_s_sleep(8);                                                                 \
  } while (0)
#else
#define AWAIT_STORES()
#endif
