//! How a command ends.

const MAX_VALUE: usize = 1 << 20;

/// Why evaluation left a command early.
#[derive(Debug)]
pub enum Stop {
    Return(String),
    Break,
    Continue,
    /// A reply decides whether the loop around goes on, so that it cannot simply be unrolled.
    Undecided,
    /// This statement cannot be converted; the next may be.
    Todo(String),
    /// Nothing more can be converted.
    Exhausted,
}

pub type Outcome<T = String> = Result<T, Stop>;

pub fn todo<T>(reason: impl Into<String>) -> Outcome<T> {
    Err(Stop::Todo(reason.into()))
}

pub fn done() -> Outcome {
    Ok(String::new())
}

pub fn flag(value: bool) -> Outcome {
    Ok(u8::from(value).to_string())
}

pub fn wrong_arguments<T>() -> Outcome<T> {
    todo("a command has arguments that are not understood")
}

pub fn within_limit(value: String) -> Outcome {
    check_size(value.len()).map(|()| value)
}

pub fn check_size(bytes: usize) -> Outcome<()> {
    if bytes > MAX_VALUE { todo("a value grows past 1 MiB") } else { Ok(()) }
}
