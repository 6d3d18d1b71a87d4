//! Prefixes and other commands that wrap a body.

use super::context::{Commands, DEFAULT_TIMEOUT, Interp, Session};
use super::sending::TIMEOUT_FACTOR;
use crate::import::eval::state::State;
use crate::import::eval::{Arg, Body, Outcome, wrong_arguments};
use crate::import::steps::{Draft, Timeout};

type Inner<'w> = Body<'w, super::context::Suite>;

pub const COMMANDS: Commands = &[
    ("with_test_prefix", |interp, args| {
        let ([prefix, body], wanted) = (args.first_chunk().map_or_else(wrong_arguments, Ok)?, interp.wanted);
        prefixed(interp, prefix, &mut |interp| interp.body_for_value(body, wanted))
    }),
    ("foreach_with_prefix", |interp, args| match args {
        [name, _, body] if !name.trim().contains(' ') => interp.foreach(&args[..2], &mut |interp| {
            let prefix = format!("{}={}", name.trim(), interp.read(name.trim())?);
            prefixed(interp, &prefix, &mut |interp| interp.body(body))
        }),
        _ => interp.invoke_in_library("foreach_with_prefix", args),
    }),
    ("proc_with_prefix", |interp, args| {
        let [name, parameters, body] = args else { return wrong_arguments() };
        let wrapped = format!("with_test_prefix {} {{{}}}", interp.holes.list(&[name]), body.source());
        interp.define(&[name.clone(), parameters.clone(), body.with_source(wrapped)], false)
    }),
    ("gdb_caching_proc", |interp, args| match args {
        [name, body] => interp.define(&[name.clone(), interp.arg(""), body.clone()], true),
        _ => interp.define(args, true),
    }),
    ("with_read1_timeout_factor", |interp, args| args.last().map_or_else(wrong_arguments, |body| interp.body(body))),
    ("with_timeout_factor", with_timeout_factor),
    ("save_vars", |interp, args| {
        let [names, body] = args else { return wrong_arguments() };
        let names = interp.invoke_with("subst", &[names])?;
        let names = interp.holes.split(&interp.holes.known(&names)?)?;
        restoring(interp, &Vec::from_iter(names.iter().map(String::as_str)), &mut |interp| interp.body(body))
    }),
];

fn prefixed(interp: &mut Interp, prefix: &str, body: Inner) -> Outcome {
    let name = Some(interp.template(prefix)?);
    let (group, value) = interp.collect(body);
    interp.add_group(Draft { name, ..group });
    value
}

/// A factor stays one, so that it multiplies whatever timeout the run has.
fn with_timeout_factor(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let [factor, body] = args else { return wrong_arguments() };
    let factor = interp.integer(factor)?.clamp(1, 1000);
    let (seconds, factor) = match interp.timeout(None) {
        None => (DEFAULT_TIMEOUT * factor, factor),
        Some(Timeout::Factor(outer)) => (DEFAULT_TIMEOUT * outer * factor, outer * factor),
        Some(Timeout::Seconds(seconds)) => (seconds * factor, 0),
    };
    let wanted = interp.wanted;
    restoring(interp, &["::timeout", TIMEOUT_FACTOR], &mut |interp| {
        interp.write("::timeout", seconds.to_string())?;
        interp.write(TIMEOUT_FACTOR, factor.to_string())?;
        interp.body_for_value(body, wanted)
    })
}

fn restoring(interp: &mut Interp, names: &[&str], body: Inner) -> Outcome {
    let before = |name: &str| (name.to_owned(), interp.state.get(name).cloned(), interp.state.elements(name));
    let saved: Vec<_> = names.iter().copied().chain(["::unset_env"]).map(before).collect();
    // After a `return`, the frame with the `global` or `upvar` for a name is gone.
    let locations = Vec::from_iter(saved.iter().map(|(name, ..)| interp.state.locate(name)));
    let restore = |state: &mut State<Session>| {
        for ((level, name), (_, scalar, elements)) in locations.iter().zip(&saved) {
            state.level = *level;
            state.unset(name);
            scalar.iter().for_each(|value| state.set(name, value.clone()));
            elements.iter().for_each(|(index, value)| state.set(&format!("{name}({index})"), value.clone()));
        }
    };
    let values = saved.iter().flat_map(|(_, scalar, elements)| scalar.iter().chain(elements.iter().map(|it| &it.1)));
    let value = interp.keeping(values.cloned().collect(), |interp| interp.finally(body, restore));
    // One that a loop carries is a scenario variable too.
    for (name, scalar, _) in saved {
        if let Some(scalar) = scalar.filter(|_| interp.loops.carries(&interp.state.locate(&name))) {
            interp.write(&name, scalar)?;
        }
    }
    value
}
