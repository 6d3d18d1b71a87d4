//! Lists, which Tcl keeps as text.

use super::script::closing_brace;
use super::unescape;

/// An element, and whether it was written with neither braces nor quotes.
pub struct Element {
    pub text: String,
    pub bare: bool,
}

pub fn split(text: &str) -> Result<Vec<Element>, &'static str> {
    let is_space = |c: char| c.is_ascii_whitespace();
    let mut elements = Vec::new();
    let mut rest = text.trim_start_matches(is_space);
    while !rest.is_empty() {
        let bare = !rest.starts_with(['{', '"']);
        let text;
        if rest.starts_with('{') {
            let end = closing_brace(rest).ok_or("unmatched open brace in a list")?;
            (text, rest) = (rest[1..end].to_owned(), &rest[end + 1..]);
        } else if let Some(quoted) = rest.strip_prefix('"') {
            (text, rest) = unescape_until(quoted, |c| c == '"');
            rest = rest.strip_prefix('"').ok_or("unmatched open quote in a list")?;
        } else {
            (text, rest) = unescape_until(rest, is_space);
        }
        if rest.starts_with(|c| !is_space(c)) {
            return Err("a list element is not followed by a space");
        }
        elements.push(Element { text, bare });
        rest = rest.trim_start_matches(is_space);
    }
    Ok(elements)
}

fn unescape_until(mut rest: &str, ends: impl Fn(char) -> bool) -> (String, &str) {
    let mut text = String::new();
    while let Some(c) = rest.chars().next().filter(|&c| !ends(c)) {
        rest = &rest[c.len_utf8()..];
        let (c, used) = if c == '\\' { unescape(rest) } else { (c, 0) };
        text.push(c);
        rest = &rest[used..];
    }
    (text, rest)
}

pub fn is_special(c: char) -> bool {
    c.is_ascii_whitespace() || "{}[]$\"\\;".contains(c)
}

/// Writes one element so that [`split`] and the script parser read it back unchanged.
pub fn quote(element: &str, force_braces: bool) -> String {
    if !(force_braces || element.is_empty() || element.contains(is_special)) {
        return element.to_owned();
    }
    let braced = format!("{{{element}}}");
    if closing_brace(&braced) == Some(braced.len() - 1) && !element.contains("\\\n") {
        return braced;
    }
    let mut escaped = String::new();
    for c in element.chars() {
        if is_special(c) {
            escaped.push('\\');
        }
        escaped.push(if c == '\n' { 'n' } else { c });
    }
    escaped
}
