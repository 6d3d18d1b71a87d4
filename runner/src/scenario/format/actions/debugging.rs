//! The actions that wait for the debugger, or act on it without a command.

use super::{ALL_CHECKS, Declaration, Fill, StepTable, TEXT_CHECKS};
use crate::expr::template::Template;
use crate::matching::pattern::Pattern;
use crate::scenario::format::outline::{Gives, Outline};
use crate::scenario::format::start::Start;
use crate::toml_file::{Errors, OrTable};

#[derive(Debug)]
pub struct Wait {
    pub pattern: Pattern,
}

impl Declaration for Wait {
    const CHECKS: &[&str] = &["count", "collect", "forbid"];

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        refuse_range(step, "a `wait`", errors);
        Some(Self { pattern: step.wait.parse(errors)? })
    }

    fn default_name(&self, _: Fill) -> String {
        format!("wait for {}", self.pattern.template.written())
    }

    fn outline(&self) -> Outline<'_> {
        Outline { captures: Some(&self.pattern), checks_by_capturing: true, ..Outline::new(Gives::Check, []) }
    }
}

fn refuse_range(step: &StepTable, action: &str, errors: &mut Errors) {
    if let (Some(OrTable::Table(_)), Some(count)) = (step.count.get(), step.count.place()) {
        let message = format!("{action} counts to one number; follow it with `quiet` and `forbid` to rule out more");
        errors.add(&count.key, message);
    }
}

#[derive(Debug)]
pub struct Event {
    pub class: Template,
    pub store_as: Option<String>,
}

impl Declaration for Event {
    const CHECKS: &[&str] = &["fields", "count"];
    const OPTIONS: &[&str] = &["as"];

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        refuse_range(step, "an `event`", errors);
        let store_as = step.store_as.parse(errors);
        let class = step.event.parse(errors)?;
        if class.constant().is_some_and(|class| !class.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'-'))) {
            errors.add(&class.span.range, "expected a record's class without its sign, such as `stopped`");
        }
        Some(Self { class, store_as })
    }

    fn default_name(&self, fill: Fill) -> String {
        format!("event {}", fill(&self.class))
    }

    fn outline(&self) -> Outline<'_> {
        Outline { stores_in: self.store_as.as_deref(), needs_mi: true, ..Outline::new(Gives::Check, [&self.class]) }
    }
}

#[derive(Debug)]
pub struct AwaitStop {
    pub to_prompt: bool,
}

impl Declaration for AwaitStop {
    const CHECKS: &[&str] = TEXT_CHECKS;

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        let end = step.await_stop.parse(errors)?;
        if end.value != "record" && end.value != "prompt" {
            errors.add(&end.span.range, "expected `record` or `prompt`");
        }
        Some(Self { to_prompt: end.value == "prompt" })
    }

    fn default_name(&self, _: Fill) -> String {
        "await-stop".to_string()
    }

    fn outline(&self) -> Outline<'_> {
        Outline { needs_mi: true, ..Outline::new(Gives::Check, []) }
    }
}

#[derive(Debug)]
pub struct SendText {
    pub text: Template,
}

impl Declaration for SendText {
    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { text: step.send.parse(errors)? })
    }

    fn default_name(&self, fill: Fill) -> String {
        format!("send {}", fill(&self.text).trim())
    }

    fn outline(&self) -> Outline<'_> {
        Outline::new(Gives::Nothing, [&self.text])
    }
}

#[derive(Debug)]
pub struct Interrupt {
    pub store_as: Option<String>,
}

impl Declaration for Interrupt {
    const CHECKS: &[&str] = ALL_CHECKS;
    const OPTIONS: &[&str] = &["as"];

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        let store_as = step.store_as.parse(errors);
        step.interrupt.parse(errors).map(|()| Self { store_as })
    }

    fn default_name(&self, _: Fill) -> String {
        "interrupt".to_string()
    }

    fn outline(&self) -> Outline<'_> {
        let stores_in = self.store_as.as_deref();
        Outline { stores_in, needs_mi: stores_in.is_some(), ..Outline::new(Gives::Check, []) }
    }
}

#[derive(Debug)]
pub struct Quiet {
    pub seconds: f64,
    is_checked: bool,
}

impl Declaration for Quiet {
    const CHECKS: &[&str] = &["forbid"];

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { is_checked: step.forbid.is_given(), seconds: step.quiet.parse(errors)? })
    }

    fn default_name(&self, _: Fill) -> String {
        "quiet".to_string()
    }

    fn outline(&self) -> Outline<'_> {
        Outline::new(if self.is_checked { Gives::Check } else { Gives::Nothing }, [])
    }
}

#[derive(Debug)]
pub struct Restart {
    pub start: Start,
}

impl Declaration for Restart {
    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { start: step.restart.parse(errors)? })
    }

    fn default_name(&self, _: Fill) -> String {
        "restart".to_string()
    }

    fn outline(&self) -> Outline<'_> {
        Outline { loads_build: self.start.build(), ..Outline::new(Gives::Nothing, self.start.templates()) }
    }
}
