//! Comparisons and conditions. What Jinja would answer by accident is an error.

use super::limits::{charge_bytes, charge_items};
use super::list::is_sequence;
use super::text::{mention, parse_integer, spelt_number};
use crate::expr::error::{Result, invalid};
use crate::expr::syntax::tree::Comparison;
use minijinja::value::ValueKind;
use minijinja::{Error, State, Value};
use std::cmp::Ordering;

/// What the user applies the advice of an error to.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Value,
    /// The items of a list, inside a filter.
    Items,
    /// This field of a list's items.
    Field(&'a str),
}

impl Subject<'_> {
    /// How to get numbers from it.
    pub fn advice(self) -> String {
        match self {
            Subject::Value => "write `x | int`".to_string(),
            Subject::Items => "write `| map('int')` first".to_string(),
            Subject::Field(name) => format!("write `| intattr('{name}')` first"),
        }
    }
}

/// What two values are compared for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Equality,
    Order,
    /// Like `Order`, but the caller looks at text that spells numbers.
    Sorting,
}

pub struct Comparer<'a> {
    pub state: &'a State<'a, 'a>,
    pub subject: Subject<'a>,
}

impl Comparer<'_> {
    pub fn holds(&self, left: &Value, comparison: Comparison, right: &Value) -> Result<bool> {
        let equal = || self.check(left, right, Purpose::Equality).map(|()| left == right);
        let order = || self.check(left, right, Purpose::Order).map(|()| left.cmp(right));
        Ok(match comparison {
            Comparison::Equal => equal()?,
            Comparison::NotEqual => !equal()?,
            Comparison::Less => order()?.is_lt(),
            Comparison::LessOrEqual => order()?.is_le(),
            Comparison::Greater => order()?.is_gt(),
            Comparison::GreaterOrEqual => order()?.is_ge(),
            Comparison::In => self.contains(right, left)?,
            Comparison::NotIn => !self.contains(right, left)?,
        })
    }

    /// Refuses values whose types alone would decide the answer, also inside lists and tables.
    pub fn check(&self, left: &Value, right: &Value, purpose: Purpose) -> Result<()> {
        charge_items(self.state, 1)?;
        let refuse = |reason: String| Err(cannot_compare(left, right, &reason));
        match (left.kind(), right.kind()) {
            (ValueKind::String, ValueKind::Number) | (ValueKind::Number, ValueKind::String) => {
                refuse(format!(": captures are text; {}", self.subject.advice()))
            }
            (ValueKind::String, ValueKind::Bool) | (ValueKind::Bool, ValueKind::String)
                if spells_boolean(left) || spells_boolean(right) =>
            {
                refuse(": captures are text; compare with text, as in `x == 'true'`".to_string())
            }
            (ValueKind::String, ValueKind::String) => {
                let bytes = |value: &Value| value.as_str().map_or(0, str::len);
                charge_bytes(self.state, bytes(left).min(bytes(right)))?;
                if purpose == Purpose::Order && needs_numeric_order(left, right) {
                    return refuse(format!(" as text, where \"10\" is less than \"9\"; {}", self.subject.advice()));
                }
                Ok(())
            }
            _ if is_sequence(left) && is_sequence(right) => {
                if left.is_tuple() != right.is_tuple() {
                    return refuse(": they always differ; write both with `[...]`, or use `| list`".to_string());
                }
                let mut pairs = left.try_iter()?.zip(right.try_iter()?);
                pairs.try_for_each(|(left, right)| self.check(&left, &right, purpose))
            }
            _ if has_parts(left) && is_text_or_number(right) || is_text_or_number(left) && has_parts(right) => {
                refuse(": they always differ; take one of its fields or items".to_string())
            }
            (ValueKind::Map, ValueKind::Map) => self.check_tables(left, right, purpose),
            (one, other) if purpose != Purpose::Equality && one != other => refuse(" for order".to_string()),
            _ => Ok(()),
        }
    }

    fn check_tables(&self, left: &Value, right: &Value, purpose: Purpose) -> Result<()> {
        for key in left.try_iter()? {
            let other = right.get_item(&key)?;
            if other.is_undefined() {
                self.check_absent(&key, right)?;
            } else {
                self.check(&left.get_item(&key)?, &other, purpose)?;
            }
        }
        Ok(())
    }

    fn contains(&self, container: &Value, item: &Value) -> Result<bool> {
        if let Some(text) = container.as_str() {
            if is_sequence(item) || matches!(item.kind(), ValueKind::Map | ValueKind::Undefined) {
                return Err(invalid(format!("cannot look for {} in text; look for one piece of text", mention(item))));
            }
            if item.kind() == ValueKind::Number {
                let advice = "write `x | string` to look for its digits, or `collect` a list and `| map('int')` it";
                return Err(invalid(format!("cannot look for the number {item} in text; {advice}")));
            }
            charge_bytes(self.state, text.len())?;
            return Ok(text.contains(&item.to_string()));
        }
        let found = if is_sequence(container) {
            let position = container.try_iter()?.position(|other| other == *item);
            charge_items(self.state, position.or(container.len()).unwrap_or(0))?;
            position.is_some()
        } else if container.kind() == ValueKind::Map {
            !container.get_item(item)?.is_undefined()
        } else {
            return Err(invalid(format!("`in` needs a list, a table or text, but got {}", mention(container))));
        };
        if !found {
            self.check_absent(item, container)?;
        }
        Ok(found)
    }

    /// Refuses an `item` that is missing from a list, or from a table's keys, because of its type.
    pub fn check_absent(&self, item: &Value, container: &Value) -> Result<()> {
        let is_alike = |other: &Value| other.kind() == item.kind();
        let has_alike = container.try_iter()?.any(|other| is_alike(&other));
        if has_alike && item.as_object().is_none() {
            return Ok(());
        }
        // A list may mix types on purpose, so only the items of the same type count if there are any.
        let mut candidates = container.try_iter()?.filter(|other| !has_alike || is_alike(other));
        candidates.try_for_each(|other| self.check(item, &other, Purpose::Equality))
    }
}

/// A version with as many parts as the one it is compared with: 13.1 is `[13, 1, 0]`, and 13.0.50
/// is `[13, 0]`. Only equality cuts it to one part, so 13.1 is greater than `[13]`.
pub fn version_like(version: &Value, comparison: Comparison, other: &Value) -> Value {
    let fewest_parts = match comparison {
        Comparison::In | Comparison::NotIn => return version.clone(),
        Comparison::Equal | Comparison::NotEqual => 1,
        _ => 2,
    };
    match (version.try_iter(), other.len()) {
        (Ok(parts), Some(length)) if is_sequence(other) => {
            parts.chain(std::iter::repeat(Value::from(0))).take(length.max(fewest_parts)).collect()
        }
        _ => version.clone(),
    }
}

fn cannot_compare(left: &Value, right: &Value, reason: &str) -> Error {
    invalid(format!("cannot compare {} with {}{reason}", mention(left), mention(right)))
}

pub fn has_parts(value: &Value) -> bool {
    is_sequence(value) || value.kind() == ValueKind::Map
}

fn is_text_or_number(value: &Value) -> bool {
    matches!(value.kind(), ValueKind::String | ValueKind::Number)
}

fn spells_boolean(value: &Value) -> bool {
    value.as_str().is_some_and(|text| ["true", "false", "0", "1"].iter().any(|word| text.eq_ignore_ascii_case(word)))
}

/// Two integers are surely meant as numbers. "13.1" may be a version, so it counts only if the orders differ.
fn needs_numeric_order(left: &Value, right: &Value) -> bool {
    let is_integer = |value: &Value| value.as_str().and_then(parse_integer).is_some();
    is_integer(left) && is_integer(right) || numeric_order(left, right).is_some_and(|order| order != left.cmp(right))
}

/// The order of the numbers that two texts spell. Lists and tables are decided by their first difference.
pub fn numeric_order(left: &Value, right: &Value) -> Option<Ordering> {
    if left.as_object().is_some() && right.as_object().is_some() {
        let (left, right) = parts(left)?.zip(parts(right)?).find(|(left, right)| left != right)?;
        return numeric_order(&left, &right);
    }
    Some(spelt_number(left)?.cmp(&spelt_number(right)?))
}

/// The items of a list, or the values of a table.
fn parts(container: &Value) -> Option<impl Iterator<Item = Value>> {
    let is_table = container.kind() == ValueKind::Map;
    let items = container.try_iter().ok()?;
    Some(items.map(move |item| if is_table { container.get_item(&item).unwrap_or_default() } else { item }))
}

/// A value as a condition. Text is true unless it is empty, which for a captured "0" is surely a slip.
pub fn truth(value: &Value, subject: Subject) -> Result<bool> {
    if spelt_number(value).is_some_and(|number| !number.is_true()) {
        let (text, advice) = (mention(value), subject.advice());
        return Err(invalid(format!("the text {text} would count as true; {advice}, or compare it with ''")));
    }
    if value.as_str().is_some_and(|text| text.eq_ignore_ascii_case("false")) {
        return Err(invalid(format!("the text {} would count as true; write `x == 'true'`", mention(value))));
    }
    Ok(value.is_true())
}
