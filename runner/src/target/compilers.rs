//! Which compiler builds each language, and what it says of itself.

use super::spec::fill;
use super::{Target, tools};
use crate::files::text_of;
use crate::process::{self, Environment, Invocation};
use crate::results::Compiler;
use crate::scenario::model::Language;
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// Variables that compilers read, beside the target's own.
const COMPILER_VARIABLES: &[&str] =
    &["HOME", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "CCACHE_*"];

/// Each compiler's answer to `--version`, so that a run asks once.
#[derive(Default)]
pub struct Versions(Mutex<BTreeMap<PathBuf, String>>);

impl Target {
    pub fn compiler_for(&self, language: &Language) -> Result<PathBuf> {
        let spec =
            self.spec().languages.get(language).with_context(|| format!("the target cannot build {language}"))?;
        let named = match language {
            Language::C | Language::Assembly => self.cc.clone(),
            Language::Cxx => self.cxx.clone(),
            _ => None,
        };
        if let Some(named) = named {
            return Ok(named);
        }
        if spec.compiler.is_empty() || spec.shares_toolchain && self.compiler_was_named {
            return Ok(self.compiler.clone());
        }
        tools::find(&fill(&spec.compiler, &self.vars)?, &[], Path::new("/"))
            .with_context(|| format!("{} not found", spec.compiler.join(" or ")))
    }

    pub fn compiler_environment(&self) -> Environment {
        let mut env = process::inherited(&COMPILER_VARIABLES.iter().map(|name| name.to_string()).collect::<Vec<_>>());
        env.extend(self.env.clone());
        // On a hit ccache runs no compiler, and so hides what the build depends on.
        env.insert("CCACHE_DISABLE".to_string(), "1".to_string());
        env
    }

    /// Empty for a compiler that cannot tell. That one still gets to fail a build in its own words.
    pub fn version_text(&self, compiler: &Path) -> String {
        let ask = || {
            let argv = vec![text_of(compiler), "--version".to_string()];
            let invocation =
                Invocation { argv, env: self.compiler_environment(), folder: "/".into(), locks: Vec::new() };
            let text = tools::ask_once_a_run(&invocation, &self.cache).unwrap_or_default();
            anstream::adapter::strip_str(&text).to_string()
        };
        let mut known = self.versions.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(compiler.to_path_buf()).or_insert_with(ask).clone()
    }

    /// Adds the compilers to the facts. One that is missing matters only to the tests that need it.
    pub(super) fn describe_compilers(&mut self) {
        for language in [Language::Hip, Language::C, Language::Cxx, Language::Other("fortran".to_string())] {
            if let Ok(path) = self.compiler_for(&language) {
                let version = banner(&self.version_text(&path)).unwrap_or_default().to_string();
                self.facts.compilers.insert(language.to_string(), Compiler { path: text_of(&path), version });
            }
        }
        let host_compiler = self.cc.clone().or(self.cxx.clone()).or_else(|| self.compiler_for(&Language::C).ok());
        self.facts.toolchain = host_compiler.map_or("", |path| toolchain(&self.version_text(&path))).to_string();
        self.facts.flags.clone_from(&self.flags);
    }
}

/// The line of a compiler's version text that names it.
pub fn banner(version_text: &str) -> Option<&str> {
    let mut numbered = version_text.lines().filter(|line| line.contains(|c: char| c.is_ascii_digit()));
    numbered.clone().find(|line| line.contains("release") || line.contains("clang")).or(numbered.next())
}

/// The family of a compiler, by the names that AMD's ignore list has for them.
fn toolchain(version_text: &str) -> &'static str {
    if version_text.contains("clang version") || version_text.contains("LLVM version") {
        "LLVM"
    } else if version_text.contains("Free Software Foundation") || version_text.contains("(GCC)") {
        // GCC's first line has the name that it was started under, which may be `cc`.
        "GCC"
    } else {
        ""
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_the_toolchain_from_the_version_text() {
        for (text, expected) in [
            ("cc (Debian 12.2.0-14) 12.2.0\nCopyright (C) 2022 Free Software Foundation, Inc.", "GCC"),
            ("AMD clang version 20.0.0git\nInstalledDir: /opt/gcc/bin", "LLVM"),
            ("tcc version 0.9.27", ""),
        ] {
            assert_eq!(toolchain(text), expected, "{text}");
        }
    }
}
