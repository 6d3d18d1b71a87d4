//! Whether a debugger's expression changes anything, as far as its text shows. Pure.

/// An assignment, an increment or a call.
pub fn has_side_effect(expression: &str) -> bool {
    let without_comparisons =
        ["==", "!=", "<=", ">="].iter().fold(expression.to_string(), |text, it| text.replace(it, ""));
    let is_call = |(at, _): (usize, &str)| {
        let name = expression[..at].rsplit(|c: char| !c.is_alphanumeric() && !"_$".contains(c)).next();
        name.is_some_and(|name| !name.is_empty() && name != "sizeof" && !name.starts_with('$'))
    };
    ["=", "++", "--"].iter().any(|operator| without_comparisons.contains(operator))
        || expression.match_indices('(').any(is_call)
}

/// The same, or a call of a convenience function. Most of those change nothing, but `$_shell` may.
pub fn may_have_side_effect(expression: &str) -> bool {
    let is_call =
        |rest: &str| rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_').trim_start().starts_with('(');
    has_side_effect(expression) || expression.split('$').skip(1).any(is_call)
}
