//! The language's vocabulary.

pub const SCENARIO: &[&str] = &[
    "description",
    "tags",
    "builds",
    "args",
    "env",
    "debugger-args",
    "interpreter",
    "vars",
    "matrix",
    "requires",
    "gpu",
    "timeout",
    "procs",
    "steps",
];

/// Keys of the main program and of each `builds.NAME`.
pub const BUILD: &[&str] = &["program", "language", "defines", "flags", "debug-info"];
pub const NAMED_BUILD: &[&str] = &["kind"];
pub const PROC: &[&str] = &["params", "steps"];

pub const EVERY_STEP: &[&str] = &["name", "when", "requires", "timeout", "xfail", "kfail"];

pub const CHECKS: &[&str] = &["expect", "value", "forbid", "count", "collect", "expect-file", "cases"];

pub const CASE: &[&str] = &["expect", "result", "reason", "let", "end"];
pub const COUNT: &[&str] = &["min", "max"];
pub const EXCUSE: &[&str] = &["reason", "when"];
pub const RESTART: &[&str] = &["debugger-args", "env", "interpreter", "build"];
pub const ANSWER: &[&str] = &["text", "question", "optional"];

/// Each action, and the keys that go with it.
pub const ACTIONS: &[(&str, &[&[&str]])] = &[
    ("command", &[CHECKS, &["answer", "until", "limit", "no-wait"]]),
    ("print", &[CHECKS]),
    ("break", &[CHECKS]),
    ("run-to", &[CHECKS]),
    ("continue-to", &[CHECKS]),
    ("continue-to-exit", &[CHECKS]),
    ("wait", &[&["count", "collect", "forbid"]]),
    ("interrupt", &[CHECKS]),
    ("quiet", &[&["forbid"]]),
    ("restart", &[]),
    ("shell", &[CHECKS, &["exit"]]),
    ("spawn", &[&["as", "ready"]]),
    ("stop", &[]),
    ("let", &[]),
    ("assert", &[]),
    ("steps", &[&["for"]]),
    ("call", &[&["with"]]),
    ("todo", &[]),
    ("end", &[]),
];

/// Variables whose values are paths, which differ from machine to machine.
pub const PATH_NAMES: &[&str] = &["binary", "builds", "scratch", "programs"];

/// The other variables that the runner sets.
pub const FACT_NAMES: &[&str] = &["source", "target", "debugger", "re"];

pub fn is_reserved(name: &str) -> bool {
    PATH_NAMES.contains(&name) || FACT_NAMES.contains(&name)
}
