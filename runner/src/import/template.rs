//! The strings of a scenario, which may hold `${...}`.

use super::formula::{self, Formula};

/// Text in which `${` opens no hole.
pub fn literal(text: &str) -> String {
    text.replace("${", "$${")
}

/// Appends a hole to `template`.
pub fn push_hole(template: &mut String, formula: Formula) {
    // `$${` would be a literal `${`.
    let dollars = template.split_off(template.trim_end_matches('$').len());
    let formula = if dollars.is_empty() { formula } else { formula::text(&dollars).op("~", formula) };
    *template += &format!("${{{formula}}}");
}

/// The length of the hole that `text` starts with, if it starts with one.
pub fn hole_length(text: &str) -> Option<usize> {
    let mut bytes = text.strip_prefix("${")?.bytes().enumerate();
    let (mut depth, mut is_quoted) = (0, false);
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'\'' => is_quoted = !is_quoted,
            b'{' if !is_quoted => depth += 1,
            b'}' if !is_quoted && depth == 0 => return Some("${".len() + at + 1),
            b'}' if !is_quoted => depth -= 1,
            _ => {}
        }
    }
    None
}

/// The expression in each hole.
pub fn holes(mut text: &str) -> Vec<&str> {
    let mut holes = Vec::new();
    while let Some(at) = text.find("${") {
        let length = hole_length(&text[at..]).filter(|_| !text[..at].ends_with('$'));
        holes.extend(length.map(|length| &text[at + 2..at + length - 1]));
        text = &text[at + length.unwrap_or(2)..];
    }
    holes
}

/// Every word in the holes, and so at least every variable that they read.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    holes(text).into_iter().flat_map(|hole| hole.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'))
}
