//! The format is whole: every key is documented, and goes with some action.

use super::actions::{ACTIONS, ALL_CHECKS, WITH_EVERY_ACTION};
use crate::scenario::schema::schema;
use serde_json::{Map, Value};
use std::collections::BTreeSet;

/// The schema of every table that has fixed keys.
fn tables(schema: &Value) -> Vec<&Value> {
    let inside: Vec<&Value> = match schema {
        Value::Object(entries) => entries.values().collect(),
        Value::Array(items) => items.iter().collect(),
        _ => Vec::new(),
    };
    let own = schema.get("properties").map(|_| schema);
    own.into_iter().chain(inside.into_iter().flat_map(tables)).collect()
}

fn keys(table: &Value) -> &Map<String, Value> {
    table["properties"].as_object().unwrap()
}

fn code_spans(markdown: &str) -> impl Iterator<Item = &str> {
    markdown.split('`').skip(1).step_by(2)
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').filter(|word| !word.is_empty())
}

#[test]
fn every_key_has_its_row_in_the_docs() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/language.md")).unwrap();
    let rows = |from: &str, to: &str| -> Vec<&str> {
        let section = &page[page.find(from).unwrap()..page.find(to).unwrap()];
        section.lines().filter_map(|line| line.strip_prefix("| ")).collect()
    };
    let file_rows = rows("## Top-level keys", "## Steps");
    let step_rows = rows("## Steps", "## Expressions");
    let schema = schema();

    for (table, rows) in [(&schema, &file_rows), (&schema["definitions"]["step"], &step_rows)] {
        let first_cells = rows.iter().filter_map(|row| row.split(" | ").next());
        let documented: BTreeSet<_> = first_cells.flat_map(code_spans).filter_map(|code| words(code).next()).collect();
        assert_eq!(documented, keys(table).keys().map(String::as_str).collect());
    }
    // The keys of a smaller table are described in the row of the key that holds it.
    let mentioned: BTreeSet<_> =
        file_rows.iter().chain(&step_rows).copied().flat_map(code_spans).flat_map(words).collect();
    for key in tables(&schema).into_iter().flat_map(|table| keys(table).keys()) {
        assert!(mentioned.contains(key.as_str()), "no row of docs/language.md mentions `{key}`");
    }
}

#[test]
fn the_schema_describes_every_key_and_refuses_others() {
    let schema = schema();
    let tables = tables(&schema);
    assert!(tables.len() > 1);
    for table in tables {
        assert_eq!(table["additionalProperties"], false);
        for (key, property) in keys(table) {
            let description = property["description"].as_str().unwrap_or_default();
            assert!(description.ends_with('.') && !description.contains('\n'), "`{key}` has {description:?}");
        }
    }
}

#[test]
fn the_actions_name_exactly_the_keys_that_a_step_has() {
    let mut named: BTreeSet<&str> = WITH_EVERY_ACTION.iter().copied().collect();
    for action in ACTIONS {
        named.insert(action.key);
        named.extend(action.checks.iter().chain(action.options));
        assert!(action.checks.iter().all(|key| ALL_CHECKS.contains(key)), "{}", action.key);
        assert!(action.required.iter().all(|option| action.options.contains(&option.key)), "{}", action.key);
    }
    assert_eq!(named, keys(&schema()["definitions"]["step"]).keys().map(String::as_str).collect());
}
