//! Tcl's syntax: scripts, lists and expressions. Nothing here evaluates anything.

pub mod expr;
pub mod list;
pub mod script;

pub use crate::expr::tcl_numbers::integer;

/// Deeper nesting is refused, so that no input can overflow the stack.
const MAX_NESTING: usize = 64;

/// Decodes the escape whose backslash precedes `rest`: its character and the bytes it used.
fn unescape(rest: &str) -> (char, usize) {
    let number = |skip: usize, radix: u32, most: usize| {
        let digits = &rest[skip..];
        let len = digits.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let code = u32::from_str_radix(&digits[..len], radix).ok()?;
        Some((char::from_u32(code)?, skip + len))
    };
    match rest.chars().next() {
        None => ('\\', 0),
        Some('a') => ('\x07', 1),
        Some('b') => ('\x08', 1),
        Some('f') => ('\x0c', 1),
        Some('n') => ('\n', 1),
        Some('r') => ('\r', 1),
        Some('t') => ('\t', 1),
        Some('v') => ('\x0b', 1),
        Some('x') => number(1, 16, 2).unwrap_or(('x', 1)),
        Some('u') => number(1, 16, 4).unwrap_or(('u', 1)),
        Some('0'..='7') => number(0, 8, 3).unwrap_or(('0', 1)),
        Some('\n') => (' ', rest.len() - rest[1..].trim_start_matches([' ', '\t']).len()),
        Some(other) => (other, other.len_utf8()),
    }
}

pub fn boolean(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        number => integer(number).map(|n| n != 0),
    }
}
