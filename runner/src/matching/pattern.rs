//! Regular expressions with holes.

use super::matcher::{self, Matcher, Mistake};
use crate::diagnostics::Diagnostic;
use crate::expr::ExprError;
use crate::expr::template::{Part, Template};
use crate::expr::{Expr, Vars, show};
use crate::regex_slips::{self, Slip};
use minijinja::value::{Object, ObjectRepr};
use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};
use std::fmt;
use std::sync::{Arc, LazyLock};

static GROUP: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)\(\?P?<(\w+)>").expect("a valid regex"));

/// The value of `re.NAME`: the only kind of value that enters a pattern as a regex.
#[derive(Debug)]
pub struct Fragment(pub String);

impl Fragment {
    /// As a part of a larger regex. A group whose name is already `taken` there stops capturing.
    pub fn embedded(&self, taken: &mut Vec<String>) -> String {
        if !self.0.contains('<') {
            return format!("(?:{})", self.0);
        }
        let rename = |found: &regex::Captures| {
            if taken.iter().any(|name| *name == found[1]) {
                return "(?:".to_string();
            }
            taken.push(found[1].to_string());
            found[0].to_string()
        };
        format!("(?:{})", GROUP.replace_all(&self.0, rename))
    }
}

impl Object for Fragment {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub fn group_names(regex: &str) -> Vec<String> {
    if !regex.contains("(?") {
        return Vec::new();
    }
    GROUP.captures_iter(regex).map(|found| found[1].to_string()).collect()
}

#[derive(Debug, Clone)]
pub struct Pattern {
    pub template: Template,
    /// The named groups written in it; those inside `re.*` are known only with a target.
    pub groups: Vec<String>,
    pub matches_anything: bool,
    /// Why no text can match it, if that is plain from how it is written.
    pub never_matches: Option<Slip>,
}

impl Pattern {
    pub fn new(template: Template) -> Result<Self, Diagnostic> {
        let error = |(message, hint): Mistake| {
            Diagnostic::error(&template.span, format!("invalid pattern: {message}")).hint(hint.map(str::to_string))
        };
        let escapes_hole =
            |pair: &[Part]| matches!(pair, [Part::Text(text), Part::EscapedOpening] if text.ends_with('\\'));
        if template.parts.windows(2).any(escapes_hole) {
            let hint = "for a `$` before a hole, write `[$]${...}`";
            return Err(error(("`$${` is a literal `${`".to_string(), Some(hint))));
        }
        // "1" can stand for any value: as text, in a class, and as a repetition count.
        let sample = assemble(&template, |hole| Ok(if hole.text == "re.any" { "(?:.*)" } else { "1" }.to_string()))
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
            // A hole may begin or end with a newline.
            never_matches: regex_slips::impossible_anchor(&hir).filter(|_| !has_anchor_beside_hole(&template)),
            template,
        })
    }

    /// The regex with its holes filled: `re.*` as regexes and every other value as literal text.
    pub fn render(&self, vars: &Vars) -> Result<String, ExprError> {
        let mut taken = self.groups.clone();
        assemble(&self.template, |expr| {
            let value = expr.eval(vars)?;
            Ok(match value.downcast_object_ref::<Fragment>() {
                Some(fragment) => fragment.embedded(&mut taken),
                None => regex::escape(&show(&value)),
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
        Matcher::new(regex)
    }
}

fn has_anchor_beside_hole(template: &Template) -> bool {
    template.parts.windows(2).any(|pair| match pair {
        [Part::Text(text), Part::Hole(_)] => text.ends_with('$'),
        [Part::Hole(_), Part::Text(text)] => text.starts_with('^'),
        _ => false,
    })
}

fn assemble(
    template: &Template,
    mut hole: impl FnMut(&Expr) -> Result<String, ExprError>,
) -> Result<String, ExprError> {
    let piece = |part: &Part| match part {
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
