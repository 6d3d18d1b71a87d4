//! Refusals whose message is in no list. They would pass a step that has no positive check.

use super::judge::{Origin, Wanted};
use super::{Executor, refusals};
use crate::debugger::{Part, error_probe};
use crate::matching::side_effects::may_have_side_effect;
use crate::results::{Failure, FailureKind};
use crate::scenario::model::{Action, Step};

impl Executor<'_> {
    /// Runs the step's commands once more, aside, where that changes nothing. The debugger then says
    /// whether they end in an error.
    pub(super) fn probe_for_refusal(&mut self, step: &Step, wanted: &Wanted, reply: &str) -> Result<(), Failure> {
        let asks_nothing = matches!(&step.action, Action::Command(command) if command.answers.is_empty());
        // An aside would swallow what a program in the background prints meanwhile.
        let is_alone = self.session.as_ref().is_some_and(|session| !session.has_run_in_background());
        if wanted.has_positive_check() || !matches!(wanted.origin, Origin::Console(_)) || !asks_nothing || !is_alone {
            return Ok(());
        }
        let wording = &self.context.target.spec.wording;
        let can_repeat = |part: &Part| wording.is_query(part.command.trim()) && !may_have_side_effect(&part.command);
        // What comes before another kind of command ran in a state that is gone.
        let first = wanted.parts.iter().rposition(|part| !can_repeat(part)).map_or(0, |index| index + 1);
        let limit = self.life_limit(self.time_limit(None));
        for (index, part) in wanted.parts.iter().enumerate().skip(first) {
            let end = wanted.parts.get(index + 1).map_or(reply.len(), |next| next.start);
            let share = reply.get(part.start..end).unwrap_or_default();
            let Some(last_line) = share.trim_end().lines().next_back() else { continue };
            let answer = self.aside(&error_probe::aside_for(&part.command), limit)?;
            let could_ask = self.session.as_ref().is_some_and(|session| session.can_ask_aside());
            if answer.is_none() && could_ask && self.world.records_asides() {
                return Err(not_recorded(&part.command));
            }
            if answer.is_some_and(|answer| error_probe::shows_error(&answer, last_line)) {
                return Err(refusals::refusal(last_line, reply));
            }
        }
        Ok(())
    }
}

/// The step had a positive check when it was recorded, so its query ran only once.
fn not_recorded(command: &str) -> Failure {
    let mut failure = FailureKind::RecordingEnds
        .failure(format!("the recording does not show whether `{}` ended in an error", command.trim()));
    failure.notes.push("give the step a positive check, or run the test again".to_string());
    failure
}
