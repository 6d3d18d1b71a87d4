//! A scenario's matrix as rows, one for each test.

use super::define::Define;
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::{Located, Span};
use crate::expr::data::Data;
use crate::expr::{Vars, show};
use crate::scenario::model::{Bindings, Matrix, Row, Scenario};
use crate::text::one_line;
use minijinja::Value;
use minijinja::value::ValueKind;
use std::collections::{HashMap, HashSet};

const MAX_ROWS: usize = 10_000;

pub struct LabelledRow {
    /// As in `A=1,B=2`.
    pub label: String,
    pub values: Row,
}

/// `defines` are the `--define`s that the scenario has a define for, each name once.
pub fn rows(scenario: &Scenario, suite_vars: &Bindings, defines: &[&Define]) -> Result<Vec<LabelledRow>, Diagnostic> {
    let matrix = Expansion { scenario, suite_vars, defines };
    match &scenario.matrix {
        Matrix::Lists(lists) => matrix.combinations(lists),
        Matrix::Rows(rows) => matrix.listed(rows),
    }
}

struct Expansion<'a> {
    scenario: &'a Scenario,
    suite_vars: &'a Bindings,
    defines: &'a [&'a Define],
}

impl Expansion<'_> {
    fn given(&self, name: &str) -> Option<&Value> {
        self.defines.iter().find(|define| define.name == name).map(|define| &define.value)
    }

    fn starting_values(&self) -> impl Iterator<Item = &(String, Data)> {
        self.suite_vars.iter().chain(&self.scenario.program.defines).chain(&self.scenario.vars)
    }

    /// Every combination, first key slowest.
    fn combinations(&self, lists: &[(String, Located<Data>)]) -> Result<Vec<LabelledRow>, Diagnostic> {
        let mut rows = vec![Row::new()];
        for (name, list) in lists {
            let mut longer = Vec::new();
            for row in &rows {
                let values = match self.given(name) {
                    Some(value) => vec![value.clone()],
                    None => self.values_of(list, row)?,
                };
                if values.is_empty() {
                    let which = if row.is_empty() { String::new() } else { format!(" for {}", label(row.iter())) };
                    let message = format!("this list is empty{which}, so the scenario would never run");
                    return Err(Diagnostic::error(&list.span, message));
                }
                if longer.len() + values.len() > MAX_ROWS {
                    return Err(too_many(&list.span));
                }
                longer.extend(values.into_iter().map(|value| [&row[..], &[(name.clone(), value)]].concat()));
            }
            rows = longer;
        }
        Ok(rows.into_iter().map(|values| LabelledRow { label: label(values.iter()), values }).collect())
    }

    /// The list may use the starting variables, and the matrix variables before it.
    fn values_of(&self, list: &Located<Data>, earlier: &Row) -> Result<Vec<Value>, Diagnostic> {
        let error = |message: String| Diagnostic::error(&list.span, message);
        let vars = if list.value.templates().is_empty() { Vars::new() } else { self.vars(earlier) };
        let values = list.value.eval(&vars).map_err(|cause| {
            let hint = "a test's name is the same on every target, so a matrix can use only `vars`, `defines` and its own earlier keys";
            let lacks_name = list.value.variables().any(|(name, _)| !vars.contains_key(name));
            error(cause.0).hint(lacks_name.then(|| hint.to_string()))
        })?;
        let Some(items) = values.try_iter().ok().filter(|_| values.kind() == ValueKind::Seq) else {
            return Err(error(format!("a matrix needs a list, but `{}` is {values:?}", list.value.written())));
        };
        let (items, mut seen): (Vec<Value>, _) = (items.collect(), HashSet::new());
        for item in &items {
            if !matches!(item.kind(), ValueKind::String | ValueKind::Number | ValueKind::Bool) {
                return Err(error(format!("{item:?} cannot be part of a test's name; write the matrix as rows")));
            }
            if !seen.insert(show(item)) {
                return Err(error(format!("`{}` is listed twice, so two tests would share a name", show(item))));
            }
        }
        Ok(items)
    }

    fn vars(&self, earlier: &Row) -> Vars {
        let given = self.defines.iter().map(|define| (define.name.clone(), define.value.clone()));
        let fixed: Vars = given.chain(earlier.iter().cloned()).collect();
        // A later key of the matrix has no value yet, whatever default `vars` gives it.
        let keys = self.scenario.matrix.variables();
        let mut vars = fixed.clone();
        for (name, data) in self.starting_values().filter(|(name, _)| !fixed.contains_key(name)) {
            match data.eval(&vars).ok().filter(|_| !keys.contains(&name.as_str())) {
                Some(value) => vars.insert(name.clone(), value),
                None => vars.remove(name),
            };
        }
        vars
    }

    /// A variable that starts with `_` stays out of the names.
    fn listed(&self, rows: &[Located<Row>]) -> Result<Vec<LabelledRow>, Diagnostic> {
        if let Some(extra) = rows.get(MAX_ROWS) {
            return Err(too_many(&extra.span));
        }
        let label_of = |row: &Row| label(row.iter().filter(|(name, _)| !name.starts_with('_')));
        let mut needed: indexmap::IndexSet<&str> = self.scenario.matrix.variables().into_iter().collect();
        needed.retain(|name| self.starting_values().all(|(default, _)| default != name));
        let (mut written, mut labels, mut labelled) = (HashSet::new(), HashMap::new(), Vec::new());
        // `--define` picks the rows that have its value. If there are none, it changes all.
        let is_picked =
            |row: &Row| row.iter().all(|(name, own)| self.given(name).is_none_or(|it| show(it) == show(own)));
        let has_given = |row: &Row| row.iter().any(|(name, _)| self.given(name).is_some());
        let picks = rows.iter().any(|row| has_given(&row.value) && is_picked(&row.value));
        for Located { value: row, span } in rows {
            if let Some(name) = needed.iter().find(|name| row.iter().all(|(own, _)| own != *name)) {
                let error = Diagnostic::error(span, format!("this row has no `{name}`, and another has"));
                return Err(error.hint(format!("give it one, or give `{name}` a default in `vars`")));
            }
            if !written.insert(label_of(row)) {
                let message =
                    format!("an earlier row is also called `[{}]`, so two tests would share a name", label_of(row));
                return Err(Diagnostic::error(span, message));
            }
            if picks && !is_picked(row) {
                continue;
            }
            let value = |(name, own): &(String, Value)| (name.clone(), self.given(name).unwrap_or(own).clone());
            let values: Row = row.iter().map(value).collect();
            // Rows that differ only in what `--define` replaces become one.
            match labels.insert(label_of(&values), values.clone()) {
                None => labelled.push(LabelledRow { label: label_of(&values), values }),
                Some(earlier) if earlier == values => {}
                Some(_) => {
                    let message = format!("--define makes this row `[{}]` too, with other values", label_of(&values));
                    return Err(Diagnostic::error(span, message).hint("add a row for that value".to_string()));
                }
            }
        }
        Ok(labelled)
    }
}

fn label<'r>(values: impl Iterator<Item = &'r (String, Value)>) -> String {
    one_line(&values.map(|(name, value)| format!("{name}={}", show(value))).collect::<Vec<_>>().join(","))
}

fn too_many(span: &Span) -> Diagnostic {
    Diagnostic::error(span, "the matrix has more than 10,000 combinations")
}
