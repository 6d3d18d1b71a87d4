//! `return`, `error` and `catch`.

use std::mem::replace;

use super::branch::Leaves;
use super::{Application, Arg, Body, Commands, Interp, Outcome, Stop, Truth, done, optional, todo, wrong_arguments};
use crate::import::formula::EVALUATED;
use crate::import::steps::{Action, CaseResult, Draft};

/// A Tcl variable that is 1 from a `return -code return` until the caller has returned too.
pub(super) const CALLER_RETURNS: &str = "::caller returns";

impl<A: Application> Interp<A> {
    pub(super) const ERRORS: Commands<A> =
        &[("return", Self::leave), ("catch", Self::catch), ("error", |interp, args| interp.raise(optional(args, 0)))];

    fn leave(&mut self, args: &[Arg]) -> Outcome {
        let (options, value) = args.split_at(args.len() - args.len() % 2);
        let mut code = "ok".to_owned();
        for option in options.chunks_exact(2) {
            match &*option[0] {
                "-code" => code = self.holes.known(&option[1])?,
                "-errorinfo" | "-errorcode" => {}
                _ => return wrong_arguments(),
            }
        }
        match code.as_str() {
            "0" | "ok" => {}
            "1" | "error" => return self.raise(optional(value, 0)),
            "2" | "return" if matches!(self.out.leaves, Leaves::OwnProc { .. } | Leaves::Other) => {
                self.write(CALLER_RETURNS, "1".into())?;
            }
            _ => return todo(format!("`return -code {code}` has no equivalent")),
        }
        self.leave_proc(optional(value, 0))
    }

    /// A Tcl error. Unless a `catch` is right around it, it fails the test and ends it.
    pub fn raise(&mut self, message: &str) -> Outcome {
        if let Leaves::Catch { code } = self.out.leaves.clone() {
            self.state.set(&code, "1".into());
            return Err(Stop::Return(message.into()));
        }
        self.refuse_catch_further_out()?;
        if self.out.facts().is_empty() {
            return todo("the script raises an error");
        }
        self.fail_and_end(&format!("error: {}", message.replace(['\r', '\n'], " ")))
    }

    /// The same on the ways on which `holds` does not. It may come between a command and the match of its reply.
    pub(super) fn raise_unless(&mut self, holds: Truth, message: &str) -> Outcome {
        let name = self.holes.template(&format!("error: {message}")).ok();
        self.branch(holds, &mut |_| done(), &mut |interp| {
            if interp.is_catching() {
                return interp.raise(message);
            }
            interp.refuse_catch_further_out()?;
            interp.push(Draft {
                name: name.clone(),
                ..Action::Verdict { result: CaseResult::Fail, reason: None }.into()
            });
            interp.push(Action::End.into());
            done()
        })
    }

    /// Runs arithmetic. If a reply can make that an error, the scenario computes it even if nothing uses the value.
    pub(super) fn computed(&mut self, arithmetic: Body<'_, A>) -> Outcome {
        let outer = replace(&mut self.may_raise, false);
        let value = arithmetic(self);
        let may_raise = replace(&mut self.may_raise, outer);
        let value = value?;
        if may_raise && self.is_catching() {
            return todo("`catch` around arithmetic on a value from a reply");
        } else if may_raise {
            self.emit_let(EVALUATED, self.holes.as_text(&value)?)?;
        }
        Ok(value)
    }

    pub fn fail_and_end(&mut self, name: &str) -> Outcome {
        let name = self.holes.template(name).ok();
        self.emit(Draft { name, ..Action::Verdict { result: CaseResult::Fail, reason: None }.into() })?;
        self.emit(Action::End).and_then(|()| done())
    }

    /// An error can end the test or the `catch` right around it, but it cannot leave a proc.
    pub fn refuse_catch_further_out(&self) -> Outcome<()> {
        if self.catches > 0 && !self.is_catching() {
            todo("`catch` around a proc that may raise an error")
        } else {
            Ok(())
        }
    }

    pub fn is_catching(&self) -> bool {
        matches!(self.out.leaves, Leaves::Catch { .. })
    }

    fn catch(&mut self, args: &[Arg]) -> Outcome {
        let ([body] | [body, _]) = args else { return wrong_arguments() };
        let (script, wanted) = (self.parse(body)?, args.len() > 1);
        // The code is a Tcl variable, so that branches merge it like any other.
        let code = format!("::catch code {}", self.depth);
        self.state.set(&code, "2".into());
        let (outer_loop, outer_catches) = (self.loops.current.take(), self.catches);
        // The library's procs catch an error only to clean up and raise it again.
        self.catches += usize::from(!self.in_library);
        let value = self.returnable_as(Leaves::Catch { code: code.clone() }, self.state.frames.len(), &mut |interp| {
            let value = script.commands.iter().try_fold(String::new(), |_, command| interp.command(command, wanted))?;
            interp.state.set(&code, "0".into());
            Ok(value)
        });
        (self.loops.current, self.catches) = (outer_loop, outer_catches);
        let result = self.read(&code);
        self.state.unset(&code);
        let value = match value {
            Err(Stop::Break | Stop::Continue | Stop::Undecided) => return todo("`catch` around `break` or `continue`"),
            other => other?,
        };
        args.get(1).map(|name| self.write(name, value)).transpose()?;
        result
    }
}
