//! The fields that filters take from the items of a list, as in `map(attribute='id')`.

use crate::diagnostics::with_suggestion;
use crate::expr::error::{Result, invalid};
use minijinja::value::ValueKind;
use minijinja::{Error, Value};

/// The field at a path such as `frame.args.0`, or an undefined value.
pub fn field(item: &Value, path: &str) -> Value {
    let step = |value: Value, part: &str| match part.parse() {
        Ok(index) => value.get_item_by_index(index),
        Err(_) => value.get_attr(part),
    };
    path.split('.').try_fold(item.clone(), step).unwrap_or_default()
}

/// The field of each item. Some may lack it, but not all: then its name is wrong.
pub fn of_some(items: &[Value], path: &str) -> Result<Vec<Value>> {
    let fields: Vec<Value> = items.iter().map(|item| field(item, path)).collect();
    match items.first() {
        Some(first) if fields.iter().all(Value::is_undefined) => Err(unknown(first, path)),
        _ => Ok(fields),
    }
}

/// The field of each item, where each must have it.
pub fn of_all(items: &[Value], path: &str) -> Result<Vec<Value>> {
    let fields = of_some(items, path)?;
    if fields.iter().any(Value::is_undefined) {
        let advice = format!("write `| selectattr('{path}', 'defined')` first");
        return Err(invalid(format!("some items have no field `{path}`; {advice}")));
    }
    Ok(fields)
}

fn unknown(item: &Value, path: &str) -> Error {
    let (table, name) = match path.rsplit_once('.') {
        Some((parent, name)) => (field(item, parent), name),
        None => (item.clone(), path),
    };
    invalid(with_field_names(format!("no item has a field `{path}`"), name, &table))
}

/// Adds the field of `table` that `name` may have meant, or else lists a small table's fields.
pub fn with_field_names(message: String, name: &str, table: &Value) -> String {
    const MOST_SEARCHED: usize = 200;
    const MOST_LISTED: usize = 12;
    if table.kind() != ValueKind::Map {
        return message;
    }
    let keys = table.try_iter().into_iter().flatten().take(MOST_SEARCHED);
    let names: Vec<String> = keys.map(|key| key.to_string()).collect();
    let suggested = with_suggestion(message.clone(), name, &names);
    if suggested == message && (1..=MOST_LISTED).contains(&names.len()) {
        return format!("{message}; the fields are `{}`", names.join("`, `"));
    }
    suggested
}
