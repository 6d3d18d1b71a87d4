//! What to build, with every hole filled.

use crate::expr::{ExprError, Vars, show, template};
use crate::files::text_of;
use crate::plan::test::ScenarioTest;
use crate::scenario::model::{Build, BuildKind, Language};
use minijinja::value::ValueKind;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, PartialEq)]
pub struct Request {
    pub name: String,
    /// Relative to the programs folder, which is how the debugger then shows them.
    pub sources: Vec<(String, Language)>,
    pub flags: Vec<String>,
    pub debug_info: bool,
    pub kind: BuildKind,
    /// The one architecture of a product that cannot hold several.
    pub only_arch: Option<String>,
    /// One of the runner's own sources, which is the same for every suite.
    pub is_support: bool,
}

impl Request {
    /// `name` is that of a `builds.NAME`; the main program is named after its first source.
    pub fn new(name: Option<&str>, build: &Build, test: &ScenarioTest, vars: &Vars) -> Result<Self, ExprError> {
        let mut sources = Vec::new();
        for source in template::words(&build.sources, vars)? {
            let language = build
                .language_of(&source, &test.extensions)
                .ok_or_else(|| ExprError(format!("cannot tell the language of {source}")))?;
            let not_an_option = if source.starts_with(['-', '@']) { "./" } else { "" };
            sources.push((format!("{not_an_option}{source}"), language));
        }
        let (first, language) = sources.first().ok_or_else(|| ExprError("there is no `program`".to_string()))?;
        let stem = text_of(Path::new(Path::new(first).file_stem().unwrap_or_default()));
        let mut flags = Vec::from_iter(test.scenario.included_flags(language).cloned());
        for (name, data) in &build.defines {
            let value = test.fixed(name).cloned().map_or_else(|| data.eval(vars), Ok)?;
            flags.push(match value.kind() {
                ValueKind::Bool => format!("-D{name}={}", u8::from(value.is_true())),
                _ => format!("-D{name}={}", show(&value)),
            });
        }
        flags.extend(template::words(&build.flags, vars)?.into_iter().filter(|flag| !flag.is_empty()));
        let target_arch = vars.get("target").and_then(|target| target.get_attr("arch").ok());
        Ok(Self {
            name: name.map_or(stem, str::to_string),
            sources,
            flags,
            debug_info: build.debug_info,
            kind: build.kind,
            only_arch: target_arch.filter(|_| build.kind == BuildKind::DeviceElf).map(|arch| show(&arch)),
            is_support: false,
        })
    }

    pub(super) fn of_support(name: &str, source: PathBuf, language: Language, kind: BuildKind) -> Self {
        Self {
            name: name.to_string(),
            sources: vec![(text_of(&source), language)],
            flags: Vec::new(),
            debug_info: false,
            kind,
            only_arch: None,
            is_support: true,
        }
    }

    /// Without debug information, so that stepping never enters it. Without tail calls, since its
    /// entry points hand on the address of their own frame.
    pub(super) fn of_runtime(source: PathBuf) -> Self {
        Self {
            flags: ["-std=c++17", "-O1", "-fno-optimize-sibling-calls", "-g0", "-fPIC"].map(String::from).to_vec(),
            ..Self::of_support("runtime", source, Language::Cxx, BuildKind::Object)
        }
    }

    /// With debug information, so that the debugger can stop in it as it does in a test's kernel.
    pub(super) fn of_health_probe(source: PathBuf) -> Self {
        Self { debug_info: true, ..Self::of_support("health", source, Language::Hip, BuildKind::Executable) }
    }

    /// What tells it from another build of the same test.
    pub fn summary(&self) -> Vec<String> {
        let sources = self.sources.iter().map(|(source, _)| source.clone());
        let debug = (!self.debug_info).then(|| "-g0".to_string());
        [self.file_name()].into_iter().chain(sources).chain(self.flags.clone()).chain(debug).collect()
    }

    pub fn file_name(&self) -> String {
        let extension = match self.kind {
            BuildKind::Executable => "",
            BuildKind::SharedLibrary => ".so",
            BuildKind::CodeObject => ".co",
            BuildKind::DeviceElf => ".elf",
            BuildKind::Object => ".o",
        };
        format!("{}{extension}", self.name.strip_suffix(extension).unwrap_or(&self.name))
    }
}
