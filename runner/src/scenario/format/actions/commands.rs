//! The actions that send the debugger a command.

use super::{ALL_CHECKS, Declaration, Fill, GivenKey, StepTable, TEXT_CHECKS};
use crate::expr::data::Data;
use crate::expr::template::Template;
use crate::matching::pattern::Pattern;
use crate::scenario::format::outline::{Gives, Outline};
use crate::scenario::format::tables::Answer;
use crate::toml_file::Errors;

#[derive(Debug)]
pub struct Command {
    pub text: Template,
    pub answers: Vec<Answer>,
    pub until: Option<Pattern>,
    pub limit: Option<Data>,
    pub no_wait: bool,
    pub store_as: Option<String>,
}

impl Declaration for Command {
    const CHECKS: &[&str] = ALL_CHECKS;
    const OPTIONS: &[&str] = &["answer", "until", "limit", "no-wait", "as"];

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        let no_wait = step.no_wait.get() == Some(&true);
        if no_wait {
            let needs_reply =
                |key: &GivenKey| ALL_CHECKS.contains(&key.name) || ["answer", "until", "as"].contains(&key.name);
            for key in step.given_keys().into_iter().filter(needs_reply) {
                let message = format!("with `no-wait` there is no reply for `{}`; use a `wait` step", key.name);
                errors.add(&key.place.key, message);
            }
        }
        if let Some(limit) = step.limit.place()
            && !step.until.is_given()
        {
            errors.add(&limit.key, "`limit` needs `until`");
        }
        Some(Self {
            answers: step.answer.parse(errors).unwrap_or_default(),
            until: step.until.parse(errors),
            limit: step.limit.parse(errors),
            no_wait,
            store_as: step.store_as.parse(errors),
            text: step.command.parse(errors)?,
        })
    }

    fn default_name(&self, fill: Fill) -> String {
        fill(&self.text)
    }

    fn outline(&self) -> Outline<'_> {
        let mut templates = vec![&self.text];
        for answer in &self.answers {
            templates.push(&answer.text);
            templates.extend(answer.question.iter().map(|question| &question.template));
        }
        templates.extend(self.limit.iter().flat_map(Data::templates));
        let gives = if self.no_wait { Gives::Nothing } else { Gives::Check };
        Outline {
            captures: self.until.as_ref(),
            stores_in: self.store_as.as_deref(),
            needs_mi: self.store_as.is_some() && self.until.is_none(),
            ..Outline::new(gives, templates)
        }
    }
}

#[derive(Debug)]
pub struct Print {
    pub expression: Template,
}

impl Declaration for Print {
    const CHECKS: &[&str] = TEXT_CHECKS;

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { expression: step.print.parse(errors)? })
    }

    fn default_name(&self, fill: Fill) -> String {
        format!("print {}", fill(&self.expression))
    }

    fn outline(&self) -> Outline<'_> {
        Outline::new(Gives::Check, [&self.expression])
    }
}

#[derive(Debug)]
pub struct Break {
    pub location: Template,
}

impl Declaration for Break {
    const CHECKS: &[&str] = TEXT_CHECKS;

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { location: step.break_at.parse(errors)? })
    }

    fn default_name(&self, fill: Fill) -> String {
        format!("break {}", fill(&self.location))
    }

    fn outline(&self) -> Outline<'_> {
        Outline::new(Gives::Check, [&self.location])
    }
}

#[derive(Debug)]
pub struct RunTo {
    pub location: Template,
}

impl Declaration for RunTo {
    const CHECKS: &[&str] = TEXT_CHECKS;

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { location: step.run_to.parse(errors)? })
    }

    fn default_name(&self, fill: Fill) -> String {
        format!("run to {}", fill(&self.location))
    }

    fn outline(&self) -> Outline<'_> {
        Outline::new(Gives::Check, [&self.location])
    }
}

#[derive(Debug)]
pub struct ContinueTo {
    pub function: Template,
}

impl Declaration for ContinueTo {
    const CHECKS: &[&str] = TEXT_CHECKS;

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { function: step.continue_to.parse(errors)? })
    }

    fn default_name(&self, fill: Fill) -> String {
        format!("continue to {}", fill(&self.function))
    }

    fn outline(&self) -> Outline<'_> {
        Outline::new(Gives::Check, [&self.function])
    }
}

#[derive(Debug)]
pub struct ContinueToExit {
    pub code: Data,
}

impl Declaration for ContinueToExit {
    const CHECKS: &[&str] = TEXT_CHECKS;

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { code: step.continue_to_exit.parse(errors)? })
    }

    fn default_name(&self, _: Fill) -> String {
        "continue to exit".to_string()
    }

    fn outline(&self) -> Outline<'_> {
        Outline::new(Gives::Check, self.code.templates())
    }
}
