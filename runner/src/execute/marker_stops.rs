//! A stop at a line marker must be in the function that holds the marker.

use super::{Executor, judge, stop_text};
use crate::expr::markers::{Markers, file_name};
use crate::expr::template::Template;
use crate::matching::functions;
use crate::results::{Failure, FailureKind};
use std::time::Duration;

pub struct SourceLine {
    /// As the location names it.
    file: Option<String>,
    line: usize,
}

impl SourceLine {
    /// `12` or `file:12`, perhaps with a condition after it.
    fn of_location(location: &str) -> Option<Self> {
        let place = location.split_whitespace().next()?;
        let (file, line) = place.rsplit_once(':').map_or((None, place), |(file, line)| (Some(file.to_string()), line));
        let is_offset = line.starts_with('+');
        Some(Self { file, line: line.parse().ok().filter(|_| !is_offset)? })
    }
}

impl Executor<'_> {
    /// Takes note of the breakpoint that `reply` says was set at `location`, which came from `written`.
    pub(super) fn note_breakpoint(&mut self, written: &Template, location: &str, reply: &str) {
        let Ok(number) = judge::new_breakpoint(reply) else { return };
        self.debugger_notes.locations.insert(number.clone(), location.to_string());
        // A line number that is written out may be meant to slide.
        if written.holes().next().is_some()
            && let Some(place) = SourceLine::of_location(location)
        {
            self.marker_breakpoints.insert(number, place);
        }
    }

    /// The debugger moves a breakpoint on a line without code to the next line that has some, even
    /// if that is in another function. This is judged at the stop, because a GPU breakpoint
    /// stands in host code until its kernel is loaded.
    pub(super) fn check_stops(&mut self, console_text: &str) -> Result<(), Failure> {
        if self.marker_breakpoints.is_empty() && self.pending.is_empty() {
            return Ok(());
        }
        let console_text = &stop_text::plain(console_text);
        let hits: Vec<_> = self.breakpoint_hit()?.find_all(console_text).collect();
        for hit in hits {
            let number = hit.group("breakpoint").unwrap_or_default();
            self.note_hit(number);
            let marker = self.marker_breakpoints.get(number);
            // Long arguments push the place onto a later line.
            let mut frame = console_text[hit.range.start..].lines().enumerate();
            let place = frame.find_map(|(index, line)| {
                let place = line.rsplit_once(" at ").and_then(|(_, place)| SourceLine::of_location(place));
                (place.is_some() || index > 0 && !line.starts_with(' ')).then_some(place)
            });
            if let (Some(marker), Some(Some(stop))) = (marker, place)
                && self.is_in_later_function(marker, &stop)
            {
                let function = hit.group("function").unwrap_or_default();
                return Err(slid(marker, &format!("its breakpoint slid into `{function}`"), &stop, console_text));
            }
        }
        Ok(())
    }

    /// The same for `advance` and `until`. These also stop when the current function returns, which may
    /// rightly be in a later function. So the line table says whether the marker slid.
    pub(super) fn check_arrival(
        &mut self,
        written: &Template,
        location: &str,
        console_text: &str,
        limit: Duration,
    ) -> Result<(), Failure> {
        let marker = SourceLine::of_location(location).filter(|_| written.holes().next().is_some());
        let mut frames = console_text.lines().rev().filter(|line| !crate::debugger::is_source_line(line));
        let stop = frames.find_map(|line| SourceLine::of_location(line.rsplit_once(" at ")?.1));
        let Some((marker, stop)) = marker.zip(stop).filter(|(marker, stop)| self.is_in_later_function(marker, stop))
        else {
            return Ok(());
        };
        let file = file_name(stop.file.as_deref().unwrap_or_default()).to_string();
        let table = self.aside(&format!("maintenance info line-table {file}"), limit)?.unwrap_or_default();
        let next_code = lines_with_code(&table, &file).filter(|line| *line >= marker.line).min();
        if next_code
            .is_some_and(|line| self.is_in_later_function(&marker, &SourceLine { file: stop.file.clone(), line }))
        {
            return Err(slid(&marker, "the stop slid into a later function", &stop, console_text));
        }
        Ok(())
    }

    fn is_in_later_function(&self, marker: &SourceLine, stop: &SourceLine) -> bool {
        let Some(shown) = stop.file.as_deref().filter(|_| stop.line > marker.line) else { return false };
        let named = marker.file.as_deref().unwrap_or(shown);
        if file_name(named) != file_name(shown) {
            return false;
        }
        let sources = self.test.scenario.all_builds().flat_map(|build| &build.sources);
        let sources = sources.filter_map(|source| source.render(&self.vars).ok()).collect();
        let markers = Markers { programs: self.context.suite.programs(), sources };
        let Ok(source) = markers.read(shown).or_else(|_| markers.read(named)) else { return false };
        let ranges = functions::line_ranges(&source);
        ranges.iter().find(|lines| lines.contains(&stop.line)).is_some_and(|lines| *lines.start() > marker.line)
    }
}

fn slid(marker: &SourceLine, how: &str, stop: &SourceLine, console_text: &str) -> Failure {
    let message = format!("line {} has no code, so {how}, at line {}", marker.line, stop.line);
    let mut failure = FailureKind::WrongStop.failure(message);
    failure.notes.push("put the marker on a statement that the compiler keeps".to_string());
    failure.actual(console_text)
}

/// The reply has a table for each file, headed "symtab: PATH ((struct ...". A row's second column is a line.
fn lines_with_code<'t>(tables: &'t str, file: &'t str) -> impl Iterator<Item = usize> + 't {
    let is_of_file = move |table: &&str| table.split_once(" ((").is_some_and(|(path, _)| file_name(path) == file);
    let rows = tables.split("\nsymtab: ").filter(is_of_file).flat_map(str::lines);
    rows.filter_map(|row| row.split_whitespace().nth(1)?.parse().ok())
}
