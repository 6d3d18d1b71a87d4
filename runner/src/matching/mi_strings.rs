//! The strings in an MI record, as the text that they stand for.

use regex::Regex;
use std::ops::Range;
use std::sync::LazyLock;

pub static STRING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""(?:\\.|[^"\\])*""#).expect("a valid regex"));

/// One line of a string, without its escapes.
#[derive(Default)]
pub struct Unquoted {
    pub text: String,
    /// For each byte of `text`, and for its end, the place in the record.
    places: Vec<usize>,
}

impl Unquoted {
    pub fn in_record(&self, range: Range<usize>) -> Range<usize> {
        self.places[range.start]..self.places[range.end]
    }
}

pub fn lines_in(record: &str) -> Vec<Unquoted> {
    let mut lines = Vec::new();
    for string in STRING.find_iter(record) {
        let mut line = Unquoted::default();
        let mut characters = record[..string.end()].char_indices().skip_while(|(at, _)| *at <= string.start());
        while let Some((at, written)) = characters.next() {
            let meant = match (written, if written == '\\' { characters.next() } else { None }) {
                ('"', _) | (_, Some((_, 'n'))) => {
                    line.places.push(at);
                    lines.push(std::mem::take(&mut line));
                    continue;
                }
                (_, Some((_, 't'))) => '\t',
                (_, Some((_, escaped))) => escaped,
                (plain, None) => plain,
            };
            line.text.push(meant);
            line.places.resize(line.text.len(), at);
        }
    }
    lines
}
