//! Regexes that are valid, but almost surely not what their author meant. Pure.

mod unmatchable;

pub use unmatchable::{impossible_anchor, needs_crlf};

use regex_syntax::ast::{self, AssertionKind, Ast, ClassSet, ClassSetItem, RepetitionKind};
use std::collections::HashSet;

/// What is wrong, and what to write instead.
#[derive(Debug, Clone)]
pub struct Slip {
    pub message: String,
    pub advice: &'static str,
}

/// `a||b` and `a|` match any text. Inside a group, as in `(signed |)`, an empty alternative is fine.
pub fn empty_alternative(regex: &str) -> Option<Slip> {
    if !regex.contains('|') {
        return None;
    }
    let Ast::Alternation(alternation) = &ast::parse::Parser::new().parse(regex).ok()? else { return None };
    alternation.asts.iter().any(|branch| matches!(branch, Ast::Empty(_) | Ast::Flags(_))).then(|| Slip {
        message: "an empty alternative makes it match any text".to_string(),
        advice: r"write `\|` for the character itself, or `(...)?` for a part that may be missing",
    })
}

/// An array as the debugger prints it, such as `= {1, 2}` or `= {0}`, is read as a repeat of the space.
pub fn array_read_as_repeat(regex: &str) -> Option<Slip> {
    if !regex.contains('{') || regex.contains("(?x") {
        return None;
    }
    let tree = ast::parse::Parser::new().parse(regex).ok()?;
    let braces = ast::visit(&tree, FirstArray { regex }).err()?;
    Some(Slip {
        message: format!("`{braces}` is read as a repeat count"),
        advice: r"write `\{` and `\}` for literal braces, or a repeat with no space in it, as in `x{1,2}`",
    })
}

/// Ends the walk with the text of the first braces that look like an array.
struct FirstArray<'a> {
    regex: &'a str,
}

impl<'a> ast::Visitor for FirstArray<'a> {
    type Output = ();
    type Err = &'a str;

    fn finish(self) -> Result<(), &'a str> {
        Ok(())
    }

    fn visit_pre(&mut self, node: &Ast) -> Result<(), &'a str> {
        let Ast::Repetition(repeat) = node else { return Ok(()) };
        let (before, braces) = self.regex[..repeat.op.span.end.offset].split_at(repeat.op.span.start.offset);
        let is_counted = matches!(repeat.op.kind, RepetitionKind::Range(_));
        let is_array = braces.contains(' ') || before.ends_with("= ") && !braces.contains(',');
        if is_counted && is_array { Err(braces) } else { Ok(()) }
    }
}

/// Output that was pasted without escapes, so that it matches far more than itself: `[Inferior 1 exited]`
/// is a class of characters, and `^* 2` repeats the start of a line.
pub fn text_read_as_operator(regex: &str) -> Option<Slip> {
    if !regex.contains(['[', '^', '$']) || regex.contains("(?x") {
        return None;
    }
    let tree = ast::parse::Parser::new().parse(regex).ok()?;
    first_operator(regex, &tree)
}

fn first_operator(regex: &str, node: &Ast) -> Option<Slip> {
    let written = &regex[node.span().start.offset..node.span().end.offset];
    match node {
        Ast::ClassBracketed(class) if !class.negated && reads_as_words(&class.kind) => Some(Slip {
            message: format!("`{written}` is read as a class, and matches any one of its characters"),
            advice: r"write `\[` and `\]` for literal brackets, and `\(` and `\)` for parentheses",
        }),
        Ast::Repetition(repeat) => match &*repeat.ast {
            Ast::Assertion(anchor) if matches!(anchor.kind, AssertionKind::StartLine | AssertionKind::EndLine) => {
                Some(Slip {
                    message: format!("`{written}` repeats a line anchor"),
                    advice: r"write `\*`, `\+`, `\?` or `\$` for the character itself",
                })
            }
            // `[a long list of characters]+` is meant as a class.
            Ast::ClassBracketed(_) => None,
            inner => first_operator(regex, inner),
        },
        Ast::Group(group) => first_operator(regex, &group.ast),
        Ast::Concat(parts) => parts.asts.iter().find_map(|part| first_operator(regex, part)),
        Ast::Alternation(branches) => branches.asts.iter().find_map(|branch| first_operator(regex, branch)),
        _ => None,
    }
}

/// Words have a space between them and name some letter twice. A class has no reason to.
fn reads_as_words(class: &ClassSet) -> bool {
    let ClassSet::Item(ClassSetItem::Union(union)) = class else { return false };
    let characters = union.items.iter().filter_map(|item| match item {
        ClassSetItem::Literal(literal) => Some(literal.c),
        _ => None,
    });
    let mut seen = HashSet::new();
    characters.clone().any(|c| c == ' ') && characters.filter(|c| c.is_alphabetic()).any(|letter| !seen.insert(letter))
}
