//! Which of the test suite's files a scenario needs under `programs/`.

use std::path::{Path, PathBuf};

use super::host::normalize;
use crate::import::eval::holes::PROGRAMS;
use crate::import::eval::{Interp, Outcome, todo};
use crate::import::steps::Build;

impl Interp<'_> {
    /// The path of a source, which a bare name puts beside the script.
    pub(super) fn source_path(&self, source: &str) -> String {
        super::host::join(&format!("{PROGRAMS}/{}", self.suite.origin.folder), source)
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

    pub(super) fn suite_text(&self, file: impl AsRef<Path>) -> Outcome {
        crate::import::read_script(&self.suite.origin.root.join(file)).or_else(|error| todo(error.to_string()))
    }

    /// `text` as a scenario string. The suite's files that it names are copied.
    pub fn template(&mut self, text: &str) -> Outcome {
        for (at, _) in text.match_indices(PROGRAMS) {
            let path = text[at..].split([' ', '"', '\'', ':', ',', '\n', '\\']).next().unwrap_or_default();
            if let Ok(file) = self.suite_file(path) {
                self.copy_with_what_it_names(file);
            }
        }
        if let Some(found) = fixed!(r"\Asource (-\w )*([\w.-]+)\z").captures(text)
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
                let names = fixed!(r"[\w.-]+\.(gdb|py|scm)\b").find_iter(&text);
                pending.extend(names.filter_map(|name| self.suite_file(&self.source_path(name.as_str())).ok()));
            }
        }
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
            for found in fixed!(r#"(?m)^\s*#\s*(include|line \d+)\s*["<]([^">\n]+)[">]"#).captures_iter(&text) {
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
        self.scenario.files.extend(seen);
    }
}
