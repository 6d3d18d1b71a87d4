//! The files that tell DejaGnu about the debugger, the compilers and the folders.

use super::crashes;
use super::plain_paths::PlainPaths;
use super::settings::Settings;
use crate::expr::markers::file_name;
use crate::files::{self, Cannot, text_of};
use crate::scenario::model::Language;
use crate::target::spec::fill;
use crate::target::{Target, tools};
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

/// What GDB's library waits for a reply, unless `site.exp` says otherwise.
const DEFAULT_TIMEOUT: u32 = 10;

/// DejaGnu reads this from `HOME` after all its other configuration, so nothing can undo what it says.
pub const OVERRIDES: &str = ".dejagnurc";

/// What all scripts on one target share.
pub struct Site {
    /// The text of `site.exp`, which DejaGnu reads first.
    defaults: String,
    overrides: String,
    /// The `site.exp` of the debugger's own build, for fingerprints.
    pub build_hash: String,
}

impl Site {
    pub fn new(target: &Target, srcdir: &Path, settings: &Settings, plain: &mut PlainPaths) -> Result<Self> {
        let real_debugger = target.debugger.canonicalize().unwrap_or(target.debugger.clone());
        let build = Some(real_debugger.with_file_name("testsuite"))
            .filter(|folder| folder.join("Makefile").is_file() || folder.join("site.exp").is_file());
        let build_site = build.as_ref().map(|folder| folder.join("site.exp")).filter(|file| file.is_file());

        let mut text = String::from("set tool gdb\n");
        match &build_site {
            Some(file) => text += &format!("source {}\n", tcl_word(&text_of(file))),
            None => text += &defaults(srcdir),
        }
        text += &set("srcdir", &text_of(srcdir));
        if let Some(folder) = &build {
            text += &set("objdir", &text_of(&plain.folder(folder)?));
            // Otherwise DejaGnu would read the build's `site.exp` again, over this one.
            text += &set("local_init_file", "none");
        }
        let overrides = overrides(target, &real_debugger, settings, plain)?;
        Ok(Self {
            defaults: text,
            overrides,
            build_hash: build_site.as_deref().map(files::hash_of).unwrap_or_default(),
        })
    }

    /// For an attempt that keeps its programs, its probes' answers and its GPU lock in `scratch`, its `HOME`.
    pub fn write(&self, scratch: &Path) -> Result<()> {
        let own = text_of(scratch);
        // GDB's library joins this to `objdir`, so an absolute path takes that folder's place.
        let overrides = self.overrides.clone() + &set("GDB_PARALLEL", &own) + &set("GDB_LOCK_DIR", &own);
        for (name, text) in [("site.exp", &self.defaults), (OVERRIDES, &overrides)] {
            std::fs::write(scratch.join(name), text).cannot("write", &scratch.join(name))?;
        }
        Ok(())
    }
}

fn overrides(target: &Target, real_debugger: &Path, settings: &Settings, plain: &mut PlainPaths) -> Result<String> {
    let in_flags = |name: &str| settings.flags.iter().rev().find_map(|flag| flag.strip_prefix(name)?.strip_prefix('='));
    let mut text = String::new();
    for (name, value) in debugger_variables(target, real_debugger, plain)? {
        if in_flags(name).is_none() {
            text += &set(name, &value);
        }
    }
    for (name, compiler) in compilers(target) {
        match in_flags(name) {
            None => text += &set(name, &text_of(&plain.program(&[], &compiler, &[])?)),
            Some(given) if tools::find(&[given.to_string()], &[], Path::new(".")).as_ref() == Some(&compiler) => {}
            Some(given) => bail!(
                "`{name}={given}` in --runtest-flags and the target's compiler, {}, disagree\n  \
                 help: name the compiler with --cc, --cxx or --compiler alone, and its flags with --flag",
                compiler.display()
            ),
        }
    }
    for flag in host_flags(target)?.iter().chain(&target.flags) {
        text += &format!("append CFLAGS_FOR_TARGET {{ }} {}\n", tcl_word(&tcl_word(flag)));
    }
    let factor = settings.timeout_factor * target.spec().timeout_factor;
    if factor != 1.0 {
        text += &format!("if {{![info exists gdb_test_timeout]}} {{ set gdb_test_timeout {DEFAULT_TIMEOUT} }}\n");
        text += &format!("set gdb_test_timeout [expr {{int(min(ceil($gdb_test_timeout * {factor:?}), 1e6))}}]\n");
    }
    Ok(text + crashes::WATCH_EXIT)
}

/// What `make site.exp` writes for a native build.
fn defaults(srcdir: &Path) -> String {
    let triplet = match std::env::consts::ARCH {
        "x86_64" => "x86_64-pc-linux-gnu".to_string(),
        other => format!("{other}-unknown-linux-gnu"),
    };
    let names = ["host_triplet", "build_triplet", "target_triplet", "target_alias"];
    let mut text: String = names.iter().map(|name| set(name, &triplet)).collect();
    text += &(set("enable_libctf", "yes") + &set("srcdir", &text_of(srcdir)));
    let boards = srcdir.join("lib/append_gdb_boards_dir.exp");
    if boards.is_file() {
        text += &format!("source {}\n", tcl_word(&text_of(&boards)));
    }
    text
}

fn debugger_variables<'t>(target: &Target, real: &Path, plain: &mut PlainPaths) -> Result<Vec<(&'t str, String)>> {
    // The data directory's own two arguments come first, and GDB's library adds those itself.
    let arguments = &target.debugger_args[if target.data_directory.is_some() { 2 } else { 0 }..];
    let data_directory = target.data_directory.as_deref().map(|folder| plain.folder(folder)).transpose()?;
    let mut variables = vec![
        // Some scripts replace GDBFLAGS, and most take GDB for one word. So a launcher has the rest.
        ("GDB", text_of(&plain.program(&target.wrapper, &target.debugger, arguments)?)),
        ("GDB_DATA_DIRECTORY", data_directory.as_deref().map(text_of).unwrap_or_default()),
    ];
    // GDB's library would look for these from the working folder, or beside the launcher.
    let named_after = |suffix: &str| PathBuf::from(format!("{}{suffix}", text_of(real)));
    let companions = [
        ("GCORE", vec![real.with_file_name("gcore")]),
        ("GDBSERVER", vec![named_after("server"), real.with_file_name("../gdbserver/gdbserver")]),
    ];
    for (name, candidates) in companions {
        if let Some(found) = candidates.iter().find(|path| path.is_file()) {
            variables.push((name, text_of(&plain.program(&[], found, &[])?)));
        }
    }
    Ok(variables)
}

/// Each with the variable that names it.
fn compilers(target: &Target) -> Vec<(&str, PathBuf)> {
    let mut compilers = Vec::new();
    let languages =
        [("CC_FOR_TARGET", Language::C, "gcc", &target.cc), ("CXX_FOR_TARGET", Language::Cxx, "g++", &target.cxx)];
    for (name, language, default, named) in languages {
        // DejaGnu's own choice stays unsaid, so that a board can still bring its compiler.
        let default = tools::find(&[default.to_string()], &[], Path::new("/"));
        let own = target.compiler_for(&language).ok().filter(|own| named.is_some() || Some(own) != default.as_ref());
        compilers.extend(own.map(|compiler| (name, compiler)));
    }
    // The later names are those of older test suites, which have flags for another compiler.
    let names = &target.spec().compiler_variables;
    for name in names.iter().take(if target.compiler_was_named { names.len() } else { 1 }) {
        compilers.push((name, target.compiler.clone()));
    }
    compilers
}

/// The target's own `flags`, if they are meant for C programs too.
fn host_flags(target: &Target) -> Result<Vec<String>> {
    let spec = target.spec();
    if spec.flags.is_empty() || !spec.languages.get(&Language::C).is_some_and(|c| c.shares_toolchain) {
        return Ok(Vec::new());
    }
    let compiler = target.compiler_for(&Language::C)?;
    let mut vars = target.vars.clone();
    vars.insert("compiler".to_string(), file_name(&text_of(&compiler)).into());
    vars.insert("compiler_version".to_string(), target.version_text(&compiler).into());
    vars.insert("arch".to_string(), target.facts.arch.first().cloned().unwrap_or_default().into());
    fill(&spec.flags, &vars)
}

fn set(name: &str, value: &str) -> String {
    format!("set {} {}\n", tcl_word(name), tcl_word(value))
}

/// The text as one word of Tcl, in which nothing is substituted.
fn tcl_word(text: &str) -> String {
    let escaped = |c: char| match c {
        '\n' => "\\n".to_string(),
        _ if c.is_ascii_alphanumeric() || !c.is_ascii() || "/._-+=,:".contains(c) => c.to_string(),
        _ => format!("\\{c}"),
    };
    if text.is_empty() { "{}".to_string() } else { text.chars().map(escaped).collect() }
}
