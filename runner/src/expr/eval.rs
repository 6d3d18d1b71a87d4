//! Evaluates a syntax tree.

use super::builtins::arguments::Arguments;
use super::builtins::environment::ENVIRONMENT;
use super::builtins::fields::with_field_names;
use super::builtins::functions::Function;
use super::builtins::sorting::{Order, is_sorted_list, order_needed};
use super::builtins::{filters, operators, predicates};
use super::error::{Result, invalid};
use super::syntax::tree::{
    ArgumentKind, Branch, Call, Comparison, Entry, Kind, Link, LinkKind, Node, Operand, Operator, Slice,
};
use super::unanswered::Unanswered;
use super::uses::reads;
use super::value::compare::{Comparer, Subject, truth, version_like};
use super::value::limits::{admit, charge_items, finish, items_of};
use super::value::list::is_sequence;
use super::value::text::{mention, spelt_number};
use minijinja::value::{Tuple, ValueKind};
use minijinja::{State, Value};
use std::collections::HashMap;

pub type Vars = HashMap<String, Value>;

/// `node` may be any part of the tree that was parsed from `text`.
pub fn evaluate(node: &Node, text: &str, vars: &Vars) -> Result<Value> {
    let mut evaluator = Evaluator { state: ENVIRONMENT.empty_state(), text, vars };
    finish(evaluator.value(node)?)
}

pub fn not_defined(variable: &str) -> String {
    format!("`{variable}` is not defined")
}

/// A name, a field or an item that does not exist is an error, unless `default` or `is defined` comes next.
enum Found {
    Value(Value),
    /// With the message of that error.
    Missing(String),
}

impl Found {
    fn required(self) -> Result<Value> {
        match self {
            Found::Value(value) => Ok(value),
            Found::Missing(message) => Err(invalid(message)),
        }
    }

    fn or_undefined(self) -> Value {
        match self {
            Found::Value(value) => value,
            Found::Missing(_) => Value::UNDEFINED,
        }
    }
}

struct Evaluator<'a> {
    /// Holds the fuel, and calls minijinja's filters and tests.
    state: State<'static, 'static>,
    text: &'a str,
    vars: &'a Vars,
}

impl Evaluator<'_> {
    fn value(&mut self, node: &Node) -> Result<Value> {
        self.find(node)?.required()
    }

    fn condition(&mut self, node: &Node) -> Result<bool> {
        truth(&self.value(node)?, Subject::Value)
    }

    fn find(&mut self, node: &Node) -> Result<Found> {
        let value = match &node.kind {
            Kind::Variable(name) => return Ok(self.variable(name)),
            Kind::Chain { subject, links } => return self.chain(subject, links, Order::Matters),
            Kind::And(operands) => return self.first_that_is(false, operands),
            Kind::Or(operands) => return self.first_that_is(true, operands),
            Kind::If { branches, otherwise } => return self.conditional(branches, otherwise.as_deref()),
            Kind::Literal(value) => Ok(value.clone()),
            Kind::List(items) => self.sequence(items, Value::from),
            Kind::Tuple(items) => self.sequence(items, |items| Value::from(Tuple::from(items))),
            Kind::Table(entries) => self.table(entries),
            Kind::Function(call) => self.function(call),
            Kind::Negative(operand) => self.value(operand).and_then(operators::negative),
            Kind::Arithmetic { first, rest } => self.arithmetic(first, rest),
            Kind::Compare { first, rest } => self.compare(first, rest).map(Value::from),
            Kind::Not(operand) => self.condition(operand).map(|holds| Value::from(!holds)),
        };
        value.map(Found::Value)
    }

    fn variable(&self, name: &str) -> Found {
        match self.vars.get(name) {
            Some(value) => Found::Value(value.clone()),
            None => Found::Missing(not_defined(name)),
        }
    }

    fn sequence(&mut self, nodes: &[Node], make: fn(Vec<Value>) -> Value) -> Result<Value> {
        let mut items = Vec::new();
        for node in nodes {
            items.push(self.value(node)?);
        }
        admit(&self.state, make(items))
    }

    fn table(&mut self, entries: &[Entry]) -> Result<Value> {
        let mut pairs = Vec::new();
        for entry in entries {
            pairs.push((self.value(&entry.key)?, self.value(&entry.value)?));
        }
        admit(&self.state, Value::from_pairs(pairs))
    }

    fn function(&mut self, call: &Call) -> Result<Value> {
        let arguments = self.arguments(call, Found::required)?;
        let value = Function::named(&call.name)?.call(&mut self.state, self.vars, &arguments)?;
        admit(&self.state, value)
    }

    fn arithmetic(&mut self, first: &Node, rest: &[Operand<Operator>]) -> Result<Value> {
        let mut left = self.value(first)?;
        for Operand { operator, node } in rest {
            let result = operators::binary(left, *operator, self.value(node)?)?;
            left = admit(&self.state, result)?;
        }
        Ok(left)
    }

    fn compare(&mut self, first: &Node, rest: &[Operand<Comparison>]) -> Result<bool> {
        let compares_sorted_lists = is_sorted_list(first)
            && rest.iter().all(|operand| {
                matches!(operand.operator, Comparison::Equal | Comparison::NotEqual) && is_sorted_list(&operand.node)
            });
        let order = if compares_sorted_lists { Order::Any } else { Order::Matters };
        let mut left = self.operand(first, order)?;
        let mut left_node = first;
        for Operand { operator, node } in rest {
            let right = self.operand(node, order)?;
            let side = |node, value: &Value, other| match reads(node, "debugger", "version") {
                true => version_like(value, *operator, other),
                false => value.clone(),
            };
            let comparer = Comparer { state: &self.state, subject: Subject::Value };
            if !comparer.holds(&side(left_node, &left, &right), *operator, &side(node, &right, &left))? {
                return Ok(false);
            }
            (left, left_node) = (right, node);
        }
        Ok(true)
    }

    fn operand(&mut self, node: &Node, order: Order) -> Result<Value> {
        match &node.kind {
            Kind::Chain { subject, links } => self.chain(subject, links, order)?.required(),
            _ => self.value(node),
        }
    }

    /// `and` gives its first false operand and `or` its first true one, or else their last.
    fn first_that_is(&mut self, wanted: bool, operands: &[Node]) -> Result<Found> {
        let (last, others) = operands.split_last().expect("`and` and `or` have operands");
        for operand in others {
            let value = self.value(operand)?;
            if truth(&value, Subject::Value)? == wanted {
                return Ok(Found::Value(value));
            }
        }
        self.find(last)
    }

    fn conditional(&mut self, branches: &[Branch], otherwise: Option<&Node>) -> Result<Found> {
        for branch in branches {
            if self.condition(&branch.condition)? {
                return self.find(&branch.value);
            }
        }
        match otherwise {
            Some(node) => self.find(node),
            None => operators::without_else().map(Found::Value),
        }
    }

    /// `order` is what the chain's result owes to its user.
    fn chain(&mut self, subject: &Node, links: &[Link], order: Order) -> Result<Found> {
        let mut found = match &subject.kind {
            Kind::List(items) if links.first().is_some_and(selects_defined) => self.list_with_gaps(items)?,
            _ => self.find(subject)?,
        };
        for (index, link) in links.iter().enumerate() {
            let input = if link.accepts_undefined() { found.or_undefined() } else { found.required()? };
            let written = &self.text[subject.span.start..link.end];
            found = match &link.kind {
                LinkKind::Item(key) => self.item(&input, key, written),
                LinkKind::Slice(slice) => self.slice(input, slice),
                LinkKind::Filter(call) => {
                    self.filter(&input, link, call, order_needed(&links[index + 1..], order), written)
                }
                LinkKind::Test { call, negated } => self.test(&input, call, *negated),
            }?;
        }
        Ok(found)
    }

    fn list_with_gaps(&mut self, nodes: &[Node]) -> Result<Found> {
        let mut items = Vec::new();
        for node in nodes {
            items.push(self.find(node)?.or_undefined());
        }
        admit(&self.state, Value::from(items)).map(Found::Value)
    }

    fn item(&mut self, container: &Value, key: &Node, written: &str) -> Result<Found> {
        let key = self.value(key)?;
        let item = container.get_item(&key)?;
        if let Some(Unanswered(message)) = item.downcast_object_ref() {
            return Err(invalid(message));
        }
        if item.is_undefined() { self.missing_item(container, &key, written) } else { Ok(Found::Value(item)) }
    }

    /// A key of the wrong type is an error that `default` must not hide.
    fn missing_item(&self, container: &Value, key: &Value, written: &str) -> Result<Found> {
        let message = format!("`{written}` is not defined");
        if container.kind() == ValueKind::Map {
            if key.is_number() || spelt_number(key).is_some() {
                Comparer { state: &self.state, subject: Subject::Value }.check_absent(key, container)?;
            }
            return Ok(Found::Missing(with_field_names(message, &key.to_string(), container)));
        }
        if spelt_number(key).is_some() {
            return Err(invalid(format!("the index {} is text; write `x | int`", mention(key))));
        }
        Ok(Found::Missing(match container.len() {
            Some(length) if is_sequence(container) && key.is_number() => {
                format!("{message}: the list's length is {length}")
            }
            _ => message,
        }))
    }

    fn slice(&mut self, input: Value, slice: &Slice) -> Result<Found> {
        let mut bound = |node: &Option<Node>| node.as_ref().map_or(Ok(Value::from(())), |node| self.value(node));
        let bounds = [bound(&slice.start)?, bound(&slice.stop)?, bound(&slice.step)?];
        admit(&self.state, operators::slice(input, bounds)?).map(Found::Value)
    }

    fn filter(&mut self, input: &Value, link: &Link, call: &Call, order: Order, written: &str) -> Result<Found> {
        // In `a | default(env.B) | default('c')`, the first fallback may be missing too.
        let take = if link.accepts_undefined() { |found: Found| Ok(found.or_undefined()) } else { Found::required };
        let arguments = self.arguments(call, take)?;
        let output = filters::apply(&mut self.state, &call.name, input, &arguments, order)?;
        if !output.is_undefined() {
            return Ok(Found::Value(output));
        }
        let reason = if input.len() == Some(0) { format!(": `{}` got no items", call.name) } else { String::new() };
        Ok(Found::Missing(format!("`{written}` is undefined{reason}; write `| default(...)` if that may be")))
    }

    fn test(&mut self, input: &Value, call: &Call, negated: bool) -> Result<Found> {
        let arguments = self.arguments(call, Found::required)?;
        let passes = predicates::perform(&mut self.state, &call.name, input, &arguments, Subject::Value)?;
        Ok(Found::Value(Value::from(passes != negated)))
    }

    /// `take` decides what becomes of an argument that is missing.
    fn arguments(&mut self, call: &Call, take: fn(Found) -> Result<Value>) -> Result<Arguments> {
        let mut arguments = Arguments::default();
        for argument in &call.arguments {
            let value = take(self.find(&argument.node)?)?;
            self.add_argument(&mut arguments, &argument.kind, value)?;
        }
        Ok(arguments)
    }

    fn add_argument(&self, arguments: &mut Arguments, kind: &ArgumentKind, value: Value) -> Result<()> {
        match kind {
            ArgumentKind::Positional => arguments.positional.push(value),
            ArgumentKind::Named(name) => drop(arguments.named.insert(name.clone(), value)),
            ArgumentKind::SpreadList => {
                charge_items(&self.state, value.len().unwrap_or(0))?;
                arguments.positional.extend(items_of(&value)?);
            }
            ArgumentKind::SpreadTable if value.kind() == ValueKind::Map => {
                for key in value.try_iter()? {
                    arguments.named.insert(key.to_string(), value.get_item(&key)?);
                }
            }
            ArgumentKind::SpreadTable => {
                return Err(invalid(format!("`**` needs a table, but got {}", mention(&value))));
            }
        }
        Ok(())
    }
}

/// As in `[env.A, env.B] | select('defined')`, where the list is meant to have gaps.
fn selects_defined(link: &Link) -> bool {
    link.filter().is_some_and(|call| {
        matches!(call.name.as_str(), "select" | "reject")
            && matches!(call.literal_text(0), Some("defined" | "undefined"))
    })
}
