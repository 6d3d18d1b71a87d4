//! Small helpers for text that people read.

const KEPT_LINES: usize = 15;
pub const KEPT_CHARACTERS: usize = 200;

/// The start and end of a long text, and of each long line.
pub fn excerpt(text: &str) -> String {
    start_and_end(text, KEPT_LINES)
}

/// The same, with this many lines of each.
pub fn start_and_end(text: &str, kept: usize) -> String {
    let count = memchr::memchr_iter(b'\n', text.as_bytes()).count();
    if count <= 2 * kept + 1 {
        return text.split_inclusive('\n').map(shorten).collect();
    }
    let head = text.split_inclusive('\n').take(kept).map(shorten);
    let mut tail: Vec<_> = text.split_inclusive('\n').rev().take(kept).map(shorten).collect();
    tail.push(format!("[... {} lines ...]\n", count - 2 * kept));
    head.chain(tail.into_iter().rev()).collect()
}

/// The start and end of a long line.
pub fn shorten(line: &str) -> String {
    let head = line.char_indices().nth(KEPT_CHARACTERS).map(|(at, _)| at);
    let tail = line.char_indices().nth_back(KEPT_CHARACTERS).map(|(at, _)| at);
    match head.zip(tail) {
        Some((head, tail)) if head + 40 < tail => {
            format!("{}[... {} bytes ...]{}", &line[..head], tail - head, &line[tail..])
        }
        _ => line.to_string(),
    }
}

/// Names go into line-based files, so they hold no control characters.
pub fn one_line(text: &str) -> String {
    let breaks_lines = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
    text.replace('\n', "\\n").replace(breaks_lines, " ")
}

/// "1 test", "2 tests".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// So that a program's output cannot work the terminal.
pub fn visible(line: &str) -> String {
    let show = |c: char| if c.is_control() && c != '\t' { c.escape_default().to_string() } else { c.to_string() };
    line.chars().map(show).collect()
}

/// Other words of the same shape: each ASCII letter is moved on by half the alphabet.
pub fn scrambled(text: &str) -> String {
    let moved = |c: char| match c {
        'a'..='m' | 'A'..='M' => char::from(c as u8 + 13),
        'n'..='z' | 'N'..='Z' => char::from(c as u8 - 13),
        _ => c,
    };
    text.chars().map(moved).collect()
}
