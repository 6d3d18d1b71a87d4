//! wavetest as its users meet it: the real binary, with real compilers and a real gdb.

mod bless;
mod build_cache;
mod compare;
mod docs;
mod explanations;
mod harness;
mod hazards;
mod host_runtime;
mod html;
mod language;
mod leases;
mod limits;
mod load_errors;
mod merge;
mod nightly;
mod project_suite;
mod replay;
mod reports;
mod saved_files;
mod slurm;
mod stress;
mod support;
mod targets;
