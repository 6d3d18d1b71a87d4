//! The lists that expressions make.
//!
//! A loop builds a list with `let.l = "l + [i]"`. To copy or measure the whole list in each round
//! would take quadratic time, so a list shares its items with the one it grew from, and knows its size.

use minijinja::Value;
use minijinja::value::{Enumerator, Object, ObjectRepr, ValueKind};
use std::sync::Arc;

/// What a value holds at all levels together. A part that is shared counts each time it occurs,
/// as it does when the value is printed or compared.
#[derive(Debug, Clone, Copy, Default)]
pub struct Contents {
    pub items: usize,
    pub text_bytes: usize,
    pub depth: usize,
    pub has_undefined: bool,
    /// A tuple or a lazy sequence, which becomes a list when it leaves the expression.
    pub has_other_sequence: bool,
}

impl Contents {
    pub fn merge(&mut self, other: Contents) {
        self.items += other.items;
        self.text_bytes += other.text_bytes;
        self.depth = self.depth.max(other.depth);
        self.has_undefined |= other.has_undefined;
        self.has_other_sequence |= other.has_other_sequence;
    }
}

#[derive(Debug, Clone)]
pub struct List {
    /// Each is more than twice as long as the next, so there are few.
    chunks: Vec<Arc<Vec<Value>>>,
    contents: Contents,
}

impl List {
    pub fn new(items: Vec<Value>, contents: Contents) -> Self {
        Self { chunks: vec![Arc::new(items)], contents }
    }

    pub fn contents(&self) -> Contents {
        self.contents
    }

    /// Over a run of appends, each item is copied a logarithmic number of times.
    pub fn followed_by(&self, other: &List) -> Self {
        let mut joined = self.clone();
        let mut tail: Vec<Value> = other.chunks.iter().flat_map(|chunk| chunk.iter().cloned()).collect();
        while let Some(chunk) = joined.chunks.pop_if(|chunk| chunk.len() <= 2 * tail.len()) {
            tail.splice(0..0, chunk.iter().cloned());
        }
        if !tail.is_empty() {
            joined.chunks.push(Arc::new(tail));
        }
        joined.contents.merge(other.contents);
        joined
    }
}

impl Object for List {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let mut index = key.as_usize()?;
        for chunk in &self.chunks {
            if let Some(item) = chunk.get(index) {
                return Some(item.clone());
            }
            index -= chunk.len();
        }
        None
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.chunks.iter().map(|chunk| chunk.len()).sum())
    }
}

/// A list, a tuple, or one of minijinja's lazy sequences.
pub fn is_sequence(value: &Value) -> bool {
    matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable)
}
