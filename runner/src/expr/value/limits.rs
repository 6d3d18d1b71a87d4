//! Limits on the work that an expression does and on the value that it gives.
//!
//! Work is counted in minijinja's fuel. Every value on the way is paid for by its whole size,
//! so `[text] * 1000` costs what printing it would.

use super::list::{Contents, List, is_sequence};
use crate::expr::error::{Result, invalid};
use minijinja::value::ValueKind;
use minijinja::{ErrorKind, State, Value};

pub const MAX_TEXT_BYTES: usize = 64 << 20;
pub const MAX_ITEMS: usize = 1_000_000;
const MAX_DEPTH: usize = 32;

/// Enough for a filter to read the largest reply.
pub const FUEL: u64 = 6_000_000;
const BYTES_PER_FUEL: usize = 64;
const ITEMS_PER_FUEL: usize = 2;

pub fn charge_bytes(state: &State, bytes: usize) -> Result<()> {
    state.consume_fuel(bytes.div_ceil(BYTES_PER_FUEL) as u64)
}

pub fn charge_items(state: &State, items: usize) -> Result<()> {
    state.consume_fuel(items.div_ceil(ITEMS_PER_FUEL) as u64)
}

/// The items of a sequence, the keys of a table or the characters of text.
pub fn items_of(value: &Value) -> Result<Vec<Value>> {
    check_affordable(value.len().unwrap_or(0))?;
    let mut items = Vec::new();
    for item in value.try_iter()?.checked() {
        items.push(item?);
        check_affordable(items.len())?;
    }
    Ok(items)
}

/// Stops a walk over more items than all the fuel could pay for.
fn check_affordable(items: usize) -> Result<()> {
    if items / ITEMS_PER_FUEL > FUEL as usize { Err(ErrorKind::OutOfFuel.into()) } else { Ok(()) }
}

pub fn to_list(sequence: &Value) -> Result<List> {
    match sequence.downcast_object_ref::<List>() {
        Some(list) => Ok(list.clone()),
        None => new_list(items_of(sequence)?),
    }
}

fn new_list(items: Vec<Value>) -> Result<List> {
    let contents = measure_items(items.iter().cloned())?;
    Ok(List::new(items, contents))
}

fn is_vector(value: &Value) -> bool {
    value.downcast_object_ref::<Vec<Value>>().is_some()
}

fn measure(value: &Value) -> Result<Contents> {
    if let Some(list) = value.downcast_object_ref::<List>() {
        return Ok(list.contents());
    }
    let mut contents = Contents::default();
    match value.kind() {
        ValueKind::Undefined | ValueKind::Invalid => contents.has_undefined = true,
        ValueKind::String => contents.text_bytes = value.as_str().map_or(0, str::len),
        ValueKind::Seq | ValueKind::Iterable => {
            contents = measure_items(value.try_iter()?)?;
            contents.has_other_sequence |= !is_vector(value);
        }
        ValueKind::Map => {
            contents = measure_items(value.try_iter()?.map(|key| value.get_item(&key).unwrap_or_default()))?;
            // An entry is one item, but a key can hold as much as a value.
            let mut keys = measure_items(value.try_iter()?)?;
            keys.items = keys.items.saturating_sub(value.len().unwrap_or(0));
            contents.merge(keys);
            // A table leaves the expression as it is.
            contents.has_other_sequence = false;
        }
        _ => {}
    }
    Ok(contents)
}

fn measure_items(items: impl Iterator<Item = Value>) -> Result<Contents> {
    let mut contents = Contents::default();
    for item in items {
        let inner = measure(&item)?;
        contents.merge(Contents { items: inner.items + 1, depth: inner.depth + 1, ..inner });
        check_affordable(contents.items)?;
    }
    if contents.depth > MAX_DEPTH {
        return Err(invalid(format!("the value is nested more than {MAX_DEPTH} deep")));
    }
    Ok(contents)
}

/// Pays for a value that an operator, a filter or a function has made, and makes a lazy one real.
pub fn admit(state: &State, value: Value) -> Result<Value> {
    let value = if value.kind() == ValueKind::Iterable || is_vector(&value) {
        Value::from_object(to_list(&value)?)
    } else if value.kind() == ValueKind::Map {
        // `chain` gives a view of other tables. A loop would stack such views without end.
        Value::from_pairs(value.try_iter()?.map(|key| (key.clone(), value.get_item(&key).unwrap_or_default())))
    } else {
        value
    };
    let contents = measure(&value)?;
    charge_items(state, contents.items)?;
    charge_bytes(state, contents.text_bytes)?;
    Ok(value)
}

/// Refuses a result that is past the limits or partly undefined, and turns its sequences into lists.
pub fn finish(value: Value) -> Result<Value> {
    let contents = measure(&value)?;
    if contents.has_undefined {
        return Err(invalid("the value is undefined; give each `if` an `else`, or write `| default(...)`"));
    }
    if contents.items > MAX_ITEMS {
        return Err(invalid("the value has more than 1,000,000 items"));
    }
    if contents.text_bytes > MAX_TEXT_BYTES {
        return Err(invalid("the value has more than 64 MiB of text"));
    }
    if contents.has_other_sequence { with_lists(value) } else { Ok(value) }
}

fn with_lists(value: Value) -> Result<Value> {
    if !is_sequence(&value) {
        return Ok(value);
    }
    let items = value.try_iter()?.map(with_lists).collect::<Result<_>>()?;
    new_list(items).map(Value::from_object)
}
