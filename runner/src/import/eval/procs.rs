//! Procs, which are expanded where they are called.

use std::cell::OnceCell;
use std::mem::replace;
use std::rc::Rc;

use super::state::Frame;
use super::{Arg, Commands, Interp, Outcome, Place, Stop, done, todo, wrong_arguments};
use crate::import::tcl::script::Script;

pub struct Proc {
    parameters: String,
    body: Arg,
    parsed: OnceCell<Script>,
    file: Rc<str>,
    /// The comment above the definition, which goes with the first call.
    comments: std::cell::Cell<Vec<String>>,
    prefixed: bool,
    pub in_library: bool,
}

impl Proc {
    /// The body, unless the proc is the library's.
    pub fn own_body(&self) -> Option<&str> {
        (!self.in_library).then_some(&self.body)
    }
}

pub const COMMANDS: Commands = &[
    ("proc", |interp, args| define(interp, args, false)),
    ("proc_with_prefix", |interp, args| define(interp, args, true)),
    ("gdb_caching_proc", |interp, args| match args {
        [name, body] => define(interp, &[name.clone(), interp.arg(""), body.clone()], false),
        _ => define(interp, args, false),
    }),
    ("global", |interp, args| {
        for name in args {
            let name = name.trim_start_matches("::");
            link(interp, name, (0, name.into()));
        }
        done()
    }),
    ("upvar", upvar),
    ("uplevel", |interp, args| {
        let (level, rest) = level(interp, args, args.len() > 1)?;
        let own = replace(&mut interp.state.level, level);
        let value = interp.body(&interp.concatenate(rest));
        interp.state.level = own;
        value
    }),
];

fn define(interp: &mut Interp, args: &[Arg], prefixed: bool) -> Outcome {
    let [name, parameters, body] = args else { return wrong_arguments() };
    let proc = Proc {
        parameters: parameters.text.clone(),
        body: body.clone(),
        parsed: OnceCell::new(),
        file: interp.place.file.clone(),
        comments: if interp.in_library { Vec::new() } else { last_paragraph(&mut interp.comments) }.into(),
        prefixed,
        in_library: interp.in_library,
    };
    interp.procs.insert(name.trim_start_matches("::").into(), Rc::new(proc));
    done()
}

fn last_paragraph(comments: &mut Vec<String>) -> Vec<String> {
    let paragraph = comments.split_off(comments.iter().rposition(String::is_empty).map_or(0, |at| at + 1));
    comments.pop();
    paragraph
}

fn link(interp: &mut Interp, name: &str, to: (usize, String)) {
    let level = interp.state.level;
    interp.state.frames[level].links.insert(name.into(), to);
}

/// The frame that `upvar` or `uplevel` means, and the arguments after its level.
fn level<'r>(interp: &Interp, args: &'r [Arg], may_be_given: bool) -> Outcome<(usize, &'r [Arg])> {
    let up = |count: usize| {
        (0..count.min(super::MAX_DEPTH)).fold(interp.state.level, |level, _| interp.state.frames[level].caller)
    };
    match args.split_first().filter(|_| may_be_given) {
        Some((first, rest)) if &**first == "#0" => Ok((0, rest)),
        Some((first, _)) if first.starts_with('#') => wrong_arguments(),
        Some((first, rest)) => Ok(first.parse().map_or((up(1), args), |count| (up(count), rest))),
        None => Ok((up(1), args)),
    }
}

fn upvar(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let (level, pairs) = level(interp, args, args.len() % 2 == 1)?;
    for pair in pairs.chunks_exact(2) {
        let name = interp.holes.known(&pair[0])?;
        let own = replace(&mut interp.state.level, level);
        let to = interp.state.locate(&name);
        interp.state.level = own;
        link(interp, &pair[1], to);
    }
    done()
}

impl Interp<'_> {
    pub(super) fn call(&mut self, name: &str, proc: &Proc, args: &[Arg]) -> Outcome {
        if proc.parsed.get().is_none() {
            let _ = proc.parsed.set(self.parse(&proc.body)?);
        }
        let Some(script) = proc.parsed.get() else { return done() };
        let frame = self.bind(name, proc, args)?;
        let comments = proc.comments.take();
        if !comments.is_empty() {
            self.comment(&comments);
        }
        self.target = None;
        let level = replace(&mut self.state.level, self.state.frames.len());
        self.state.frames.push(frame);
        let place = replace(&mut self.place, Place { file: proc.file.clone(), line: proc.body.line });
        let (in_library, wanted) = (self.in_library, self.wanted);
        self.in_library |= proc.in_library;
        let outer_loop = self.loops.current.take();
        let value = self.returnable(&mut |interp| match proc.prefixed {
            true => interp.prefixed(name, &mut |interp| interp.run_for_value(script, wanted)),
            false => interp.run_for_value(script, wanted),
        });
        self.state.frames.pop();
        self.loops.current = outer_loop;
        (self.state.level, self.place, self.in_library) = (level, place, in_library);
        match value {
            Err(Stop::Todo(reason)) if proc.in_library && !in_library => todo(format!("in `{name}`, {reason}")),
            Err(Stop::Undecided) => todo(super::UNDECIDED),
            Err(Stop::Break | Stop::Continue) => todo("`break` or `continue` outside a loop"),
            other => other,
        }
    }

    fn bind(&self, name: &str, proc: &Proc, args: &[Arg]) -> Outcome<Frame> {
        let mut frame = Frame { caller: self.state.level, ..Frame::default() };
        let parameters = self.holes.split(&proc.parameters)?;
        let mut args = args.iter();
        let miscounted = || todo(format!("`{name}` is called with the wrong number of arguments"));
        for (at, parameter) in parameters.iter().enumerate() {
            let mut parts = self.holes.split(parameter)?.into_iter();
            let (name, default) = (parts.next().unwrap_or_default(), parts.next());
            let value = match name == "args" && at + 1 == parameters.len() {
                true => Some(self.holes.list(&args.by_ref().collect::<Vec<_>>())),
                false => args.next().map(|arg| arg.text.clone()).or(default),
            };
            let Some(value) = value else { return miscounted() };
            frame.vars.insert(name, value);
        }
        if args.len() > 0 { miscounted() } else { Ok(frame) }
    }
}
