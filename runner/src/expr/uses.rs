//! What an expression refers to, found without evaluating it.

use super::builtins::environment::{check_filter_name, check_test_name};
use super::builtins::filters::test_name_position;
use super::builtins::functions::Function;
use super::error::Result;
use super::fragment::Fragment;
use super::syntax::tree::{Call, Comparison, Kind, Link, LinkKind, Node};

/// Something an expression refers to.
#[derive(Debug, Clone, PartialEq)]
pub enum Use {
    /// `name` or `name.field`. `optional` when the expression asks whether it is defined.
    Variable { name: String, field: Option<String>, optional: bool },
    /// `line(...)` or `at(...)` with constant arguments.
    Marker { text: String, file: Option<String> },
    /// `'name' in target.features`
    Feature(String),
    /// `target.name == 'name'`, or one of the names in `target.name in [...]`.
    Target(String),
}

/// Adds the uses in `node`, and refuses a function, a filter or a test that does not exist.
pub fn collect(node: &Node, uses: &mut Vec<Use>) -> Result<()> {
    let mut children = node.children();
    match &node.kind {
        Kind::Variable(name) => uses.push(variable(name, &[])),
        Kind::Function(call) => match (Function::named(&call.name)?, call.literal_text(0)) {
            (Function::Line | Function::At, _) => uses.extend(marker(call)),
            (Function::Regex, Some(text)) => drop(Fragment::checked(text.to_string())?),
            _ => {}
        },
        Kind::Chain { subject, links } => {
            links.iter().try_for_each(check_names)?;
            if let Kind::Variable(name) = &subject.kind {
                uses.push(variable(name, links));
                // That was the first child.
                children.remove(0);
            }
            if let [field, Link { kind: LinkKind::Test { call, .. }, .. }] = links.as_slice()
                && is_field(subject, field, "target", "name")
                && matches!(call.name.as_str(), "eq" | "equalto" | "ne" | "in")
            {
                uses.extend(call.arguments.iter().flat_map(|argument| literal_texts(&argument.node)).map(Use::Target));
            }
            if let [Link { kind: LinkKind::Test { call, .. }, .. }] = links.as_slice()
                && call.name == "in"
                && call.arguments.iter().any(|argument| reads(&argument.node, "target", "features"))
            {
                uses.extend(literal_texts(subject).into_iter().map(Use::Feature));
            }
        }
        Kind::Compare { first, rest } => {
            let mut left = &**first;
            for operand in rest {
                uses.extend(compared_names(left, operand.operator, &operand.node));
                left = &operand.node;
            }
        }
        _ => {}
    }
    children.into_iter().try_for_each(|child| collect(child, uses))
}

/// The features and targets that a comparison names.
fn compared_names(left: &Node, comparison: Comparison, right: &Node) -> Vec<Use> {
    let is_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
    let is_membership = matches!(comparison, Comparison::In | Comparison::NotIn);
    let named = |node, make: fn(String) -> Use| literal_texts(node).into_iter().map(make).collect();
    if is_membership && reads(right, "target", "features") {
        named(left, Use::Feature)
    } else if reads(left, "target", "name") && (is_equality || is_membership && right.literal_text().is_none()) {
        named(right, Use::Target)
    } else if is_equality && reads(right, "target", "name") {
        named(left, Use::Target)
    } else {
        Vec::new()
    }
}

/// Whether the node is `table.field`.
pub fn reads(node: &Node, table: &str, field: &str) -> bool {
    matches!(&node.kind, Kind::Chain { subject, links } if links.len() == 1 && is_field(subject, &links[0], table, field))
}

fn is_field(subject: &Node, link: &Link, table: &str, field: &str) -> bool {
    matches!(&subject.kind, Kind::Variable(name) if name == table)
        && matches!(&link.kind, LinkKind::Item(key) if key.literal_text() == Some(field))
}

/// A string literal, or those in a list.
fn literal_texts(node: &Node) -> Vec<String> {
    match &node.kind {
        Kind::List(items) | Kind::Tuple(items) => items.iter().flat_map(literal_texts).collect(),
        _ => Vec::from_iter(node.literal_text().map(str::to_string)),
    }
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
