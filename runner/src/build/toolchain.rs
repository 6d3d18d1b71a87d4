//! Each language's compiler and flags on one target, worked out on first use.

use super::machine_fault::MachineFault;
use super::request::Request;
use crate::expr::markers::file_name;
use crate::files::text_of;
use crate::process::Environment;
use crate::scenario::model::{BuildKind, Language};
use crate::target::spec::fill;
use crate::target::{Target, compilers};
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

#[derive(Debug)]
pub struct Toolchain {
    pub compiler: String,
    pub banner: String,
    language_flags: Vec<String>,
    /// Each architecture, and the flags that ask for it.
    arch_flags: Vec<(String, Vec<String>)>,
    /// The target's flags and then the user's, which come last so that they win.
    further_flags: Vec<String>,
    pub source: Vec<String>,
    pub output_folder: Vec<String>,
    pub debug: Vec<String>,
    pub link: Vec<String>,
    pub kinds: BTreeMap<BuildKind, Vec<String>>,
    pub rewrite_launches: bool,
    pub runtime: Option<String>,
}

impl Toolchain {
    /// For one architecture, named without its settings, or else for all.
    pub fn flags_for(&self, only_arch: Option<&str>) -> Vec<String> {
        let mut each = self.arch_flags.iter();
        let wanted: Vec<_> = match only_arch {
            Some(only) => each.find(|(arch, _)| arch.split(':').next() == Some(only)).into_iter().collect(),
            None => each.collect(),
        };
        let arch_flags = wanted.into_iter().flat_map(|(_, flags)| flags);
        self.language_flags.iter().chain(arch_flags).chain(&self.further_flags).cloned().collect()
    }
}

#[derive(Default)]
pub struct Toolchains(Mutex<BTreeMap<Language, Arc<Toolchain>>>);

/// The toolchains of one request; never empty.
pub struct Tools {
    pub by_language: BTreeMap<Language, Arc<Toolchain>>,
    linker: Arc<Toolchain>,
    pub env: Environment,
}

impl Toolchains {
    pub fn for_request(&self, target: &Target, request: &Request) -> Result<Tools> {
        let env = target.compiler_environment();
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut by_language = BTreeMap::new();
        for (_, language) in &request.sources {
            let toolchain = match known.get(language) {
                Some(toolchain) => toolchain.clone(),
                None => Arc::new(find(target, language)?),
            };
            known.insert(language.clone(), toolchain.clone());
            by_language.insert(language.clone(), toolchain);
        }
        let linker = by_language.values().next_back().context("there is no source")?.clone();
        Ok(Tools { by_language, linker, env })
    }
}

impl Tools {
    pub fn linker(&self) -> &Toolchain {
        &self.linker
    }

    /// The variables that tell one build from another. The rest only say where to look for files,
    /// and differ between `cargo test` and a shell. What they find is among the build's inputs.
    pub fn settings(&self) -> Vec<String> {
        let only_finds_files = |name: &str| ["PATH", "LD_LIBRARY_PATH", "HOME"].contains(&name);
        let settings = self.env.iter().filter(|(name, _)| !only_finds_files(name));
        settings.map(|(name, value)| format!("{name}={value}")).collect()
    }
}

fn find(target: &Target, language: &Language) -> Result<Toolchain> {
    let spec = target.spec().languages.get(language).with_context(|| format!("the target cannot build {language}"))?;
    let is_main = spec.compiler.is_empty();
    let compiler = target.compiler_for(language).map_err(|cause| MachineFault(cause.to_string()))?;
    let version = target.version_text(&compiler);

    let mut vars = target.vars.clone();
    vars.insert("compiler".to_string(), file_name(&text_of(&compiler)).into());
    vars.insert("compiler_version".to_string(), version.as_str().into());
    let language_flags = fill(&spec.flags, &vars)?;
    let (mut arch_flags, mut further_flags) = (Vec::new(), Vec::new());
    for arch in &target.facts.arch {
        vars.insert("arch".to_string(), arch.into());
        arch_flags.push((arch.clone(), fill(&spec.arch, &vars)?));
    }
    if is_main || spec.shares_toolchain {
        further_flags.extend(fill(&target.spec().flags, &vars)?);
    }
    further_flags.extend(target.flags.iter().cloned());
    let kinds = spec.kinds.iter().map(|(kind, flags)| Ok((*kind, fill(flags, &vars)?)));
    Ok(Toolchain {
        banner: compilers::banner(&version).map_or_else(|| text_of(&compiler), str::to_string),
        compiler: text_of(&compiler),
        language_flags,
        arch_flags,
        further_flags,
        source: fill(&spec.source, &vars)?,
        output_folder: fill(&spec.output_folder, &vars)?,
        debug: fill(&spec.debug, &vars)?,
        link: fill(&spec.link, &vars)?,
        kinds: kinds.collect::<Result<_>>()?,
        rewrite_launches: spec.rewrite_launches,
        runtime: fill(spec.runtime.as_slice(), &vars)?.pop(),
    })
}
