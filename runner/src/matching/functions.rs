//! Where the functions of a C or C++ source begin and end. Pure.

use std::ops::RangeInclusive;

/// The lines of each function, from the first word of its declaration to its closing brace. A
/// lambda counts as a part of the function around it. Empty if the braces do not pair up, as
/// `#if` can make happen.
pub fn line_ranges(source: &str) -> Vec<RangeInclusive<usize>> {
    let mut functions = Vec::new();
    // What stands since the last `;` or brace outside a function, and the line on which it begins.
    let (mut heading, mut heading_line) = (String::new(), 0);
    // Where the latest heading with a parameter list begins.
    let mut declaration_line = 0;
    let (mut open_scopes, mut body_depth) = (0_usize, 0_usize);
    for (number, line) in (1..).zip(code_only(source).lines()) {
        for character in line.chars().filter(|character| !character.is_whitespace()) {
            match character {
                '{' if body_depth > 0 => body_depth += 1,
                '}' if body_depth == 1 => {
                    body_depth = 0;
                    functions.push(declaration_line..=number);
                }
                '}' if body_depth > 1 => body_depth -= 1,
                _ if body_depth > 0 => {}
                '{' | '}' | ';' => {
                    // Old-style parameters, member initializers and `catch` go on with the declaration before.
                    let goes_on = heading.is_empty() || heading.starts_with(',') || heading.starts_with("catch(");
                    if heading.contains('(') && !goes_on {
                        declaration_line = heading_line;
                    }
                    match character {
                        '{' if heading.contains('(') || goes_on => body_depth = 1,
                        '{' => open_scopes += 1,
                        '}' if open_scopes == 0 => return Vec::new(),
                        '}' => open_scopes -= 1,
                        _ => {}
                    }
                    heading.clear();
                }
                _ => {
                    if heading.is_empty() {
                        heading_line = number;
                    }
                    heading.push(character);
                }
            }
        }
    }
    if open_scopes + body_depth == 0 { functions } else { Vec::new() }
}

/// The same lines without comments, literals and preprocessor directives.
fn code_only(source: &str) -> String {
    let mut code = String::new();
    let mut rest = source;
    while let Some(first) = rest.chars().next() {
        let is_digit_separator = code.ends_with(|c: char| c.is_ascii_hexdigit());
        let skipped = match first {
            '/' if rest.starts_with("/*") => rest[2..].find("*/").map_or(rest.len(), |at| at + 4),
            '/' if rest.starts_with("//") => length_up_to(rest, '\n'),
            '#' => length_up_to(rest, '\n'),
            '"' => length_up_to(rest, '"'),
            '\'' if !is_digit_separator => length_up_to(rest, '\''),
            _ => {
                code.push(first);
                rest = &rest[first.len_utf8()..];
                continue;
            }
        };
        code.extend(rest[..skipped].matches('\n'));
        rest = &rest[skipped..];
    }
    code
}

/// From the first character through the next `end` or line end that no backslash escapes.
fn length_up_to(text: &str, end: char) -> usize {
    let mut characters = text.char_indices().skip(1);
    while let Some((at, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if character == end || character == '\n' {
            return at + 1;
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_each_function() {
        for (source, expected) in [
            ("int n;\n/* { */\nvoid\nf(void)\n{\n  if (n) { g('}', \"}\"); }\n}\n", vec![3..=7]),
            (
                "#define B {\nnamespace a {\nstruct S {\n  int f() { return 1; }\n  int g() {\n}\n};\n}",
                vec![4..=4, 5..=6],
            ),
            ("int\nf(a)\n  int a;\n{\n}\n", vec![1..=5]),
            ("A::A()\n : x{1},\n y{2}\n{\n}\n", vec![1..=2, 1..=3, 1..=5]),
            ("#if A\nvoid f() {\n#else\nvoid f(int a) {\n#endif\n}\n", vec![]),
        ] {
            assert_eq!(line_ranges(source), expected, "{source}");
        }
    }
}
