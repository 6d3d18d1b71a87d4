//! Prefixes and other commands that wrap a body.

use super::DEFAULT_TIMEOUT;
use crate::import::eval::holes::{Hole, is_mark};
use crate::import::eval::{Arg, Body, Commands, Interp, Outcome, Stop, UNDECIDED, done, todo, wrong_arguments};
use crate::import::jinja;
use crate::import::steps::{Action, Draft, Each};
use crate::import::tcl::script::Script;

pub const COMMANDS: Commands = &[
    ("with_test_prefix", |interp, args| match args {
        [prefix, body] => interp.prefixed(prefix, &mut |interp| interp.body(body)),
        _ => wrong_arguments(),
    }),
    ("foreach_with_prefix", |interp, args| {
        let [name, list, body] = args else { return wrong_arguments() };
        let body = interp.parse(body)?;
        if let Some(list) = interp.holes.collected(list) {
            return interp.foreach_at_run_time(name, &list, &mut |interp| prefixed_turn(interp, name, &body));
        }
        match interp.unrolled(&mut |interp| foreach_with_prefix(interp, name, list, &body)) {
            Err(Stop::Undecided) => todo(UNDECIDED),
            other => other,
        }
    }),
    // The runner leases the device for the whole test.
    ("with_rocm_gpu_lock", |interp, args| {
        let value = last_as_body(interp, args);
        interp.invoke("gdb_exit", &[]).and(value)
    }),
    ("with_read1_timeout_factor", last_as_body),
    ("with_timeout_factor", |interp, args| {
        let [factor, body] = args else { return wrong_arguments() };
        let seconds = interp.timeout().unwrap_or(DEFAULT_TIMEOUT).to_string();
        let longer = interp.binary("*", &seconds, factor)?;
        restoring(interp, &["::timeout".into()], &mut |interp| {
            interp.write("::timeout", longer.clone()).and_then(|_| interp.body(body))
        })
    }),
    ("save_vars", |interp, args| {
        let [names, body] = args else { return wrong_arguments() };
        let names = interp.invoke_with("subst", &[names])?;
        restoring(interp, &interp.holes.split(&interp.holes.known(&names)?)?, &mut |interp| interp.body(body))
    }),
];

fn last_as_body(interp: &mut Interp, args: &[Arg]) -> Outcome {
    args.last().map_or_else(wrong_arguments, |body| interp.body(body))
}

fn restoring<'a>(interp: &mut Interp<'a>, names: &[String], body: Body<'_, 'a>) -> Outcome {
    let names: Vec<_> = names.iter().map(String::as_str).chain(["::unset_env"]).collect();
    let saved: Vec<_> =
        names.iter().map(|name| (interp.state.get(name).cloned(), interp.state.elements(name))).collect();
    let value = body(interp);
    for (name, (scalar, elements)) in names.iter().zip(saved) {
        interp.state.unset(name);
        if let Some(value) = scalar {
            interp.write(name, value)?;
        }
        elements.into_iter().for_each(|(index, value)| interp.state.set(&format!("{name}({index})"), value));
    }
    value
}

impl<'a> Interp<'a> {
    pub fn prefixed(&mut self, prefix: &str, body: Body<'_, 'a>) -> Outcome {
        let name = Some(self.template(prefix)?);
        let (group, value) = self.collect(body);
        self.add_group(Draft { name, ..group });
        value
    }
}

fn prefixed_turn(interp: &mut Interp, name: &str, body: &Script) -> Outcome {
    interp.prefixed(&format!("{name}={}", interp.read(name)?), &mut |interp| interp.run(body))
}

fn foreach_with_prefix(interp: &mut Interp, name: &str, list: &str, body: &Script) -> Outcome {
    let values = interp.holes.split(list)?;
    let known: Option<Vec<_>> =
        values.iter().map(|value| interp.holes.known(value).ok().filter(|text| !text.contains(is_mark))).collect();
    let distinct = |values: &Vec<String>| values.iter().collect::<std::collections::HashSet<_>>().len() == values.len();
    if let Some(values) = known.filter(distinct).filter(|_| interp.is_free(name, Some(name))) {
        return for_group(interp, name, &values, body);
    }
    for value in values {
        interp.write(name, value)?;
        match prefixed_turn(interp, name, body) {
            Ok(_) | Err(Stop::Continue) => {}
            Err(Stop::Break) => break,
            Err(stop) => return Err(stop),
        }
    }
    done()
}

/// Evaluates every turn, then folds the turns into one `for` group.
fn for_group(interp: &mut Interp, name: &str, values: &[String], body: &Script) -> Outcome {
    interp.hold(name);
    let mut turns = Vec::new();
    let (mut group, value) = interp.collect(&mut |interp| {
        for value in values {
            let mark = interp.holes.mark(Hole::Loop { name: name.into(), value: value.clone(), quoted: false })?;
            interp.write(name, mark)?;
            let outcome = interp.run(body);
            turns.push(std::mem::take(&mut interp.out.steps));
            interp.settle(name)?;
            match outcome {
                Ok(_) | Err(Stop::Continue) => {}
                Err(Stop::Break) => break,
                Err(Stop::Return(value)) => return Err(Stop::Return(interp.holes.settle(&value, name)?)),
                Err(stop) => return Err(stop),
            }
        }
        done()
    });
    let values = values[..turns.len()].to_vec();
    let mut merged = Vec::new();
    for (turn, steps) in turns.into_iter().enumerate() {
        merge(&mut merged, steps, turn);
    }
    let steps = unmerge(merged, values.len(), name, &values);
    group.action = Action::Group { each: Some((name.into(), Each::Value(values))), steps };
    interp.add_group(group);
    value
}

/// A step without its own steps, and the turns that have it.
struct Merged {
    step: Draft,
    turns: Vec<usize>,
    children: Vec<Merged>,
}

fn merge(merged: &mut Vec<Merged>, steps: Vec<Draft>, turn: usize) {
    let mut at = 0;
    for mut step in steps {
        let children = match &mut step.action {
            Action::Group { steps, .. } => std::mem::take(steps),
            _ => Vec::new(),
        };
        match merged[at..].iter().position(|other| other.step == step) {
            Some(skipped) => at += skipped,
            None => merged.insert(at, Merged { step, turns: Vec::new(), children: Vec::new() }),
        }
        merged[at].turns.push(turn);
        merge(&mut merged[at].children, children, turn);
        at += 1;
    }
}

fn unmerge(merged: Vec<Merged>, turns_around: usize, name: &str, values: &[String]) -> Vec<Draft> {
    let restore = |Merged { mut step, turns, children }: Merged| {
        if let Action::Group { steps, .. } = &mut step.action {
            *steps = unmerge(children, turns.len(), name, values);
        }
        if turns.len() < turns_around {
            let literals = jinja::literals(values);
            let own: Vec<_> = turns.iter().map(|&turn| literals[turn].as_str()).collect();
            let condition = match own[..] {
                [only] => format!("{name} == {only}"),
                _ => format!("{name} in [{}]", own.join(", ")),
            };
            step.when.insert(0, condition);
        }
        step
    };
    merged.into_iter().map(restore).collect()
}
