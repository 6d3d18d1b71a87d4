//! The filters that take text and lists apart, and the one that adds to a table.

use crate::expr::error::{Result, invalid};
use crate::expr::value::limits::{MAX_ITEMS, MAX_TEXT_BYTES};
use crate::expr::value::text::{mention, show};
use minijinja::value::{Rest, ValueKind};
use minijinja::{Value, context};
use regex::{Captures, Regex};
use std::cell::RefCell;
use std::collections::HashMap;

const MOST_KEPT: usize = 64;

/// A loop searches with the same few patterns again and again, so they are kept.
fn compiled(pattern: &Value) -> Result<Regex> {
    thread_local! {
        static KEPT: RefCell<HashMap<String, Regex>> = RefCell::default();
    }
    let pattern = show(pattern);
    KEPT.with_borrow_mut(|kept| {
        if let Some(regex) = kept.get(&pattern) {
            return Ok(regex.clone());
        }
        let regex = regex::RegexBuilder::new(&pattern).multi_line(true).build().map_err(invalid)?;
        if kept.len() == MOST_KEPT {
            kept.clear();
        }
        kept.insert(pattern, regex.clone());
        Ok(regex)
    })
}

fn text_of<'v>(filter: &str, value: &'v Value) -> Result<&'v str> {
    value.as_str().ok_or_else(|| invalid(format!("`{filter}` needs text, but got {}", mention(value))))
}

/// The whole match and then its groups. One that took no part is empty.
fn groups(found: &Captures) -> Vec<Value> {
    found.iter().map(|group| group.map_or("", |group| group.as_str()).into()).collect()
}

/// Finds the first of the patterns that matches anywhere.
pub fn search(text: Value, patterns: Rest<Value>) -> Result<Value> {
    let text = text_of("search", &text)?;
    if patterns.is_empty() {
        return Err(invalid("`search` needs a pattern"));
    }
    for (which, pattern) in (1..).zip(patterns.iter()) {
        if let Some(found) = compiled(pattern)?.captures(text) {
            let whole = found.get_match();
            let (before, after) = (&text[..whole.start()], &text[whole.end()..]);
            return Ok(context! { which, groups => groups(&found), before, after });
        }
    }
    Ok(context! { which => 0, groups => Vec::<Value>::new(), before => "", after => text })
}

/// Every match, each followed by its groups.
pub fn findall(text: Value, pattern: Value) -> Result<Vec<Value>> {
    let regex = compiled(&pattern)?;
    // One more than a list may have, so that the limit is reported.
    Ok(regex.captures_iter(text_of("findall", &text)?).flat_map(|found| groups(&found)).take(MAX_ITEMS + 1).collect())
}

/// Replaces the first `count` matches, or all.
pub fn sub(text: Value, pattern: Value, new: &str, count: Option<usize>) -> Result<String> {
    let text = text_of("sub", &text)?;
    let (mut result, mut copied) = (String::new(), 0);
    for found in compiled(&pattern)?.captures_iter(text).take(count.unwrap_or(usize::MAX)) {
        result += &text[copied..found.get_match().start()];
        copied = found.get_match().end();
        found.expand(new, &mut result);
        if result.len() > MAX_TEXT_BYTES {
            return Err(invalid("the text is longer than 64 MiB"));
        }
    }
    Ok(result + &text[copied..])
}

/// Where an item first is in a list, or a part in a text; -1 if nowhere.
pub fn index(within: Value, wanted: Value) -> Result<i64> {
    let position = match within.as_str() {
        Some(text) => text.find(text_of("index", &wanted)?).map(|at| text[..at].chars().count()),
        None => {
            let items: Vec<Value> = within.try_iter()?.collect();
            if let Some(other) = items.iter().find(|item| item.kind() != wanted.kind()) {
                return Err(invalid(format!("`index` cannot compare {} with {}", mention(other), mention(&wanted))));
            }
            items.iter().position(|item| *item == wanted)
        }
    };
    Ok(position.map_or(-1, |at| at as i64))
}

/// The same table with one more key, or with a new value for it.
pub fn put(table: Value, key: Value, value: Value) -> Result<Value> {
    if table.kind() != ValueKind::Map {
        return Err(invalid(format!("`put` needs a table, but got {}", mention(&table))));
    }
    let mut entries = indexmap::IndexMap::new();
    for own in table.try_iter()? {
        entries.insert(show(&own), table.get_item(&own)?);
    }
    entries.insert(text_of("put", &key)?.to_string(), value);
    Ok(Value::from_pairs(entries))
}
