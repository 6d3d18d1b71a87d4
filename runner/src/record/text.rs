//! A recorded scenario as TOML, one step a line where it fits.

use crate::plan::define::Define;
use crate::scenario::format::actions::StepTable;
use crate::scenario::format::file::ScenarioFile;
use crate::scenario::write::{self, FileComments};
use crate::toml_file::{Field, Value};
use anyhow::Result;

/// The scenario's keys other than its steps.
pub struct Header {
    /// Relative to the programs folder. There is at least one.
    pub sources: Vec<String>,
    pub defines: Vec<Define>,
    pub args: Vec<String>,
    pub timeout: Option<u32>,
}

pub fn scenario(header: &Header, steps: Vec<StepTable>) -> Result<String> {
    let literal = |text: &String| Value::from(text.replace("${", "$${"));
    let literals = |texts: &[String]| texts.iter().map(literal).collect::<Vec<_>>();
    let mut file = ScenarioFile {
        program: Field::new(literals(&header.sources)),
        timeout: Field::optional(header.timeout.map(i64::from)),
        steps: Field::new(steps),
        ..ScenarioFile::default()
    };
    if !header.defines.is_empty() {
        let value = |text: &String| text.parse().map_or_else(|_| literal(text), Value::Integer);
        file.defines = header.defines.iter().map(|define| (&define.name, value(&define.text))).collect();
    }
    if !header.args.is_empty() {
        file.args = Field::new(literals(&header.args));
    }
    write::to_toml(&file, FileComments::default())
}
