//! Makes procs and loops of their calls and turns again.
//!
//! Each call and each turn was evaluated by itself, with its own values. Here their steps are laid side by
//! side (`steps`). What is the same is written once. What differs becomes a parameter or a loop variable
//! (`table`), named after the Tcl variable that has those values where there is one (`strings`). A step that
//! only some of them have gets a `when` (`conditions`). So every call runs just the steps that it ran before.

mod conditions;
mod defaults;
mod steps;
mod strings;
mod table;
mod tree;

use std::collections::{HashMap, HashSet};
use std::mem::take;

use indexmap::IndexMap;

use crate::import::formula::{free_name, is_name, stem};
use crate::import::steps::{Action, Draft, Keep, Part, Proc, Scenario, Scope, ScopeKind, Value, flatten};
use crate::import::template;
use steps::Folder;
use tree::{Kind, Node, Tree};

/// Whether `dejagnu.toml` has a proc of this name.
fn is_shared(proc: &str) -> bool {
    super::SHARED.contains(&format!("[procs.{proc}]"))
}

pub fn fold(scenario: &mut Scenario) {
    let scopes = take(&mut scenario.scopes);
    let set = flatten(&scenario.steps).into_iter().flat_map(Draft::sets).map(String::from);
    let variables: HashSet<String> = set.chain(scenario.vars.keys().cloned()).collect();
    let (nodes, bodies) = Tree::of(take(&mut scenario.steps), &scopes);
    let mut procs = Procs {
        scopes: &scopes,
        variables: &variables,
        bodies,
        outcomes: HashMap::new(),
        open: HashSet::new(),
        kept: IndexMap::new(),
    };
    let nodes = procs.resolve(nodes);
    scenario.steps = Folder::new(&scopes, &variables, &procs.kept).scenario(&nodes);
    scenario.procs = procs.kept;

    // A value is computed before its call or its loop, also where the step that reads it would not run.
    let parts = scenario.all_steps().into_iter().filter(|step| !is_shared_call(step)).flat_map(Draft::parts);
    let values = parts.filter_map(|part| if let Part::Value(value) = part { Some(value) } else { None });
    let passed = values.flat_map(Value::texts).flat_map(|text| template::variables(text));
    let passed = Vec::from_iter(passed.filter(|name| variables.contains(*name) && is_name(name)).map(String::from));
    for name in passed {
        scenario.vars.entry(name).or_insert(Value::Text(String::new()));
    }
}

pub fn is_shared_call(step: &Draft) -> bool {
    matches!(&step.action, Action::Call { proc, .. } if is_shared(proc))
}

/// What a call becomes.
enum Outcome {
    Call(Action),
    Inline(Vec<Node>),
}

struct Procs<'a> {
    scopes: &'a [Scope],
    variables: &'a HashSet<String>,
    /// The calls that are still to be looked at, by their scopes.
    bodies: IndexMap<usize, Vec<Node>>,
    outcomes: HashMap<usize, Outcome>,
    /// The procs whose calls are being looked at.
    open: HashSet<&'a str>,
    kept: IndexMap<String, Proc>,
}

impl<'a> Procs<'a> {
    fn called(&self, scope: usize) -> (&'a str, Keep) {
        match &self.scopes[scope].kind {
            ScopeKind::Call { name, keep } => (name, *keep),
            ScopeKind::Loop | ScopeKind::Turn => ("", Keep::Never),
        }
    }

    /// Turns each call into a `call` step, or into its own steps.
    fn resolve(&mut self, nodes: Vec<Node>) -> Vec<Node> {
        let mut resolved = Vec::new();
        for mut node in nodes {
            node.children = self.resolve(take(&mut node.children));
            let Kind::Call(scope) = node.kind else {
                resolved.push(node);
                continue;
            };
            if self.bodies.contains_key(&scope) {
                self.decide(scope);
            }
            match self.outcomes.remove(&scope) {
                Some(Outcome::Call(action)) => {
                    resolved.push(Node { step: Draft { action, ..node.step }, kind: Kind::Step, children: Vec::new() });
                }
                Some(Outcome::Inline(body)) => resolved.extend(tree::inlined(node.step, body)),
                None => {}
            }
        }
        resolved
    }

    /// Decides for all calls of the proc that `scope` calls. One inside another call of it is decided alone.
    fn decide(&mut self, scope: usize) {
        let (name, _) = self.called(scope);
        let is_outermost = self.open.insert(name);
        let is_wanted = |other: &usize| *other == scope || (is_outermost && self.called(*other).0 == name);
        let mut scopes: Vec<usize> = self.bodies.keys().copied().filter(is_wanted).collect();
        scopes.sort_unstable();
        let mut calls = Vec::new();
        for scope in scopes {
            if let Some(body) = self.bodies.swap_remove(&scope) {
                let body = self.resolve(body);
                calls.push((scope, body));
            }
        }
        if is_outermost {
            self.open.remove(name);
        }
        let (inline, candidates): (Vec<_>, Vec<_>) =
            calls.into_iter().partition(|(scope, _)| self.called(*scope).1 == Keep::Never);
        let inline = if self.keep(name, &candidates, is_outermost) { inline } else { [inline, candidates].concat() };
        self.outcomes.extend(inline.into_iter().map(|(scope, body)| (scope, Outcome::Inline(body))));
    }

    /// Makes a proc of the calls, if that is worth it.
    fn keep(&mut self, name: &str, calls: &[(usize, Vec<Node>)], is_outermost: bool) -> bool {
        let keep = calls.iter().map(|(scope, _)| self.called(*scope).1).max().unwrap_or(Keep::Never);
        let is_worth_a_name = |body: &[Node]| keep == Keep::UnlessLonger && is_outermost && tree::count(body) > 2;
        if calls.is_empty() || matches!(calls, [(_, only)] if keep != Keep::Always && !is_worth_a_name(only)) {
            return false;
        }
        let (mut proc, mut arguments) = Folder::new(self.scopes, self.variables, &self.kept).proc(calls);
        defaults::take_defaults(&mut proc, &mut arguments);
        let name = free_name(&stem(name), |name| !self.kept.contains_key(name) && !is_shared(name));
        let actions: Vec<_> = arguments.into_iter().map(|with| Action::Call { proc: name.clone(), with }).collect();

        let in_calls: usize = actions.iter().map(|action| Draft::from(action.clone()).size() + name.len()).sum();
        let folded = in_calls + flatten(&proc.steps).into_iter().map(Draft::size).sum::<usize>();
        let inline: usize = calls.iter().flat_map(|(_, body)| tree::all(body)).map(|node| node.step.size()).sum();
        let is_kept = match keep {
            Keep::Never => false,
            Keep::IfShorter => folded + 50 < inline,
            Keep::UnlessLonger => calls.len() == 1 || folded < inline + inline / 10 + 50,
            Keep::Always => true,
        };
        if is_kept {
            self.outcomes.extend(calls.iter().zip(actions).map(|((scope, _), action)| (*scope, Outcome::Call(action))));
            self.kept.insert(name, proc);
        }
        is_kept
    }
}
