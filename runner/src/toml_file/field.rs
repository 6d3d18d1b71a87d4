//! The wrappers that keep a value's place and stop its error from hiding the next one.

use super::errors::Errors;
use super::place::{Place, ReadWithPlace, Unread};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::SeqAccess;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::borrow::Cow;

/// From what a file says to what the program uses, such as from a string to a pattern.
pub trait Parse {
    type Parsed;

    /// Reports every error that it finds. Gives `None` only after one, and if nothing of use is left.
    fn parse(&self, place: &Place, errors: &mut Errors) -> Option<Self::Parsed>;
}

/// A value that stands in the file.
#[derive(Debug, Clone)]
pub struct Item<T> {
    pub place: Place,
    /// `None` if it could not be read. That has been reported.
    pub value: Option<T>,
}

impl<T> Item<T> {
    /// A value to be written.
    pub fn new(value: impl Into<T>) -> Self {
        Self { place: Place::default(), value: Some(value.into()) }
    }

    pub fn parse_with<P>(
        &self,
        errors: &mut Errors,
        parse: impl FnOnce(&T, &Place, &mut Errors) -> Option<P>,
    ) -> Option<P> {
        parse(self.value.as_ref()?, &self.place, errors)
    }
}

impl<T: Parse> Item<T> {
    pub fn parse(&self, errors: &mut Errors) -> Option<T::Parsed> {
        self.parse_with(errors, T::parse)
    }
}

/// A key of a table, which the file may leave out. Its struct needs `#[serde(default)]`.
///
/// The value is boxed because a table may have dozens of keys, and use two or three.
#[derive(Debug, Clone)]
pub struct Field<T>(Option<Box<Item<T>>>);

impl<T> Field<T> {
    /// A key to be written.
    pub fn new(value: impl Into<T>) -> Self {
        Self(Some(Box::new(Item::new(value))))
    }

    /// A key to be written only if there is a value.
    pub fn optional(value: Option<impl Into<T>>) -> Self {
        value.map_or_else(Self::default, Self::new)
    }

    pub fn item(&self) -> Option<&Item<T>> {
        self.0.as_deref()
    }

    /// Whether the key is there, even with a value that could not be read.
    pub fn is_given(&self) -> bool {
        self.0.is_some()
    }

    pub fn place(&self) -> Option<&Place> {
        self.item().map(|item| &item.place)
    }

    pub fn get(&self) -> Option<&T> {
        self.item()?.value.as_ref()
    }

    /// Reports it at the table that stands at `owner`, if the key is not there.
    pub fn required(&self, key: &str, owner: &Place, errors: &mut Errors) -> &Self {
        if !self.is_given() {
            errors.add(&owner.value, format!("`{key}` is missing"));
        }
        self
    }
}

impl<T: Parse> Field<T> {
    pub fn parse(&self, errors: &mut Errors) -> Option<T::Parsed> {
        self.item()?.parse(errors)
    }
}

impl<T> Default for Field<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: FromIterator<E>, E> FromIterator<E> for Field<T> {
    fn from_iter<I: IntoIterator<Item = E>>(entries: I) -> Self {
        Self::new(T::from_iter(entries))
    }
}

impl<'de, T: Deserialize<'de>> ReadWithPlace<'de> for Item<T> {
    fn read<A: SeqAccess<'de>>(place: Place, mut value: Unread<A>) -> Result<Self, A::Error> {
        // The deserializer has reported the error, so it can end here.
        Ok(Self { place, value: value.read().ok() })
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Item<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::deserialize_with_place(deserializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Field<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Some(Box::deserialize(deserializer)?)))
    }
}

impl<T: Serialize> Serialize for Item<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value.serialize(serializer)
    }
}

impl<T: Serialize> Serialize for Field<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.get().serialize(serializer)
    }
}

/// In a schema, a wrapper is just what it wraps.
macro_rules! schema_of_contents {
    ($wrapper:ident) => {
        impl<T: JsonSchema> JsonSchema for $wrapper<T> {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                format!("{}<{}>", stringify!($wrapper), T::schema_id()).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                generator.subschema_for::<T>()
            }
        }
    };
}

schema_of_contents!(Item);
schema_of_contents!(Field);
