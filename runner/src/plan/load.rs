//! Reading and linting a suite's scenario files.

use super::includes;
use super::lint::{Findings, Linter};
use super::suite::{Suite, file_of};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Source;
use crate::files::{self, text_of};
use crate::scenario::{self, model::Scenario};
use crate::toml_file::Partial;
use rayon::prelude::*;
use std::sync::Arc;

/// One scenario file. `scenario` is there only if it has no errors.
pub struct Loaded {
    /// Its path under `scenarios/`, without `.toml`.
    pub id: String,
    pub scenario: Option<Arc<Scenario>>,
    pub findings: Findings,
}

pub fn load(suite: &Suite, ids: Vec<String>, linter: &Linter) -> Vec<Loaded> {
    let load_one = |id: String| {
        let path = file_of(&id);
        let mut file = match files::read_text(&suite.root.join(&path)) {
            Ok(text) => scenario::load::scenario(&Source::new(text_of(&path), text)),
            Err(error) => Partial { value: None, errors: vec![Diagnostic::unplaced(error)] },
        };
        if let Some(scenario) = &mut file.value {
            file.errors.extend(includes::read(suite, scenario));
        }
        let findings = linter.lint(&file);
        let scenario = file.value.filter(|_| findings.errors.is_empty()).map(Arc::new);
        Loaded { id, scenario, findings }
    };
    ids.into_par_iter().map(load_one).collect()
}
