//! Jinja's filters, made strict.
//!
//! Most are checked and then left to minijinja. Those that call a test or another filter for each
//! item are written out here, so that these calls are strict too.

use super::arguments::Arguments;
use super::environment::{check_filter_name, check_test_name};
use super::operators::with_advice;
use super::sorting::{self, Order};
use super::{fields, predicates};
use crate::expr::error::{Result, invalid};
use crate::expr::value::compare::{Comparer, Purpose, Subject, truth};
use crate::expr::value::limits::{admit, charge_bytes, charge_items, items_of};
use crate::expr::value::list::List;
use crate::expr::value::text::{mention, spelt_number};
use minijinja::{State, Value};

/// Undefined where there is nothing to give, as for `first` of an empty list.
pub fn apply(state: &mut State, name: &str, input: &Value, arguments: &Arguments, order: Order) -> Result<Value> {
    let plain = |state: &mut State| state.apply_filter(name, &arguments.flatten(Some(input)));
    // These make nothing new, so in a loop they must not cost the size of their value.
    match name {
        "default" | "d" | "first" | "last" | "attr" => return plain(state),
        "list" if input.downcast_object_ref::<List>().is_some() && arguments.flatten(None).is_empty() => {
            return Ok(input.clone());
        }
        _ => charge_bytes(state, input.as_str().map_or(0, str::len))?,
    }
    let output = match name {
        "select" | "reject" | "selectattr" | "rejectattr" => select(state, name, input, arguments)?,
        "map" => map(state, input, arguments)?,
        "sort" => sorting::sort(state, input, arguments, order)?,
        "dictsort" => sorting::dictsort(state, input, arguments)?,
        "min" | "max" => sorting::extreme(state, name, input, arguments)?,
        "abs" | "round" => with_advice(plain(state), std::slice::from_ref(input))?,
        _ => {
            check_input(state, name, input, arguments)?;
            plain(state)?
        }
    };
    admit(state, output)
}

/// Where `select` and its kin take the name of their test.
pub fn test_name_position(filter: &str) -> Option<usize> {
    match filter {
        "select" | "reject" => Some(0),
        "selectattr" | "rejectattr" => Some(1),
        _ => None,
    }
}

/// Refuses what one of minijinja's filters would pass over in silence.
fn check_input(state: &State, name: &str, input: &Value, arguments: &Arguments) -> Result<()> {
    match name {
        "unique" => check_one_type(state, &Column::of(input, arguments.named("attribute"))?),
        "groupby" => check_groups(state, input, arguments),
        "join" => match arguments.get(1, "attribute") {
            Some(path) => Column::of(input, Some(path)).map(drop),
            None => Ok(()),
        },
        "sum" => check_summands(&Column::of(input, arguments.get(0, "attribute"))?, arguments),
        "intattr" => arguments.positional.iter().try_for_each(|path| Column::of(input, Some(path)).map(drop)),
        "bool" => truth(input, Subject::Value).map(drop),
        "float" if arguments.get(0, "default").is_none() => check_float(input),
        "lines" | "split" => charge_pieces(state, name, input, arguments),
        _ => Ok(()),
    }
}

/// What a filter looks at: the items of a list, or one field of each.
struct Column<'a> {
    values: Vec<Value>,
    subject: Subject<'a>,
}

impl<'a> Column<'a> {
    fn of(list: &Value, path: Option<&'a Value>) -> Result<Self> {
        let items = items_of(list)?;
        Ok(match path.and_then(Value::as_str) {
            Some(path) => Self { values: fields::of_some(&items, path)?, subject: Subject::Field(path) },
            None => Self { values: items, subject: Subject::Items },
        })
    }
}

/// `unique` and `groupby` would keep "1" and 1 apart.
fn check_one_type(state: &State, column: &Column) -> Result<()> {
    let comparer = Comparer { state, subject: column.subject };
    let could_clash =
        |value: &&Value| value.is_number() || value.as_object().is_some() || spelt_number(value).is_some();
    let values: Vec<&Value> = column.values.iter().filter(could_clash).collect();
    values.windows(2).try_for_each(|pair| comparer.check(pair[0], pair[1], Purpose::Equality))
}

fn check_groups(state: &State, input: &Value, arguments: &Arguments) -> Result<()> {
    let Some(path) = arguments.get(0, "attribute").and_then(Value::as_str) else { return Ok(()) };
    let items = items_of(input)?;
    let values = match arguments.named.get("default") {
        Some(_) => items.iter().map(|item| fields::field(item, path)).collect(),
        None => fields::of_all(&items, path)?,
    };
    check_one_type(state, &Column { values, subject: Subject::Field(path) })
}

fn check_summands(column: &Column, arguments: &Arguments) -> Result<()> {
    let starts_with_number = arguments.get(1, "start").is_none_or(Value::is_number);
    match column.values.iter().find(|value| value.as_str().is_some()) {
        Some(text) if starts_with_number => {
            Err(invalid(format!("cannot sum the text {}; {}", mention(text), column.subject.advice())))
        }
        _ => Ok(()),
    }
}

fn check_float(input: &Value) -> Result<()> {
    let is_other_text = input.as_str().is_some_and(|text| text.parse::<f64>().is_err());
    if input.is_none() || input.is_undefined() || is_other_text {
        return Err(invalid(format!("{} is not a decimal number", mention(input))));
    }
    Ok(())
}

/// A piece takes far more memory than a character, so the pieces are paid for before they are made.
fn charge_pieces(state: &State, name: &str, input: &Value, arguments: &Arguments) -> Result<()> {
    let text = input.as_str().unwrap_or_default();
    let most = arguments.positional.get(1).and_then(Value::as_usize).unwrap_or(usize::MAX);
    let pieces = match arguments.positional.first().and_then(Value::as_str) {
        _ if name == "lines" => text.lines().count(),
        Some(separator) => text.split(separator).take(most).count(),
        None => text.split_whitespace().take(most).count(),
    };
    charge_items(state, pieces)
}

fn select(state: &mut State, filter: &str, input: &Value, arguments: &Arguments) -> Result<Value> {
    let position = test_name_position(filter).unwrap_or(0);
    let test = match arguments.positional.get(position).filter(|name| !name.is_none()) {
        Some(name) => Some(name_of("test", name)?),
        None if arguments.named.is_empty() => None,
        None => return Err(invalid(format!("`{filter}` takes no named arguments"))),
    };
    test.map(check_test_name).transpose()?;

    let items = items_of(input)?;
    let path = arguments.positional.first().map(Value::to_string);
    let column = match &path {
        _ if position == 0 => Column { values: items.clone(), subject: Subject::Items },
        None => return Err(invalid(format!("`{filter}` needs a field, as in `{filter}('id', 'eq', '1')`"))),
        Some(path) if matches!(test, Some("defined" | "undefined")) => {
            let values = items.iter().map(|item| fields::field(item, path)).collect();
            Column { values, subject: Subject::Field(path) }
        }
        Some(path) => Column { values: fields::of_some(&items, path)?, subject: Subject::Field(path) },
    };

    charge_items(state, items.len())?;
    let test_arguments = arguments.skip(position + 1);
    let mut kept = Vec::new();
    for (item, value) in items.into_iter().zip(&column.values) {
        let passes = match test {
            Some(test) => predicates::perform(state, test, value, &test_arguments, column.subject)?,
            None => truth(value, column.subject)?,
        };
        if passes == filter.starts_with("select") {
            kept.push(item);
        }
    }
    Ok(Value::from(kept))
}

fn map(state: &mut State, input: &Value, arguments: &Arguments) -> Result<Value> {
    let Some(filter) = arguments.positional.first() else {
        return map_to_field(state, input, arguments);
    };
    let filter = name_of("filter", filter)?;
    check_filter_name(filter)?;
    check_map_depth(arguments)?;
    let items = items_of(input)?;
    charge_items(state, items.len())?;
    let filter_arguments = arguments.skip(1);
    let mut mapped = Vec::new();
    for item in items {
        let value = apply(state, filter, &item, &filter_arguments, Order::Matters)?;
        if value.is_undefined() {
            return Err(invalid(format!(
                "`{filter}` gives no value for an item; leave empty ones out with `| select`"
            )));
        }
        mapped.push(value);
    }
    Ok(Value::from(mapped))
}

/// `map('map', 'map', ...)` recurses once for each name, and on text it never runs out of levels.
fn check_map_depth(arguments: &Arguments) -> Result<()> {
    const MOST: usize = 32;
    if arguments.positional.get(..MOST).is_some_and(|names| names.iter().all(|name| name.as_str() == Some("map"))) {
        return Err(invalid(format!("`map` may be nested at most {MOST} deep")));
    }
    Ok(())
}

fn map_to_field(state: &mut State, input: &Value, arguments: &Arguments) -> Result<Value> {
    let attribute = arguments.named("attribute");
    if let Some(path) = attribute.and_then(Value::as_str).filter(|_| !arguments.named.contains_key("default")) {
        fields::of_all(&items_of(input)?, path)?;
    }
    let mapped = state.apply_filter("map", &arguments.flatten(Some(input)))?;
    match attribute {
        Some(key) if mapped.try_iter()?.any(|value| value.is_undefined()) => {
            Err(invalid(format!("an item has nothing at {}; give `map` a `default`", mention(key))))
        }
        _ => Ok(mapped),
    }
}

fn name_of<'a>(kind: &str, name: &'a Value) -> Result<&'a str> {
    name.as_str().ok_or_else(|| invalid(format!("expected the name of a {kind} in quotes, but got {}", mention(name))))
}
