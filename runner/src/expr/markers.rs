//! `line('marker')` and `at('marker')`: places in a program's sources.

use super::builtins::functions::{AT_VARIABLE, LINE_VARIABLE};
use super::error::invalid;
use super::eval::Vars;
use minijinja::Value;
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct Markers {
    pub programs: PathBuf,
    /// The scenario's sources, relative to `programs`; the first is the default.
    pub sources: Vec<String>,
}

impl Markers {
    /// The file name and line number of the one line that holds `marker`.
    pub fn find(&self, marker: &str, file: Option<&str>) -> Result<(String, usize), String> {
        let source = match file {
            Some(file) => self.resolve(file),
            None => self.sources.first().ok_or("a line marker needs a `program`")?,
        };
        let bytes = std::fs::read(self.programs.join(source))
            .map_err(|cause| format!("cannot read programs/{source}: {cause}"))?;
        let text = String::from_utf8_lossy(&bytes);
        let holding = (1..).zip(text.lines()).filter(|(_, line)| line.contains(marker));
        let numbers: Vec<usize> = holding.map(|(number, _)| number).take(10).collect();
        match numbers[..] {
            [number] => Ok((file_name(source), number)),
            [] => Err(format!("no line of {source} holds the marker `{marker}`")),
            _ => Err(format!("several lines of {source} hold the marker `{marker}`: {numbers:?}")),
        }
    }

    /// A listed source may be named by its file name alone.
    fn resolve<'a>(&'a self, file: &'a str) -> &'a str {
        let listed = self.sources.iter().find(|source| Path::new(source).ends_with(file));
        listed.map_or(file, String::as_str)
    }

    pub fn install(&self, vars: &mut Vars) {
        let forms: [fn(String, usize) -> Value; 2] =
            [|_, number| number.into(), |name, number| format!("{name}:{number}").into()];
        for (name, form) in [LINE_VARIABLE, AT_VARIABLE].into_iter().zip(forms) {
            let markers = self.clone();
            let function = move |marker: &str, file: Option<&str>| {
                let (name, number) = markers.find(marker, file).map_err(invalid)?;
                Ok::<_, minijinja::Error>(form(name, number))
            };
            vars.insert(name.to_string(), Value::from_function(function));
        }
    }
}

pub fn file_name(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).to_string()
}
