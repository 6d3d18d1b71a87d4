//! What is left of a pattern once part of it has matched the echoed command.

use super::{Node, Repeat, is_word};

/// The work allowed for one pattern, in nodes copied.
const BUDGET: usize = 2_000_000;

/// Every remainder of `nodes` that must match at the reply's start, for a match begun in `echo`.
/// These are Antimirov's partial derivatives.
pub fn remainders(nodes: &[Node], echo: &str) -> Result<Vec<Vec<Node>>, String> {
    let mut walk = Walk { budget: BUDGET, previous: None, c: '\n', found: Vec::new(), seen: Vec::new() };
    for c in echo.chars() {
        walk.c = c;
        walk.seen.clear();
        let states = std::mem::take(&mut walk.found);
        for state in states.iter().map(Vec::as_slice).chain([nodes]) {
            walk.advance(state)?;
        }
        walk.previous = Some(c);
    }
    Ok(walk.found)
}

struct Walk {
    budget: usize,
    previous: Option<char>,
    c: char,
    found: Vec<Vec<Node>>,
    /// States already expanded at this character, which ends loops such as `(a*)*`.
    seen: Vec<Vec<Node>>,
}

impl Walk {
    fn advance(&mut self, state: &[Node]) -> Result<(), String> {
        if state.first().is_some_and(|first| matches!(first, Node::Char(c) if *c != self.c)) {
            return Ok(());
        }
        let mut pending = vec![state.to_vec()];
        while let Some(state) = pending.pop() {
            let cost = state.len() + self.seen.len() + self.found.len();
            self.budget = self.budget.checked_sub(cost).ok_or("a pattern is too intricate")?;
            if self.seen.contains(&state) {
                continue;
            }
            let Some((first, rest)) = state.split_first() else {
                self.keep(&[Node::Any.repeat(0, None)]);
                continue;
            };
            match first {
                Node::Hole { mark, .. } if *mark == self.c => self.keep(rest),
                Node::Hole { nodes, .. } => pending.extend(nodes.iter().map(|nodes| [nodes, rest].concat())),
                Node::Group { branches, .. } => pending.extend(branches.iter().map(|nodes| [nodes, rest].concat())),
                Node::Repeat(repeat) => {
                    if repeat.min == 0 {
                        pending.push(rest.to_vec());
                    }
                    if repeat.max != Some(0) {
                        pending.push([&unroll(repeat), rest].concat());
                    }
                }
                Node::Start if self.previous.is_none() => pending.push(rest.to_vec()),
                Node::LineEnd if self.c == '\n' => pending.push(rest.to_vec()),
                Node::Boundary(kind) if self.at_boundary() != (*kind == r"\B") => pending.push(rest.to_vec()),
                atom if atom.accepts(self.c) => self.keep(rest),
                _ => {}
            }
            self.seen.push(state);
        }
        Ok(())
    }

    fn at_boundary(&self) -> bool {
        self.previous.is_some_and(is_word) != is_word(self.c)
    }

    fn keep(&mut self, rest: &[Node]) {
        if !self.found.iter().any(|state| state == rest) {
            self.found.push(rest.to_vec());
        }
    }
}

/// One turn of a repetition, then the remaining turns.
fn unroll(repeat: &Repeat) -> Vec<Node> {
    let (min, max) = (repeat.min.saturating_sub(1), repeat.max.map(|max| max - 1));
    let mut nodes = vec![repeat.node.clone()];
    if max != Some(0) {
        nodes.push(Node::Repeat(Box::new(Repeat { min, max, count: None, ..repeat.clone() })));
    }
    nodes
}
