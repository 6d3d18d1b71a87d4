//! The filters that put values in order. As text, "10" comes before "9".

use super::arguments::Arguments;
use super::fields;
use crate::expr::error::{Result, invalid};
use crate::expr::syntax::tree::{Kind, Link, Node};
use crate::expr::value::compare::{Comparer, Purpose, Subject, numeric_order};
use crate::expr::value::limits::items_of;
use crate::expr::value::text::{mention, spelt_number};
use minijinja::{State, Value};
use std::cmp::Ordering;

/// Whether the answer depends on which order a `sort` chooses.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Matters,
    /// As in `a | sort == b | sort`.
    Any,
}

/// The order that a `sort` owes to the links after it. `at_end` is what the whole chain owes.
pub fn order_needed(after: &[Link], at_end: Order) -> Order {
    match after.iter().find(|link| !keeps_every_item(link)) {
        None => at_end,
        Some(link) if is_filter(link, &["length", "count", "sum"]) => Order::Any,
        Some(_) => Order::Matters,
    }
}

pub fn is_sorted_list(node: &Node) -> bool {
    let Kind::Chain { links, .. } = &node.kind else { return false };
    links.iter().rfind(|link| !keeps_every_item(link)).is_some_and(|link| is_filter(link, &["sort"]))
}

fn keeps_every_item(link: &Link) -> bool {
    is_filter(link, &["list", "unique", "map", "join"])
}

fn is_filter(link: &Link, names: &[&str]) -> bool {
    link.filter().is_some_and(|call| names.contains(&call.name.as_str()))
}

pub fn sort(state: &mut State, input: &Value, arguments: &Arguments, order: Order) -> Result<Value> {
    let sorted = state.apply_filter("sort", &arguments.flatten(Some(input)))?;
    let keys = Keys::of(&items_of(&sorted)?, arguments)?;
    keys.check_types(state)?;
    if order == Order::Matters {
        keys.check_sorted(arguments)?;
    }
    Ok(sorted)
}

pub fn dictsort(state: &mut State, input: &Value, arguments: &Arguments) -> Result<Value> {
    let sorted = state.apply_filter("dictsort", &arguments.flatten(Some(input)))?;
    let position_in_pair = match arguments.named("by").and_then(Value::as_str) {
        None | Some("key") => "0",
        Some("value") => "1",
        Some(other) => return Err(invalid(format!("`dictsort` sorts by 'key' or 'value', not by '{other}'"))),
    };
    let values = fields::of_all(&items_of(&sorted)?, position_in_pair)?;
    let keys = Keys { values, subject: Subject::Value };
    keys.check_types(state)?;
    keys.check_sorted(arguments)?;
    Ok(sorted)
}

/// `name` is "min" or "max".
pub fn extreme(state: &mut State, name: &str, input: &Value, arguments: &Arguments) -> Result<Value> {
    let keys = Keys::of(&items_of(input)?, arguments)?;
    keys.check_types(state)?;
    let chosen = state.apply_filter(name, &arguments.flatten(Some(input)))?;
    if !chosen.is_undefined() && !keys.are_words() {
        let chosen_key = &Keys::of(std::slice::from_ref(&chosen), arguments)?.values[0];
        let wrong = if name == "min" { Ordering::Greater } else { Ordering::Less };
        keys.values.iter().try_for_each(|key| keys.check_pair(chosen_key, key, wrong))?;
    }
    Ok(chosen)
}

/// What a filter orders its items by.
struct Keys<'a> {
    values: Vec<Value>,
    subject: Subject<'a>,
}

impl<'a> Keys<'a> {
    fn of(items: &[Value], arguments: &'a Arguments) -> Result<Self> {
        let Some(attribute) = arguments.named("attribute").and_then(Value::as_str) else {
            return Ok(Self { values: items.to_vec(), subject: Subject::Items });
        };
        let paths: Vec<&str> = attribute.split(',').map(str::trim).filter(|path| !path.is_empty()).collect();
        if let [path] = paths[..] {
            return Ok(Self { values: fields::of_all(items, path)?, subject: Subject::Field(path) });
        }
        // With `attribute='block,lane'`, an item's key is the list of those fields.
        let columns = paths.iter().map(|path| fields::of_all(items, path)).collect::<Result<Vec<_>>>()?;
        let key = |index: usize| columns.iter().map(|column| column[index].clone()).collect();
        let numeric = columns.iter().position(|column| column.iter().all(|value| spelt_number(value).is_some()));
        let subject = numeric.map_or(Subject::Items, |index| Subject::Field(paths[index]));
        Ok(Self { values: (0..items.len()).map(key).collect(), subject })
    }

    fn check_types(&self, state: &State) -> Result<()> {
        let comparer = Comparer { state, subject: self.subject };
        self.values.windows(2).try_for_each(|pair| comparer.check(&pair[0], &pair[1], Purpose::Sorting))
    }

    /// Among words, a number is one more word. An empty capture is neither.
    fn are_words(&self) -> bool {
        let is_word = |key: &Value| key.as_str().is_some_and(|text| !text.is_empty()) && spelt_number(key).is_none();
        self.values.iter().any(is_word)
    }

    fn check_sorted(&self, arguments: &Arguments) -> Result<()> {
        if self.are_words() {
            return Ok(());
        }
        let is_reversed = arguments.named("reverse").is_some_and(Value::is_true);
        let wrong = if is_reversed { Ordering::Less } else { Ordering::Greater };
        self.values.windows(2).try_for_each(|pair| self.check_pair(&pair[0], &pair[1], wrong))
    }

    fn check_pair(&self, one: &Value, other: &Value, wrong: Ordering) -> Result<()> {
        if numeric_order(one, other) != Some(wrong) {
            return Ok(());
        }
        let (one, other, advice) = (mention(one), mention(other), self.subject.advice());
        Err(invalid(format!("{one} and {other} would be ordered as text, not as numbers; {advice}")))
    }
}
