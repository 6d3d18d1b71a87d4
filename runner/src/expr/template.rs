//! Strings with `${expression}` holes.

use super::error::ExprError;
use super::eval::Vars;
use super::expression::Expr;
use super::value::limits::MAX_TEXT_BYTES;
use super::value::text::show;
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use minijinja::Value;

#[derive(Debug, Clone)]
pub enum Part {
    Text(String),
    /// `$${`, which stands for a literal `${`.
    EscapedOpening,
    Hole(Expr),
}

#[derive(Debug, Clone)]
pub struct Template {
    pub parts: Vec<Part>,
    pub span: Span,
}

impl Template {
    pub fn parse(mut text: &str, span: Span) -> Result<Self, Diagnostic> {
        let mut parts = Vec::new();
        while let Some(at) = text.find("${") {
            let (before, after) = (&text[..at], &text[at + 2..]);
            let escaped = before.strip_suffix('$');
            let before = escaped.unwrap_or(before);
            if !before.is_empty() {
                parts.push(Part::Text(before.to_string()));
            }
            if escaped.is_some() {
                parts.push(Part::EscapedOpening);
                text = after;
                continue;
            }
            let Some(end) = closing_brace(after) else {
                let error = Diagnostic::error(&span, "`${` has no closing `}`");
                return Err(error.hint("write `$${` for a literal `${`".to_string()));
            };
            let expr = Expr::parse(after[..end].trim()).map_err(|cause| {
                let place = span.narrowed_to(&text[at..at + end + 3]);
                Diagnostic::error(&place, format!("invalid expression: {cause}"))
            })?;
            parts.push(Part::Hole(expr));
            text = &after[end + 1..];
        }
        if !text.is_empty() {
            parts.push(Part::Text(text.to_string()));
        }
        Ok(Self { parts, span })
    }

    pub fn holes(&self) -> impl Iterator<Item = &Expr> {
        self.parts.iter().filter_map(|part| match part {
            Part::Hole(expr) => Some(expr),
            _ => None,
        })
    }

    /// The text, when there is no hole in it.
    pub fn constant(&self) -> Option<String> {
        self.fill(|_| Err(ExprError(String::new()))).ok()
    }

    pub fn fill(&self, mut hole: impl FnMut(&Expr) -> Result<String, ExprError>) -> Result<String, ExprError> {
        let mut text = String::new();
        for part in &self.parts {
            match part {
                Part::Text(literal) => text += literal,
                Part::EscapedOpening => text += "${",
                Part::Hole(expr) => text += &hole(expr)?,
            }
            if text.len() > MAX_TEXT_BYTES {
                return Err(ExprError("the text is longer than 64 MiB".to_string()));
            }
        }
        Ok(text)
    }

    pub fn render(&self, vars: &Vars) -> Result<String, ExprError> {
        self.fill(|expr| expr.eval(vars).map(|value| show(&value)))
    }

    /// A string that is one hole and nothing else keeps that value's type.
    pub fn value(&self, vars: &Vars) -> Result<Value, ExprError> {
        match self.parts.as_slice() {
            [Part::Hole(expr)] => expr.eval(vars),
            _ => self.render(vars).map(Value::from),
        }
    }

    /// With its holes left as they were written.
    pub fn written(&self) -> String {
        self.fill(|expr| Ok(format!("${{{}}}", expr.text))).unwrap_or_default()
    }
}

/// Renders command-line words. A word that is one hole holding a list becomes several.
pub fn words(templates: &[Template], vars: &Vars) -> Result<Vec<String>, ExprError> {
    let mut words = Vec::new();
    for template in templates {
        let value = template.value(vars)?;
        match value.try_iter() {
            Ok(items) if value.kind() == minijinja::value::ValueKind::Seq => {
                words.extend(items.map(|item| show(&item)));
            }
            _ => words.push(show(&value)),
        }
    }
    Ok(words)
}

/// The `}` that ends a hole, passing over quoted text and nested braces.
fn closing_brace(text: &str) -> Option<usize> {
    let (mut depth, mut quote) = (0_usize, None);
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match (quote, character) {
            (Some(_), '\\') => drop(characters.next()),
            (Some(open), _) if open == character => quote = None,
            (Some(_), _) => {}
            (None, '\'' | '"') => quote = Some(character),
            (None, '{') => depth += 1,
            (None, '}') if depth == 0 => return Some(at),
            (None, '}') => depth -= 1,
            (None, _) => {}
        }
    }
    None
}

#[cfg(test)]
pub fn for_test(text: &str) -> Result<Template, Diagnostic> {
    Template::parse(text, crate::diagnostics::source::Source::new("test", text).span(0..text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fills_holes() {
        let vars = Vars::from([("x".to_string(), Value::from("${x}"))]);
        for (text, filled) in [
            ("a ${1 + 1} b", "a 2 b"),
            ("$${x} $1", "${x} $1"),
            ("${'}'}${ {'a': 1}.a }", "}1"),
            ("${x}", "${x}"),
            ("${1 < 2}", "true"),
        ] {
            assert_eq!(for_test(text).unwrap().render(&vars).unwrap(), filled);
        }
    }

    #[test]
    fn an_open_hole_is_an_error() {
        assert!(for_test("${x").unwrap_err().message.contains("no closing"));
    }
}
