//! `line('marker')` and `at('marker')`: places in a program's sources.

use super::builtins::functions::{AT_VARIABLE, LINE_VARIABLE};
use super::error::invalid;
use super::eval::Vars;
use minijinja::Value;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct Markers {
    pub programs: PathBuf,
    /// The scenario's sources, relative to `programs`; the first is the default.
    pub sources: Vec<String>,
}

impl Markers {
    /// The one line that holds `marker`: its file, as a location names it, and its number.
    pub fn find(&self, marker: &str, file: Option<&str>) -> Result<(String, usize), String> {
        let source = match file {
            Some(file) => self.resolve(file)?,
            None => self.sources.first().ok_or("a line marker needs a `program`")?,
        };
        let text = self.read(source)?;
        let holding = (1..).zip(text.lines()).filter(|(_, line)| line.contains(marker));
        let numbers: Vec<usize> = holding.map(|(number, _)| number).take(10).collect();
        match numbers[..] {
            [number] => Ok((self.unambiguous_name(source), number)),
            [] => Err(format!("no line of {source} holds the marker `{marker}`")),
            _ => Err(format!("several lines of {source} hold the marker `{marker}`: {numbers:?}")),
        }
    }

    /// A listed source may be named by its file name alone.
    fn resolve<'a>(&'a self, file: &'a str) -> Result<&'a str, String> {
        let listed: BTreeSet<&str> =
            self.sources.iter().map(String::as_str).filter(|source| Path::new(source).ends_with(file)).collect();
        match Vec::from_iter(listed)[..] {
            [source] => Ok(source),
            ref several @ [_, _, ..] if !several.contains(&file) => {
                Err(format!("`{file}` may be {}; write one of those", several.join(" or ")))
            }
            _ => Ok(file),
        }
    }

    pub fn read(&self, file: &str) -> Result<String, String> {
        let source = self.resolve(file)?;
        let bytes = std::fs::read(self.programs.join(source));
        let bytes = bytes.map_err(|cause| format!("cannot read programs/{source}: {cause}"))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The debugger takes a name to mean every file whose path ends so. This is the file name
    /// alone, unless another source has that too, or a file beside another source does.
    fn unambiguous_name(&self, source: &str) -> String {
        let name = file_name(source);
        let is_listed = self.sources.iter().any(|other| other == source);
        let namesake = |other: &String| match is_listed {
            true => (file_name(other) == name).then(|| PathBuf::from(other)),
            false => Some(Path::new(other).with_file_name(&name)).filter(|path| self.programs.join(path).is_file()),
        };
        let others: Vec<_> = self.sources.iter().filter_map(namesake).filter(|it| it != Path::new(source)).collect();
        if others.is_empty() {
            name
        } else if others.iter().any(|other| other.ends_with(source)) {
            crate::files::text_of(&self.programs.join(source))
        } else {
            source.to_string()
        }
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
