//! Walks a TOML document key by key, so that one bad value does not hide the next.

use crate::diagnostics::source::{Located, Source, Span};
use crate::diagnostics::{Diagnostic, suggest};
use serde::de::{DeserializeOwned, IntoDeserializer};
use std::sync::Arc;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub type Node<'i> = Spanned<DeValue<'i>>;

pub struct Entry<'a> {
    pub key: &'a str,
    pub key_span: Span,
    pub node: &'a Node<'a>,
}

/// A table's entries in the order they were written.
pub struct Table<'a>(pub Vec<Entry<'a>>);

impl<'a> Table<'a> {
    pub fn entry(&self, key: &str) -> Option<&Entry<'a>> {
        self.0.iter().find(|entry| entry.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&'a Node<'a>> {
        self.entry(key).map(|entry| entry.node)
    }
}

pub struct Reader {
    source: Arc<Source>,
    pub errors: Vec<Diagnostic>,
}

impl Reader {
    /// Parses `source` and hands its root to `read`. Any error on the way fails the whole file.
    pub fn document<T>(source: &Arc<Source>, read: impl FnOnce(&mut Reader, &Node) -> T) -> Result<T, Vec<Diagnostic>> {
        match Self::partial_document(source, read) {
            (Some(value), errors) if errors.is_empty() => Ok(value),
            (_, errors) => Err(errors),
        }
    }

    /// What could be read despite the errors, so that later passes can add their own.
    pub fn partial_document<T>(
        source: &Arc<Source>,
        read: impl FnOnce(&mut Reader, &Node) -> T,
    ) -> (Option<T>, Vec<Diagnostic>) {
        let mut reader = Reader { source: source.clone(), errors: Vec::new() };
        let value = match DeTable::parse(&source.text) {
            Ok(root) => {
                let root = Spanned::new(0..0, DeValue::Table(root.into_inner()));
                Some(read(&mut reader, &root))
            }
            Err(error) => {
                reader.syntax_error(&error);
                None
            }
        };
        (value, reader.errors)
    }

    fn syntax_error(&mut self, error: &toml::de::Error) {
        let span = self.source.span(error.span().unwrap_or(0..0));
        let hint = error.message().contains("escape").then(|| {
            "a backslash starts an escape in double quotes; write regexes in single quotes, as in '\\d+'".to_string()
        });
        let message = format!("invalid TOML: {}", error.message());
        self.errors.push(Diagnostic::error(&span, message).hint(hint));
    }

    pub fn span(&self, node: &Node) -> Span {
        self.source.span(node.span())
    }

    pub fn error(&mut self, span: &Span, message: impl ToString) {
        self.errors.push(Diagnostic::error(span, message));
    }

    pub fn keep<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|error| self.errors.push(error)).ok()
    }

    pub fn wrong_type<T>(&mut self, node: &Node, wanted: &str) -> Option<T> {
        let found = node.get_ref().type_str();
        self.error(&self.span(node), format!("expected {wanted}, found {found}"));
        None
    }

    pub fn value<T: DeserializeOwned>(&mut self, node: &Node) -> Option<T> {
        let result = T::deserialize(node.clone().into_deserializer()).map_err(|error| {
            let span = self.source.span(error.span().unwrap_or(node.span()));
            let message = error.message();
            // serde says: unknown field `x`, expected one of `a`, `b`
            let mut quoted = message.split('`').skip(1).step_by(2);
            let unknown = quoted.next().filter(|_| message.starts_with("unknown"));
            let hint = unknown.and_then(|name| suggest(name, quoted));
            Diagnostic::error(&span, message.replace("unknown field", "unknown key")).hint(hint)
        });
        self.keep(result)
    }

    pub fn optional<T: DeserializeOwned>(&mut self, table: &Table, key: &str) -> Option<T> {
        self.value(table.get(key)?)
    }

    pub fn text(&mut self, node: &Node) -> Option<Located<String>> {
        let Some(text) = node.get_ref().as_str() else {
            return self.wrong_type(node, "a string");
        };
        Some(Located { value: text.to_string(), span: self.span(node) })
    }

    /// A table whose keys the author chooses.
    pub fn map<'a>(&mut self, node: &'a Node<'a>) -> Option<Table<'a>> {
        let Some(table) = node.get_ref().as_table() else {
            return self.wrong_type(node, "a table");
        };
        let entry = |(key, node): (&'a Spanned<toml::de::DeString>, &'a Node<'a>)| Entry {
            key: key.get_ref().as_ref(),
            key_span: self.source.span(key.span()),
            node,
        };
        let mut entries: Vec<_> = table.iter().map(entry).collect();
        entries.sort_by_key(|entry| entry.key_span.range.start);
        Some(Table(entries))
    }

    /// A table that may hold only the `known` keys.
    pub fn table<'a>(&mut self, node: &'a Node<'a>, known: &[&[&str]]) -> Option<Table<'a>> {
        let table = self.map(node)?;
        let known = || known.iter().copied().flatten();
        for entry in &table.0 {
            if !known().any(|key| *key == entry.key) {
                let error = Diagnostic::error(&entry.key_span, format!("unknown key `{}`", entry.key));
                self.errors.push(error.hint(suggest(entry.key, known())));
            }
        }
        Some(table)
    }

    /// Each item of a list; items that fail are reported and left out.
    pub fn list<T>(&mut self, node: Option<&Node>, mut item: impl FnMut(&mut Self, &Node) -> Option<T>) -> Vec<T> {
        let Some(node) = node else { return Vec::new() };
        match node.get_ref().as_array() {
            Some(items) => items.iter().filter_map(|node| item(self, node)).collect(),
            None => self.wrong_type(node, "a list").unwrap_or_default(),
        }
    }

    pub fn one_or_more<T>(
        &mut self,
        node: Option<&Node>,
        mut item: impl FnMut(&mut Self, &Node) -> Option<T>,
    ) -> Vec<T> {
        let Some(node) = node else { return Vec::new() };
        match node.get_ref().as_array() {
            Some(items) if items.is_empty() => {
                self.error(&self.span(node), "this list is empty");
                Vec::new()
            }
            Some(_) => self.list(Some(node), item),
            None => item(self, node).into_iter().collect(),
        }
    }

    /// Each entry of a table whose keys the author chooses.
    pub fn entries<T>(
        &mut self,
        node: Option<&Node>,
        mut item: impl FnMut(&mut Self, &Entry) -> Option<T>,
    ) -> Vec<(String, T)> {
        let entries = node.and_then(|node| self.map(node)).map_or(Vec::new(), |table| table.0);
        let read = |entry: &Entry| Some((entry.key.to_string(), item(self, entry)?));
        entries.iter().filter_map(read).collect()
    }
}
