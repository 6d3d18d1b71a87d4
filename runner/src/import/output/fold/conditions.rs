//! The `when` of a step that only some of the rows have.

use indexmap::IndexSet;

use super::table::{Column, Tables, placeholder};
use crate::import::formula::{self, Formula};
use crate::import::steps::Value;

/// A longer condition is no easier to read than a flag.
const MOST_BYTES: usize = 90;

/// A condition that holds in the rows `yes` and in none of the rows `no`.
pub fn separating(tables: &mut Tables, yes: &[usize], no: &[usize]) -> Formula {
    let columns: Vec<&Column> =
        tables.columns().iter().filter(|it| yes.iter().chain(no).all(|row| constant(it, *row).is_some())).collect();
    let one_column = columns.iter().filter_map(|column| conjunction(&[column], yes, no)).min_by_key(Formula::size);
    let found = one_column
        .or_else(|| conjunction(&columns, yes, no))
        .or_else(|| Some(conjunction(&columns, no, yes)?.negated()))
        .filter(|condition| condition.size() <= MOST_BYTES);
    found.unwrap_or_else(|| {
        let flags =
            yes.iter().map(|row| (*row, Value::Bool(true))).chain(no.iter().map(|row| (*row, Value::Bool(false))));
        placeholder(tables.column_for("has_step", flags.collect()))
    })
}

/// The row's value, if it is known before the scenario runs.
fn constant(column: &Column, row: usize) -> Option<Formula> {
    match &column.cells[row].as_ref()?.value {
        Value::Integer(number) => Some(Formula::Integer((*number).into())),
        Value::Bool(flag) => Some(Formula::Bool(*flag)),
        Value::Text(text) if !text.contains("${") => Some(formula::text(text)),
        _ => None,
    }
}

/// Takes columns in order, each with the values that it has in `yes`, until no row of `no` is left.
fn conjunction(columns: &[&Column], yes: &[usize], no: &[usize]) -> Option<Formula> {
    let (mut left, mut terms) = (no.to_vec(), Vec::new());
    for column in columns {
        let wanted: IndexSet<Formula> = yes.iter().filter_map(|row| constant(column, *row)).collect();
        let is_ruled_out = |row: &mut usize| constant(column, *row).is_some_and(|value| !wanted.contains(&value));
        let unwanted: IndexSet<Formula> =
            left.extract_if(.., is_ruled_out).filter_map(|row| constant(column, row)).collect();
        if !unwanted.is_empty() {
            let (is_one_of, is_none_of) = (one_of(column, wanted), one_of(column, unwanted).negated());
            terms.push(if is_none_of.size() + 10 < is_one_of.size() { is_none_of } else { is_one_of });
        }
        if left.is_empty() {
            return Some(formula::all(terms));
        }
    }
    None
}

fn one_of(column: &Column, values: IndexSet<Formula>) -> Formula {
    let variable = placeholder(column.number);
    match &Vec::from_iter(values)[..] {
        [Formula::Bool(true)] => variable,
        [Formula::Bool(false)] => variable.negated(),
        [only] => variable.op("==", only.clone()),
        several => variable.op("in", formula::list(several.iter().cloned())),
    }
}
