//! What nextest's variables tell the process that it starts for each test.

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The same in all the processes of one run.
pub fn run_id() -> Option<String> {
    variable("NEXTEST_RUN_ID")
}

/// Also while nextest lists the tests.
pub fn is_the_runner() -> bool {
    run_id().is_some() || variable("NEXTEST").is_some()
}

pub fn is_retry() -> bool {
    variable("NEXTEST_ATTEMPT").is_some_and(|attempt| attempt != "1")
}

/// Older versions do not say, and run in parallel by default.
pub fn runs_in_parallel() -> bool {
    variable("NEXTEST_TEST_THREADS").is_none_or(|threads| threads != "1")
}
