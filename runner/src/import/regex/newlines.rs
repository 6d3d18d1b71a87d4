//! Moves a pattern from CRLF text to LF text.
//!
//! A CR becomes the empty position before the LF. Most patterns spell `\r\n` and simply lose the
//! `\r`, but any atom that matches CR may stand for that position: `done.\n` matches "done\r\n".

use super::{Item, Node, Repeat};

/// Whether the next required character is an LF.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Lf {
    Never,
    Always,
    Maybe,
}

pub fn to_lf(nodes: &[Node]) -> Vec<Node> {
    sequence(nodes, Lf::Never)
}

/// Whether two repeats that each need a character could both count one CR, which an LF text has only as a position.
pub fn compete_for_line_end(nodes: &[Node]) -> bool {
    let is_wildcard = |node: &Node| node.atom().accepts('\r') && !node.atom().is_newline() && !node.is_optional();
    let required: Vec<&Node> = nodes.iter().filter(|node| !node.is_optional()).collect();
    let competes = |pair: &[&Node]| pair.iter().all(|node| is_wildcard(node) && matches!(node, Node::Repeat(_)));
    let in_group = |node: &Node| match node.atom() {
        Node::Group { branches, .. } => branches.iter().any(|nodes| compete_for_line_end(nodes)),
        _ => false,
    };
    required.windows(2).any(competes) || nodes.iter().any(in_group)
}

/// A dot between two plain characters is one character of their line. It cannot be a line end, which has two.
pub fn keep_lone_dots_in_line(nodes: &mut [Node]) {
    let is_in_line = |node: &Node| matches!(node, Node::Char(c) if *c != '\n') || matches!(node, Node::Hole { .. });
    for at in 1..nodes.len().saturating_sub(1) {
        if nodes[at] == Node::Any && is_in_line(&nodes[at - 1]) && is_in_line(&nodes[at + 1]) {
            nodes[at] = Node::Set { negated: true, items: vec![Item::Range('\n', '\n')] };
        }
    }
}

fn sequence(nodes: &[Node], after: Lf) -> Vec<Node> {
    let mut lowered: Vec<Node> = Vec::new();
    let (mut lf, mut cr_is_taken) = (after, false);
    // Optional text lies between the node and the next required one.
    let mut is_apart = false;
    for (at, node) in nodes.iter().enumerate().rev() {
        let is_wildcard = *node == Node::Any && lf == Lf::Maybe && !spans_line_end(nodes, at);
        // One line end has one CR, and the node after this may have taken it.
        let needs_own_lf = cr_is_taken && *node != Node::Any && node.atom().accepts('\n');
        // A dot is as good as absent before optional text. Anything else must then end its line.
        let next = if lf == Lf::Always && is_apart && *node.atom() != Node::Any { Lf::Maybe } else { lf };
        let new = match leaves_lf_to_next(&nodes[at..]) {
            true => Node::Char('\n'),
            false => lower(node, if is_wildcard || needs_own_lf { Lf::Never } else { next }),
        };
        if !node.is_optional() {
            cr_is_taken = new.is_optional();
        }
        let before_lf = lowered.last().is_some_and(|n| *n.atom() == Node::Char('\n') && !n.is_optional());
        let before_anything = lowered.last().is_some_and(Node::is_anything);
        let redundant = match &new {
            Node::LineEnd => before_lf,
            Node::Repeat(r) if r.min == 0 && r.node == Node::Any => before_anything,
            Node::Repeat(r) if r.min == 0 && r.node == Node::Char('\n') => {
                lowered.last() == Some(&Node::Char('\n').repeat(1, None))
            }
            _ => node.is_optional() && *node.atom() == Node::Char('\r'),
        };
        if !redundant {
            lowered.push(new);
        }
        is_apart = node.is_optional() && (is_apart || !node.atom().is_newline());
        lf = first(node, lf);
    }
    lowered.reverse();
    lowered
}

/// In `a\r[^\r]*b` the class takes the LF. Its LF form keeps to one line, so the CR must stand for the line end.
fn leaves_lf_to_next(nodes: &[Node]) -> bool {
    let [Node::Char('\r'), class @ Node::Repeat(_), after, ..] = nodes else { return false };
    let takes_only_lf = class.atom().accepts('\n') && !class.atom().accepts('\r') && !class.atom().is_newline();
    takes_only_lf && class.is_optional() && first(after, Lf::Maybe) == Lf::Never
}

/// Two dots may be meant for a CRLF. After a space, or in a longer run, they are wildcards.
fn spans_line_end(nodes: &[Node], at: usize) -> bool {
    let before = at.checked_sub(1).map(|i| &nodes[i]);
    !matches!(before, Some(Node::Any | Node::Char(' '))) && nodes.get(at + 2) != Some(&Node::Any)
}

fn first(node: &Node, after: Lf) -> Lf {
    match node {
        _ if node.is_optional() && node.atom().is_newline() && after == Lf::Never => Lf::Maybe,
        _ if node.is_optional() => after,
        Node::Repeat(repeat) => first(&repeat.node, after),
        Node::Group { branches, .. } => branches
            .iter()
            .map(|nodes| nodes.iter().rfold(after, |next, node| first(node, next)))
            .reduce(|a, b| if a == b { a } else { Lf::Maybe })
            .unwrap_or(after),
        _ if !node.accepts('\n') => Lf::Never,
        _ if node.is_newline() => Lf::Always,
        _ => Lf::Maybe,
    }
}

fn lower(node: &Node, next: Lf) -> Node {
    let lowered = match node {
        Node::Group { capture, branches } => {
            let branches = branches.iter().map(|nodes| sequence(nodes, next)).collect();
            return Node::Group { capture: *capture, branches };
        }
        Node::Repeat(repeat) => lower_repeat(repeat, next),
        atom => without_cr(atom),
    };
    let may_be_cr = node.atom().accepts('\r') && !node.is_optional() && lowered != Node::LineEnd;
    match (next, lowered) {
        (Lf::Always, Node::Repeat(r)) if may_be_cr => {
            Node::Repeat(Box::new(Repeat { min: r.min - 1, count: None, ..*r }))
        }
        (Lf::Always, atom) if may_be_cr => atom.repeat(0, Some(1)),
        (Lf::Maybe, lowered) if may_be_cr && matches!(node, Node::Repeat(r) if r.min > 1) => lowered,
        (Lf::Maybe, lowered) if may_be_cr => Node::either(vec![vec![lowered], vec![Node::LineEnd]]),
        (_, lowered) => lowered,
    }
}

fn lower_repeat(repeat: &Repeat, next: Lf) -> Node {
    let node = match &repeat.node {
        group @ Node::Group { .. } => lower(group, next),
        atom => without_cr(atom),
    };
    if node == Node::LineEnd {
        return if repeat.min == 0 { Node::either(vec![Vec::new()]) } else { node };
    }
    let mut lowered = Repeat { node, ..repeat.clone() };
    if repeat.node.is_newline() && repeat.node.accepts('\r') {
        (lowered.min, lowered.max, lowered.count) =
            (repeat.min.div_ceil(2), repeat.max.map(|max| max.div_ceil(2)), None);
    }
    Node::Repeat(Box::new(lowered))
}

fn without_cr(atom: &Node) -> Node {
    const CR: Item = Item::Range('\r', '\r');
    const LF: Item = Item::Range('\n', '\n');
    match atom {
        _ if atom.is_newline() && atom.accepts('\n') => Node::Char('\n'),
        _ if atom.is_newline() => Node::LineEnd,
        Node::Set { negated, items } if items.contains(&CR) => {
            let mut items: Vec<_> = items.iter().copied().filter(|item| *item != CR).collect();
            // What cannot pass a CR cannot leave its line.
            if *negated && !items.contains(&LF) {
                items.push(LF);
            }
            Node::Set { negated: *negated, items }
        }
        other => other.clone(),
    }
}
