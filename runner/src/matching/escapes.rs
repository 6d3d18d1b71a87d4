//! Escapes such as `\t` and `\033` in MI's records and in printed strings. One ends in a letter or a
//! digit, which is no part of the word after it. Pure.

use std::ops::Range;

pub const REGEX: &str = r"\\(?:[abefnrtv]|[0-3][0-7][0-7])";
pub const MAX_LENGTH: usize = 4;

/// The length of the escape at the start of `text`.
fn length(text: &[u8]) -> Option<usize> {
    match text {
        [b'\\', b'a' | b'b' | b'e' | b'f' | b'n' | b'r' | b't' | b'v', ..] => Some(2),
        [b'\\', b'0'..=b'3', b'0'..=b'7', b'0'..=b'7', ..] => Some(MAX_LENGTH),
        _ => None,
    }
}

pub fn ends_with_one(text: &str) -> bool {
    let is_as_long = |wanted: usize| {
        text.len().checked_sub(wanted).is_some_and(|start| length(&text.as_bytes()[start..]) == Some(wanted))
    };
    is_as_long(2) || is_as_long(MAX_LENGTH)
}

/// The escapes that begin in `range` and have a word right after them.
pub fn before_words(text: &str, range: Range<usize>) -> impl Iterator<Item = Range<usize>> + '_ {
    let first = range.start;
    memchr::memchr_iter(b'\\', text.as_bytes().get(range).unwrap_or_default()).filter_map(move |offset| {
        let start = first + offset;
        let end = start + length(&text.as_bytes()[start..])?;
        text[end..].starts_with(|c: char| c.is_alphanumeric() || c == '_').then_some(start..end)
    })
}

/// The same text, with a space for the last character of each escape before a word.
pub fn blanked(text: &str) -> String {
    let mut blanked = text.to_string();
    for escape in before_words(text, 0..text.len()) {
        blanked.replace_range(escape.end - 1..escape.end, " ");
    }
    blanked
}
