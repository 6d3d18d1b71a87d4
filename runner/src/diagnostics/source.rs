//! A loaded file, and places in it.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

#[derive(Debug)]
pub struct Source {
    /// As shown to people: relative to the suite.
    pub path: String,
    pub text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { path: path.into(), text: text.into(), line_starts: OnceLock::new() })
    }

    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        let boundary = |at: usize| {
            let mut before = (0..=at.min(self.text.len())).rev();
            before.find(|&i| self.text.is_char_boundary(i)).unwrap_or(0)
        };
        Span { source: self.clone(), range: boundary(range.start)..boundary(range.end) }
    }

    /// The number of the line that holds `offset`, from 1, and where that line starts.
    fn line_at(&self, offset: usize) -> (usize, usize) {
        let starts = self.line_starts.get_or_init(|| {
            let later = self.text.match_indices('\n').map(|(at, _)| at + 1);
            std::iter::once(0).chain(later).collect()
        });
        let line = starts.partition_point(|&start| start <= offset);
        (line, starts[line - 1])
    }
}

#[derive(Clone)]
pub struct Span {
    pub source: Arc<Source>,
    pub range: Range<usize>,
}

impl Span {
    pub fn line(&self) -> usize {
        self.source.line_at(self.range.start).0
    }

    pub fn column(&self) -> usize {
        let start = self.source.line_at(self.range.start).1;
        self.source.text[start..self.range.start].chars().count() + 1
    }

    /// The whole lines that the span touches, and its range within them.
    pub fn lines(&self) -> (&str, Range<usize>) {
        let text = &self.source.text;
        let start = self.source.line_at(self.range.start).1;
        let rest = text[self.range.end..].find('\n');
        let end = rest.map_or(text.len(), |at| self.range.end + at);
        let within = self.range.start - start..self.range.end - start;
        (&text[start..end], within)
    }

    /// The first place inside the span that reads `needle`, else the whole span.
    pub fn narrowed_to(&self, needle: &str) -> Span {
        match self.source.text[self.range.clone()].find(needle) {
            Some(at) => {
                let start = self.range.start + at;
                self.source.span(start..start + needle.len())
            }
            None => self.clone(),
        }
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.source.path, self.line(), self.column())
    }
}

#[derive(Debug, Clone)]
pub struct Located<T> {
    pub value: T,
    pub span: Span,
}
