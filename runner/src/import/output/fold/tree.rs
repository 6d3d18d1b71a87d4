//! Sorts steps into the calls, loops and turns that wrote them.

use std::collections::{HashMap, HashSet};
use std::mem::take;

use indexmap::IndexMap;

use crate::import::formula::Formula;
use crate::import::steps::{Aside, Draft, Place, Scope, ScopeKind, enclosing, flatten};

#[derive(Clone)]
pub struct Node {
    /// Without a group's steps. For a call or a loop it has only conditions and comments.
    pub step: Draft,
    pub kind: Kind,
    /// A group's steps, a loop's turns, or a turn's steps.
    pub children: Vec<Node>,
}

/// The numbers are those of the scopes.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Step,
    Call(usize),
    Loop,
    Turn(usize),
}

pub struct Tree<'a> {
    scopes: &'a [Scope],
    bodies: IndexMap<usize, Vec<Node>>,
    /// For each loop in the script: how many steps its turns have, and how many if each is written once a run.
    counts: HashMap<Place, (usize, usize)>,
}

impl<'a> Tree<'a> {
    /// The scenario's own nodes, and those of each call.
    pub fn of(steps: Vec<Draft>, scopes: &'a [Scope]) -> (Vec<Node>, IndexMap<usize, Vec<Node>>) {
        let mut tree = Tree { scopes, bodies: IndexMap::new(), counts: HashMap::new() };
        let nodes = tree.nest(steps, None);
        let bodies = take(&mut tree.bodies).into_iter().map(|(scope, body)| (scope, tree.unroll(body))).collect();
        (tree.unroll(nodes), bodies)
    }

    /// The scope right inside `outer` that the step belongs to.
    fn scope_below(&self, outer: Option<usize>, step: &Draft) -> Option<usize> {
        let mut scopes = enclosing(self.scopes, step.origin.0.scope);
        scopes.find(|&scope| self.scopes[scope].origin.scope == outer)
    }

    fn nest(&mut self, steps: Vec<Draft>, outer: Option<usize>) -> Vec<Node> {
        let (mut nodes, mut steps) = (Vec::new(), steps.into_iter().peekable());
        while let Some(mut step) = steps.next() {
            let Some(scope) = self.scope_below(outer, &step) else {
                let children = step.children_mut().map(take).unwrap_or_default();
                nodes.push(Node { children: self.nest(children, outer), step, kind: Kind::Step });
                continue;
            };
            let mut inside = vec![step];
            inside.extend(std::iter::from_fn(|| steps.next_if(|next| self.scope_below(outer, next) == Some(scope))));
            nodes.push(self.node_for(scope, inside));
        }
        nodes
    }

    fn node_for(&mut self, number: usize, mut inside: Vec<Draft>) -> Node {
        let scope = &self.scopes[number];
        let when =
            take_shared_conditions(&mut inside, if scope.kind == ScopeKind::Turn { 0 } else { scope.conditions });
        let (comments, origin) = (Aside(scope.comments.clone()), Aside(scope.origin.clone()));
        let step = Draft { when, comments, origin, ..Draft::group(Vec::new()) };
        let children = self.nest(inside, Some(number));
        match scope.kind {
            ScopeKind::Call { .. } => {
                self.bodies.insert(number, children);
                Node { step, kind: Kind::Call(number), children: Vec::new() }
            }
            ScopeKind::Turn => Node { step, kind: Kind::Turn(number), children },
            ScopeKind::Loop => {
                let places_in = |turn: &Node| -> HashSet<Place> {
                    all(&turn.children).into_iter().map(|node| node.step.origin.0.place.clone()).collect()
                };
                let turns: Vec<_> = children.iter().map(places_in).collect();
                let (in_turns, once) = self.counts.entry(scope.origin.place.clone()).or_default();
                *in_turns += turns.iter().map(HashSet::len).sum::<usize>();
                *once += turns.iter().flatten().collect::<HashSet<_>>().len();
                Node { step, kind: Kind::Loop, children }
            }
        }
    }

    /// Writes out the loops whose turns have too little in common.
    fn unroll(&self, nodes: Vec<Node>) -> Vec<Node> {
        let mut unrolled = Vec::new();
        for mut node in nodes {
            node.children = self.unroll(take(&mut node.children));
            let repeats = |(in_turns, once): &(usize, usize)| in_turns * 2 >= once * 3;
            let has_only_turns = node.children.iter().all(|child| matches!(child.kind, Kind::Turn(_)));
            if node.kind != Kind::Loop
                || (has_only_turns && self.counts.get(&node.step.origin.0.place).is_some_and(repeats))
            {
                unrolled.push(node);
                continue;
            }
            let steps_of =
                |turn: Node| if let Kind::Turn(_) = turn.kind { inlined(turn.step, turn.children) } else { vec![turn] };
            unrolled.extend(inlined(node.step, node.children.into_iter().flat_map(steps_of).collect()));
        }
        unrolled
    }
}

/// Takes at most `most` conditions that all the steps begin with, and that none of them can change.
fn take_shared_conditions(steps: &mut [Draft], most: usize) -> Vec<Formula> {
    if most == 0 {
        return Vec::new();
    }
    let set: HashSet<&str> = flatten(steps).into_iter().flat_map(Draft::sets).collect();
    let is_shared = |(at, condition): &(usize, &Formula)| {
        steps.iter().all(|step| step.when.get(*at) == Some(*condition))
            && !condition.variables().iter().any(|name| set.contains(name))
    };
    let count = steps[0].when.iter().take(most).enumerate().take_while(is_shared).count();
    let shared = steps[0].when[..count].to_vec();
    steps.iter_mut().for_each(|step| drop(step.when.drain(..count)));
    shared
}

/// The nodes of a call or a loop in its place, with its conditions and comments.
pub fn inlined(head: Draft, mut nodes: Vec<Node>) -> Vec<Node> {
    for node in &mut nodes {
        node.step.when.splice(..0, head.when.iter().cloned());
    }
    if let Some(first) = nodes.first_mut() {
        first.step.comments.0.splice(..0, head.comments.0);
    }
    nodes
}

pub fn all(nodes: &[Node]) -> Vec<&Node> {
    nodes.iter().flat_map(|node| std::iter::once(node).chain(all(&node.children))).collect()
}

pub fn count(nodes: &[Node]) -> usize {
    nodes.iter().map(|node| 1 + count(&node.children)).sum()
}
