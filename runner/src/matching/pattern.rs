//! Regular expressions with holes.

use super::matcher::{self, Matcher, Mistake};
use crate::diagnostics::Diagnostic;
use crate::expr::ExprError;
use crate::expr::fragment::{Fragment, group_names};
use crate::expr::template::{Part, Template};
use crate::expr::{Expr, Vars, show};
use crate::regex_slips::{self, Slip};
use regex_syntax::hir::{Class, Hir, HirKind};

#[derive(Debug, Clone)]
pub struct Pattern {
    pub template: Template,
    /// The named groups written in it; those inside `re.*` are known only with a target.
    pub groups: Vec<String>,
    pub matches_anything: bool,
    /// Output that was pasted into it, and is read as an operator.
    pub unescaped_text: Option<Slip>,
    syntax: Syntax,
}

/// How the text around the holes is read.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Syntax {
    Regex,
    Literal,
}

impl Pattern {
    pub fn new(template: Template) -> Result<Self, Diagnostic> {
        Self::parse(template, Syntax::Regex)
    }

    /// Text that stands for itself. Only its holes can bring in a regex.
    pub fn literal(template: Template) -> Result<Self, Diagnostic> {
        Self::parse(template, Syntax::Literal)
    }

    fn parse(template: Template, syntax: Syntax) -> Result<Self, Diagnostic> {
        let error = |(message, hint): Mistake| {
            Diagnostic::error(&template.span, format!("invalid pattern: {message}")).hint(hint.map(str::to_string))
        };
        let escapes_hole =
            |pair: &[Part]| matches!(pair, [Part::Text(text), Part::EscapedOpening] if text.ends_with('\\'));
        if syntax == Syntax::Regex && template.parts.windows(2).any(escapes_hole) {
            let hint = "for a `$` before a hole, write `[$]${...}`";
            return Err(error(("`$${` is a literal `${`".to_string(), Some(hint))));
        }
        // "1" can stand for any value: as text, in a class, and as a repetition count.
        let sample =
            assemble(&template, syntax, |hole| Ok(if hole.text == "re.any" { "(?:.*)" } else { "1" }.to_string()))
                .unwrap_or_default();
        let hir = matcher::check(&sample).map_err(error)?;
        if let Some(slip) = regex_slips::empty_alternative(&sample).or(regex_slips::array_read_as_repeat(&sample)) {
            return Err(error((slip.message, Some(slip.advice))));
        }
        let properties = hir.properties();
        Ok(Self {
            groups: group_names(&sample),
            matches_anything: properties.minimum_len() == Some(0) && properties.look_set().len() < 2
                || is_wildcard(&hir),
            unescaped_text: regex_slips::text_read_as_operator(&sample),
            template,
            syntax,
        })
    }

    /// Why no reply can match it, whatever its holes hold.
    pub fn never_matches(&self) -> Option<Slip> {
        let widest = assemble(&self.template, self.syntax, |_| Ok("(?s:.*)".to_string())).ok()?;
        let hir = matcher::parse(&widest).ok()?;
        regex_slips::impossible_anchor(&hir).or_else(|| regex_slips::needs_crlf(&hir))
    }

    /// The regex with its holes filled: `re.*` and `regex()` as regexes, and every other value as literal text.
    pub fn render(&self, vars: &Vars) -> Result<String, ExprError> {
        let mut taken = self.groups.clone();
        assemble(&self.template, self.syntax, |expr| {
            let value = expr.eval(vars)?;
            Ok(match value.downcast_object_ref::<Fragment>() {
                Some(fragment) => fragment.embedded(&mut taken),
                // No reply has CRLF line ends.
                None => regex::escape(&show(&value).replace("\r\n", "\n")),
            })
        })
    }

    pub fn compile(&self, vars: &Vars) -> Result<Matcher, ExprError> {
        let regex = self.render(vars)?;
        if regex.is_empty() && !self.template.parts.is_empty() {
            return Err(ExprError(format!("the pattern `{}` came out empty", self.template.written())));
        }
        if self.template.holes().next().is_some() && regex_slips::empty_alternative(&regex).is_some() {
            let written = self.template.written();
            return Err(ExprError(format!("an alternative of `{written}` came out empty, so it matches any text")));
        }
        match self.syntax {
            Syntax::Regex => Matcher::new(regex),
            Syntax::Literal => Ok(Matcher::new(regex)?.shown_as(self.shown(vars)?)),
        }
    }

    /// For a check that must not match. Joined with text, a named pattern is text too, which no reply would hold.
    pub fn compile_negative(&self, vars: &Vars) -> Result<Matcher, ExprError> {
        for hole in self.template.holes() {
            let value = hole.eval(vars)?;
            if let Some(name) = value.as_str().and_then(|text| named_pattern_in(text, vars)) {
                let hole = &hole.text;
                return Err(ExprError(format!("`{hole}` holds `re.{name}` as literal text; write `regex({hole})`")));
            }
        }
        Ok(self.compile(vars)?.anywhere())
    }

    /// With its values filled in, and the holes that hold a regex as they were written.
    pub fn shown(&self, vars: &Vars) -> Result<String, ExprError> {
        self.template.fill(|hole| {
            let value = hole.eval(vars)?;
            let is_regex = value.downcast_object_ref::<Fragment>().is_some();
            Ok(if is_regex { format!("${{{}}}", hole.text) } else { show(&value) })
        })
    }
}

fn named_pattern_in(text: &str, vars: &Vars) -> Option<String> {
    // Shorter or plainer ones, such as `.*`, may well be in real output.
    let is_telling = |regex: &str| regex.len() > 2 && regex.contains(['[', '\\']);
    let table = vars.get("re").filter(|_| is_telling(text))?;
    let is_in_text = |name: &minijinja::Value| {
        let regex = table.get_item(name).unwrap_or_default().to_string();
        is_telling(&regex) && text.contains(&regex)
    };
    table.try_iter().ok()?.find(is_in_text).map(|name| name.to_string())
}

fn assemble(
    template: &Template,
    syntax: Syntax,
    mut hole: impl FnMut(&Expr) -> Result<String, ExprError>,
) -> Result<String, ExprError> {
    let piece = |part: &Part| match part {
        Part::Text(text) if syntax == Syntax::Literal => Ok(regex::escape(text)),
        Part::Text(text) => Ok(text.clone()),
        Part::EscapedOpening => Ok(r"\$\{".to_string()),
        Part::Hole(expr) => hole(expr),
    };
    template.parts.iter().map(piece).collect()
}

/// `.+`, `^.*$` and the like.
fn is_wildcard(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Concat(parts) => {
            let mut parts = parts.iter().filter(|part| !matches!(part.kind(), HirKind::Look(_))).peekable();
            parts.peek().is_some() && parts.all(is_wildcard)
        }
        HirKind::Repetition(repeat) if repeat.min <= 1 && repeat.max.is_none() => match repeat.sub.kind() {
            HirKind::Class(Class::Unicode(class)) => {
                class.iter().any(|range| range.start() <= ' ' && range.end() >= '~')
            }
            _ => false,
        },
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expr::template::for_test;
    use minijinja::Value;

    #[test]
    fn only_named_patterns_enter_as_regexes() {
        let fragment = Value::from_object(Fragment(r"(?<id>\d+)".to_string()));
        let vars = Vars::from([
            ("path".to_string(), Value::from("c++ (x)")),
            ("re".to_string(), Value::from_pairs([("id", fragment)])),
        ]);
        let pattern = Pattern::new(for_test("${path} ${re.id} ${re.id} $${").unwrap()).unwrap();
        let found = pattern.compile(&vars).unwrap().find("c++ (x) 4 5 ${").unwrap();
        assert_eq!(found.group("id"), Some("4"));
    }

    #[test]
    fn mistakes_come_with_hints() {
        for (regex, said) in [
            ("= {a = 1}", r"\{"),
            ("{1, 2", r"\{"),
            ("a(?!b)", "forbid"),
            (r"\$${n}", "[$]"),
            ("((a{1000}){1000}){1000}", "too large"),
        ] {
            let error = Pattern::new(for_test(regex).unwrap()).unwrap_err();
            assert!(error.render().contains(said), "{regex}: {}", error.render());
        }
    }
}
