//! From steps to files: relieved of what nothing reads (`unread`), made plain (`tidy`, `excuses`), given their procs and
//! loops back (`fold`), turned into the format's types (`text`), and put in the suite (`suite`).

mod excuses;
mod fold;
pub mod suite;
pub mod text;
mod tidy;
mod unread;

use super::steps::Scenario;

/// The procs that imported scenarios share, and the file's name under `procs/`.
pub const SHARED: &str = include_str!("dejagnu.toml");
pub const SHARED_NAME: &str = "dejagnu.toml";

/// Makes the scenario short and plain. Its results stay as they are.
pub fn polish(scenario: &mut Scenario) {
    unread::drop_unread(scenario);
    tidy::join_steps(&mut scenario.steps);
    fold::fold(scenario);
    tidy::drop_first_restart(scenario);
    excuses::name_conditions(scenario);
    for steps in scenario.procs.values_mut().map(|proc| &mut proc.steps).chain([&mut scenario.steps]) {
        tidy::regroup(steps);
    }
}
