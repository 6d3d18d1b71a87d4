//! Results that a script reports by itself, and the failures that it expects.

use super::context::{Commands, Interp, WARNINGS_IN_LOOPS, is_about_a_build};
use crate::import::eval::{Arg, Outcome, Truth, done, optional, todo};
use crate::import::steps::CaseResult::{self, Fail, Kfail, Pass, Unsupported, Untested, Xfail};
use crate::import::steps::{Action, Draft, Excuse};

const NO_REASON: &str = "expected to fail";
/// DejaGnu does not trust a result that follows so many warnings.
const WARNING_THRESHOLD: usize = 3;

pub const COMMANDS: Commands = &[
    ("pass", |interp, args| verdict(interp, Pass, None, optional(args, 0))),
    ("fail", |interp, args| verdict(interp, Fail, None, optional(args, 0))),
    ("perror", unresolved),
    ("unresolved", unresolved),
    ("xfail", |interp, args| verdict(interp, Xfail, Some(NO_REASON), optional(args, 0))),
    ("kfail", |interp, args| verdict(interp, Kfail, Some(optional(args, 0)), optional(args, 1))),
    ("unsupported", |interp, args| verdict(interp, Unsupported, None, optional(args, 0))),
    ("untested", |interp, args| verdict(interp, Untested, None, optional(args, 0))),
    ("gdb_assert", |interp, args| {
        let Some(condition) = args.first() else { return todo("`gdb_assert` has no condition") };
        if is_about_a_build(condition) {
            return todo("the script asserts what a build gives");
        }
        // Before GDB 14 the library takes off one more pair of braces.
        let value = match &interp.holes.split(condition).unwrap_or_default()[..] {
            [inner] if condition.starts_with('{') => interp.expression(&condition.with_source(inner.clone()))?,
            _ => interp.expression(condition)?,
        };
        let action = match interp.truth(&value)? {
            Truth::Known(holds) => Action::Verdict { result: if holds { Pass } else { Fail }, reason: None },
            Truth::When(condition) => Action::Assert(condition),
        };
        let step =
            interp.result(Some(optional(args, 1)).filter(|name| !name.is_empty()).unwrap_or(condition), action)?;
        interp.emit(step).map(|()| value)
    }),
    ("setup_xfail", |interp, args| {
        interp.state.session.xfail = excuse(interp, args)?.or(interp.state.session.xfail.take());
        done()
    }),
    ("setup_kfail", |interp, args| {
        interp.state.session.kfail = excuse(interp, args)?.or(interp.state.session.kfail.take());
        done()
    }),
    ("clear_xfail", |interp, args| {
        if excuse(interp, args)?.is_some() {
            interp.state.session.xfail = None;
        }
        done()
    }),
    ("clear_kfail", |interp, args| {
        if excuse(interp, args)?.is_some() {
            interp.state.session.kfail = None;
        }
        done()
    }),
    ("warning", warning),
    // These only write to the log.
    ("verbose", |_, _| done()),
    ("note", |_, _| done()),
    ("send_log", |_, _| done()),
    ("send_user", |_, _| done()),
];

fn verdict(interp: &mut Interp, result: CaseResult, reason: Option<&str>, name: &str) -> Outcome {
    let reason = reason.map(|reason| interp.template(reason)).transpose()?;
    let mut step = interp.result(name, Action::Verdict { result, reason })?;
    if !matches!(result, Pass | Fail) {
        (step.xfail, step.kfail) = (None, None);
    }
    interp.emit(step).map(|()| String::new())
}

fn warning(interp: &mut Interp, _: &[Arg]) -> Outcome {
    const REASON: &str = "warnings make the next result UNRESOLVED";
    interp.suite.warnings += 1;
    if !interp.loops.is_in_turn() {
        return if interp.suite.warnings < WARNING_THRESHOLD { done() } else { todo(REASON) };
    }
    // Only the run can tell how often a loop on replies comes here.
    let count = interp.invoke_with("incr", &[WARNINGS_IN_LOOPS])?;
    let is_too_many = interp.binary(">=", &count, &WARNING_THRESHOLD.to_string())?;
    let is_too_many = interp.truth(&is_too_many)?;
    interp.branch(is_too_many, &mut |interp| unresolved(interp, &[interp.arg(REASON)]), &mut |_| done())
}

/// No expected failure excuses it.
fn unresolved(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let step = interp.result(optional(args, 0), Action::Verdict { result: Fail, reason: None })?;
    interp.emit(Draft { xfail: None, kfail: None, ..step }).and_then(|()| done())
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

impl Interp {
    /// A step for which DejaGnu reports a result, and so uses up `setup_xfail` and `setup_kfail`.
    pub(super) fn result(&mut self, name: &str, action: Action) -> Outcome<Draft> {
        let name =
            Some(self.template(name.trim().replace(['\r', '\n'], " ").as_str())?).filter(|name| !name.is_empty());
        self.suite.warnings = 0;
        Ok(Draft {
            name,
            xfail: self.state.session.xfail.take(),
            kfail: self.state.session.kfail.take(),
            ..action.into()
        })
    }
}
