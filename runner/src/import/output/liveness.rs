//! Finds out which variables a later step may still read, going from the last step to the first.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::import::formula::{self, EVALUATED, Formula, without_number};
use crate::import::steps::{Action, Draft, Part, Place, Repeat, Scenario, Scope, ScopeKind, enclosing};
use crate::import::template;

/// A variable that is read on more ways than this counts as read wherever they have their conditions in common.
const MOST_WAYS: usize = 8;

/// Conditions that all hold.
type Way = Vec<Formula>;

/// At one point of a scenario: the variables whose values are read later, and on which ways.
#[derive(Clone, Default, PartialEq)]
pub struct Live(BTreeMap<String, Vec<Way>>);

impl Live {
    /// Whether the variable may be read, given that `when` holds here.
    pub fn has(&self, name: &str, when: &[Formula]) -> bool {
        self.0.get(name).is_some_and(|ways| ways.iter().any(|way| !contradict(way, when)))
    }

    fn add(&mut self, name: &str, way: Way) {
        let ways = self.0.entry(name.into()).or_default();
        if ways.iter().any(|known| known.iter().all(|condition| way.contains(condition))) {
            return;
        }
        ways.retain(|known| !way.iter().all(|condition| known.contains(condition)));
        ways.push(way);
        if ways.len() > MOST_WAYS {
            let is_common = |condition: &&Formula| ways.iter().all(|way| way.contains(condition));
            *ways = vec![ways[0].iter().filter(is_common).cloned().collect()];
        }
    }

    /// Adds what `other` has, for the case that `when` holds.
    fn add_all(&mut self, other: &Live, when: &[Formula]) {
        for (name, ways) in &other.0 {
            for way in ways.iter().filter(|way| !contradict(way, when)) {
                let more = when.iter().filter(|condition| !way.contains(condition));
                self.add(name, way.iter().chain(more).cloned().collect());
            }
        }
    }

    /// Goes back over a step that sets `name` if `when` holds.
    fn overwrite(&mut self, name: &str, value: Option<&Formula>, when: &[Formula]) {
        let skipped = formula::all(when.to_vec()).negated();
        for (own, ways) in &mut self.0 {
            ways.retain_mut(|way| {
                let is_ruled_out = |condition: &Formula| match value {
                    Some(value @ Formula::Integer(_)) if condition.mentions(name) => {
                        Formula::Variable(name.into()).op("==", value.clone()).decides(condition) == Some(false)
                    }
                    _ => false,
                };
                if own != name && !way.iter().any(is_ruled_out) {
                    way.retain(|condition| !condition.mentions(name));
                    return true;
                }
                // The way is left only for the case that the step is skipped.
                let is_left = !when.is_empty() && !contradict(way, std::slice::from_ref(&skipped));
                if is_left && !contradict(way, when) {
                    way.push(skipped.clone());
                }
                is_left
            });
        }
        self.0.retain(|_, ways| !ways.is_empty());
    }

    fn add_reads(&mut self, formula: &Formula, when: &[Formula]) {
        for (name, more) in formula.reads() {
            self.add(name, [when, &more].concat());
        }
    }

    /// Each condition is computed only if those before it hold.
    fn add_conditions(&mut self, when: &[Formula]) {
        when.iter().enumerate().for_each(|(at, condition)| self.add_reads(condition, &when[..at]));
    }
}

fn contradict(a: &[Formula], b: &[Formula]) -> bool {
    let rules_out = |facts: &[Formula], others: &[Formula]| {
        let facts = Formula::Apply(formula::Form::And, facts.to_vec());
        others.iter().any(|other| facts.decides(other) == Some(false))
    };
    !a.is_empty() && !b.is_empty() && (rules_out(a, b) || rules_out(b, a))
}

/// The same assignment in every call or turn. If one of them is of use, all stay, so that they still fold into one.
type Assignment = (Place, String, Option<Formula>);

fn assignment(step: &Draft, name: &str) -> Assignment {
    let mut condition = step.when.last().filter(|_| matches!(step.action, Action::Let(_))).cloned();
    for leaf in condition.iter_mut().flat_map(Formula::leaves) {
        if let Formula::Variable(own) = leaf {
            own.truncate(without_number(own).len());
        }
    }
    (step.origin.0.place.clone(), without_number(name).into(), condition)
}

#[derive(Default)]
pub struct Liveness {
    used: HashSet<Assignment>,
    /// What a build's flags read. A build may be made at any time.
    pub always: HashSet<String>,
    /// By the scope's number.
    pub at_start: HashMap<usize, Live>,
    pub at_end: HashMap<usize, Live>,
}

impl Liveness {
    pub fn of(scenario: &Scenario) -> Self {
        let always = scenario.read_by_builds().chain([EVALUATED]).map(String::from).collect();
        let mut liveness = Liveness { always, ..Liveness::default() };
        loop {
            let used = liveness.used.len();
            liveness.steps(&scenario.steps, None, &scenario.scopes, &mut Live::default());
            if liveness.used.len() == used {
                return liveness;
            }
        }
    }

    /// Whether anything reads what `step` puts into the variable.
    pub fn is_used(&self, step: &Draft, name: &str) -> bool {
        self.always.contains(name) || self.used.contains(&assignment(step, name))
    }

    /// `outer` is the scope of the group that has the steps.
    fn steps(&mut self, steps: &[Draft], outer: Option<usize>, scopes: &[Scope], live: &mut Live) {
        for (at, step) in steps.iter().enumerate().rev() {
            let not_shared_with = |neighbour: Option<&Draft>| {
                let theirs = Vec::from_iter(enclosing(scopes, neighbour.map_or(outer, |it| it.origin.0.scope)));
                enclosing(scopes, step.origin.0.scope).take_while(move |scope| !theirs.contains(scope))
            };
            self.at_end.extend(not_shared_with(steps.get(at + 1)).map(|scope| (scope, live.clone())));
            match &step.action {
                Action::Group { repeat, .. } => self.group(step, repeat.as_ref(), scopes, live),
                Action::Return => {
                    let is_call = |scope: &usize| matches!(scopes[*scope].kind, ScopeKind::Call { .. });
                    let call = enclosing(scopes, step.origin.0.scope).find(is_call);
                    call.and_then(|call| self.at_end.get(&call)).inspect(|after| live.add_all(after, &step.when));
                    live.add_conditions(&step.when);
                }
                _ => self.step(step, live),
            }
            self.at_start.extend(not_shared_with(steps[..at].last()).map(|scope| (scope, live.clone())));
        }
    }

    fn step(&mut self, step: &Draft, live: &mut Live) {
        let sets = step.sets();
        let stays = |condition: &&Formula| !sets.iter().any(|name| condition.mentions(name));
        let facts: Way = step.when.iter().filter(stays).cloned().collect();
        self.used.extend(sets.iter().filter(|name| live.has(name, &facts)).map(|name| assignment(step, name)));
        let value = match &step.action {
            Action::Let(_) if !sets.iter().any(|name| self.is_used(step, name)) => return,
            Action::Let(bindings) if bindings.len() == 1 => Some(&bindings[0].1),
            _ => None,
        };
        sets.iter().for_each(|name| live.overwrite(name, value, &step.when));
        add_own_reads(step, live);
    }

    fn group(&mut self, group: &Draft, repeat: Option<&Repeat>, scopes: &[Scope], live: &mut Live) {
        let mut before = live.clone();
        let mut walk = |live: &mut Live| self.steps(group.children(), group.origin.0.scope, scopes, live);
        match repeat {
            None => walk(&mut before),
            Some(repeat) => loop {
                let goes_on = Vec::from_iter(if let Repeat::While(it) = repeat { Some(it.clone()) } else { None });
                before.add_conditions(&goes_on);
                let (known, mut turn) = (before.clone(), before.clone());
                walk(&mut turn);
                before.add_all(&turn, &goes_on);
                if before == known {
                    break;
                }
            },
        }
        // What the group leaves as it is needs no condition.
        let is_untouched = |(name, ways): &(String, Vec<Way>)| before.0.get(name) == Some(ways);
        let (untouched, touched) = std::mem::take(&mut live.0).into_iter().partition(is_untouched);
        live.0 = untouched;
        live.add_all(&before, &group.when);
        if !group.when.is_empty() {
            live.add_all(&Live(touched), &[formula::all(group.when.clone()).negated()]);
        }
        add_own_reads(group, live);
    }
}

fn add_own_reads(step: &Draft, live: &mut Live) {
    live.add_conditions(&step.when);
    for part in step.parts().into_iter().skip(step.when.len()) {
        if let Part::Formula(formula) = part {
            live.add_reads(formula, &step.when);
        }
    }
    for name in step.templates().into_iter().flat_map(|text| template::variables(text)) {
        live.add(name, step.when.clone());
    }
}
