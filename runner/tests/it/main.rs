//! wavetest as its users meet it: the real binary, with real compilers and a real gdb.

mod support;
