//! `foreach`, `while` and `for`. Each turn is evaluated by itself, unless only the run can tell how many there are.

use super::branch::Leaves;
use super::holes::Kind;
use super::run_time::{Loop, Style, Turns};
use super::{Application, Arg, Body, Commands, Interp, Outcome, Stop, Truth, done, todo, wrong_arguments};
use crate::import::formula::{Formula, variable};
use crate::import::steps::{ScopeKind, todos};
use crate::import::tcl::script::Script;

const MAX_TURNS: usize = 10_000;
pub const UNDECIDED: &str = "a reply decides when a loop ends";

/// The loop variables of one turn, with their values.
type Turn = Vec<(String, String)>;

impl<A: Application> Interp<A> {
    pub(super) const LOOPS: Commands<A> = &[
        ("foreach", |interp, args| {
            let Some((body, pairs)) = args.split_last() else { return wrong_arguments() };
            let body = interp.parse(body)?;
            interp.foreach(pairs, &mut |interp| interp.run(&body))
        }),
        ("lmap", |interp, args| {
            let Some((body, pairs)) = args.split_last() else { return wrong_arguments() };
            let results = format!("::mapped {}", interp.depth);
            interp.write(&results, String::new())?;
            interp.foreach(pairs, &mut |interp| {
                let value = interp.body_for_value(body, true)?;
                interp.invoke_with("lappend", &[&results, &value])
            })?;
            let value = interp.read(&results);
            interp.state.unset(&results);
            value
        }),
        ("while", |interp, args| match args {
            [test, body] => interp.repeat(test, body, None),
            _ => wrong_arguments(),
        }),
        ("for", |interp, args| match args {
            [start, test, next, body] => interp.body(start).and_then(|_| interp.repeat(test, body, Some(next))),
            _ => wrong_arguments(),
        }),
        ("break", |interp, _| interp.leave_turn(Style::Tcl, Stop::Break)),
        ("continue", |interp, _| match interp.out.leaves {
            // Outside any loop and proc it ends the script.
            Leaves::Script if interp.loops.unrolled == 0 => interp.leave_proc(""),
            _ => interp.leave_turn(Style::Tcl, Stop::Continue),
        }),
    ];

    /// Runs a loop whose turns are evaluated one by one, and to which `break` and `continue` then belong.
    fn unrolled(&mut self, turns: Body<'_, A>) -> Outcome {
        let outer = self.loops.current;
        self.loops.current = outer.map(Loop::further_out);
        self.loops.unrolled += 1;
        let value = self.scoped(ScopeKind::Loop, self.state.level, turns);
        self.loops.unrolled -= 1;
        self.loops.current = outer;
        value
    }

    fn turn(&mut self, variables: &[(String, String)], body: Body<'_, A>) -> Outcome {
        self.spend(1)?;
        let line = self.place.line;
        let value = self.scoped(ScopeKind::Turn, self.state.level, &mut |interp| {
            variables.iter().try_for_each(|(name, value)| interp.write(name, value.clone()).map(drop))?;
            body(interp)
        });
        self.place.line = line;
        value
    }

    /// `pairs` are the variables and lists of a `foreach`.
    pub fn foreach(&mut self, pairs: &[Arg], body: Body<'_, A>) -> Outcome {
        if let [name, list] = pairs
            && let Some(list) = self.holes.collected(list)
        {
            return self.foreach_at_run_time(name, list, body);
        }
        let (turns, saved) = (self.turns_of(pairs)?, self.save());
        let value = self.unrolled(&mut |interp| {
            for turn in &turns {
                if !goes_on(interp.turn(turn, body))? {
                    break;
                }
            }
            done()
        });
        if !matches!(value, Err(Stop::Undecided)) {
            return value;
        }
        // Each turn then runs only if no reply has ended the loop.
        self.restore(saved);
        let mut each = |interp: &mut Self, this: Loop| {
            for turn in &turns {
                let mut take = |interp: &mut Self| interp.turn(turn, &mut |interp| interp.take_turn(this, body));
                let going = interp.is_going(this)?;
                interp.branch(going, &mut take, &mut |_| done())?;
            }
            done()
        };
        let mut all = |interp: &mut Self, this: Loop| {
            interp.scoped(ScopeKind::Loop, interp.state.level, &mut |interp| each(interp, this)).map(drop)
        };
        self.with_loop(Style::Tcl, &mut all, &mut |_, _| done())
    }

    fn turns_of(&mut self, pairs: &[Arg]) -> Outcome<Vec<Turn>> {
        let mut lists = Vec::new();
        for pair in pairs.chunks(2) {
            let [names, values] = pair else { return wrong_arguments() };
            lists.push((self.holes.split(names)?, self.holes.split(values)?.into_iter()));
        }
        let mut turns = Vec::new();
        while lists.iter().any(|(names, values)| !names.is_empty() && values.len() > 0) {
            self.spend(1)?;
            let mut turn = Turn::new();
            for (names, values) in &mut lists {
                turn.extend(names.iter().map(|name| (name.clone(), values.next().unwrap_or_default())));
            }
            turns.push(turn);
        }
        Ok(turns)
    }

    fn foreach_at_run_time(&mut self, names: &str, list: Formula, body: Body<'_, A>) -> Outcome {
        let names = self.holes.split(names)?;
        let list = match names.len() {
            0 => return wrong_arguments(),
            1 => list,
            count => {
                list.filter("batch", [Formula::Integer(count as i128), Formula::Text(String::new())]).filter("list", [])
            }
        };
        let mut turns = |interp: &mut Self, this: Loop| {
            let item = this.item_name("item");
            interp.repeat_over(this, Turns::Each(item.clone(), list.clone()), &mut |interp| {
                for (at, name) in (0..).zip(&names) {
                    let value =
                        if names.len() == 1 { variable(&item) } else { variable(&item).item(Formula::Integer(at)) };
                    let value = interp.holes.reply(value, Kind::Text)?;
                    interp.write(name, value)?;
                }
                body(interp)
            })
        };
        self.with_loop(Style::Tcl, &mut turns, &mut |_, _| done())
    }

    /// `while` and `for`.
    fn repeat(&mut self, test: &Arg, body: &Arg, next: Option<&Arg>) -> Outcome {
        let (body, saved) = (self.parse(body)?, self.save());
        match self.unrolled(&mut |interp| interp.unroll(test, &body, next)) {
            Err(Stop::Undecided) => self.restore(saved),
            Err(Stop::Exhausted) => {
                self.restore(saved);
                return Err(Stop::Exhausted);
            }
            other => return other,
        }
        let turn = |interp: &mut Self, this: Loop| {
            let truth = interp.condition(test)?;
            let truth = interp.pinned(truth)?;
            interp.branch(truth, &mut { |interp: &mut Self| interp.go_round(this, &body, next) }, &mut |interp| {
                interp.invoke("break", &[])
            })
        };
        let mut turns = |interp: &mut Self, this: Loop| {
            interp.repeat_over(this, Turns::UntilLeft, &mut |interp| turn(interp, this))
        };
        self.with_loop(Style::Tcl, &mut turns, &mut |_, _| done())
    }

    fn go_round(&mut self, this: Loop, body: &Script, next: Option<&Arg>) -> Outcome {
        // `continue` leaves the body alone, and `next` still runs.
        self.take_turn(this, &mut |interp| interp.run(body))?;
        let Some(next) = next else { return done() };
        let going = self.pinned(self.is_going(this)?)?;
        self.branch(going, &mut |interp| interp.body(next), &mut |_| done())
    }

    fn unroll(&mut self, test: &Arg, body: &Script, next: Option<&Arg>) -> Outcome {
        let first_step = self.out.steps.len();
        let counter = next.and_then(|next| next.split_whitespace().nth(1));
        for turns in 0..MAX_TURNS {
            let Truth::Known(go_on) = self.condition(test)? else { return Err(Stop::Undecided) };
            let mut run = |interp: &mut Self| {
                if let Some((name, value)) = counter.and_then(|name| Some((name, interp.state.get(name)?.clone()))) {
                    interp.note_assignment(interp.state.level, name, &value);
                }
                interp.run(body)
            };
            if !go_on || !goes_on(self.turn(&[], &mut run))? {
                return done();
            }
            // What was not converted may be what ends the loop.
            if turns == 100
                && let Some(inner) = todos(&self.out.steps[first_step..]).first()
            {
                return todo(&inner.reason);
            }
            // So may a `return` that a reply decides.
            if turns == 100 && test.trim() == "1" && self.out.steps.len() > first_step {
                return Err(Stop::Undecided);
            }
            next.map(|next| self.body(next)).transpose()?;
        }
        todo("a loop does not end within 10,000 turns")
    }
}

fn goes_on(turn: Outcome) -> Outcome<bool> {
    match turn {
        Ok(_) | Err(Stop::Continue) => Ok(true),
        Err(Stop::Break) => Ok(false),
        Err(stop) => Err(stop),
    }
}
