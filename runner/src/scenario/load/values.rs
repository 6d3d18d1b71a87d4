//! Reads strings with holes, expressions and patterns.

use super::reader::{Entry, Node, Reader};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::expr::data::Data;
use crate::expr::template::{Part, Template};
use crate::expr::{Expr, show};
use crate::matching::pattern::Pattern;
use crate::scenario::keys;
use minijinja::Value;
use toml::de::DeValue;

impl Reader {
    pub fn template(&mut self, node: &Node) -> Option<Template> {
        let text = self.text(node)?;
        self.keep(Template::parse(&text.value, text.span))
    }

    /// Text, for which a bare number or boolean will also do.
    pub fn word(&mut self, node: &Node) -> Option<Template> {
        match node.get_ref() {
            DeValue::Integer(_) | DeValue::Boolean(_) => {
                let text = show(&self.value(node)?);
                self.keep(Template::parse(&text, self.span(node)))
            }
            _ => self.template(node),
        }
    }

    pub fn data(&mut self, node: &Node) -> Option<Data> {
        Some(match node.get_ref() {
            DeValue::String(_) => Data::Text(self.template(node)?),
            DeValue::Array(_) => Data::List(self.list(Some(node), Self::data)),
            DeValue::Table(_) => Data::Table(self.entries(Some(node), |reader, entry| reader.data(entry.node))),
            DeValue::Datetime(_) => return self.wrong_type(node, "a string, number or boolean"),
            _ => Data::Constant(self.value(node)?),
        })
    }

    /// Like `data`, but a string is an expression.
    pub fn expression(&mut self, node: &Node) -> Option<Data> {
        let Some(text) = node.get_ref().as_str() else {
            return self.data(node);
        };
        if text.contains("${") {
            let template = self.template(node)?;
            return Some(match template.parts.as_slice() {
                [Part::Hole(_)] => Data::Text(template),
                _ => Data::FilledExpression(template),
            });
        }
        let span = self.span(node);
        let expr =
            Expr::parse(text.trim()).map_err(|cause| Diagnostic::error(&span, format!("invalid expression: {cause}")));
        let parts = vec![Part::Hole(self.keep(expr)?)];
        Some(Data::Text(Template { parts, span }))
    }

    pub fn condition(&mut self, node: &Node) -> Option<Data> {
        match node.get_ref() {
            DeValue::String(_) | DeValue::Boolean(_) => self.expression(node),
            _ => self.wrong_type(node, "an expression in a string"),
        }
    }

    pub fn whole_number(&mut self, node: &Node) -> Option<Data> {
        match node.get_ref() {
            DeValue::String(_) => self.expression(node),
            _ => self.value::<u32>(node).map(|number| Data::Constant(number.into())),
        }
    }

    pub fn seconds(&mut self, node: &Node) -> Option<f64> {
        let seconds: f64 = self.value(node)?;
        if seconds > 0.0 && seconds <= 1e6 {
            return Some(seconds);
        }
        self.error(&self.span(node), "expected a number of seconds above 0 and at most 1,000,000");
        None
    }

    /// Reports a name that cannot be given to a variable.
    pub fn variable_name(&mut self, name: &str, span: &Span) {
        let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if keys::is_reserved(name) {
            self.error(span, format!("`{name}` is set by wavetest; choose another name"));
        } else if !is_word || name.starts_with(|c: char| c.is_ascii_digit()) || name.is_empty() {
            self.error(span, format!("`{name}` cannot be a variable: use letters, digits and `_`"));
        }
    }

    /// A table that sets variables.
    pub fn bindings(&mut self, node: Option<&Node>, read: fn(&mut Self, &Node) -> Option<Data>) -> Vec<(String, Data)> {
        self.entries(node, |reader, entry: &Entry| {
            reader.variable_name(entry.key, &entry.key_span);
            // Keep the name after an error, so that its uses are not reported as well.
            Some(read(reader, entry.node).unwrap_or(Data::Constant(Value::from(()))))
        })
    }

    pub fn pattern(&mut self, node: &Node) -> Option<Pattern> {
        let pattern = Pattern::new(self.template(node)?);
        let pattern = self.keep(pattern)?;
        for name in &pattern.groups {
            self.variable_name(name, &pattern.template.span);
        }
        Some(pattern)
    }
}
