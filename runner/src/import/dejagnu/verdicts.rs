//! Results that a script reports by itself, and the failures that it expects.

use crate::import::eval::{Arg, Commands, Interp, Outcome, Truth, done, optional, todo};
use crate::import::steps::{Action, Draft, Excuse};

const NO_REASON: &str = "expected to fail";

pub const COMMANDS: Commands = &[
    ("pass", |interp, args| verdict(interp, "pass", None, optional(args, 0))),
    ("fail", |interp, args| verdict(interp, "fail", None, optional(args, 0))),
    ("perror", |interp, args| verdict(interp, "fail", None, optional(args, 0))),
    ("unresolved", |interp, args| verdict(interp, "fail", None, optional(args, 0))),
    ("xfail", |interp, args| verdict(interp, "xfail", Some(NO_REASON), optional(args, 0))),
    ("kfail", |interp, args| verdict(interp, "kfail", Some(optional(args, 0)), optional(args, 1))),
    ("unsupported", |interp, args| verdict(interp, "unsupported", None, optional(args, 0))),
    ("untested", |interp, args| verdict(interp, "untested", None, optional(args, 0))),
    ("gdb_assert", |interp, args| {
        let Some(condition) = args.first() else { return todo("`gdb_assert` has no condition") };
        let value = interp.expression(condition)?;
        let action = match interp.truth(&value)? {
            Truth::Known(holds) => Action::Verdict { result: if holds { "pass" } else { "fail" }, reason: None },
            Truth::When(condition) => Action::Assert(condition),
        };
        let step =
            interp.result(Some(optional(args, 1)).filter(|name| !name.is_empty()).unwrap_or(condition), action)?;
        interp.emit(step).map(|()| value)
    }),
    ("setup_xfail", |interp, args| {
        interp.state.xfail = excuse(interp, args)?.or(interp.state.xfail.take());
        done()
    }),
    ("setup_kfail", |interp, args| {
        interp.state.kfail = excuse(interp, args)?.or(interp.state.kfail.take());
        done()
    }),
    ("clear_xfail", |interp, args| {
        if excuse(interp, args)?.is_some() {
            interp.state.xfail = None;
        }
        done()
    }),
    // These only write to the log.
    ("verbose", |_, _| done()),
    ("warning", |_, _| done()),
    ("note", |_, _| done()),
    ("send_log", |_, _| done()),
    ("puts", |_, args| if args.len() == 1 { done() } else { todo("the script writes a file") }),
    ("send_user", |_, _| done()),
];

fn verdict(interp: &mut Interp, result: &'static str, reason: Option<&str>, name: &str) -> Outcome {
    let reason = reason.map(|reason| interp.template(reason)).transpose()?;
    let mut step = interp.result(name, Action::Verdict { result, reason })?;
    if !matches!(result, "pass" | "fail") {
        (step.xfail, step.kfail) = (None, None);
    }
    interp.emit(step).map(|()| String::new())
}

/// An argument with a hyphen is taken for a triplet pattern, even one that names a bug.
fn excuse(interp: &mut Interp, args: &[Arg]) -> Outcome<Option<Excuse>> {
    let (mut applies, mut reason) = (false, NO_REASON.to_owned());
    for arg in args {
        let arg = interp.holes.known(arg)?;
        if arg.contains('-') {
            applies |= interp.is_target(&arg);
        }
        if !arg.is_empty() && !arg.contains('*') && arg.matches('-').count() < 2 {
            reason = interp.template(&arg)?;
        }
    }
    Ok(applies.then_some(Excuse { reason, when: None }))
}

impl Interp<'_> {
    /// A step for which DejaGnu reports a result, and so uses up `setup_xfail` and `setup_kfail`.
    pub(super) fn result(&mut self, name: &str, action: Action) -> Outcome<Draft> {
        let name =
            Some(self.template(name.trim().replace(['\r', '\n'], " ").as_str())?).filter(|name| !name.is_empty());
        Ok(Draft { name, xfail: self.state.xfail.take(), kfail: self.state.kfail.take(), ..action.into() })
    }
}
