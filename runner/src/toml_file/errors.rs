//! The errors found in one file.

use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::{Source, Span};
use std::ops::Range;
use std::sync::Arc;

pub struct Errors {
    source: Arc<Source>,
    found: Vec<Diagnostic>,
}

impl Errors {
    pub(super) fn new(source: &Arc<Source>) -> Self {
        Self { source: source.clone(), found: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    pub fn span(&self, range: &Range<usize>) -> Span {
        self.source.span(range.clone())
    }

    pub fn add(&mut self, range: &Range<usize>, message: impl ToString) {
        self.add_with_hint(range, message, None);
    }

    pub fn add_with_hint(&mut self, range: &Range<usize>, message: impl ToString, hint: Option<String>) {
        self.found.push(Diagnostic::error(&self.span(range), message).hint(hint));
    }

    /// Like `Result::ok`, but the error is kept.
    pub fn ok<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|error| self.found.push(error)).ok()
    }

    /// In the order of the file, and each only once.
    pub(super) fn into_sorted(mut self) -> Vec<Diagnostic> {
        let order = |error: &Diagnostic| (error.span.as_ref().map(|span| span.range.start), error.message.clone());
        self.found.sort_by_cached_key(order);
        self.found.dedup_by_key(|error| order(error));
        self.found
    }
}
