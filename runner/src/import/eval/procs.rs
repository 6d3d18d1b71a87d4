//! Defining and calling procs, and reaching the frames of their callers.

use std::cell::OnceCell;
use std::mem::replace;
use std::rc::Rc;

use super::branch::Leaves;
use super::definitions::Proc;
use super::errors::CALLER_RETURNS;
use super::state::{Frame, Location};
use super::{Application, Arg, Commands, Interp, Outcome, Stop, UNDECIDED, done, todo, wrong_arguments};
use crate::import::steps::{Keep, Place, ScopeKind};
use crate::import::tcl::script;

impl<A: Application> Interp<A> {
    pub(super) const PROCS: Commands<A> = &[
        ("proc", |interp, args| interp.define(args, false)),
        ("global", |interp, args| {
            for name in args.iter().map(|name| name.trim_start_matches("::")) {
                interp.link(name.rsplit("::").next().unwrap_or(name), (0, name.into()));
            }
            done()
        }),
        ("variable", Self::variable),
        ("namespace", Self::namespace),
        ("upvar", Self::upvar),
        ("uplevel", |interp, args| {
            let (level, rest) = interp.level(args, args.len() > 1)?;
            let (own, steps) = (replace(&mut interp.state.level, level), interp.out.steps.len());
            let value = interp.body_for_value(&interp.concatenate(rest), interp.wanted);
            interp.state.level = own;
            if interp.out.steps.len() > steps {
                interp.keep_running_proc(Keep::Never);
            }
            value
        }),
    ];

    pub fn define(&mut self, args: &[Arg], is_cached: bool) -> Outcome {
        let [name, parameters, body] = args else { return wrong_arguments() };
        let proc = Proc {
            parameters: parameters.text.clone(),
            body: body.braced.clone().unwrap_or_else(|| body.text.as_str().into()),
            parsed: OnceCell::new(),
            place: Place { file: self.place.file.clone(), line: body.line },
            comments: if self.in_library { Vec::new() } else { last_paragraph(&mut self.comments) }.into(),
            in_library: self.in_library,
            is_cached,
        };
        let name = self.in_namespace(&self.holes.known(name)?);
        self.state.procs.define(name, proc);
        done()
    }

    /// The full name for something that is defined here.
    fn in_namespace(&self, name: &str) -> String {
        match name.strip_prefix("::") {
            Some(full) => full.into(),
            None => format!("{}{name}", self.state.frames[self.state.level].namespace),
        }
    }

    /// The full name of a command: the namespace's own, or else the global one.
    pub(super) fn qualified(&self, name: &str) -> String {
        Some(self.in_namespace(name))
            .filter(|full| full == name || self.state.procs.get(full).is_some())
            .unwrap_or_else(|| name.trim_start_matches("::").into())
    }

    fn namespace(&mut self, args: &[Arg]) -> Outcome {
        match args {
            [action, name, body] if &**action == "eval" => {
                let namespace = format!("{}::", self.in_namespace(name));
                let frame = Frame { caller: self.state.level, namespace, is_namespace: true, ..Frame::default() };
                self.in_frame(frame, &mut |interp| interp.body(body))
            }
            [action, ..] if &**action == "export" => done(),
            _ => todo(format!("`namespace {}` has no equivalent", super::optional(args, 0))),
        }
    }

    fn variable(&mut self, args: &[Arg]) -> Outcome {
        for pair in args.chunks(2) {
            let (full, local) = (self.in_namespace(&pair[0]), pair[0].rsplit("::").next().unwrap_or_default());
            self.link(local, (0, full));
            pair.get(1).map(|value| self.write(local, value.text.clone())).transpose()?;
        }
        done()
    }

    fn link(&mut self, name: &str, to: Location) {
        if to != (self.state.level, name.into()) {
            self.state.frame(self.state.level).links.insert(name.into(), to);
        }
    }

    /// The frame that `upvar` or `uplevel` means, and the arguments after its level.
    fn level<'r>(&self, args: &'r [Arg], may_be_given: bool) -> Outcome<(usize, &'r [Arg])> {
        let up = |count: usize| {
            (0..count.min(super::MAX_DEPTH)).fold(self.state.level, |level, _| self.state.frames[level].caller)
        };
        match args.split_first().filter(|_| may_be_given) {
            Some((first, rest)) if &**first == "#0" => Ok((0, rest)),
            Some((first, _)) if first.starts_with('#') => wrong_arguments(),
            Some((first, rest)) => Ok(first.parse().map_or((up(1), args), |count| (up(count), rest))),
            None => Ok((up(1), args)),
        }
    }

    fn upvar(&mut self, args: &[Arg]) -> Outcome {
        let (level, pairs) = self.level(args, args.len() % 2 == 1)?;
        for pair in pairs.chunks_exact(2) {
            let name = self.holes.known(&pair[0])?;
            let own = replace(&mut self.state.level, level);
            let to = self.state.locate(&name);
            self.state.level = own;
            self.link(&pair[1], to);
        }
        done()
    }

    fn in_frame(&mut self, frame: Frame, inner: super::Body<'_, A>) -> Outcome {
        let (frames, level) = (self.state.frames.len(), self.state.level);
        self.state.level = frames;
        self.state.frames.push(Rc::new(frame));
        let value = inner(self);
        self.state.frames.truncate(frames);
        self.state.level = level;
        value
    }

    pub(super) fn call(&mut self, name: &str, proc: &Proc, args: &[Arg]) -> Outcome {
        let cache = proc.is_cached.then(|| format!("::cached {name} {}", self.holes.list(args).replace('(', "")));
        if let Some(cache) = cache.as_ref().filter(|cache| self.state.exists(cache).unwrap_or(false)) {
            return self.read(cache);
        }
        if proc.in_library && proc.place.file.starts_with("lib/") {
            self.scenario.sourced.insert(format!("{}:{name}", proc.place.file).into());
        }
        let arguments = self.bind(name, proc, args)?;
        let keep = if proc.in_library { Keep::IfShorter } else { Keep::UnlessLonger };
        let kind = ScopeKind::Call { name: name.into(), keep };
        let value =
            match self.scoped(kind, self.state.frames.len(), &mut |interp| interp.run_proc(name, proc, &arguments)) {
                Err(Stop::Todo(reason)) if proc.in_library && !self.in_library => {
                    return todo(format!("in `{name}`, {reason}"));
                }
                Err(Stop::Undecided) => return todo(UNDECIDED),
                Err(Stop::Break | Stop::Continue) => return todo("`break` or `continue` outside a loop"),
                other => other?,
            };
        self.hold_value(&value);
        cache.iter().for_each(|cache| self.state.set(cache, value.clone()));
        let Some(returns) = self.state.get(CALLER_RETURNS).filter(|flag| *flag != "0").cloned() else {
            return Ok(value);
        };
        self.write(CALLER_RETURNS, "0".into())?;
        let returns = self.pinned(self.truth(&returns)?)?;
        self.branch(returns, &mut |interp| interp.leave_proc(&value), &mut |_| Ok(value.clone()))
    }

    fn run_proc(&mut self, name: &str, proc: &Proc, arguments: &[(String, String)]) -> Outcome {
        if proc.parsed.get().is_none() {
            let _ = proc.parsed.set(script::parse(&proc.body, proc.place.line).or_else(|error| todo(error.message))?);
        }
        let Some(script) = proc.parsed.get() else { return done() };
        let comments = proc.comments.take();
        if !comments.is_empty() {
            self.comment(&comments);
        }
        let frames = self.state.frames.len();
        arguments.iter().for_each(|(name, value)| self.note_assignment(frames, name, value));
        let namespace = name.rfind("::").map_or("", |at| &name[..at + 2]).into();
        let frame = Frame {
            vars: arguments.iter().cloned().collect(),
            caller: self.state.level,
            namespace,
            ..Frame::default()
        };

        self.target = None;
        let place = replace(&mut self.place, proc.place.clone());
        let (in_library, wanted, outer_loop) = (self.in_library, self.wanted, self.loops.current.take());
        self.in_library |= proc.in_library;
        let leaves = if proc.in_library { Leaves::Other } else { Leaves::OwnProc { taken: None } };
        let value = self.in_frame(frame, &mut |interp| {
            interp.returnable_as(leaves.clone(), frames, &mut |interp| interp.run_for_value(script, wanted))
        });
        (self.place, self.in_library, self.loops.current) = (place, in_library, outer_loop);
        value
    }

    fn bind(&self, name: &str, proc: &Proc, args: &[Arg]) -> Outcome<Vec<(String, String)>> {
        let (parameters, mut args, mut bound) = (self.holes.split(&proc.parameters)?, args.iter(), Vec::new());
        let miscounted = || todo(format!("`{name}` is called with the wrong number of arguments"));
        for (at, parameter) in parameters.iter().enumerate() {
            let mut parts = self.holes.split(parameter)?.into_iter();
            let (name, default) = (parts.next().unwrap_or_default(), parts.next());
            let value = match name == "args" && at + 1 == parameters.len() {
                true => Some(self.holes.list(&args.by_ref().collect::<Vec<_>>())),
                false => args.next().map(|arg| arg.text.clone()).or(default),
            };
            let Some(value) = value else { return miscounted() };
            bound.push((name, value));
        }
        if args.len() > 0 { miscounted() } else { Ok(bound) }
    }

    /// Sets the variables that Tcl itself provides, and those of the evaluator.
    pub fn define_own_variables(&mut self) {
        for (name, value) in [(CALLER_RETURNS, "0"), ("::errorInfo", ""), ("::errorCode", "NONE")] {
            self.state.set(name, value.into());
        }
    }
}

fn last_paragraph(comments: &mut Vec<String>) -> Vec<String> {
    let paragraph = comments.split_off(comments.iter().rposition(String::is_empty).map_or(0, |at| at + 1));
    comments.pop();
    paragraph
}
