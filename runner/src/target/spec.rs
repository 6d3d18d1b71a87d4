//! The keys of `[targets.NAME]`.

use crate::diagnostics::source::Source;
use crate::expr::Vars;
use crate::expr::template::{self, Template};
use crate::matching::wording::Wording;
use crate::scenario::format::file::ScenarioFile;
use crate::scenario::model::{BuildKind, Language};
use crate::toml_file::{Field, Map};
use anyhow::{Result, anyhow};
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Spec {
    pub extends: Option<String>,
    pub description: String,
    /// Candidates; the first found is used.
    pub compiler: Words,
    /// Environment variables that name the compiler.
    pub compiler_variables: Vec<String>,
    pub debugger: Words,
    /// Text that `debugger --configuration` must show.
    pub debugger_configuration: Option<String>,
    /// Candidates for a program that the debugger starts, such as gdbserver. It becomes `${server}`.
    pub server: Words,
    /// Folders to look for tools in, before PATH.
    pub search: Vec<String>,
    /// The variable that names the installation which `search` leads into.
    pub root_variable: Option<String>,
    pub flags: Vec<String>,
    pub debugger_args: Vec<String>,
    pub wrapper: Vec<String>,
    pub test_wrapper: Vec<String>,
    pub env: BTreeMap<String, toml::Value>,
    pub pass_env: Vec<String>,
    pub features: Vec<String>,
    pub features_when: BTreeMap<String, String>,
    /// For a feature, a command that the debugger must have.
    pub feature_commands: BTreeMap<String, String>,
    /// Read apart from the rest, with their places in the file.
    pub patterns: serde::de::IgnoredAny,
    /// Only there in one file's table. A merged target has them in its `Definition`.
    pub probes: Field<Map<ScenarioFile>>,
    pub arch: Words,
    pub arch_variable: Option<String>,
    /// Arguments on which the compiler lists the architectures that it can build for.
    pub arch_query: Vec<String>,
    pub wave_size: Option<toml::Value>,
    pub lane: String,
    pub timeout: f64,
    pub timeout_factor: f64,
    pub devices: DeviceSpec,
    /// A command that exits 0 on a healthy device. Without one, the debugger is tried on a small kernel.
    pub health_check: Vec<String>,
    /// What the debugger is asked after a hang, once it has stopped the program.
    pub hang_commands: Vec<String>,
    /// Texts in the debugger's output that suggest that it was not allowed to trace a process.
    pub ptrace_errors: Vec<String>,
    pub languages: BTreeMap<Language, LanguageSpec>,
    pub wording: Wording,
    pub hints: Hints,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct DeviceSpec {
    /// A command that lists the machine's devices in order. Its program may be a list of candidates.
    pub list: Vec<Words>,
    /// Matches once for each device. It may have the groups `index`, `uuid` and `unreadable`.
    pub pattern: String,
    /// Built from the pattern's groups; by default the group `arch`.
    pub arch: Option<String>,
    /// For a `list` without UUIDs: a command that has them, and a pattern that matches once a device.
    pub uuid_list: Vec<String>,
    pub uuid_pattern: String,
    /// An expression: whether a device of `arch` may be able to run code for another one, `built`.
    pub also_runs: Option<String>,
    /// The variable that masks and pins devices.
    pub variable: Option<String>,
    /// A second mask, which counts within the first. The first of these that is set is honoured, and
    /// then left unset.
    pub inner_mask: Words,
    /// A feature that holds only if every listed device has it. Without it, a lease is of the whole machine.
    pub machine_wide_feature: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct LanguageSpec {
    /// Those of its sources, with or without the dot.
    pub extensions: Vec<String>,
    /// Without its own candidates a language uses the target's compiler and flags.
    pub compiler: Words,
    /// The target's flags apply, and so does its compiler if the user named one.
    pub shares_toolchain: bool,
    pub flags: Vec<String>,
    /// Repeated for each architecture.
    pub arch: Vec<String>,
    /// Just before a source.
    pub source: Vec<String>,
    /// Just before the folder for what the compiler writes beside its output, such as Fortran's modules.
    pub output_folder: Vec<String>,
    pub debug: Vec<String>,
    pub link: Vec<String>,
    pub kinds: BTreeMap<BuildKind, Vec<String>>,
    pub rewrite_launches: bool,
    /// A C++ source that is linked into every program.
    pub runtime: Option<String>,
}

/// How to get what is missing.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hints {
    pub compiler: String,
    pub debugger: String,
    pub devices: String,
    pub server: String,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
pub enum Words {
    One(String),
    Many(Vec<String>),
}

impl Default for Words {
    fn default() -> Self {
        Words::Many(Vec::new())
    }
}

impl std::ops::Deref for Words {
    type Target = [String];

    fn deref(&self) -> &[String] {
        match self {
            Words::One(word) => std::slice::from_ref(word),
            Words::Many(words) => words,
        }
    }
}

const LISTS_THAT_ADD_UP: [&str; 9] =
    ["flags", "debugger-args", "features", "pass-env", "notices", "stops", "crashes", "thread-rows", "masks"];

/// Lays `layer` over `base`: tables merge, a few lists add up, and everything else is replaced.
pub fn overlay(base: &mut toml::Table, layer: &toml::Table) {
    use toml::Value::{Array, Table};
    for (key, value) in layer {
        let adds_up = LISTS_THAT_ADD_UP.contains(&key.as_str());
        match (base.get_mut(key), value) {
            (Some(Table(below)), Table(above)) => overlay(below, above),
            (Some(Array(below)), Array(above)) if adds_up => below.extend(above.iter().cloned()),
            _ => drop(base.insert(key.clone(), value.clone())),
        }
    }
}

/// Fills the holes in words from a target's data.
pub fn fill(words: &[String], vars: &Vars) -> Result<Vec<String>> {
    let nowhere = Source::new("", "").span(0..0);
    let parse = |word: &String| Template::parse(word, nowhere.clone()).map_err(|error| anyhow!(error.message));
    let templates: Result<Vec<_>, _> = words.iter().map(parse).collect();
    Ok(template::words(&templates?, vars)?)
}

pub fn fill_value(value: &toml::Value, vars: &Vars) -> Result<String> {
    match value {
        toml::Value::String(text) => Ok(fill(std::slice::from_ref(text), vars)?.join(" ")),
        other => Ok(other.to_string()),
    }
}
