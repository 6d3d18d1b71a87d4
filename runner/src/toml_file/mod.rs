//! Reads a TOML file into serde types, with all its errors at once.
//!
//! Plain serde stops at the first error, and forgets where a value stood. Here a struct's keys are
//! [`Field`]s, which keep their place and let reading go on after an error. A second stage,
//! [`Parse`], turns what was written into what the program uses, and adds the errors that it finds.

mod containers;
mod deserializer;
mod errors;
mod field;
mod place;
#[cfg(test)]
mod tests;
mod value;

pub use containers::{AlsoReadAs, List, Map, OneOrMore, OrTable};
pub use errors::Errors;
pub use field::{Field, Item, Parse};
pub use place::{Place, Shape};
pub use value::Value;

use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Source;
use serde::de::DeserializeOwned;
use std::sync::Arc;

/// As much of a file as could be read, so that later passes can add their own errors.
pub struct Partial<T> {
    pub value: Option<T>,
    /// In the order of the file. There is at least one if there is no value.
    pub errors: Vec<Diagnostic>,
}

impl<T> Partial<T> {
    /// The value, if the file has no error at all.
    pub fn whole(self) -> Result<T, Vec<Diagnostic>> {
        match self.value {
            Some(value) if self.errors.is_empty() => Ok(value),
            _ => Err(self.errors),
        }
    }
}

/// Reads `source` as a `T`, and parses that.
pub fn read<T: DeserializeOwned + Parse>(source: &Arc<Source>) -> Partial<T::Parsed> {
    let mut errors = Errors::new(source);
    let written: Option<Item<T>> = deserializer::deserialize(&source.text, &mut errors);
    let value = written.and_then(|written| written.parse(&mut errors));
    Partial { value, errors: errors.into_sorted() }
}
