//! The variables that the runner sets, and a scenario therefore cannot.

/// Their values are paths, which differ from machine to machine.
pub const PATH_NAMES: &[&str] = &["binary", "builds", "scratch", "programs"];

/// All the others.
pub const FACT_NAMES: &[&str] = &["source", "target", "debugger", "re"];

// The runner sets these too, but a scenario's own variable of the same name hides them.
pub const COMPILER: &str = "compiler";
pub const PROBES: &str = "probes";

pub fn is_reserved(name: &str) -> bool {
    PATH_NAMES.contains(&name) || FACT_NAMES.contains(&name)
}
