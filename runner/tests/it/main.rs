//! wavetest as its users meet it: the real binary, with real compilers and a real gdb.

mod bless;
mod build_cache;
mod docs;
mod harness;
mod hazards;
mod host_runtime;
mod language;
mod leases;
mod limits;
mod load_errors;
mod nightly;
mod project_suite;
mod saved_files;
mod stress;
mod support;
mod targets;
