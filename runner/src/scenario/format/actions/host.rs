//! The actions that work on the host.

use super::{Declaration, Fill, Required, StepTable, TEXT_CHECKS};
use crate::diagnostics::source::Located;
use crate::expr::data::Data;
use crate::expr::template::Template;
use crate::files;
use crate::matching::pattern::Pattern;
use crate::scenario::format::outline::{Gives, Outline};
use crate::toml_file::Errors;

#[derive(Debug)]
pub struct Shell {
    pub argv: Vec<Template>,
    pub exit: Option<Data>,
    pub store_as: Option<String>,
}

impl Declaration for Shell {
    const CHECKS: &[&str] = TEXT_CHECKS;
    const OPTIONS: &[&str] = &["exit", "as"];

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        let store_as = step.store_as.parse(errors);
        Some(Self { store_as, exit: step.exit.parse(errors), argv: step.shell.parse(errors)? })
    }

    fn default_name(&self, fill: Fill) -> String {
        self.argv.iter().map(fill).collect::<Vec<_>>().join(" ")
    }

    fn outline(&self) -> Outline<'_> {
        let templates = self.argv.iter().chain(self.exit.iter().flat_map(Data::templates));
        Outline { stores_in: self.store_as.as_deref(), ..Outline::new(Gives::Check, templates) }
    }
}

#[derive(Debug)]
pub struct Spawn {
    pub argv: Vec<Template>,
    pub name: String,
    pub ready: Option<Pattern>,
}

impl Declaration for Spawn {
    const OPTIONS: &[&str] = &["as", "ready"];
    const REQUIRED: &[Required] = &[Required { key: "as", example: "name" }];

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        let ready = step.ready.parse(errors);
        let name = step.store_as.parse(errors);
        Some(Self { argv: step.spawn.parse(errors)?, name: name?, ready })
    }

    fn default_name(&self, _: Fill) -> String {
        format!("spawn {}", self.name)
    }

    fn outline(&self) -> Outline<'_> {
        Outline {
            captures: self.ready.as_ref(),
            stores_in: Some(&self.name),
            ..Outline::new(Gives::Nothing, &self.argv)
        }
    }
}

#[derive(Debug)]
pub struct Stop {
    pub name: Located<String>,
}

impl Declaration for Stop {
    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { name: step.stop.parse(errors)? })
    }

    fn default_name(&self, _: Fill) -> String {
        format!("stop {}", self.name.value)
    }

    fn outline(&self) -> Outline<'_> {
        Outline { reads: Some(&self.name), ..Outline::new(Gives::Nothing, []) }
    }
}

#[derive(Debug)]
pub struct WriteFile {
    pub path: Template,
    pub text: Template,
}

impl Declaration for WriteFile {
    const OPTIONS: &[&str] = &["text"];
    const REQUIRED: &[Required] = &[Required { key: "text", example: "..." }];

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        let text = step.text.parse(errors);
        let path = step.write.parse(errors)?;
        if let Some(constant) = path.constant().filter(|path| !files::stays_inside(path)) {
            errors.add(&path.span.range, format!("`{constant}` is not a file inside the scratch folder"));
        }
        Some(Self { path, text: text? })
    }

    fn default_name(&self, fill: Fill) -> String {
        format!("write {}", fill(&self.path))
    }

    fn outline(&self) -> Outline<'_> {
        Outline::new(Gives::Nothing, [&self.path, &self.text])
    }
}
