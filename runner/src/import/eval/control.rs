//! Conditions and loops. A loop is unrolled unless a reply decides its turns.

use super::holes::Kind;
use super::run_time::{Loop, Style};
use super::{Arg, Body, Commands, Interp, Outcome, Stop, Truth, done, flag, optional, todo, wrong_arguments};

use crate::import::steps::todos;
use crate::import::tcl::script::{self, Script};

const MAX_TURNS: usize = 10_000;
pub const UNDECIDED: &str = "a reply decides when a loop ends";

pub const COMMANDS: Commands = &[
    ("if", conditional),
    ("switch", switch),
    ("foreach", foreach),
    ("while", |interp, args| match args {
        [test, body] => repeat(interp, test, body, None),
        _ => wrong_arguments(),
    }),
    ("for", |interp, args| match args {
        [start, test, next, body] => interp.body(start).and_then(|_| repeat(interp, test, body, Some(next))),
        _ => wrong_arguments(),
    }),
    ("break", |interp, _| interp.leave_turn(Style::Tcl, Stop::Break)),
    ("continue", |interp, _| interp.leave_turn(Style::Tcl, Stop::Continue)),
    ("return", |interp, args| match args {
        [] | [_] => interp.leave_proc(optional(args, 0)),
        [option, code, ..] if &**option == "-code" && matches!(&**code, "0" | "ok") => {
            interp.leave_proc(optional(args, 2))
        }
        _ => todo("`return` with options"),
    }),
    ("catch", catch),
    ("error", |_, _| todo("the script may raise an error")),
    ("expr", |interp, args| interp.expression(&interp.concatenate(args))),
    ("eval", |interp, args| interp.body(&interp.concatenate(args))),
    ("subst", |interp, args| match args {
        [text] => {
            let pieces = script::substitutions(&interp.holes.as_script(text), interp.place.line);
            interp.substitute(&pieces.or_else(|error| todo(error.message))?)
        }
        _ => wrong_arguments(),
    }),
];

impl Interp<'_> {
    pub fn concatenate(&self, args: &[Arg]) -> Arg {
        match args {
            [only] => only.clone(),
            _ => self.arg(super::lists::concat(args)),
        }
    }
}

fn conditional(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let (test, body, rest) = match args {
        [test, then, body, rest @ ..] if &**then == "then" => (test, body, rest),
        [test, body, rest @ ..] => (test, body, rest),
        _ => return wrong_arguments(),
    };
    let asked = interp.suite.questions;
    let truth = interp.condition(test)?;
    let truth = interp.pinned(truth)?;
    if interp.suite.questions != asked {
        match truth {
            Truth::Known(false) => interp.note_left_out(test, "false", std::slice::from_ref(body)),
            Truth::Known(true) => interp.note_left_out(test, "true", rest),
            Truth::When(_) => {}
        }
    }
    interp.branch(truth, &mut |interp| interp.body(body), &mut |interp| match rest {
        [] => done(),
        [word, rest @ ..] if &**word == "elseif" => interp.invoke("if", rest),
        [word, body] if &**word == "else" => interp.body(body),
        [body] => interp.body(body),
        _ => wrong_arguments(),
    })
}

fn switch(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let options = args[..args.len().saturating_sub(2)].iter().take_while(|arg| arg.starts_with('-')).count();
    let (value, arms) = match &args[options..] {
        [value, arms] => (value, switch_arms(interp, arms)?),
        [value, arms @ ..] => (value, arms.to_vec()),
        [] => return wrong_arguments(),
    };
    let mode =
        args[..options].iter().map(|option| &**option).filter(|option| *option != "--").collect::<Vec<_>>().join(" ");
    choose(interp, &mode, value, &arms)
}

/// The arms are a list, so nothing in them is substituted; parsed as words, bodies keep their lines.
fn switch_arms(interp: &mut Interp, list: &Arg) -> Outcome<Vec<Arg>> {
    let words = script::words(list.source(), list.line).unwrap_or_default();
    let elements = interp.holes.split(list)?.into_iter().enumerate();
    Ok(elements
        .map(|(at, text)| Arg { text, braced: None, line: words.get(at).map_or(list.line, |word| word.line) })
        .collect())
}

fn choose<'a>(interp: &mut Interp<'a>, mode: &str, value: &str, mut arms: &[Arg]) -> Outcome {
    while let [pattern, _, rest @ ..] = arms {
        let matched = match mode {
            _ if &**pattern == "default" && rest.is_empty() => flag(true),
            "" | "-exact" => interp.binary("eq", value, pattern),
            "-glob" => interp.invoke_with("string", &["match", pattern, value]),
            "-regexp" => interp.invoke_with("regexp", &["--", pattern, value]),
            _ => wrong_arguments(),
        }?;
        let body = arms.iter().skip(1).step_by(2).find(|body| &***body != "-");
        let mut taken = |interp: &mut Interp<'a>| body.map_or_else(wrong_arguments, |body| interp.body(body));
        match interp.truth(&matched)? {
            Truth::Known(false) => arms = rest,
            truth => return interp.branch(truth, &mut taken, &mut |interp| choose(interp, mode, value, rest)),
        }
    }
    done()
}

/// Runs one turn of a loop, and says whether to go on.
fn turn(interp: &mut Interp, body: &Script) -> Outcome<bool> {
    interp.spend(1)?;
    match interp.run(body) {
        Ok(_) | Err(Stop::Continue) => Ok(true),
        Err(Stop::Break) => Ok(false),
        Err(stop) => Err(stop),
    }
}

/// `while` and `for`.
fn repeat<'a>(interp: &mut Interp<'a>, test: &Arg, body: &Arg, next: Option<&Arg>) -> Outcome {
    let body = interp.parse(body)?;
    let saved = interp.save();
    match interp.unrolled(&mut |interp| unroll(interp, test, &body, next)) {
        Err(Stop::Undecided) => interp.restore(saved),
        Err(Stop::Exhausted) => {
            interp.restore(saved);
            return Err(Stop::Exhausted);
        }
        other => return other,
    }
    let mut turn = |interp: &mut Interp<'a>, number: &str| {
        // `continue` leaves the body, so a turn begins by finishing the one before.
        if let Some(next) = next {
            interp.branch(Truth::When(format!("{number} > 0")), &mut |interp| interp.body(next), &mut |_| done())?;
        }
        let truth = interp.condition(test)?;
        let truth = interp.pinned(truth)?;
        interp.branch(truth, &mut |interp| interp.run(&body), &mut |interp| interp.invoke("break", &[]))
    };
    interp.with_loop(Style::Tcl, &mut |interp, this| interp.repeat_until_left(this, &mut turn), &mut |_, _| done())
}

fn unroll(interp: &mut Interp, test: &Arg, body: &Script, next: Option<&Arg>) -> Outcome {
    let first_step = interp.out.steps.len();
    for turns in 0..MAX_TURNS {
        let Truth::Known(go_on) = interp.condition(test)? else { return Err(Stop::Undecided) };
        if !go_on || !turn(interp, body)? {
            return done();
        }
        // What was not converted may be what ends the loop.
        if turns == 100
            && let Some(inner) = todos(&interp.out.steps[first_step..]).first()
        {
            return todo(&inner.reason);
        }
        next.map(|next| interp.body(next)).transpose()?;
    }
    todo("a loop does not end within 10,000 turns")
}

fn foreach(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let Some((body, pairs)) = args.split_last().filter(|(_, pairs)| pairs.len() % 2 == 0) else {
        return wrong_arguments();
    };
    let body = interp.parse(body)?;
    if let [name, list] = pairs
        && let Some(list) = interp.holes.collected(list)
    {
        return interp.foreach_at_run_time(name, &list, &mut |interp| interp.run(&body));
    }
    let saved = interp.save();
    match (interp.unrolled(&mut |interp| unroll_foreach(interp, pairs, &body)), pairs) {
        (Err(Stop::Undecided), [name, list]) => {
            interp.restore(saved);
            interp.foreach_at_run_time(name, &interp.holes.as_list(list)?, &mut |interp| interp.run(&body))
        }
        (Err(Stop::Undecided), _) => todo(UNDECIDED),
        (other, _) => other,
    }
}

fn unroll_foreach(interp: &mut Interp, pairs: &[Arg], body: &Script) -> Outcome {
    let mut lists = Vec::new();
    for pair in pairs.chunks(2) {
        lists.push((interp.holes.split(&pair[0])?, interp.holes.split(&pair[1])?.into_iter()));
    }
    while lists.iter().any(|(names, values)| !names.is_empty() && values.len() > 0) {
        for (names, values) in &mut lists {
            for name in names {
                interp.write(name, values.next().unwrap_or_default())?;
            }
        }
        if !turn(interp, body)? {
            break;
        }
    }
    done()
}

impl<'a> Interp<'a> {
    /// Runs `body` with the Tcl variable `name` set to each item of the scenario expression `list`.
    pub fn foreach_at_run_time(&mut self, name: &str, list: &str, body: Body<'_, 'a>) -> Outcome {
        if name.contains(char::is_whitespace) {
            return todo(UNDECIDED);
        }
        let mut turns = |interp: &mut Self, this: Loop| {
            interp.repeat_over(this, "item", list, &mut |interp, item| {
                let value = interp.holes.reply(item, Kind::Text)?;
                interp.write(name, value)?;
                body(interp)
            })
        };
        self.with_loop(Style::Tcl, &mut turns, &mut |_, _| done())
    }
}

/// Nothing that converts raises an error, so a `catch` that converts has caught none.
fn catch(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let Some(body) = args.first() else { return wrong_arguments() };
    let script = interp.parse(body)?;
    let wanted = args.len() > 1;
    let value = match script.commands.iter().try_fold(String::new(), |_, command| interp.command(command, wanted)) {
        Err(Stop::Return(_) | Stop::Break | Stop::Continue) => return todo("`catch` around `return` or `break`"),
        other => other?,
    };
    args.get(1).map(|name| interp.write(name, value)).transpose()?;
    flag(false)
}
