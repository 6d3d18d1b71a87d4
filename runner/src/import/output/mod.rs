//! From steps to files: relieved of what nothing reads (`liveness`, `unread`), made plain (`tidy`, `excuses`), given
//! their procs and loops back (`locals`, `fold`), turned into the format's types (`text`), and put in the suite (`suite`).

mod excuses;
mod fold;
mod liveness;
mod locals;
pub mod suite;
pub mod text;
mod tidy;
mod unread;

use super::steps::{Action, Draft, EXEC_SCRIPT, Scenario};

/// The procs that imported scenarios share, and the file's name under `procs/`.
pub const SHARED: &str = include_str!("dejagnu.toml");
pub const SHARED_NAME: &str = "dejagnu.toml";

/// Makes the scenario short and plain. Its results stay as they are.
pub fn polish(scenario: &mut Scenario) {
    if scenario.all_steps().into_iter().any(runs_exec_script) {
        scenario.generated.insert(EXEC_SCRIPT.into(), include_str!("exec.sh").into());
    }
    tidy::drop_decided(&mut scenario.steps);
    unread::drop_unread(scenario);
    locals::share_variables(scenario);
    tidy::join_steps(&mut scenario.steps);
    fold::fold(scenario);
    unread::drop_unread_vars(scenario);
    tidy::drop_first_restart(scenario);
    excuses::name_conditions(scenario);
    let set_by_calls = scenario.set_by_procs();
    for steps in scenario.procs.values_mut().map(|proc| &mut proc.steps).chain([&mut scenario.steps]) {
        if !scenario.is_mi {
            tidy::join_restart_and_load(steps);
        }
        tidy::regroup(steps, &set_by_calls);
    }
}

fn runs_exec_script(step: &Draft) -> bool {
    matches!(&step.action, Action::Shell { words, .. } if words.contains(&format!("${{programs}}/{EXEC_SCRIPT}")))
}
