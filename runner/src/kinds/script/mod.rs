//! Scripts: the kind of test that is a DejaGnu `.exp` file. Each attempt is one run of the real `runtest`.

mod attempt;
mod crashes;
mod hangs;
mod inputs;
mod plain_paths;
mod probe_cache;
mod runtest;
mod settings;
mod site;
mod steps;

pub use attempt::Runner;
pub use runtest::Runtest;
pub use settings::Settings;
