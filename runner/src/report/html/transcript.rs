//! The part of a transcript that the page shows: its start, and what surrounds the failing steps.

use crate::text::visible;
use serde::Serialize;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::RangeInclusive;
use std::path::Path;

/// A transcript up to this size is shown whole.
const WHOLE_BYTES: u64 = 32 << 10;
const START_BYTES: u64 = 4 << 10;
const LINE_BYTES: u64 = 1000;
/// Shown on either side of a failing step's first line and of its last.
const CONTEXT_LINES: usize = 15;
/// About what a line's markup takes.
const MARKUP_BYTES: usize = 24;

#[derive(Debug, Serialize)]
pub struct Excerpt {
    blocks: Vec<Block>,
    /// The size of what follows the last block.
    rest: Option<String>,
    #[serde(skip)]
    pub cost: usize,
    #[serde(skip)]
    has_cut_line: bool,
}

/// Lines that follow one another.
#[derive(Debug, Serialize)]
struct Block {
    /// The number of the line before its first.
    after: usize,
    lines_left_out: usize,
    /// Each with its style.
    lines: Vec<(&'static str, String)>,
}

impl Excerpt {
    /// `failing` has the first and last line of each step to mark. The file is read in passing,
    /// and no further than the last of them.
    pub fn read(path: &Path, failing: &[(usize, usize)]) -> io::Result<Self> {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        let start_bytes = if size <= WHOLE_BYTES { size } else { START_BYTES };
        let line_bytes = if size <= WHOLE_BYTES { WHOLE_BYTES } else { LINE_BYTES };
        let around = |line: usize| line.saturating_sub(CONTEXT_LINES)..=line.saturating_add(CONTEXT_LINES);
        let windows: Vec<_> = failing.iter().flat_map(|&(first, last)| [around(first), around(last)]).collect();
        let last_wanted = windows.iter().map(RangeInclusive::end).max().copied().unwrap_or(0);

        let mut reader = BufReader::with_capacity(1 << 16, file);
        let mut excerpt = Self { blocks: Vec::new(), rest: None, cost: 0, has_cut_line: false };
        let (mut position, mut bytes) = (0, Vec::new());
        for number in 1.. {
            let is_at_start = position < start_bytes;
            if !is_at_start && number > last_wanted || reader.fill_buf()?.is_empty() {
                break;
            }
            if !is_at_start && !windows.iter().any(|window| window.contains(&number)) {
                position += reader.skip_until(b'\n')? as u64;
                continue;
            }
            bytes.clear();
            position += (&mut reader).take(line_bytes).read_until(b'\n', &mut bytes)? as u64;
            let cut = if bytes.pop_if(|last| *last == b'\n').is_some() { 0 } else { reader.skip_until(b'\n')? };
            position += cut as u64;
            let is_marked = failing.iter().any(|&(first, last)| (first..=last).contains(&number));
            excerpt.push(number, &String::from_utf8_lossy(&bytes), cut.saturating_sub(1), is_marked);
        }
        excerpt.rest = (position < size).then(|| indicatif::DecimalBytes(size - position).to_string());
        Ok(excerpt)
    }

    pub fn is_partial(&self) -> bool {
        self.has_cut_line || self.rest.is_some() || self.blocks.iter().any(|block| block.lines_left_out > 0)
    }

    fn push(&mut self, number: usize, line: &str, bytes_cut: usize, is_marked: bool) {
        let mut text = visible(line);
        if bytes_cut > 0 {
            self.has_cut_line = true;
            text += &format!(" [... {bytes_cut} more bytes]");
        }
        self.cost += text.len() + MARKUP_BYTES;
        let shown_up_to = self.blocks.last().map_or(0, |block| block.after + block.lines.len());
        let line = (style(line, is_marked), text);
        match self.blocks.last_mut() {
            Some(block) if shown_up_to == number - 1 => block.lines.push(line),
            _ => self.blocks.push(Block {
                after: number - 1,
                lines_left_out: number - 1 - shown_up_to,
                lines: vec![line],
            }),
        }
    }
}

/// Classes of `page.css`.
fn style(line: &str, is_marked: bool) -> &'static str {
    let (plain, marked) = match line.chars().next() {
        Some('|') => ("", "marked"),
        Some('>') => ("sent", "sent marked"),
        Some('A'..='Z') => ("result", "result marked"),
        _ => ("aside", "aside marked"),
    };
    if is_marked { marked } else { plain }
}
