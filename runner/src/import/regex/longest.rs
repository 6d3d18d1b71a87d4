//! Tcl takes the longest alternative that matches, and Rust the first. Whether a pattern matches is the same in
//! both, but what it captures is not.

use super::{Node, Regex, any_part};

impl Regex {
    /// Refuses a pattern whose match, or one of whose groups up to `last_group`, may be other text in Tcl.
    /// Without a `last_group`, all of the match counts.
    pub fn check_captures(&self, last_group: Option<usize>) -> Result<(), String> {
        let has_group =
            |node: &Node| any_part(node, &|part| matches!(part, Node::Group { capture, .. } if *capture == last_group));
        let end = last_group.and_then(|_| self.nodes.iter().position(has_group)).map_or(self.nodes.len(), |at| at + 1);
        if (0..end).any(|at| is_ambiguous(&self.nodes[at], &[&self.nodes[at + 1..]])) {
            return Err("a pattern captures with alternatives of which Tcl takes the longest".into());
        }
        // The first quantifier decides whether Tcl wants the whole match short or long.
        let mut laziness = Vec::new();
        for node in &self.nodes {
            node.visit(&mut |part| {
                if let Node::Repeat(repeat) = part
                    && repeat.max != Some(repeat.min)
                {
                    laziness.push(repeat.lazy);
                }
            });
        }
        let has_fixed_end = self.ends_at_prompt() || self.nodes.last() == Some(&Node::End);
        if !has_fixed_end && hides_optional_group(&self.nodes, end) {
            return Err("a pattern captures with optional parts, of which Tcl takes those that match the most".into());
        }
        if !has_fixed_end && laziness.first() == Some(&true) && laziness.contains(&false) {
            return Err("a pattern captures with a greedy quantifier after a lazy one".into());
        }
        Ok(())
    }
}

/// Whether a repeat before `end` may take the start of what an optional group at the pattern's end would have
/// matched, as in `a?(ab)?`.
fn hides_optional_group(nodes: &[Node], end: usize) -> bool {
    let takes = |node: &Node, c| {
        let is_open = |part: &Node| matches!(part, Node::Repeat(repeat) if repeat.max != Some(repeat.min));
        any_part(node, &|part| is_open(part) && any_part(part, &|inner| may_hold(inner, c)))
    };
    let tail = nodes.iter().rposition(|node| !node.is_optional()).map_or(0, |at| at + 1);
    (tail..nodes.len()).any(|at| {
        let Node::Group { branches, .. } = nodes[at].atom() else { return false };
        let (group, length) = (&nodes[at..=at], branches.iter().map(Vec::len).max().unwrap_or(0));
        // What lies between the two must fit into the group as well.
        let is_near = |from: &usize| nodes[from + 1..at].iter().filter(|it| !it.is_optional()).count() + 1 < length;
        let mut repeats = (0..at.min(end)).filter(is_near);
        repeats.any(|from| characters(group).any(|c| may_start(group, c) && takes(&nodes[from], c)))
    })
}

/// Whether an alternative in `node` may win over a longer one. `after` has what follows it, from the inside out.
fn is_ambiguous(node: &Node, after: &[&[Node]]) -> bool {
    let Node::Group { branches, .. } = node.atom() else { return false };
    let again = Vec::from_iter(matches!(node, Node::Repeat(_)).then(|| node.atom().clone().repeat(0, None)));
    let after = [&[&again[..]], after].concat();
    let has_ambiguous = |nodes: &Vec<Node>| {
        (0..nodes.len()).any(|at| is_ambiguous(&nodes[at], &[&[&nodes[at + 1..]], &after[..]].concat()))
    };
    let hides_later = |at: usize| {
        branches[at + 1..].iter().any(|later| may_stop_short(&branches[at], later) && may_go_on_inside(later, &after))
    };
    branches.iter().any(has_ambiguous) || (0..branches.len()).any(hides_later)
}

/// Whether what follows an alternative may begin in the middle of a match of `later`.
fn may_go_on_inside(later: &[Node], after: &[&[Node]]) -> bool {
    let after = after.concat();
    let may_end = after.iter().all(|node| *node != Node::End && (node.is_optional() || !takes_text(node)));
    let has = |c| later.iter().any(|node| any_part(node, &|part| may_hold(part, c)));
    may_end || characters(&after).any(|c| may_start(&after, c) && has(c))
}

fn may_hold(node: &Node, c: char) -> bool {
    let Node::Hole { nodes, .. } = node else { return node.accepts(c) };
    nodes.as_ref().is_none_or(|nodes| nodes.iter().any(|node| any_part(node, &|part| may_hold(part, c))))
}

/// Enough characters to tell whether two patterns can start alike.
fn characters(nodes: &[Node]) -> impl Iterator<Item = char> {
    let own = nodes.first().and_then(|node| if let Node::Char(c) = node.atom() { Some(*c) } else { None });
    ('\0'..='\u{80}').chain(own)
}

fn takes_text(node: &Node) -> bool {
    !matches!(node, Node::Start | Node::End | Node::LineStart | Node::LineEnd | Node::Boundary(_))
}

/// Whether `first` may match just the start of what `later` matches. In doubt it may.
fn may_stop_short(first: &[Node], later: &[Node]) -> bool {
    let [first, later] = [first, later].map(|nodes| Vec::from_iter(nodes.iter().filter(|it| takes_text(it)).cloned()));
    let is_single = |node: &Node| matches!(node, Node::Char(_) | Node::Any | Node::Set { .. });
    let start_alike =
        |a: &[Node], b: &[Node]| characters(a).chain(characters(b)).any(|c| may_start(a, c) && may_start(b, c));
    let singles = first.iter().zip(&later).take_while(|(a, b)| is_single(a) && is_single(b)).count();
    let (rest, later_rest) = (&first[singles..], &later[singles..]);
    (0..singles).all(|at| start_alike(&first[at..=at], &later[at..=at]))
        && !later_rest.is_empty()
        && (rest.iter().all(Node::is_optional) || start_alike(rest, later_rest))
}

fn may_start(nodes: &[Node], c: char) -> bool {
    let reach = nodes.iter().position(|node| takes_text(node) && !node.is_optional()).map_or(nodes.len(), |at| at + 1);
    nodes[..reach].iter().any(|node| match node.atom() {
        Node::Group { branches, .. } => branches.iter().any(|branch| may_start(branch, c)),
        Node::Hole { nodes, .. } => nodes.as_ref().is_none_or(|nodes| may_start(nodes, c)),
        atom => atom.accepts(c),
    })
}
