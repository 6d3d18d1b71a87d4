//! Errors that come between two commands, as when a stop handler or a breakpoint's commands fail after
//! `continue &`. Any `wait` may still match one, so they are judged when their debugger has ended.

use super::judge::{Origin, Wanted};
use super::{Executor, refusals};
use crate::diagnostics::source::Span;
use crate::matching::matcher::Matcher;
use indexmap::{IndexMap, IndexSet};

const NAME: &str = "output between steps";

/// Of the current debugger.
#[derive(Default)]
pub struct GapErrors {
    /// The gaps that hold an error.
    gaps: IndexSet<String>,
    /// The patterns of all its `wait` steps, by their text.
    awaited: IndexMap<String, Matcher>,
    /// How many results there were before it started.
    earlier_results: usize,
}

impl GapErrors {
    pub fn note_wait(&mut self, matcher: &Matcher) {
        self.awaited.entry(matcher.regex.clone()).or_insert_with(|| matcher.clone());
    }
}

impl Executor<'_> {
    pub(super) fn keep_gaps_with_errors(&mut self, gaps: Vec<String>) {
        let wording = &self.context.target.spec.wording;
        let wanted = Wanted { origin: Origin::Gap, ..Wanted::default() };
        self.gap_errors.gaps.extend(gaps.into_iter().filter(|gap| refusals::has_complaint(wording, &wanted, gap)));
    }

    pub(super) fn report_gap_errors(&mut self, span: &Span) {
        let GapErrors { gaps, awaited, earlier_results } = std::mem::take(&mut self.gap_errors);
        let wording = &self.context.target.spec.wording;
        let wanted = Wanted { origin: Origin::Gap, awaited: awaited.into_values().collect(), ..Wanted::default() };
        for gap in gaps {
            // A step that failed on this output has told of it, and may have been expected to fail.
            let failures = self.results.iter().skip(earlier_results).filter_map(|result| result.failure.as_ref());
            let shown: Vec<_> = failures.filter_map(|failure| failure.actual.as_deref()).collect();
            let is_told = |message: &&str| shown.iter().any(|text| text.contains(message));
            if !refusals::messages(wording, &wanted, &gap).iter().all(is_told)
                && let Err(mut failure) = refusals::check(wording, &wanted, None, &gap)
            {
                failure.notes = vec!["it answered no command; if it is meant, `wait` for this message".to_string()];
                self.command = None;
                self.report(NAME, span, failure.into());
            }
        }
        self.gap_errors.earlier_results = self.results.len();
    }
}
