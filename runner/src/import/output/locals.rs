//! Gives a proc or a loop variables of its own.
//!
//! A call takes other variables than the one before it if the script still needs those. Its steps would then
//! not fold into one. So here all calls use the same, and a `let` after each keeps what is read later.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::liveness::Liveness;
use crate::import::formula::{Formula, free_name, variable, without_number};
use crate::import::steps::{Action, Aside, Command, Draft, Keep, Origin, Place, Scenario, Scope, ScopeKind, Value};
use crate::import::steps::{edit_all, enclosing, flatten};

/// A variable that fewer steps use costs more to copy than it saves.
const FEWEST_BYTES: usize = 100;

/// What a variable is for: the statement that first sets it, its name without a number, its starting value,
/// and how many others of the call have the same.
type Role = (Place, String, Option<Value>, usize);

/// A variable of one call or turn.
struct Use {
    scope: usize,
    name: String,
    is_read_later: bool,
}

pub fn share_variables(scenario: &mut Scenario) {
    let liveness = Liveness::of(scenario);
    let mut own: Vec<String> = Vec::new();
    for siblings in siblings(scenario) {
        let mut changes = HashMap::<usize, Vec<(Use, String)>>::new();
        let mut taken = names_in(scenario);
        for ((_, stem, start, _), uses) in roles(scenario, &siblings, &liveness, &own) {
            if uses.iter().all(|it| it.name == uses[0].name) {
                continue;
            }
            let name = free_name(&stem, |name| !taken.contains(name));
            // A copy is made even where the call has not set it.
            let start = start.or_else(|| uses.iter().any(|it| it.is_read_later).then(|| Value::Text(String::new())));
            scenario.vars.extend(start.map(|start| (name.clone(), start)));
            uses.into_iter().for_each(|it| changes.entry(it.scope).or_default().push((it, name.clone())));
            taken.insert(name.clone());
            own.push(name);
        }
        if !changes.is_empty() {
            change(&mut scenario.steps, None, &scenario.scopes, &changes);
        }
    }
    for name in own {
        lower_number(scenario, &name);
    }
}

/// The calls of each proc and the turns of each loop, the innermost first.
fn siblings(scenario: &Scenario) -> Vec<HashSet<usize>> {
    let scopes = &scenario.scopes;
    let mut found = IndexMap::<(Option<&str>, Option<&Place>), HashSet<usize>>::new();
    let setters = flatten(&scenario.steps).into_iter().filter(|step| !step.sets().is_empty());
    for scope in setters.flat_map(|step| enclosing(scopes, step.origin.0.scope)) {
        let key = match &scopes[scope].kind {
            ScopeKind::Call { keep: Keep::Never, .. } | ScopeKind::Loop => continue,
            ScopeKind::Call { name, .. } => (Some(name.as_str()), None),
            ScopeKind::Turn => (None, Some(&scopes[scope].origin.place)),
        };
        found.entry(key).or_default().insert(scope);
    }
    let outer = |scope: &usize| enclosing(scopes, scopes[*scope].origin.scope);
    let is_recursive = |all: &HashSet<usize>| all.iter().flat_map(outer).any(|scope| all.contains(&scope));
    let mut found: Vec<_> = found.into_values().filter(|all| all.len() > 1 && !is_recursive(all)).collect();
    found.sort_by_key(|all| std::cmp::Reverse(all.iter().map(|scope| outer(scope).count()).max()));
    found
}

/// The variables that each of the scopes sets before it reads them. `own` are those that inner scopes were given.
fn roles(
    scenario: &Scenario,
    siblings: &HashSet<usize>,
    liveness: &Liveness,
    own: &[String],
) -> IndexMap<Role, Vec<Use>> {
    let (mut bodies, mut first_set_in) = (IndexMap::<usize, Vec<&Draft>>::new(), HashMap::new());
    for step in flatten(&scenario.steps) {
        let scope = enclosing(&scenario.scopes, step.origin.0.scope).find(|scope| siblings.contains(scope));
        step.sets().into_iter().for_each(|name| _ = first_set_in.entry(name).or_insert(scope));
        scope.into_iter().for_each(|scope| bodies.entry(scope).or_default().push(step));
    }
    let mut roles = IndexMap::<Role, Vec<Use>>::new();
    for (scope, body) in bodies {
        let (Some(at_start), Some(at_end)) = (liveness.at_start.get(&scope), liveness.at_end.get(&scope)) else {
            continue;
        };
        let when = conditions_of(&scenario.scopes[scope], &outermost(&body));
        let mut seen: HashSet<&str> = own.iter().chain(&liveness.always).map(String::as_str).collect();
        seen.extend(when.iter().flat_map(Formula::variables).chain(body.iter().flat_map(|step| fixed_names(step))));
        // A `return` would skip the copy at a turn's end.
        let may_skip_copy =
            scenario.scopes[scope].kind == ScopeKind::Turn && body.iter().any(|it| it.action == Action::Return);
        for (step, name) in body.iter().flat_map(|step| step.sets().into_iter().map(move |name| (step, name))) {
            if !seen.insert(name) || may_skip_copy || (at_start.has(name, when) && first_set_in[name] != Some(scope)) {
                continue;
            }
            let is_read_later = at_end.has(name, when);
            let users = body.iter().filter(|step| step.reads().contains(&name) || step.sets().contains(&name));
            if is_read_later && users.map(|step| step.size()).sum::<usize>() < FEWEST_BYTES {
                continue;
            }
            let mut role =
                (step.origin.0.place.clone(), without_number(name).into(), scenario.vars.get(name).cloned(), 0);
            while roles.get(&role).and_then(|uses| uses.last()).is_some_and(|last| last.scope == scope) {
                role.3 += 1;
            }
            roles.entry(role).or_default().push(Use { scope, name: name.into(), is_read_later });
        }
    }
    roles
}

/// Of a flat list of steps, those that are in none of its groups.
fn outermost<'s>(mut steps: &[&'s Draft]) -> Vec<&'s Draft> {
    let mut outermost = Vec::new();
    while let Some(step) = steps.first() {
        outermost.push(*step);
        steps = steps.get(1 + flatten(step.children()).len()..).unwrap_or_default();
    }
    outermost
}

/// Those of the branches around the scope, as far as all its steps have them.
fn conditions_of<'s>(scope: &Scope, steps: &[&'s Draft]) -> &'s [Formula] {
    let first = &steps[0].when;
    let is_shared = |at: &usize| *at < first.len() && steps.iter().all(|step| step.when.get(*at) == first.get(*at));
    &first[..(0..scope.conditions).take_while(is_shared).count()]
}

/// A process, a loop's item and the groups of a collected match are also named where no renaming reaches.
fn fixed_names(step: &Draft) -> Vec<&str> {
    let list = match &step.action {
        Action::Spawn { .. } | Action::Group { .. } => None,
        Action::Command(Command { collect: Some(collect), .. }) => Some(&collect.list),
        Action::Wait(wait) => wait.collect.as_ref(),
        _ => return Vec::new(),
    };
    step.sets().into_iter().filter(|name| list.is_none_or(|list| list != name)).collect()
}

/// `outer` is the scope of the group that has the steps.
fn change(
    steps: &mut Vec<Draft>,
    outer: Option<usize>,
    scopes: &[Scope],
    changes: &HashMap<usize, Vec<(Use, String)>>,
) {
    let changed_scope = |step: &Draft| {
        let inside = enclosing(scopes, step.origin.0.scope).take_while(|scope| Some(*scope) != outer);
        inside.into_iter().find(|scope| changes.contains_key(scope))
    };
    let mut rest = std::mem::take(steps).into_iter().peekable();
    while let Some(mut step) = rest.next() {
        let Some(scope) = changed_scope(&step) else {
            let own_scope = step.origin.0.scope;
            step.children_mut().into_iter().for_each(|children| change(children, own_scope, scopes, changes));
            steps.push(step);
            continue;
        };
        let first = steps.len();
        steps.push(step);
        steps.extend(std::iter::from_fn(|| rest.next_if(|next| changed_scope(next) == Some(scope))));
        let when = conditions_of(&scopes[scope], &Vec::from_iter(&steps[first..])).to_vec();
        let origin = match scopes[scope].kind {
            ScopeKind::Turn => Origin { scope: Some(scope), ..scopes[scope].origin.clone() },
            _ => scopes[scope].origin.clone(),
        };
        for (old, new) in &changes[&scope] {
            edit_all(&mut steps[first..], &mut |step| step.rename(&old.name, new));
        }
        for (old, new) in changes[&scope].iter().filter(|(old, _)| old.is_read_later) {
            let copy = Action::Let(vec![(old.name.clone(), variable(new))]);
            steps.push(Draft { when: when.clone(), origin: Aside(origin.clone()), ..copy.into() });
        }
    }
}

fn names_in(scenario: &Scenario) -> HashSet<String> {
    let steps = flatten(&scenario.steps).into_iter();
    let in_flags = scenario.read_by_builds();
    steps.flat_map(|step| step.reads().into_iter().chain(step.sets())).chain(in_flags).map(String::from).collect()
}

/// The variables that it replaces may have left a shorter name free.
fn lower_number(scenario: &mut Scenario, name: &str) {
    let taken = names_in(scenario);
    let lowest = free_name(without_number(name), |other| other == name || !taken.contains(other));
    if lowest != name {
        edit_all(&mut scenario.steps, &mut |step| step.rename(name, &lowest));
        scenario.vars.shift_remove(&lowest);
        scenario.vars.shift_remove(name).into_iter().for_each(|start| _ = scenario.vars.insert(lowest.clone(), start));
    }
}
