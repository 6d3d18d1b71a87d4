//! A serde deserializer over parsed TOML that reports each error at its place.

use super::errors::Errors;
use super::place::{Place, Shape, WITH_PLACE};
use crate::diagnostics::suggest;
use serde::de::value::SeqDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Expected, IntoDeserializer, Unexpected, Visitor};
use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::Range;
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

/// Keeps the recursion within the stack. Steps may nest 32 deep, which takes 64 levels.
const MAX_DEPTH: usize = 200;
/// An unknown key that is near no known one gets the list of keys, if that is no longer than this.
const MAX_LISTED_KEYS: usize = 32;

pub(super) fn deserialize<T: DeserializeOwned>(text: &str, errors: &mut Errors) -> Option<T> {
    let root = match DeTable::parse(text) {
        Ok(root) => Spanned::new(0..0, DeValue::Table(root.into_inner())),
        Err(error) => {
            report_syntax_error(&error, errors);
            return None;
        }
    };
    Node { value: &root, key: None, depth: 0, errors: &RefCell::new(errors) }.read(PhantomData).ok()
}

fn report_syntax_error(error: &toml::de::Error, errors: &mut Errors) {
    let hint = error.message().contains("escape").then(|| {
        "a backslash starts an escape in double quotes; write regexes in single quotes, as in '\\d+'".to_string()
    });
    errors.add_with_hint(&error.span().unwrap_or(0..0), format!("invalid TOML: {}", error.message()), hint);
}

#[derive(Debug, thiserror::Error)]
enum Error {
    /// Raised by a serde type, which does not know the place.
    #[error("{message}")]
    New { message: String, hint: Option<String> },
    /// On its way up to the nearest `Field`.
    #[error("the error has been reported")]
    Reported,
}

impl de::Error for Error {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        Error::New { message: message.to_string(), hint: None }
    }

    fn invalid_type(found: Unexpected, wanted: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Bool(_) => "boolean".to_string(),
            Unexpected::Signed(_) | Unexpected::Unsigned(_) => "integer".to_string(),
            // How serde describes a 128-bit integer.
            Unexpected::Other(text) if text.starts_with("integer") => "integer".to_string(),
            Unexpected::Float(_) => "float".to_string(),
            Unexpected::Str(_) => "string".to_string(),
            Unexpected::Seq => "array".to_string(),
            Unexpected::Map => "table".to_string(),
            other => other.to_string(),
        };
        Self::custom(format!("expected {wanted}, found {found}"))
    }

    fn unknown_variant(found: &str, known: &'static [&'static str]) -> Self {
        let message = format!("unknown value `{found}`, expected one of {}", quoted(known));
        Error::New { message, hint: suggest(found, known) }
    }
}

fn quoted(names: &[&str]) -> String {
    names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

/// One value of the file.
#[derive(Clone, Copy)]
struct Node<'a, 'e> {
    value: &'a Spanned<DeValue<'a>>,
    key: Option<&'a Spanned<DeString<'a>>>,
    depth: usize,
    errors: &'a RefCell<&'e mut Errors>,
}

impl<'a, 'e> Node<'a, 'e> {
    /// Every value is read through this, so an error is reported at the innermost one.
    fn read<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self).map_err(|error| self.report(&self.value.span(), error))
    }

    fn report(self, range: &Range<usize>, error: Error) -> Error {
        if let Error::New { message, hint } = error {
            self.errors.borrow_mut().add_with_hint(range, message, hint);
        }
        Error::Reported
    }

    fn key_name(self) -> &'a str {
        self.key.map_or("", |key| key.get_ref())
    }

    fn key_range(self) -> Range<usize> {
        self.key.map_or(self.value.span(), Spanned::span)
    }

    fn place(self) -> Place {
        let shape = match self.value.get_ref() {
            DeValue::Array(_) => Shape::List,
            DeValue::Table(table) => Shape::Table { keys: table.len() },
            _ => Shape::Scalar,
        };
        Place { key: self.key_range(), value: self.value.span(), shape }
    }

    fn wrong_type(self, wanted: &str) -> Error {
        de::Error::invalid_type(Unexpected::Other(self.value.get_ref().type_str()), &wanted)
    }

    fn depth_inside(self) -> Result<usize, Error> {
        if self.depth >= MAX_DEPTH {
            return Err(de::Error::custom(format!("tables and lists are nested more than {MAX_DEPTH} deep")));
        }
        Ok(self.depth + 1)
    }

    /// A table's values, in the order in which they were written.
    fn entries(self) -> Result<Vec<Self>, Error> {
        let table = self.value.get_ref().as_table().ok_or_else(|| self.wrong_type("a table"))?;
        let depth = self.depth_inside()?;
        let mut entries: Vec<_> =
            table.iter().map(|(key, value)| Node { value, key: Some(key), depth, ..self }).collect();
        entries.sort_by_key(|entry| entry.key_range().start);
        Ok(entries)
    }

    fn report_unknown_key(self, known: &[&str]) {
        let listed = || (known.len() <= MAX_LISTED_KEYS).then(|| format!("the keys here are {}", quoted(known)));
        let hint = suggest(self.key_name(), known).or_else(listed);
        self.report(&self.key_range(), Error::New { message: format!("unknown key `{}`", self.key_name()), hint });
    }
}

impl<'de> de::Deserializer<'de> for Node<'_, '_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let too_large = || de::Error::custom("the number is too large");
        match self.value.get_ref() {
            DeValue::String(text) => visitor.visit_str(text),
            DeValue::Boolean(flag) => visitor.visit_bool(*flag),
            DeValue::Integer(digits) => {
                let number = i128::from_str_radix(digits.as_str(), digits.radix()).map_err(|_| too_large())?;
                match i64::try_from(number) {
                    Ok(number) => visitor.visit_i64(number),
                    Err(_) => visitor.visit_i128(number),
                }
            }
            DeValue::Float(digits) => match digits.as_str().parse::<f64>() {
                Ok(number) if !number.is_infinite() || digits.as_str().contains("inf") => visitor.visit_f64(number),
                _ => Err(too_large()),
            },
            DeValue::Datetime(_) => Err(de::Error::custom("no key takes a date or a time; put it in quotes")),
            DeValue::Array(_) => self.deserialize_seq(visitor),
            DeValue::Table(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.value.get_ref() {
            DeValue::Integer(_) | DeValue::Float(_) | DeValue::Datetime(_) => self.deserialize_any(visitor),
            _ => Err(self.wrong_type("a number")),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let items = self.value.get_ref().as_array().ok_or_else(|| self.wrong_type("a list"))?;
        let depth = self.depth_inside()?;
        visitor.visit_seq(Items(items.iter().map(|value| Node { value, key: None, depth, ..self })))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_map(Entries { rest: self.entries()?.into_iter(), current: self })
    }

    /// Unknown keys are reported and left out, so the struct is still read.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let mut entries = self.entries()?;
        for unknown in entries.extract_if(.., |entry| !known.contains(&entry.key_name())) {
            unknown.report_unknown_key(known);
        }
        visitor.visit_map(Entries { rest: entries.into_iter(), current: self })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let word =
            self.value.get_ref().as_str().ok_or_else(|| self.wrong_type(&format!("one of {}", quoted(known))))?;
        visitor.visit_enum(word.into_deserializer())
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        _length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        if name == WITH_PLACE {
            return visitor.visit_seq(PlaceThenValue { place: Some(self.place()), node: self });
        }
        self.deserialize_seq(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _name: &'static str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 char str string bytes byte_buf
        unit unit_struct tuple identifier ignored_any
    }
}

struct Items<I>(I);

impl<'de, 'a, 'e: 'a, I: ExactSizeIterator<Item = Node<'a, 'e>>> de::SeqAccess<'de> for Items<I> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        self.0.next().map(|item| item.read(seed)).transpose()
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.0.len())
    }
}

struct Entries<'a, 'e> {
    rest: std::vec::IntoIter<Node<'a, 'e>>,
    /// The entry whose key was read last.
    current: Node<'a, 'e>,
}

impl<'de> de::MapAccess<'de> for Entries<'_, '_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        let Some(entry) = self.rest.next() else { return Ok(None) };
        self.current = entry;
        match seed.deserialize(entry.key_name().into_deserializer()) {
            Ok(key) => Ok(Some(key)),
            Err(error) => Err(entry.report(&entry.key_range(), error)),
        }
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        self.current.read(seed)
    }
}

/// The answer to [`WITH_PLACE`].
struct PlaceThenValue<'a, 'e> {
    place: Option<Place>,
    node: Node<'a, 'e>,
}

impl<'de> de::SeqAccess<'de> for PlaceThenValue<'_, '_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        match self.place.take() {
            Some(place) => seed.deserialize(SeqDeserializer::new(place.to_numbers().into_iter())).map(Some),
            None => self.node.read(seed).map(Some),
        }
    }
}
