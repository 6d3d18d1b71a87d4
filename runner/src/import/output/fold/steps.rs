//! One list of steps for the lists that several calls or turns have.

use std::collections::{HashMap, HashSet};
use std::mem::take;

use indexmap::{IndexMap, IndexSet};

use super::conditions::separating;
use super::strings::Strings;
use super::table::{Column, Tables, placeholder, placeholders};
use super::tree::{self, Kind, Node};
use crate::import::formula::{Formula, free_name, is_name, without_number};
use crate::import::steps::{Action, Command, Draft, Input, Part, Place, Proc, Repeat, Scope, Value, edit_all, flatten};
use crate::import::template;
use crate::import::tokens::{Steady, Syntax, split_at_fixed};

/// The same step in some of the rows.
type Alike<'n> = Vec<(usize, &'n Node)>;

pub struct Folder<'a> {
    scopes: &'a [Scope],
    /// The scenario's variables, which no parameter or loop variable may hide.
    variables: &'a HashSet<String>,
    procs: &'a IndexMap<String, Proc>,
    /// What an argument may hold. A loop's rows hold no variable, which would keep all of them out of the results' names.
    steady: Steady,
    tables: Tables,
    strings: Strings,
}

impl<'a> Folder<'a> {
    pub fn new(scopes: &'a [Scope], variables: &'a HashSet<String>, procs: &'a IndexMap<String, Proc>) -> Self {
        Folder {
            scopes,
            variables,
            procs,
            steady: Steady::new(),
            tables: Tables::default(),
            strings: Strings::default(),
        }
    }

    pub fn scenario(mut self, nodes: &[Node]) -> Vec<Draft> {
        self.steps(&[(0, nodes)])
    }

    /// The proc for these calls, and the arguments of each.
    pub fn proc(mut self, calls: &[(usize, Vec<Node>)]) -> (Proc, Vec<Vec<(String, Value)>>) {
        self.steady = self.steady_in(calls.iter().flat_map(|(_, body)| tree::all(body)));
        self.tables.open(&Vec::from_iter(calls.iter().map(|(scope, _)| (0, &self.scopes[*scope]))), &self.steady);
        let mut steps = self.steps(&Vec::from_iter(calls.iter().map(|(_, body)| &body[..]).enumerate()));
        let columns = self.close_table(&mut steps);
        let mut params = Vec::new();
        let bound = bound_in(&steps);
        for column in &columns {
            let is_free = |name: &str| self.is_free(name, &bound) && !params.iter().any(|own| own == name);
            params.push(free_name(if column.name == "re" { "pattern" } else { &column.name }, is_free));
        }
        name_columns(&mut steps, &columns, &params);
        let arguments = |row| params.iter().cloned().zip(columns.iter().map(|column| column.value(row))).collect();
        let arguments = (0..calls.len()).map(arguments).collect();
        (Proc { params, defaults: Vec::new(), steps }, arguments)
    }

    /// The variables that neither the nodes nor the procs that they call set.
    fn steady_in<'n>(&self, nodes: impl Iterator<Item = &'n Node>) -> Steady {
        let mut steady = self.variables.clone();
        steady.extend(["scratch", "programs"].map(String::from));
        let (mut steps, mut called) = (Vec::from_iter(nodes.map(|node| &node.step)), HashSet::new());
        while let Some(step) = steps.pop() {
            step.sets().into_iter().for_each(|name| _ = steady.remove(name));
            if let Action::Call { proc, .. } = &step.action
                && called.insert(proc)
            {
                steps.extend(self.procs.get(proc).into_iter().flat_map(|proc| flatten(&proc.steps)));
            }
        }
        steady
    }

    fn is_free(&self, name: &str, bound: &HashSet<String>) -> bool {
        (is_name(name) || name.starts_with('_')) && !self.variables.contains(name) && !bound.contains(name)
    }

    /// The columns of the innermost table that `steps` use.
    fn close_table(&mut self, steps: &mut [Draft]) -> Vec<Column> {
        let mut used = HashSet::new();
        edit_texts(steps, &mut |text| used.extend(placeholders(text)));
        let mut columns = self.tables.close();
        columns.retain(|column| used.contains(&column.number));
        columns
    }

    fn steps(&mut self, lists: &[(usize, &[Node])]) -> Vec<Draft> {
        let mut steps = Vec::new();
        for alike in align(lists, &self.steady) {
            let folded = match self.step(&alike) {
                Some(step) => vec![(alike, step)],
                None => self.each_by_itself(alike),
            };
            for (alike, mut step) in folded {
                if alike.len() < lists.len() {
                    let yes: IndexSet<usize> = alike.iter().map(|(row, _)| *row).collect();
                    let no: Vec<usize> = lists.iter().map(|(row, _)| *row).filter(|row| !yes.contains(row)).collect();
                    step.when.insert(0, separating(&mut self.tables, &Vec::from_iter(yes), &no));
                }
                steps.push(step);
            }
        }
        steps
    }

    /// For steps that no holes can unify: one for each way in which they are written.
    fn each_by_itself<'n>(&mut self, alike: Alike<'n>) -> Vec<(Alike<'n>, Draft)> {
        let mut ways = IndexMap::<&Draft, Alike>::new();
        alike.into_iter().for_each(|(row, node)| ways.entry(&node.step).or_default().push((row, node)));
        let with_step = |same: Alike<'n>| {
            let step = self.with_children(same[0].1.step.clone(), &same);
            (same, step)
        };
        ways.into_values().map(with_step).collect()
    }

    fn step(&mut self, alike: &Alike) -> Option<Draft> {
        let mut step = alike[0].1.step.clone();
        if alike.iter().any(|(_, node)| node.step != step) {
            let has_name = alike.iter().any(|(_, node)| node.step.name.is_some());
            let spelt = |step: &Draft| if has_name { with_name(step) } else { step.clone() };
            step = self.unify(alike.iter().map(|(row, node)| (*row, spelt(&node.step))).collect())?;
        }
        let mut comments = alike.iter().map(|(_, node)| &node.step.comments.0);
        step.comments.0 = comments.find(|comments| !comments.is_empty()).cloned().unwrap_or_default();
        Some(self.with_children(step, alike))
    }

    fn with_children(&mut self, mut step: Draft, alike: &Alike) -> Draft {
        if alike[0].1.kind == Kind::Loop {
            step.action = self.repetition(alike);
        } else if let Some(children) = step.children_mut() {
            *children = self.steps(&Vec::from_iter(alike.iter().map(|(row, node)| (*row, &node.children[..]))));
        }
        step
    }

    /// The steps have one outline, so their parts correspond.
    fn unify(&mut self, steps: Vec<(usize, Draft)>) -> Option<Draft> {
        let mut unified = steps[0].1.clone();
        let names = column_names(&unified);
        let name_part = unified.name.as_ref().map(|_| names.len() - 1);
        let parts: Vec<_> = steps.iter().map(|(row, step)| (*row, step.parts())).collect();
        for (at, (part, name)) in unified.parts_mut().into_iter().zip(&names).enumerate() {
            let (mut texts, mut formulas, mut values) = (Vec::new(), Vec::new(), Vec::new());
            for (row, parts) in &parts {
                match *parts.get(at)? {
                    Part::Text(text) | Part::Pattern(text) => texts.push((*row, text.as_str())),
                    Part::Formula(formula) => formulas.push((*row, formula.clone())),
                    Part::Value(value) => values.push((*row, value)),
                }
            }
            // A result's name would not show an argument that holds a path or an address.
            let (tables, steady) =
                (&mut self.tables, if Some(at) == name_part { &Steady::new() } else { &self.steady });
            match part {
                Part::Text(text) => *text = self.strings.unify(tables, &texts, Syntax::Text, steady, name)?,
                Part::Pattern(text) => *text = self.strings.unify(tables, &texts, Syntax::Pattern, steady, name)?,
                Part::Formula(formula) => self.unify_formulas(formula, formulas)?,
                Part::Value(value) => *value = self.unify_values(&values, name)?,
            }
        }
        Some(unified)
    }

    fn unify_formulas(&mut self, unified: &mut Formula, mut formulas: Vec<(usize, Formula)>) -> Option<()> {
        let leaves: Vec<_> = formulas.iter_mut().map(|(row, formula)| (*row, formula.leaves())).collect();
        for (at, leaf) in unified.leaves().into_iter().enumerate() {
            if leaves.iter().all(|(_, own)| *own[at] == *leaf) {
                continue;
            }
            let value = |(row, own): &(usize, Vec<&mut Formula>)| match &*own[at] {
                Formula::Integer(number) => Some((*row, Value::Integer((*number).try_into().ok()?))),
                Formula::Text(text) => Some((*row, Value::Text(template::literal(text)))),
                Formula::Variable(name) => Some((*row, Value::Text(format!("${{{name}}}")))),
                _ => None,
            };
            let name = if let Formula::Variable(name) = leaf { without_number(name) } else { "wanted" };
            *leaf = placeholder(self.tables.column_for(name, leaves.iter().map(value).collect::<Option<_>>()?));
        }
        Some(())
    }

    fn unify_values(&mut self, values: &[(usize, &Value)], name: &str) -> Option<Value> {
        if values.iter().all(|(_, value)| *value == values[0].1) {
            return Some(values[0].1.clone());
        }
        let texts = values
            .iter()
            .map(|(row, value)| if let Value::Text(text) = value { Some((*row, text.as_str())) } else { None });
        if let Some(texts) = texts.collect::<Option<Vec<_>>>() {
            let text = self.strings.unify(&mut self.tables, &texts, Syntax::Text, &self.steady, name)?;
            // A string that is one hole has the type of that column, which must then be text.
            if template::hole_length(&text) != Some(text.len()) {
                return Some(Value::Text(text));
            }
        }
        Some(self.as_column(values, name))
    }

    fn as_column(&mut self, values: &[(usize, &Value)], name: &str) -> Value {
        let values = values.iter().map(|(row, value)| (*row, (*value).clone())).collect();
        Value::Text(format!("${{{}}}", placeholder(self.tables.column_for(name, values))))
    }

    /// One loop for the runs that several rows have of it.
    fn repetition(&mut self, runs: &Alike) -> Action {
        let turns: Vec<(usize, &Node)> =
            runs.iter().flat_map(|(row, run)| run.children.iter().map(|turn| (*row, turn))).collect();
        let scope_of = |turn: &Node| if let Kind::Turn(scope) = turn.kind { scope } else { 0 };
        let steady = take(&mut self.steady);
        let rows = Vec::from_iter(turns.iter().map(|(row, turn)| (*row, &self.scopes[scope_of(turn)])));
        self.tables.open(&rows, &self.steady);
        let mut steps = self.steps(&Vec::from_iter(turns.iter().map(|(_, turn)| &turn.children[..]).enumerate()));
        self.steady = steady;
        let columns = self.close_table(&mut steps);

        let mut fields: Vec<String> = Vec::new();
        for column in &columns {
            fields.push(free_name(&column.name, |name| !fields.iter().any(|own| own == name)));
        }
        let variable = self.loop_variable(&mut steps, &columns);
        let names: Vec<_> = match columns.len() {
            1 => vec![variable.clone()],
            _ => fields
                .iter()
                .zip(&columns)
                .map(|(field, column)| format!("{variable}.{field}{}", default_of(column)))
                .collect(),
        };
        name_columns(&mut steps, &columns, &names);

        let mut lists = IndexMap::<usize, Vec<Value>>::new();
        for (turn, (row, _)) in turns.iter().enumerate() {
            let list = lists.entry(*row).or_default();
            list.push(match &columns[..] {
                [] => Value::Integer(list.len() as i64),
                [only] => only.value(turn),
                _ => row_of(&fields, &columns, turn),
            });
        }
        let lists: Vec<_> = lists.into_iter().map(|(row, list)| (row, Value::List(list))).collect();
        let values = match lists.iter().all(|(_, list)| *list == lists[0].1) {
            true => lists[0].1.clone(),
            false => self.as_column(&Vec::from_iter(lists.iter().map(|(row, list)| (*row, list))), "rows"),
        };
        Action::Group { repeat: Some(Repeat::Values(variable, values)), steps }
    }

    /// A variable that starts with `_` stays out of the results' names. Any other gives them the prefix
    /// `NAME=VALUE`, and so takes the place of a group with that name.
    fn loop_variable(&self, steps: &mut Vec<Draft>, columns: &[Column]) -> String {
        let bound = bound_in(steps);
        let stem = match columns {
            [] => "turn",
            [only] => &only.name,
            _ => "row",
        };
        if let ([only], [group]) = (columns, &mut steps[..])
            && group.name == Some(format!("{stem}=${{{}}}", placeholder(only.number)))
            && group.when.is_empty()
            && self.is_free(stem, &bound)
            && let Action::Group { repeat: None, steps: inner } = &mut group.action
        {
            let mut inner = take(inner);
            inner.iter_mut().take(1).for_each(|first| drop(first.comments.0.splice(..0, take(&mut group.comments.0))));
            *steps = inner;
            return stem.into();
        }
        free_name(&format!("_{stem}"), |name| self.is_free(name, &bound))
    }
}

/// In a long table, a flag is written only in the rows where it is true.
fn is_sparse(column: &Column) -> bool {
    const LONG_TABLE: usize = 8;
    column.cells.len() >= LONG_TABLE && matches!(column.value(0), Value::Bool(_))
}

fn default_of(column: &Column) -> &'static str {
    if is_sparse(column) { " | default(false)" } else { "" }
}

/// The fields that this turn's steps read.
fn row_of(fields: &[String], columns: &[Column], turn: usize) -> Value {
    let is_read = |column: &Column| {
        column.cells[turn].as_ref().is_some_and(|cell| cell.value != Value::Bool(false) || !is_sparse(column))
    };
    let read = fields.iter().zip(columns).filter(|(_, column)| is_read(column));
    Value::Table(read.map(|(field, column)| (field.clone(), column.value(turn))).collect())
}

/// Finds the steps that correspond: those that one statement wrote, and that have one outline.
fn align<'n>(lists: &[(usize, &'n [Node])], steady: &Steady) -> Vec<Alike<'n>> {
    if let [(row, only)] = lists {
        return only.iter().map(|node| vec![(*row, node)]).collect();
    }
    let mut numbers = HashMap::<(&Place, bool, Draft), usize>::new();
    let mut aligned: Vec<(usize, Alike)> = Vec::new();
    for (row, nodes) in lists {
        let mut at = 0;
        for node in *nodes {
            let key = (&node.step.origin.0.place, node.kind == Kind::Loop, outline(&node.step, steady));
            let next_number = numbers.len();
            let number = *numbers.entry(key).or_insert(next_number);
            match aligned[at..].iter().position(|(own, _)| *own == number) {
                Some(skipped) => at += skipped,
                None => aligned.insert(at, (number, Vec::new())),
            }
            aligned[at].1.push((*row, node));
            at += 1;
        }
    }
    aligned.into_iter().map(|(_, alike)| alike).collect()
}

/// The step without all that a column could stand for.
fn outline(step: &Draft, steady: &Steady) -> Draft {
    let mut outline = with_name(step);
    let keep_fixed =
        |text: &mut String, syntax, steady: &Steady| *text = split_at_fixed(text, syntax, steady).0.concat();
    let mut name = outline.name.take();
    for part in outline.parts_mut() {
        match part {
            Part::Text(text) | Part::Value(Value::Text(text)) => keep_fixed(text, Syntax::Text, steady),
            Part::Pattern(pattern) => keep_fixed(pattern, Syntax::Pattern, steady),
            Part::Value(value) => *value = Value::Integer(0),
            Part::Formula(formula) => {
                for leaf in formula.leaves() {
                    match leaf {
                        Formula::Integer(number) => *number = 0,
                        Formula::Text(text) => text.clear(),
                        Formula::Variable(name) if steady.contains(name) && is_name(name) => name.clear(),
                        _ => {}
                    }
                }
            }
        }
    }
    name.iter_mut().for_each(|name| keep_fixed(name, Syntax::Text, &Steady::new()));
    Draft { name, ..outline }
}

/// A command that is its own name gets it spelt out, so that it corresponds to one with another name.
fn with_name(step: &Draft) -> Draft {
    match &step.action {
        Action::Command(Command { input: Input::Line(text), .. })
            if step.name.is_none() && !text.contains("${") && !text.contains('\n') =>
        {
            Draft { name: Some(text.trim().into()), ..step.clone() }
        }
        _ => step.clone(),
    }
}

/// What to call a new column for each of the step's parts.
fn column_names(step: &Draft) -> Vec<String> {
    let mut arguments = if let Action::Call { with, .. } = &step.action { with.iter() } else { [].iter() };
    let parts = step.parts();
    let name_of = |(at, part): (usize, &Part<_, _, _>)| match part {
        Part::Pattern(_) => "pattern".into(),
        Part::Value(_) => arguments.next().map_or("value".into(), |(name, _)| name.clone()),
        _ if step.name.is_some() && at + 1 == parts.len() => "name".into(),
        _ => "text".into(),
    };
    parts.iter().enumerate().map(name_of).collect()
}

/// The variables of the loops among `steps`.
fn bound_in(steps: &[Draft]) -> HashSet<String> {
    let groups = flatten(steps).into_iter().filter(|step| !step.children().is_empty());
    groups.flat_map(Draft::sets).map(String::from).collect()
}

fn name_columns(steps: &mut [Draft], columns: &[Column], names: &[String]) {
    edit_texts(steps, &mut |text| {
        for number in Vec::from_iter(placeholders(text)) {
            if let Some(at) = columns.iter().position(|column| column.number == number) {
                *text = text.replace(&placeholder(number).to_string(), &names[at]);
            }
        }
    });
}

/// Changes every string that may hold a placeholder.
fn edit_texts(steps: &mut [Draft], edit: &mut impl FnMut(&mut String)) {
    edit_all(steps, &mut |step| {
        for part in step.parts_mut() {
            match part {
                Part::Text(text) | Part::Pattern(text) => edit(text),
                Part::Value(value) => value.texts_mut().into_iter().for_each(&mut *edit),
                Part::Formula(formula) => {
                    for leaf in formula.leaves() {
                        if let Formula::Variable(name) = leaf {
                            edit(name);
                        }
                    }
                }
            }
        }
    });
}
