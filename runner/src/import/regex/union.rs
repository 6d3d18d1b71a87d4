//! Puts patterns together, one after the other or as alternatives, in the plainest form.

use super::inclusion::includes;
use super::{Item, LF, Node, Repeat};

/// `None` matches nothing.
pub type Pattern = Option<Vec<Node>>;

pub fn then(first: &Pattern, second: &Pattern) -> Pattern {
    let second = second.as_ref()?;
    let mut nodes = first.clone()?;
    for node in second {
        match nodes.last_mut().and_then(|last| Some((merged(last, node)?, last))) {
            Some((both, last)) => *last = both,
            None => nodes.push(node.clone()),
        }
    }
    Some(nodes)
}

/// One node for `\n*\n`, `\n*\n+` or `.*.*`.
fn merged(first: &Node, second: &Node) -> Option<Node> {
    let is_line_end = *first.atom() == Node::Char('\n');
    if first.atom() != second.atom() || !(is_line_end || *first.atom() == Node::Any) {
        return None;
    }
    let is_star = |node: &Node| matches!(node, Node::Repeat(repeat) if repeat.min == 0 && repeat.max.is_none());
    match if is_star(first) { second } else { Some(first).filter(|_| is_star(second))? } {
        Node::Repeat(repeat) => Some(Node::Repeat(Box::new(Repeat { max: None, count: None, ..*repeat.clone() }))),
        single => is_line_end.then(|| single.clone().repeat(1, None)),
    }
}

pub fn or(first: Pattern, second: Pattern) -> Pattern {
    match (first, second) {
        (Some(first), Some(second)) => Some(union(&first, &second)),
        (only, None) | (None, only) => only,
    }
}

pub fn common_start(first: &[Node], second: &[Node]) -> usize {
    first.iter().zip(second).take_while(|(a, b)| a == b).count()
}

fn union(first: &[Node], second: &[Node]) -> Vec<Node> {
    let start = common_start(first, second);
    let end = first[start..].iter().rev().zip(second[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let middle = |nodes: &'_ [Node], start: usize, end: usize| nodes[start..nodes.len() - end].to_vec();
    // A neighbour such as `.*` may make up for the difference.
    let [wide_first, wide_second] =
        [first, second].map(|nodes| middle(nodes, start.saturating_sub(1), end.saturating_sub(1)));
    if includes(&wide_first, &wide_second) {
        return first.to_vec();
    } else if includes(&wide_second, &wide_first) {
        return second.to_vec();
    }
    let either = choice(middle(first, start, end), middle(second, start, end));
    [&first[..start], &[either], &first[first.len() - end..]].concat()
}

fn choice(first: Vec<Node>, second: Vec<Node>) -> Node {
    match (&first[..], &second[..]) {
        ([], only) | (only, []) => as_one(only).repeat(0, Some(1)),
        ([Node::Dot], [Node::Char('\n')]) => Node::Any,
        ([Node::Set { negated, items }], [Node::Char('\n')]) if !negated || items.contains(&LF) => {
            let others = items.iter().copied().filter(|item| *item != LF);
            let items: Vec<Item> = others.chain((!negated).then_some(LF)).collect();
            if items.is_empty() { Node::Any } else { Node::Set { negated: *negated, items } }
        }
        // A capture may stand only once.
        ([Node::Group { capture, branches }], [Node::Group { capture: other, branches: more }]) if capture == other => {
            let mut branches = branches.clone();
            more.iter().for_each(|branch| add_branch(&mut branches, branch));
            Node::Group { capture: *capture, branches }
        }
        _ => Node::either(vec![first, second]),
    }
}

/// Joins it to the branch that it is most like.
fn add_branch(branches: &mut Vec<Vec<Node>>, new: &[Node]) {
    if branches.iter().any(|branch| includes(branch, new)) {
        return;
    }
    let is_alone = branches.len() == 1;
    match branches.iter_mut().max_by_key(|branch| common_start(branch, new)) {
        Some(branch) if is_alone || common_start(branch, new) > 0 => *branch = union(branch, new),
        _ => branches.push(new.to_vec()),
    }
}

/// A node that can take a quantifier.
pub fn as_one(nodes: &[Node]) -> Node {
    match nodes {
        [only @ (Node::Char(_) | Node::Any | Node::Dot | Node::Set { .. } | Node::Group { .. })] => only.clone(),
        _ => Node::either(vec![nodes.to_vec()]),
    }
}
