//! The variable `probes`. Its answers come with the test's setting.

use super::Executor;
use crate::debugger::transcript::{ProbeAnswer, ProbeAnswers};
use crate::expr::Vars;
use crate::expr::unanswered::Unanswered;
use crate::results::Failure;
use crate::scenario::reserved::PROBES;
use minijinja::Value;

pub fn add_to(vars: &mut Vars, answers: &ProbeAnswers) {
    let value = |name: &str, answer: &ProbeAnswer| match answer {
        ProbeAnswer::Error(cause) => {
            Value::from_object(Unanswered(format!("the probe `{name}` has no answer: {cause}")))
        }
        known => Value::from(*known == ProbeAnswer::Yes),
    };
    let table = Value::from_pairs(answers.iter().map(|(name, answer)| (name.clone(), value(name, answer))));
    vars.insert(PROBES.to_string(), table);
}

impl Executor<'_> {
    /// Why the test is UNSUPPORTED, if its `requires` waited for probes and is false. Only a replay finds it so.
    pub(super) fn unmet_requirement(&self) -> Result<Option<String>, Failure> {
        match self.test.scenario.requires.as_ref().filter(|_| !self.test.reads.probes.is_empty()) {
            Some(requires) if !requires.holds(&self.vars)? => Ok(Some(format!("requires {}", requires.written()))),
            _ => Ok(None),
        }
    }
}
