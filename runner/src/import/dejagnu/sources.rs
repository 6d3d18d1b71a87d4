//! Which of the test suite's files a scenario needs under `programs/`.

use std::path::{Path, PathBuf};

use regex::Regex;

use super::channels::text_of_file;
use super::context::Interp;
use super::files::read_script;
use super::paths::{join, normalize, tail};
use crate::import::eval::holes::{PROGRAMS, is_mark};
use crate::import::eval::{Outcome, todo};
use crate::import::steps::Build;

pub fn is_fortran(source: &str) -> bool {
    fixed!(r"(?i)\.f\d*\z").is_match(source)
}

impl Interp {
    /// The path of a source, which a bare name puts beside the script.
    pub(super) fn source_path(&self, source: &str) -> String {
        join(&format!("{PROGRAMS}/{}", self.suite.origin.folder), source)
    }

    /// The existing file that `path` names, relative to the test suite's root.
    pub(super) fn suite_file(&self, path: &str) -> Outcome {
        let path = self.holes.known(path)?;
        let inside = path.strip_prefix(PROGRAMS).and_then(|rest| normalize(Path::new(rest.trim_start_matches('/'))));
        match inside {
            Some(file) if self.suite.origin.root.join(&file).is_file() => Ok(file),
            Some(_) => todo("a file that the script names is missing"),
            None => todo("a source lies outside the test suite, or is generated"),
        }
    }

    /// The same for a source, which the script may also have written itself. That goes under `programs/` too.
    pub(super) fn source_file(&mut self, path: &str) -> Outcome {
        let written = self.name_in_scratch(path).and_then(|name| Some((self.state.get(&text_of_file(&name))?, name)));
        let Some((text, name)) = written else { return self.suite_file(path) };
        let text = self.holes.known(text)?;
        if text.contains(is_mark) {
            return todo("a generated source holds a path");
        } else if text.contains("#include \"") {
            return todo("a generated source includes a file of the script's");
        }
        let folder = format!("{}/{}-generated", self.suite.origin.folder, self.suite.origin.name);
        let mut files = (1..).map(|n| if n == 1 { format!("{folder}/{name}") } else { format!("{folder}-{n}/{name}") });
        let is_free = |file: &String| self.scenario.generated.get(Path::new(file)).is_none_or(|other| *other == text);
        let file = files.find(is_free).unwrap_or_default();
        self.scenario.generated.insert(file.clone().into(), text);
        Ok(file)
    }

    pub(super) fn suite_text(&self, file: impl AsRef<Path>) -> Outcome {
        read_script(&self.suite.origin.root.join(file)).or_else(|error| todo(error.to_string()))
    }

    /// `text` as a scenario string. The suite's files that it names are copied.
    pub fn template(&mut self, text: &str) -> Outcome {
        for (at, _) in text.match_indices(PROGRAMS) {
            let path = text[at..].split([' ', '"', '\'', ':', ',', '\n', '\\']).next().unwrap_or_default();
            if path.contains("..")
                && normalize(Path::new(path[PROGRAMS.len_utf8()..].trim_start_matches('/'))).is_none()
            {
                return todo("the script names a file outside the test suite");
            } else if let Ok(file) = self.suite_file(path) {
                self.copy_with_what_it_names(file);
            }
        }
        if text.starts_with("source ")
            && let Some(found) = fixed!(r"\Asource (-\w )*([\w.-]+)\z").captures(text)
            && let Ok(file) = self.suite_file(&self.source_path(&found[2]))
        {
            self.suite.needed.searches_folder = true;
            self.copy_with_what_it_names(file);
        }
        let linked = self.link_products(text);
        self.holes.template(&linked)
    }

    /// A debugger script may read others beside it.
    fn copy_with_what_it_names(&mut self, file: String) {
        let mut pending = vec![file];
        while let Some(file) = pending.pop() {
            if self.scenario.files.insert(file.clone().into()) {
                let text = self.suite_text(&file).unwrap_or_default();
                let names = fixed!(r"[\w.-]+\.(gdb|py|scm|xml)\b").find_iter(&text);
                pending.extend(names.filter_map(|name| self.suite_file(&self.source_path(name.as_str())).ok()));
            }
        }
    }

    /// Each build has a folder of its own for the modules that its Fortran sources define.
    pub(super) fn uses_module_of_another_build(&self, build: &Build) -> bool {
        let names = |build: &Build, statement: &Regex| -> Vec<String> {
            let fortran = build.sources.iter().filter(|source| is_fortran(source));
            let text: String = fortran.filter_map(|source| self.suite_text(source).ok()).collect();
            statement.captures_iter(&text.to_lowercase()).map(|found| found[1].to_owned()).collect()
        };
        let definition = fixed!(r"(?m)^\s*module\s+(\w+)");
        let (own, mut needed) = (names(build, definition), names(build, fixed!(r"(?m)^\s*use\s+(\w+)")));
        needed.retain(|name| !own.contains(name));
        self.scenario.builds.values().flat_map(|other| names(other, definition)).any(|name| needed.contains(&name))
    }

    /// Notes the sources, and the files of the suite that they include or name in `#line`.
    pub(super) fn copy_sources(&mut self, build: &mut Build) {
        let library_flag = format!("-I{PROGRAMS}/lib");
        let folder_of =
            |flag: &String| Some(flag.strip_prefix("-I")?.strip_prefix(PROGRAMS)?.trim_start_matches('/').into());
        let searched: Vec<PathBuf> = build.flags.iter().chain([&library_flag]).filter_map(folder_of).collect();
        let mut pending: Vec<PathBuf> = build.sources.iter().map(PathBuf::from).collect();
        let mut seen = std::collections::HashSet::new();
        while let Some(file) = pending.pop() {
            if !seen.insert(file.clone()) {
                continue;
            }
            let text = self.suite_text(&file).unwrap_or_default();
            // Assembly with debug information names the source that it was made from.
            for found in fixed!(r#"(?m)^\s*\.file\s+(?:\d+\s+)?"([^"]+)""#).captures_iter(&text) {
                if let Ok(source) = self.suite_file(&self.source_path(tail(&found[1]))) {
                    self.suite.needed.searches_folder = true;
                    self.scenario.files.insert(source.into());
                }
            }
            for found in
                fixed!(r#"(?m-u)^\s*[#.]?\s*(include|line \d+)\s*["<']([!#-&(-=?-~]+)[">']"#).captures_iter(&text)
            {
                let folders = file.parent().into_iter().chain(searched.iter().map(PathBuf::as_path));
                let mut paths =
                    folders.enumerate().filter_map(|(at, folder)| Some((at, normalize(&folder.join(&found[2]))?)));
                let Some((at, path)) = paths.find(|(_, path)| self.suite.origin.root.join(path).is_file()) else {
                    continue;
                };
                // Newer suites always search their `lib` folder.
                if at == searched.len() && !build.flags.contains(&library_flag) {
                    build.flags.push(library_flag.clone());
                }
                self.suite.needed.searches_folder |= &found[1] != "include";
                pending.push(path.into());
            }
        }
        seen.retain(|file| !self.scenario.generated.contains_key(file));
        self.scenario.files.extend(seen);
    }
}
