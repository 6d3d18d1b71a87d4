//! Where a value stands in its file, and how a serde type gets to know that.
//!
//! serde has no way to pass a place. So a type asks for a tuple struct named [`WITH_PLACE`], and our
//! deserializer answers with a sequence: first the place, then the value as often as it is asked for.

use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};
use std::marker::PhantomData;
use std::ops::Range;

pub(super) const WITH_PLACE: &str = "$with_place";

/// Byte offsets into the file. A value that was made to be written has the default.
#[derive(Debug, Clone, Default)]
pub struct Place {
    /// The value's key. For an item of a list, the item itself.
    pub key: Range<usize>,
    /// For a `[table]`, only its header.
    pub value: Range<usize>,
    pub shape: Shape,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Shape {
    #[default]
    Scalar,
    List,
    /// `keys` counts the unknown ones too.
    Table {
        keys: usize,
    },
}

impl Place {
    pub(super) fn to_numbers(&self) -> [usize; 5] {
        let shape = match self.shape {
            Shape::Scalar => 0,
            Shape::List => 1,
            Shape::Table { keys } => 2 + keys,
        };
        [self.key.start, self.key.end, self.value.start, self.value.end, shape]
    }

    fn from_numbers([key_start, key_end, start, end, shape]: [usize; 5]) -> Self {
        let shape = match shape {
            0 => Shape::Scalar,
            1 => Shape::List,
            more => Shape::Table { keys: more - 2 },
        };
        Self { key: key_start..key_end, value: start..end, shape }
    }
}

/// A type that needs a value's place or shape before it reads the value.
pub(super) trait ReadWithPlace<'de>: Sized {
    fn read<A: SeqAccess<'de>>(place: Place, value: Unread<A>) -> Result<Self, A::Error>;

    /// The whole of the type's `Deserialize::deserialize`.
    fn deserialize_with_place<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_tuple_struct(WITH_PLACE, 2, PlaceVisitor(PhantomData))
    }
}

/// A value that can be read as any type, and more than once.
pub(super) struct Unread<A>(A);

impl<'de, A: SeqAccess<'de>> Unread<A> {
    pub fn read<T: Deserialize<'de>>(&mut self) -> Result<T, A::Error> {
        self.0.next_element()?.ok_or_else(|| Error::custom("this type can only be read by `toml_file::read`"))
    }
}

struct PlaceVisitor<T>(PhantomData<T>);

impl<'de, T: ReadWithPlace<'de>> Visitor<'de> for PlaceVisitor<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a value with its place")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, sequence: A) -> Result<T, A::Error> {
        let mut rest = Unread(sequence);
        let place = Place::from_numbers(rest.read()?);
        T::read(place, rest)
    }
}
