//! Whether `--debug` can work for a run.

use super::prepared::Prepared;
use anyhow::{Result, bail};

const MAX_NAMED: usize = 5;

impl Prepared {
    /// The labels of the tests that the filters take.
    pub(super) fn asked_labels(&self) -> Vec<String> {
        self.plans.labels().filter(|label| self.is_asked_for(label)).collect()
    }

    pub fn require_one_scenario(&self) -> Result<()> {
        let labels = self.asked_labels();
        if labels.len() > 1 {
            let more = if labels.len() > MAX_NAMED { ", ..." } else { "" };
            bail!(
                "--debug runs one test, but {} are selected: {}{more}\n  help: name one, as in --exact {}",
                labels.len(),
                labels[..labels.len().min(MAX_NAMED)].join(", "),
                crate::process::shell_words(&labels[..1])
            );
        }
        let is_script = |label: &String| {
            self.plans.each.iter().any(|plan| plan.scripts.iter().any(|script| plan.label(&script.name) == *label))
        };
        if let Some(script) = labels.iter().find(|label| is_script(label)) {
            bail!("--debug needs a scenario, and {script} is an .exp script\n  help: `wavetest import` converts it");
        }
        Ok(())
    }
}
