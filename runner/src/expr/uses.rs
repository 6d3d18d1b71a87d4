//! What an expression refers to, found without evaluating it.

use super::builtins::environment::{check_filter_name, check_test_name};
use super::builtins::filters::test_name_position;
use super::builtins::functions::Function;
use super::error::Result;
use super::syntax::tree::{Call, Kind, Link, LinkKind, Node};

/// Something an expression refers to.
#[derive(Debug, Clone, PartialEq)]
pub enum Use {
    /// `name` or `name.field`. `optional` when the expression asks whether it is defined.
    Variable { name: String, field: Option<String>, optional: bool },
    /// `line(...)` or `at(...)` with constant arguments.
    Marker { text: String, file: Option<String> },
}

/// Adds the uses in `node`, and refuses a function, a filter or a test that does not exist.
pub fn collect(node: &Node, uses: &mut Vec<Use>) -> Result<()> {
    let mut children = node.children();
    match &node.kind {
        Kind::Variable(name) => uses.push(variable(name, &[])),
        Kind::Function(call) => {
            if matches!(Function::named(&call.name)?, Function::Line | Function::At) {
                uses.extend(marker(call));
            }
        }
        Kind::Chain { subject, links } => {
            links.iter().try_for_each(check_names)?;
            if let Kind::Variable(name) = &subject.kind {
                uses.push(variable(name, links));
                // That was the first child.
                children.remove(0);
            }
        }
        _ => {}
    }
    children.into_iter().try_for_each(|child| collect(child, uses))
}

fn variable(name: &str, links: &[Link]) -> Use {
    let (field, after) = match links {
        [Link { kind: LinkKind::Item(key), .. }, after @ ..] if matches!(key.kind, Kind::Literal(_)) => {
            (key.literal_text().map(str::to_string), after)
        }
        _ => (None, links),
    };
    let optional = after.first().is_some_and(Link::accepts_undefined);
    Use::Variable { name: name.to_string(), field, optional }
}

fn marker(call: &Call) -> Option<Use> {
    let text = call.literal_text(0)?.to_string();
    let file = if call.arguments.len() > 1 { Some(call.literal_text(1)?.to_string()) } else { None };
    Some(Use::Marker { text, file })
}

fn check_names(link: &Link) -> Result<()> {
    match &link.kind {
        LinkKind::Filter(call) => check_filter(&call.name, call),
        LinkKind::Test { call, .. } => check_test_name(&call.name),
        LinkKind::Item(_) | LinkKind::Slice(_) => Ok(()),
    }
}

/// Also checks the names that are given as strings, as in `map('select', 'odd')`.
fn check_filter<'a>(mut name: &'a str, call: &'a Call) -> Result<()> {
    let mut next_argument = 0;
    while name == "map" {
        let Some(inner) = call.literal_text(next_argument) else { return Ok(()) };
        name = inner;
        next_argument += 1;
    }
    check_filter_name(name)?;
    let test = test_name_position(name).and_then(|position| call.literal_text(next_argument + position));
    test.map_or(Ok(()), check_test_name)
}
