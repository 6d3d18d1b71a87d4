//! The sources and expected files that a scenario names.

use super::{Pass, Runs};
use crate::diagnostics::source::Located;
use crate::diagnostics::{Diagnostic, suggest};
use crate::expr::template::Template;
use crate::matching::expected::{self, ExpectedFile};
use crate::scenario::model::Build;
use crate::target::config::Definition;
use std::path::{Component, Path};

impl Pass<'_> {
    pub(super) fn sources(&mut self, build: &Build, runs: &[Runs]) {
        if let Some(Located { value: language, span }) = &build.language {
            let has_it = |definition: &Definition| definition.spec.languages.contains_key(language);
            if let Some(lacking) = self.targets_that_lack(runs, has_it) {
                let known = self.definitions().flat_map(|it| it.spec.languages.keys()).map(ToString::to_string);
                let hint = suggest(&language.to_string(), known.filter(|name| *name != language.to_string()));
                self.error(span, format!("{lacking} has no language `{language}`"), hint);
            }
        }
        for template in &build.sources {
            let Some(source) = template.constant() else { continue };
            let path = self.linter.suite.programs().join(&source);
            let knows_it = |definition: &Definition| build.language_of(&source, &definition.extensions).is_some();
            if !path.is_file() {
                self.error(&template.span, format!("there is no file programs/{source}"), nearest_file(&path));
            } else if let Some(lacking) = self.targets_that_lack(runs, knows_it) {
                let hint = "name it .cpp, .hip, .cc, .c or .f90, or set `language`; \
                    if only some targets have its language, say so with `requires`"
                    .to_string();
                let message = format!("cannot tell the language of {source}: {lacking} has none with that extension");
                self.error(&template.span, message, Some(hint));
            }
        }
    }

    /// Says who lacks something, if every target does, or one on which the scenario is sure to run.
    fn targets_that_lack(&self, runs: &[Runs], has_it: impl Fn(&Definition) -> bool) -> Option<String> {
        if !self.definitions().any(&has_it) {
            return Some("the suite".to_string());
        }
        let mut sure = self.linter.views.iter().zip(runs).filter(|(_, runs)| **runs == Runs::Always);
        sure.find(|(view, _)| !has_it(view.definition))
            .map(|(view, _)| format!("the target `{}`", view.definition.name()))
    }

    pub(super) fn expected_file(&mut self, name: &Template, runs: &[Runs]) {
        let Some(text) = name.constant() else { return };
        if !Path::new(&text).components().all(|part| matches!(part, Component::Normal(_))) {
            return self.error(&name.span, "an expected file must be inside expected/".to_string(), None);
        }
        for (index, view) in self.linter.views.iter().enumerate().filter(|(index, _)| runs[*index] != Runs::Never) {
            let path = expected::locate(&self.linter.suite.expected(), &text, &view.definition.lineage);
            if path.symlink_metadata().is_ok() {
                let mut only_here = vec![Runs::Never; runs.len()];
                only_here[index] = runs[index];
                match ExpectedFile::read(&path) {
                    Ok(file) if !file.lines.is_empty() && file.lines.iter().all(Option::is_none) => {
                        let message = format!("expected/{text} matches anything");
                        self.findings.warnings.push(Diagnostic::warning(&name.span, message));
                    }
                    Ok(file) => self.check(file.lines.iter().flatten(), &only_here),
                    Err(error) => self.findings.errors.push(error),
                }
                self.findings.files.push(path);
            } else if runs[index] == Runs::Always && !self.linter.blessing {
                let hint = nearest_file(&path).or(Some("write it from real output with --bless".to_string()));
                self.error(&name.span, format!("there is no file expected/{text}"), hint);
            }
        }
    }
}

fn nearest_file(path: &Path) -> Option<String> {
    let siblings = std::fs::read_dir(path.parent()?).ok()?.flatten();
    suggest(path.file_name()?.to_str()?, siblings.filter_map(|entry| entry.file_name().into_string().ok()))
}
