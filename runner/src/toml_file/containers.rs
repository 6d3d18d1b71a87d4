//! Lists, tables whose keys the author chooses, and values that can be written in two ways.
//!
//! `#[serde(untagged)]` would read a copy of the value that has no places. So the types with two
//! spellings use it only to write, and choose by the value's shape when they read.

use super::errors::Errors;
use super::field::{Item, Parse};
use super::place::{Place, ReadWithPlace, Shape, Unread};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::SeqAccess;
use serde::{Deserialize, Deserializer, Serialize};
use std::collections::BTreeMap;

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct List<T>(pub Vec<Item<T>>);

impl<T> List<T> {
    /// The items that could be read.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().flat_map(|item| &item.value)
    }
}

impl<T, V: Into<T>> From<Vec<V>> for List<T> {
    fn from(values: Vec<V>) -> Self {
        Self(values.into_iter().map(Item::new).collect())
    }
}

/// Items with errors are left out.
impl<T: Parse> Parse for List<T> {
    type Parsed = Vec<T::Parsed>;

    fn parse(&self, _: &Place, errors: &mut Errors) -> Option<Self::Parsed> {
        Some(self.0.iter().filter_map(|item| item.parse(errors)).collect())
    }
}

/// A table whose keys the author chooses, in the order in which they were written.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline, description = "", bound = "T: JsonSchema")]
pub struct Map<T>(#[schemars(with = "BTreeMap<String, T>")] pub IndexMap<String, Item<T>>);

impl<T> Map<T> {
    /// Entries for which `parse` gives nothing are left out.
    pub fn parse_each<P>(&self, mut parse: impl FnMut(&str, &Item<T>) -> Option<P>) -> Vec<(String, P)> {
        self.0.iter().filter_map(|(key, item)| Some((key.clone(), parse(key, item)?))).collect()
    }
}

impl<T, K: Into<String>, V: Into<T>> FromIterator<(K, V)> for Map<T> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Self(entries.into_iter().map(|(key, value)| (key.into(), Item::new(value))).collect())
    }
}

impl<T: Parse> Parse for Map<T> {
    type Parsed = Vec<(String, T::Parsed)>;

    fn parse(&self, _: &Place, errors: &mut Errors) -> Option<Self::Parsed> {
        Some(self.parse_each(|_, item| item.parse(errors)))
    }
}

/// A value, or a list of at least one.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline, description = "")]
pub enum OneOrMore<T> {
    One(T),
    More(#[schemars(length(min = 1))] List<T>),
}

impl<T> OneOrMore<T> {
    pub fn count(&self) -> usize {
        match self {
            OneOrMore::One(_) => 1,
            OneOrMore::More(list) => list.0.len(),
        }
    }
}

/// A single value is written without brackets.
impl<T, V: Into<T>> From<Vec<V>> for OneOrMore<T> {
    fn from(values: Vec<V>) -> Self {
        match <[V; 1]>::try_from(values) {
            Ok([only]) => OneOrMore::One(only.into()),
            Err(values) => OneOrMore::More(values.into()),
        }
    }
}

impl<T: Parse> Parse for OneOrMore<T> {
    type Parsed = Vec<T::Parsed>;

    fn parse(&self, place: &Place, errors: &mut Errors) -> Option<Self::Parsed> {
        if self.count() == 0 {
            errors.add(&place.value, "this list is empty");
        }
        match self {
            OneOrMore::One(value) => Some(vec![value.parse(place, errors)?]),
            OneOrMore::More(list) => list.parse(place, errors),
        }
    }
}

impl<'de, T: Deserialize<'de>> ReadWithPlace<'de> for OneOrMore<T> {
    fn read<A: SeqAccess<'de>>(place: Place, mut value: Unread<A>) -> Result<Self, A::Error> {
        match place.shape {
            Shape::List => value.read().map(OneOrMore::More),
            Shape::Scalar | Shape::Table { .. } => value.read().map(OneOrMore::One),
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMore<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::deserialize_with_place(deserializer)
    }
}

/// A plain value, or a table that says more.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline, description = "")]
pub enum OrTable<P, T> {
    Plain(P),
    Table(T),
}

impl<'de, P: Deserialize<'de>, T: Deserialize<'de>> ReadWithPlace<'de> for OrTable<P, T> {
    fn read<A: SeqAccess<'de>>(place: Place, mut value: Unread<A>) -> Result<Self, A::Error> {
        match place.shape {
            Shape::Table { .. } => value.read().map(OrTable::Table),
            Shape::Scalar | Shape::List => value.read().map(OrTable::Plain),
        }
    }
}

impl<'de, P: Deserialize<'de>, T: Deserialize<'de>> Deserialize<'de> for OrTable<P, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::deserialize_with_place(deserializer)
    }
}

/// A value that is read twice, as two types.
pub struct AlsoReadAs<T, Other> {
    pub value: T,
    /// `None` if it could not be read so. That has been reported.
    pub other: Option<Other>,
}

impl<'de, T: Deserialize<'de>, Other: Deserialize<'de>> ReadWithPlace<'de> for AlsoReadAs<T, Other> {
    fn read<A: SeqAccess<'de>>(_: Place, mut value: Unread<A>) -> Result<Self, A::Error> {
        let other = value.read::<Item<Other>>()?.value;
        Ok(Self { value: value.read()?, other })
    }
}

impl<'de, T: Deserialize<'de>, Other: Deserialize<'de>> Deserialize<'de> for AlsoReadAs<T, Other> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::deserialize_with_place(deserializer)
    }
}
