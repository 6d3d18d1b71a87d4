//! The strings of a scenario, which may hold `${...}`.

use std::ops::Range;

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
pub fn holes(text: &str) -> Vec<&str> {
    places_of_holes(text).into_iter().map(|place| &text[place]).collect()
}

fn places_of_holes(text: &str) -> Vec<Range<usize>> {
    let (mut places, mut from) = (Vec::new(), 0);
    while let Some(at) = text[from..].find("${").map(|at| from + at) {
        let length = hole_length(&text[at..]).filter(|_| !text[from..at].ends_with('$'));
        places.extend(length.map(|length| at + 2..at + length - 1));
        from = at + length.unwrap_or(2);
    }
    places
}

/// The names in the holes, other than those of fields, filters and tests, and what stands in quotes.
fn places_of_variables(text: &str) -> impl Iterator<Item = Range<usize>> {
    places_of_holes(text).into_iter().flat_map(move |hole| {
        let words = fixed!(r"(?-u)'(?u:\\.|[^'\\])*'|(?:\.|\| |\bis )\w+|(\w+)").captures_iter(&text[hole.clone()]);
        words.filter_map(move |word| word.get(1).map(|name| hole.start + name.start()..hole.start + name.end()))
    })
}

/// At least every variable that the holes read.
pub fn variables(text: &str) -> impl Iterator<Item = &str> {
    places_of_variables(text).map(|place| &text[place])
}

pub fn rename(text: &mut String, old: &str, new: &str) {
    let places: Vec<_> = places_of_variables(text).filter(|place| text[place.clone()] == *old).collect();
    places.into_iter().rev().for_each(|place| text.replace_range(place, new));
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_variable_is_renamed() {
        let mut text = r"list $${list} ${list | list ~ 'list\' list' ~ a.list ~ list_2 ~ list[0]}".to_owned();
        super::rename(&mut text, "list", "new");
        assert_eq!(text, r"list $${list} ${new | list ~ 'list\' list' ~ a.list ~ list_2 ~ new[0]}");
    }
}
