//! The values that differ between calls or turns. Each call or turn is a row, and each column may become a
//! parameter or a loop variable.
//!
//! A loop inside a proc or another loop has a row for each turn of each of their rows, and sees their columns.

use std::rc::Rc;

use indexmap::IndexMap;

use crate::import::formula::{self, Formula};
use crate::import::steps::{Scope, Value};
use crate::import::tokens::{self, Steady, Syntax};

/// A column is named only once it is known how many are used. Until then its number stands between these.
const OPEN: char = '\u{F0000}';
const CLOSE: char = '\u{F0001}';

pub struct Cell {
    pub value: Value,
    /// What a hole makes of the value in a string, and in a pattern.
    pub text: Option<String>,
    pub escaped: Option<String>,
}

impl Cell {
    fn new(value: Value) -> Rc<Cell> {
        let text = match &value {
            Value::Text(text) => Some(text.clone()),
            Value::Integer(number) => Some(number.to_string()),
            _ => None,
        };
        Rc::new(Cell { escaped: text.as_deref().and_then(tokens::escaped), text, value })
    }
}

pub struct Column {
    pub number: usize,
    pub name: String,
    /// The table that it belongs to.
    pub level: usize,
    /// `None` in a row that has no use for it.
    pub cells: Vec<Option<Rc<Cell>>>,
}

impl Column {
    /// Its value in `row`, or one of its type.
    pub fn value(&self, row: usize) -> Value {
        match (&self.cells[row], self.cells.iter().flatten().next().map(|cell| &cell.value)) {
            (Some(cell), _) => cell.value.clone(),
            (None, Some(Value::Integer(_))) => Value::Integer(0),
            (None, Some(Value::Bool(_))) => Value::Bool(false),
            (None, Some(Value::List(_))) => Value::List(Vec::new()),
            (None, _) => Value::Text(String::new()),
        }
    }
}

struct Table {
    /// For each row, the row of the table around it.
    outer_rows: Vec<usize>,
    columns: Vec<Column>,
}

/// The innermost is last.
#[derive(Default)]
pub struct Tables {
    tables: Vec<Table>,
    columns_made: usize,
}

pub fn placeholder(column: usize) -> Formula {
    Formula::Variable(format!("{OPEN}{column}{CLOSE}"))
}

/// The columns whose placeholders are in `text`.
pub fn placeholders(text: &str) -> impl Iterator<Item = usize> {
    text.split(OPEN).skip(1).filter_map(|rest| rest.split_once(CLOSE)?.0.parse().ok())
}

/// Numbers if all of them are.
pub fn typed(texts: Vec<(usize, String)>) -> Vec<(usize, Value)> {
    let numbers = texts.iter().map(|(row, text)| Some((*row, Value::Integer(formula::integer(text)?))));
    let numbers: Option<Vec<_>> = numbers.collect();
    numbers.unwrap_or_else(|| texts.into_iter().map(|(row, text)| (row, Value::Text(text))).collect())
}

impl Tables {
    pub fn columns(&self) -> &[Column] {
        self.tables.last().map_or(&[], |table| &table.columns)
    }

    /// Opens a table with a row for each scope, which lies in the given row of the table around it.
    pub fn open(&mut self, rows: &[(usize, &Scope)], steady: &Steady) {
        let outer_rows: Vec<usize> = rows.iter().map(|(outer, _)| *outer).collect();
        let columns = self.columns().iter().map(|column| seen_from(column, &outer_rows)).collect();
        self.tables.push(Table { outer_rows, columns });

        // A variable that is set several times is another column each time.
        let mut values = IndexMap::<(&str, usize, bool), Vec<(usize, String)>>::new();
        for (row, (_, scope)) in rows.iter().enumerate() {
            for (at, variable) in scope.variables.iter().enumerate() {
                let earlier = scope.variables[..at].iter().filter(|other| other.name == variable.name).count();
                for (is_regex, text) in [(false, &variable.text), (true, &variable.regex)] {
                    if let Some(text) =
                        text.as_ref().filter(|it| tokens::split_at_fixed(it, Syntax::Text, steady).0.is_empty())
                    {
                        values.entry((&variable.name, earlier, is_regex)).or_default().push((row, text.clone()));
                    }
                }
            }
        }
        for ((name, ..), texts) in values {
            if self.can_spell(&texts) {
                continue;
            }
            let values = typed(texts);
            if values.iter().any(|(_, value)| *value != values[0].1) && self.find(&values).is_none() {
                self.add(self.tables.len() - 1, name, values);
            }
        }
    }

    /// Whether the texts are made of columns and of text that they all have, as after `set name "look at $type"`.
    fn can_spell(&self, texts: &[(usize, String)]) -> bool {
        let mut rests: Vec<&str> = texts.iter().map(|(_, text)| text.as_str()).collect();
        while rests.iter().any(|rest| !rest.is_empty()) {
            let after = |column: &Column| -> Option<Vec<&str>> {
                let piece = |row: usize| column.cells[row].as_ref()?.text.as_deref();
                texts.iter().zip(&rests).map(|((row, _), rest)| rest.strip_prefix(piece(*row)?)).collect()
            };
            let after_columns = self.columns().iter().filter_map(after).filter(|after| *after != rests);
            let after_common = || rests.iter().map(|rest| rest.strip_prefix(rests[0].chars().next()?)).collect();
            match after_columns.min_by_key(|after| after.concat().len()).or_else(after_common) {
                Some(after) => rests = after,
                None => return false,
            }
        }
        true
    }

    /// Closes the innermost table, and gives its own columns.
    pub fn close(&mut self) -> Vec<Column> {
        let mut columns = self.tables.pop().map(|table| table.columns).unwrap_or_default();
        columns.retain(|column| column.level == self.tables.len());
        columns
    }

    fn find(&self, values: &[(usize, Value)]) -> Option<usize> {
        let has = |column: &Column, (row, value): &(usize, Value)| {
            column.cells[*row].as_ref().is_some_and(|cell| cell.value == *value)
        };
        self.columns().iter().find(|column| values.iter().all(|value| has(column, value))).map(|column| column.number)
    }

    /// A column with these values in these rows. A new one goes in the outermost table that can hold it.
    pub fn column_for(&mut self, name: &str, mut values: Vec<(usize, Value)>) -> usize {
        if let Some(found) = self.find(&values) {
            return found;
        }
        let mut level = self.tables.len() - 1;
        while level > 0
            && let Some(outer) = in_outer_rows(&values, &self.tables[level].outer_rows)
        {
            (values, level) = (outer, level - 1);
        }
        self.add(level, name, values)
    }

    fn add(&mut self, level: usize, name: &str, values: Vec<(usize, Value)>) -> usize {
        self.columns_made += 1;
        let mut cells = vec![None; self.tables[level].outer_rows.len()];
        for (row, value) in values {
            cells[row] = Some(Cell::new(value));
        }
        let mut column = Column { number: self.columns_made, name: formula::stem(name), level, cells };
        for at in level..self.tables.len() {
            let inner = seen_from(&column, self.tables.get(at + 1).map_or(&[], |inner| &inner.outer_rows));
            self.tables[at].columns.push(std::mem::replace(&mut column, inner));
        }
        self.columns_made
    }
}

fn seen_from(column: &Column, outer_rows: &[usize]) -> Column {
    let cells = outer_rows.iter().map(|&outer| column.cells[outer].clone()).collect();
    Column { number: column.number, name: column.name.clone(), level: column.level, cells }
}

/// The same values by the rows of the outer table, if each of those has only one.
fn in_outer_rows(values: &[(usize, Value)], outer_rows: &[usize]) -> Option<Vec<(usize, Value)>> {
    let mut outer = IndexMap::new();
    for (row, value) in values {
        if *outer.entry(outer_rows[*row]).or_insert(value) != value {
            return None;
        }
    }
    Some(outer.into_iter().map(|(row, value)| (row, value.clone())).collect())
}
