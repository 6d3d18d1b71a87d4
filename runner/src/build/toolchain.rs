//! Each language's compiler and flags on one target, worked out on first use.

use super::machine_fault::MachineFault;
use super::request::Request;
use crate::expr::markers::file_name;
use crate::files::text_of;
use crate::process::{self, Environment, Invocation};
use crate::scenario::model::{BuildKind, Language};
use crate::target::spec::fill;
use crate::target::{Target, tools};
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

/// Variables that compilers read, beside the target's own.
const COMPILER_VARIABLES: &[&str] =
    &["HOME", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "CCACHE_*"];

#[derive(Debug)]
pub struct Toolchain {
    pub compiler: String,
    pub banner: String,
    pub flags: Vec<String>,
    pub source: Vec<String>,
    pub debug: Vec<String>,
    pub link: Vec<String>,
    pub kinds: BTreeMap<BuildKind, Vec<String>>,
    pub rewrite_launches: bool,
    pub runtime: Option<String>,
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
        let mut env = process::inherited(&COMPILER_VARIABLES.iter().map(|name| name.to_string()).collect::<Vec<_>>());
        env.extend(target.env.clone());
        // On a hit ccache runs no compiler, and so hides what the build depends on.
        env.insert("CCACHE_DISABLE".to_string(), "1".to_string());
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut by_language = BTreeMap::new();
        for &(_, language) in &request.sources {
            let toolchain = match known.get(&language) {
                Some(toolchain) => toolchain.clone(),
                None => Arc::new(find(target, language, &env)?),
            };
            known.insert(language, toolchain.clone());
            by_language.insert(language, toolchain);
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

fn find(target: &Target, language: Language, env: &Environment) -> Result<Toolchain> {
    let spec = target.spec().languages.get(&language).context("the target cannot build this language")?;
    let is_main = spec.compiler.is_empty();
    let compiler = match is_main || spec.shares_toolchain && target.compiler_was_named {
        true => target.compiler.clone(),
        false => tools::find(&fill(&spec.compiler, &target.vars)?, &[], Path::new("/"))
            .ok_or_else(|| MachineFault(format!("{} not found", spec.compiler.join(" or "))))?,
    };
    let argv = vec![text_of(&compiler), "--version".to_string()];
    let invocation = Invocation { argv, env: env.clone(), folder: "/".into(), locks: Vec::new() };
    // A compiler that cannot tell its version still gets to fail the build in its own words.
    let version = tools::ask(&invocation).unwrap_or_default();
    let version = anstream::adapter::strip_str(&version).to_string();
    let mut named = version.lines().filter(|line| line.contains(|c: char| c.is_ascii_digit()));
    let banner = named.clone().find(|line| line.contains("release") || line.contains("clang")).or(named.next());

    let mut vars = target.vars.clone();
    vars.insert("compiler".to_string(), file_name(&text_of(&compiler)).into());
    vars.insert("compiler_version".to_string(), version.as_str().into());
    let mut flags = fill(&spec.flags, &vars)?;
    for arch in &target.facts.arch {
        vars.insert("arch".to_string(), arch.into());
        flags.extend(fill(&spec.arch, &vars)?);
    }
    if is_main || spec.shares_toolchain {
        flags.extend(fill(&target.spec().flags, &vars)?);
    }
    let kinds = spec.kinds.iter().map(|(kind, flags)| Ok((*kind, fill(flags, &vars)?)));
    Ok(Toolchain {
        banner: banner.map_or_else(|| text_of(&compiler), str::to_string),
        compiler: text_of(&compiler),
        flags,
        source: fill(&spec.source, &vars)?,
        debug: fill(&spec.debug, &vars)?,
        link: fill(&spec.link, &vars)?,
        kinds: kinds.collect::<Result<_>>()?,
        rewrite_launches: spec.rewrite_launches,
        runtime: fill(spec.runtime.as_slice(), &vars)?.pop(),
    })
}
