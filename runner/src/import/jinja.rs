//! Writes the expressions of scenario files.

pub fn string(text: &str) -> String {
    let mut quoted = String::from("'");
    for c in text.chars() {
        match c {
            '\\' | '\'' | '\n' | '\r' | '\t' => quoted.extend(c.escape_default()),
            // In an expression too, `${` would open a hole.
            '{' if quoted.ends_with('$') => quoted += r"\u007b",
            _ => quoted.push(c),
        }
    }
    quoted + "'"
}

/// Whether `text` is an integer that prints as exactly that text.
pub fn is_integer(text: &str) -> bool {
    text.parse::<i64>().is_ok_and(|n| n.to_string() == text)
}

pub fn are_integers(values: &[String]) -> bool {
    values.iter().all(|text| is_integer(text))
}

/// The values of a `for` group, all of one type so that they can be compared.
pub fn literals(values: &[String]) -> Vec<String> {
    if are_integers(values) { values.to_vec() } else { values.iter().map(|text| string(text)).collect() }
}

pub fn is_name(text: &str) -> bool {
    const TAKEN: [&str; 28] = [
        "and", "at", "binary", "builds", "debugger", "dict", "else", "false", "False", "for", "if", "in", "is", "line",
        "loop", "none", "None", "not", "or", "programs", "range", "re", "scratch", "self", "source", "target", "true",
        "True",
    ];
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !TAKEN.contains(&text)
}

/// As much of a Tcl variable's name as a scenario variable can have.
pub fn stem(name: &str) -> String {
    let stem = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let stem = stem.trim_matches('_');
    if stem.starts_with(|c: char| c.is_ascii_alphabetic()) { stem.into() } else { "value".into() }
}

pub fn mentions(expr: &str, name: &str) -> bool {
    expr.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(|word| word == name)
}

/// Adds parentheses unless the expression is one term.
pub fn term(expr: &str) -> String {
    if expr.contains(' ') { format!("({expr})") } else { expr.to_owned() }
}

fn is_compound(condition: &str) -> bool {
    [" and ", " or ", " if "].iter().any(|word| condition.contains(word))
}

pub fn not(condition: &str) -> String {
    if !is_compound(condition) {
        for (a, b) in [(" == ", " != "), (" != ", " == ")] {
            if let Some((left, right)) = condition.split_once(a).filter(|(left, _)| !left.contains(['\'', '('])) {
                return format!("{left}{b}{right}");
            }
        }
        if let Some(inner) = condition.strip_prefix("not ") {
            return inner.to_owned();
        }
    }
    format!("not {}", term(condition))
}

pub fn all(conditions: &[String]) -> String {
    if let [only] = conditions {
        return only.clone();
    }
    let loose = |c: &String| c.contains(" or ") || c.contains(" if ");
    let terms: Vec<_> = conditions.iter().map(|c| if loose(c) { format!("({c})") } else { c.clone() }).collect();
    terms.join(" and ")
}

pub fn either(a: &str, b: &str) -> String {
    let wrap = |c: &str| if is_compound(c) { format!("({c})") } else { c.to_owned() };
    format!("{} or {}", wrap(a), wrap(b))
}
