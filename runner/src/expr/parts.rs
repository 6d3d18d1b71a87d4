//! The values inside an expression, to show why it is false.

use super::eval::{Vars, evaluate};
use super::syntax::tree::{Kind, Node};
use minijinja::value::ValueKind;

/// A line such as `rows | length = 3` for each computed part, from the outside in. The whole, plain
/// variables and constants are left out, and so is a part that has no value, as after a false `and`.
pub fn describe(tree: &Node, text: &str, vars: &Vars) -> Vec<String> {
    let mut lines = Vec::new();
    let mut nodes: Vec<&Node> = tree.children().into_iter().rev().collect();
    while let Some(node) = nodes.pop() {
        if matches!(node.kind, Kind::Variable(_)) || is_constant(node) {
            continue;
        }
        if let Ok(value) = evaluate(node, text, vars) {
            let written = text[node.span.clone()].trim();
            // After a comparison, `= True` would read as more of it.
            lines.push(match value.kind() {
                ValueKind::Bool => format!("{written} is {}", value.is_true()),
                _ => format!("{written} = {value:?}"),
            });
        }
        nodes.extend(node.children().into_iter().rev());
    }
    lines
}

fn is_constant(node: &Node) -> bool {
    !matches!(node.kind, Kind::Variable(_) | Kind::Function(_)) && node.children().into_iter().all(is_constant)
}
