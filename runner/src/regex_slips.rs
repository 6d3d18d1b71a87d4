//! Regexes that are valid, but almost surely not what their author meant. Pure.

use regex_syntax::ast::{self, Ast, RepetitionKind};
use regex_syntax::hir::{Hir, HirKind, Look};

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

/// `$1 = 0` or `a^b`: no text has such a line end or line start, so forbidding it forbids nothing.
pub fn impossible_anchor(hir: &Hir) -> Option<Slip> {
    let HirKind::Concat(parts) = hir.kind() else { return None };
    let message = parts.windows(2).find_map(|pair| match (pair[0].kind(), pair[1].kind()) {
        (HirKind::Look(Look::EndLF), HirKind::Literal(text)) if !text.0.starts_with(b"\n") => {
            Some("`$` is the end of a line, so no text can match it")
        }
        (HirKind::Literal(text), HirKind::Look(Look::StartLF)) if !text.0.ends_with(b"\n") => {
            Some("`^` is the start of a line, so no text can match it")
        }
        _ => None,
    })?;
    Some(Slip { message: message.to_string(), advice: r"write `\$` or `\^` for the character itself" })
}
