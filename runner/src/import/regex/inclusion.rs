//! Whether one pattern matches every text that another does. That keeps needless alternatives out of a translation.

use std::collections::{BTreeSet, HashSet};

use super::Node;

/// Past these the answer is no, which costs only an alternative that was not needed.
const MOST_STATES: usize = 2_000;
const MOST_PAIRS: usize = 2_000;

/// The state in which a match is complete.
const MATCHED: usize = 0;

/// Says yes only if `outer` matches all that `inner` does.
pub fn includes(outer: &[Node], inner: &[Node]) -> bool {
    if outer == inner {
        return true;
    }
    let mut automaton = Automaton { states: vec![State::Either(Vec::new())] };
    let (Some(outer), Some(inner)) = (automaton.add(outer, MATCHED), automaton.add(inner, MATCHED)) else {
        return false;
    };
    automaton.includes(outer, inner)
}

enum State<'n> {
    /// Takes what the node stands for, and goes on in that state.
    Take(&'n Node, usize),
    Either(Vec<usize>),
}

/// A hole or an anchor counts as a letter of its own, which only the same hole or anchor takes.
#[derive(Clone, Copy)]
enum Letter<'n> {
    Char(char),
    Other(&'n Node),
}

struct Automaton<'n> {
    states: Vec<State<'n>>,
}

impl<'n> Automaton<'n> {
    /// The state from which `nodes` lead to `next`.
    fn add(&mut self, nodes: &'n [Node], next: usize) -> Option<usize> {
        nodes.iter().try_rfold(next, |next, node| self.add_node(node, next))
    }

    fn add_node(&mut self, node: &'n Node, next: usize) -> Option<usize> {
        match node {
            Node::Group { branches, .. } => {
                let starts = branches.iter().map(|branch| self.add(branch, next)).collect::<Option<_>>()?;
                self.add_state(State::Either(starts))
            }
            // The run may give it another count.
            Node::Repeat(repeat) if repeat.count.is_none() => {
                let mut start = next;
                if repeat.max.is_none() {
                    start = self.add_state(State::Either(Vec::new()))?;
                    let again = self.add_node(&repeat.node, start)?;
                    self.states[start] = State::Either(vec![again, next]);
                }
                for _ in repeat.min..repeat.max.unwrap_or(0) {
                    let once_more = self.add_node(&repeat.node, start)?;
                    start = self.add_state(State::Either(vec![once_more, next]))?;
                }
                (0..repeat.min).try_fold(start, |start, _| self.add_node(&repeat.node, start))
            }
            _ => self.add_state(State::Take(node, next)),
        }
    }

    fn add_state(&mut self, state: State<'n>) -> Option<usize> {
        self.states.push(state);
        Some(self.states.len() - 1).filter(|number| *number < MOST_STATES)
    }

    /// Follows each way through `inner`, together with all the ways that `outer` has for the same text.
    fn includes(&self, outer: usize, inner: usize) -> bool {
        let mut pending = vec![(inner, self.reachable(vec![outer]))];
        let mut seen = HashSet::new();
        while let Some((inner, outer)) = pending.pop() {
            if outer.is_empty() || seen.len() > MOST_PAIRS || (inner == MATCHED && !outer.contains(&MATCHED)) {
                return false;
            } else if !seen.insert((inner, outer.clone())) {
                continue;
            }
            match &self.states[inner] {
                State::Either(ways) => pending.extend(ways.iter().map(|way| (*way, outer.clone()))),
                State::Take(node, next) => {
                    let moves: BTreeSet<_> =
                        self.letters(node, &outer).into_iter().map(|letter| self.after(&outer, letter)).collect();
                    pending.extend(moves.into_iter().map(|states| (*next, self.reachable(states))));
                }
            }
        }
        true
    }

    /// Enough of what `node` takes to tell apart what `states` do with it.
    fn letters(&self, node: &'n Node, states: &BTreeSet<usize>) -> Vec<Letter<'n>> {
        match node {
            Node::Char(c) => vec![Letter::Char(*c)],
            Node::Any | Node::Dot | Node::Set { .. } => {
                let named = states.iter().filter_map(|state| match self.states[*state] {
                    State::Take(Node::Char(c), _) if !c.is_ascii() => Some(*c),
                    _ => None,
                });
                let chars = ('\0'..='\u{80}').chain(named).filter(|c| *c != '\r' && node.accepts(*c));
                chars.map(Letter::Char).collect()
            }
            other => vec![Letter::Other(other)],
        }
    }

    fn after(&self, states: &BTreeSet<usize>, letter: Letter) -> Vec<usize> {
        let step = |state: &usize| match (&self.states[*state], letter) {
            (State::Take(node, next), Letter::Char(c)) if node.accepts(c) => Some(*next),
            (State::Take(node, next), Letter::Other(other)) if *node == other => Some(*next),
            _ => None,
        };
        states.iter().filter_map(step).collect()
    }

    fn reachable(&self, mut pending: Vec<usize>) -> BTreeSet<usize> {
        let mut reached = BTreeSet::new();
        while let Some(state) = pending.pop() {
            if reached.insert(state)
                && let State::Either(ways) = &self.states[state]
            {
                pending.extend(ways);
            }
        }
        reached
    }
}
