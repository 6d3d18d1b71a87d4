//! The files under `procs/` that a scenario includes.

use super::suite::Suite;
use crate::diagnostics::source::{Located, Source, Span};
use crate::diagnostics::{Diagnostic, suggest};
use crate::files::{self, text_of};
use crate::scenario::load;
use crate::scenario::model::{Language, Library, Scenario};
use std::collections::{HashMap, HashSet, VecDeque};
use std::path::{Component, Path, PathBuf};

/// Reads them into the scenario, each once, and gives their errors.
pub fn read(suite: &Suite, scenario: &mut Scenario) -> Vec<Diagnostic> {
    let mut waiting = VecDeque::from(scenario.library.include.clone());
    let (mut seen, mut errors) = (HashSet::new(), Vec::new());
    while let Some(name) = waiting.pop_front() {
        let path: PathBuf = Path::new(&name.value).components().filter(|part| *part != Component::CurDir).collect();
        if !seen.insert(path.clone()) {
            continue;
        }
        match source(suite, &name, &path) {
            Ok(source) => {
                let file = load::library(&source);
                errors.extend(file.errors);
                waiting.extend(file.value.iter().flat_map(|library| library.include.clone()));
                scenario.included.extend(file.value);
            }
            Err(error) => errors.push(error),
        }
    }
    errors.extend(clashes(&scenario.included));
    errors.extend(unknown_languages(suite, &scenario.included));
    errors
}

fn source(suite: &Suite, name: &Located<String>, path: &Path) -> Result<std::sync::Arc<Source>, Diagnostic> {
    if !files::stays_inside(&name.value) {
        return Err(Diagnostic::error(&name.span, "an included file must be inside procs/"));
    }
    let (folder, shown) = (suite.procs(), format!("procs/{}", text_of(path)));
    if folder.join(path).symlink_metadata().is_err() {
        let known = files::files_below(&folder).filter_map(|file| file.strip_prefix(&folder).ok().map(text_of));
        let known: Vec<String> = known.collect();
        let hint = suggest(&name.value, &known).or_else(|| suggest(&format!("{}.toml", name.value), &known));
        return Err(Diagnostic::error(&name.span, format!("there is no file {shown}")).hint(hint));
    }
    let text = files::read_text(&folder.join(path)).map_err(|cause| Diagnostic::error(&name.span, cause))?;
    Ok(Source::new(shown, text))
}

/// If one of two files silently won, the order of `include` would decide what a test checks.
fn clashes(libraries: &[Library]) -> Vec<Diagnostic> {
    let mut first: HashMap<(&str, &str), &Span> = HashMap::new();
    let mut errors = Vec::new();
    for library in libraries {
        let procs = library.procs.iter().map(|(name, proc)| ("proc", name, &proc.span));
        let patterns = library.patterns.iter().map(|(name, pattern)| ("pattern", name, &pattern.template.span));
        for (kind, name, span) in procs.chain(patterns) {
            if let Some(other) = first.insert((kind, name), span) {
                let message =
                    format!("the {kind} `{name}` is also in {}, and a scenario includes both", other.source.path);
                errors.push(Diagnostic::error(span, message));
            }
        }
    }
    errors
}

fn unknown_languages(suite: &Suite, libraries: &[Library]) -> Vec<Diagnostic> {
    let known = || suite.config.targets.values().flat_map(|target| target.spec.languages.keys());
    let named = libraries.iter().flat_map(|library| &library.flags).map(|(language, _)| language);
    let error = |Located { value, span }: &Located<Language>| {
        let hint = suggest(&value.to_string(), known().map(Language::to_string));
        Diagnostic::error(span, format!("no target has the language `{value}`")).hint(hint)
    };
    named.filter(|language| known().all(|own| *own != language.value)).map(error).collect()
}
