//! wavetest as its users meet it: the real binary, with real compilers and a real gdb.

mod bless;
mod build_cache;
mod docs;
mod harness;
mod hazards;
mod language;
mod leases;
mod limits;
mod load_errors;
mod nightly;
mod saved_files;
mod stress;
mod support;
