//! The actions that compute, steer the test, or state a result.

use super::{Declaration, Fill, StepTable};
use crate::diagnostics::source::Located;
use crate::expr::data::Data;
use crate::expr::template::Template;
use crate::scenario::format::outline::{Gives, Outline, ProcCall};
use crate::scenario::format::tables::CaseResult;
use crate::scenario::format::values::Bindings;
use crate::toml_file::Errors;

#[derive(Debug)]
pub struct Let {
    pub bindings: Bindings,
}

impl Declaration for Let {
    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { bindings: step.bindings.parse(errors).unwrap_or_default() })
    }

    fn default_name(&self, _: Fill) -> String {
        let names: Vec<_> = self.bindings.iter().map(|(name, _)| name.as_str()).collect();
        format!("let {}", names.join(", "))
    }

    fn outline(&self) -> Outline<'_> {
        Outline { assigns: &self.bindings, ..Outline::new(Gives::Nothing, []) }
    }
}

#[derive(Debug)]
pub struct Assert {
    pub condition: Data,
}

impl Declaration for Assert {
    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { condition: step.assert.parse(errors)? })
    }

    fn default_name(&self, _: Fill) -> String {
        self.condition.written()
    }

    fn outline(&self) -> Outline<'_> {
        Outline::new(Gives::Check, self.condition.templates())
    }
}

/// Its steps are in `Step::steps`, where a walk finds them without knowing the action.
#[derive(Debug)]
pub struct Group {
    pub each: Bindings,
    pub repeat_while: Option<Data>,
    pub limit: Option<Data>,
}

impl Declaration for Group {
    const OPTIONS: &[&str] = &["for", "while", "limit"];

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        match (step.repeat_while.place(), step.limit.place()) {
            (Some(condition), _) if step.each.is_given() => {
                errors.add(&condition.key, "a group has `for` or `while`, not both; put one group inside another");
            }
            (None, Some(limit)) => errors.add(&limit.key, "`limit` needs `while`"),
            _ => {}
        }
        Some(Self {
            each: step.each.parse(errors).unwrap_or_default(),
            repeat_while: step.repeat_while.parse(errors),
            limit: step.limit.parse(errors),
        })
    }

    fn default_name(&self, _: Fill) -> String {
        self.repeat_while.as_ref().map_or("steps".to_string(), |condition| format!("while {}", condition.written()))
    }

    fn outline(&self) -> Outline<'_> {
        let templates = self.repeat_while.iter().chain(&self.limit).flat_map(Data::templates);
        Outline {
            loops_over: &self.each,
            loops_while: self.repeat_while.is_some(),
            ..Outline::new(Gives::Nothing, templates)
        }
    }
}

#[derive(Debug)]
pub struct Call {
    pub name: Located<String>,
    pub with: Bindings,
    pub store_as: Option<String>,
}

impl Declaration for Call {
    const OPTIONS: &[&str] = &["with", "as"];

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self {
            with: step.with.parse(errors).unwrap_or_default(),
            store_as: step.store_as.parse(errors),
            name: step.call.parse(errors)?,
        })
    }

    fn default_name(&self, _: Fill) -> String {
        self.name.value.clone()
    }

    fn outline(&self) -> Outline<'_> {
        let templates = self.with.iter().flat_map(|(_, value)| value.templates());
        let calls = Some(ProcCall { name: &self.name, arguments: &self.with });
        Outline { calls, stores_in: self.store_as.as_deref(), ..Outline::new(Gives::Nothing, templates) }
    }
}

#[derive(Debug)]
pub struct Return {
    pub value: Data,
}

impl Declaration for Return {
    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { value: step.returned.parse(errors)? })
    }

    fn default_name(&self, _: Fill) -> String {
        format!("return {}", self.value.written())
    }

    fn outline(&self) -> Outline<'_> {
        Outline { skips_the_rest: true, ..Outline::new(Gives::Nothing, self.value.templates()) }
    }
}

#[derive(Debug)]
pub struct Report {
    pub result: CaseResult,
    pub reason: Option<Template>,
}

impl Declaration for Report {
    const OPTIONS: &[&str] = &["reason"];

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { reason: step.reason.parse(errors), result: step.result.parse(errors)? })
    }

    fn default_name(&self, fill: Fill) -> String {
        self.reason.as_ref().map_or_else(|| "result".to_string(), fill)
    }

    fn outline(&self) -> Outline<'_> {
        // Whether the step is reached is the check.
        let is_skip = matches!(self.result, CaseResult::Unsupported | CaseResult::Untested);
        Outline::new(if is_skip { Gives::Statement } else { Gives::Check }, &self.reason)
    }
}

#[derive(Debug)]
pub struct Todo {
    pub reason: Template,
}

impl Declaration for Todo {
    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { reason: step.todo.parse(errors)? })
    }

    fn default_name(&self, fill: Fill) -> String {
        fill(&self.reason)
    }

    fn outline(&self) -> Outline<'_> {
        Outline::new(Gives::Statement, [&self.reason])
    }
}

#[derive(Debug)]
pub struct End;

impl Declaration for End {
    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        step.end.parse(errors).map(|()| Self)
    }

    fn default_name(&self, _: Fill) -> String {
        "end".to_string()
    }

    fn outline(&self) -> Outline<'_> {
        Outline { skips_the_rest: true, ..Outline::new(Gives::Nothing, []) }
    }
}
