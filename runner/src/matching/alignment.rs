//! Which lines of a reply go with which lines of an expected file that does not match it.

use super::expected::{Expected, Line};
use super::line_pattern::PatternIndex;
use similar::{Algorithm, DiffTag};
use std::collections::HashSet;
use std::ops::Range;
use std::time::{Duration, Instant};

/// How far ahead a changed line is looked for, when no `...` comes before it.
const REACH: usize = 8;
const ALIKE: f64 = 0.3;
/// Aligning thousands of lines that all differ takes quadratic time. After this long it settles for
/// a rougher alignment. No verdict depends on it.
pub const PATIENCE: Duration = Duration::from_secs(2);

/// `wanted` counts the file's lines and `seen` the reply's.
#[derive(Debug, PartialEq)]
pub enum Pair {
    /// The line still holds. A `...` takes any number.
    Holds {
        wanted: usize,
        seen: Range<usize>,
    },
    Changed {
        wanted: usize,
        seen: usize,
    },
    Added {
        seen: usize,
    },
}

impl Expected {
    /// Every line of the reply, in order. Lines of the file that are gone are left out.
    pub fn align(&self, reply: &[&str]) -> Vec<Pair> {
        let old: Vec<_> = self.lines.iter().map(|line| (matches!(line, Line::AnyLines), line.written())).collect();
        let mut pairs = Vec::new();
        let new = self.keys(reply);
        let deadline = Instant::now() + PATIENCE;
        for op in similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline)) {
            match op.as_tag_tuple() {
                (DiffTag::Equal, wanted, seen) => {
                    pairs.extend(wanted.zip(seen).map(|(wanted, at)| Pair::Holds { wanted, seen: at..at + 1 }))
                }
                (_, wanted, seen) => self.align_changes(wanted, seen, reply, deadline, &mut pairs),
            }
        }
        pairs
    }

    /// The reply's lines, with those that this file accepts put as the file puts them.
    pub fn as_written<'a>(&'a self, reply: &[&'a str]) -> Vec<&'a str> {
        let line = |pair| match pair {
            Pair::Holds { wanted, .. } => self.lines[wanted].written(),
            Pair::Changed { seen, .. } | Pair::Added { seen } => reply[seen],
        };
        self.align(reply).into_iter().map(line).collect()
    }

    /// For comparing: a line that a pattern accepts is that pattern.
    fn keys<'a>(&'a self, reply: &[&'a str]) -> Vec<(bool, &'a str)> {
        let (mut literals, mut patterns, mut distinct) = (HashSet::new(), Vec::new(), HashSet::new());
        for line in &self.lines {
            match line {
                Line::Literal(text) => _ = literals.insert(text.as_str()),
                Line::Pattern(pattern) if distinct.insert(&pattern.written) => patterns.push(pattern),
                Line::Pattern(_) | Line::AnyLines => {}
            }
        }
        let index = PatternIndex::new(patterns);
        let key = |line: &&'a str| match literals.contains(line) {
            true => *line,
            false => index.first_accepting(line).map_or(*line, |pattern| &pattern.written),
        };
        reply.iter().map(|line| (false, key(line))).collect()
    }

    fn align_changes(
        &self,
        wanted: Range<usize>,
        mut seen: Range<usize>,
        reply: &[&str],
        deadline: Instant,
        pairs: &mut Vec<Pair>,
    ) {
        let is_dots = |index: &usize| matches!(self.lines[*index], Line::AnyLines);
        // Beside a `...` any partner will do: with none, the `...` would swallow the line's check.
        let least = if wanted.clone().any(|index| is_dots(&index)) { 0.0 } else { ALIKE };
        let mut dots = None;
        let pass_over = |dots: Option<usize>, seen: Range<usize>, pairs: &mut Vec<Pair>| match dots {
            Some(wanted) => pairs.push(Pair::Holds { wanted, seen }),
            None => pairs.extend(seen.map(|seen| Pair::Added { seen })),
        };
        for index in wanted {
            if is_dots(&index) {
                dots.get_or_insert(index);
                continue;
            }
            let line = &self.lines[index];
            let candidates: Vec<_> = match dots {
                Some(_) if Instant::now() < deadline => seen.clone().collect(),
                _ => seen.clone().take(REACH).rev().collect(),
            };
            // Of equals, the last is taken.
            let scored = candidates.into_iter().map(|at| (likeness(line, reply[at]), at));
            let best = scored.filter(|(score, _)| *score >= least).max_by(|one, other| one.0.total_cmp(&other.0));
            let Some((_, at)) = best else { continue };
            pass_over(dots.take(), seen.start..at, pairs);
            seen.start = at + 1;
            pairs.push(match line.accepts(reply[at]) {
                true => Pair::Holds { wanted: index, seen: at..at + 1 },
                false => Pair::Changed { wanted: index, seen: at },
            });
        }
        pass_over(dots, seen, pairs);
    }
}

fn likeness(wanted: &Line, seen: &str) -> f64 {
    if wanted.accepts(seen) {
        return 2.0;
    }
    // Each piece but the first begins with the inside of a hole.
    let mut pieces = wanted.written().split("${");
    let start = pieces.next().unwrap_or_default();
    let text: String = [start].into_iter().chain(pieces.filter_map(|piece| Some(piece.split_once('}')?.1))).collect();
    let shares_start = start.len() > 1 && seen.starts_with(start);
    strsim::sorensen_dice(&text, seen).max(if shares_start { ALIKE } else { 0.0 })
}
