//! wavetest as its users meet it: the real binary, with real compilers and a real gdb.

mod bless;
mod build_cache;
mod hazards;
mod language;
mod leases;
mod load_errors;
mod nightly;
mod support;
