//! Arms that take a piece of the output and go on with `exp_continue`.
//!
//! Their patterns become one alternation, and their bodies a loop over its matches. Expect gives a
//! piece to the first arm that matches whatever has arrived; here output arrives a line at a time.

use super::arm::{Arm, PIECEMEAL};
use super::context::{Interp, Sent, Suite};
use crate::import::eval::run_time::{Loop, Style, Turns};
use crate::import::eval::{Body, Outcome, Truth, done, todo};
use crate::import::formula::{self, Formula, variable};
use crate::import::regex;
use crate::import::steps::{ANYTHING, Collect};

pub struct Pieces {
    arms: Vec<Arm>,
    pub collect: Collect,
}

fn marker(index: usize) -> String {
    format!("arm_{}", index + 1)
}

impl Pieces {
    pub fn new(interp: &mut Interp, mut arms: Vec<Arm>) -> Outcome<Pieces> {
        let several = arms.len() > 1;
        let mut patterns = Vec::new();
        for (index, arm) in arms.iter_mut().enumerate() {
            let name = |number| format!("{}_group_{number}", marker(index));
            arm.captures = arm.groups_read().into_iter().map(|number| (number, name(number))).collect();
            let pattern = arm.regex.piece(arm.captures.iter().cloned().collect()).or_else(todo)?;
            // Under Expect the next line then has no line end before it.
            let misses_next_line = arm.continues() && arm.regex.takes_both_line_ends();
            if (pattern == ANYTHING || misses_next_line) && arm.body.trim() != "exp_continue" {
                return todo(PIECEMEAL);
            }
            patterns.push(match several {
                true if pattern.starts_with(['^', '.']) => format!("(?<{}>{pattern})", marker(index)),
                // An earlier arm wins, wherever in the line it matches.
                true => format!("(?<{}>.*?{pattern})", marker(index)),
                false => pattern,
            });
        }
        let list = interp.fresh_name(None, "matches");
        Ok(Pieces { arms, collect: Collect { pattern: patterns.join("|"), list } })
    }

    /// An anchored arm cannot get past a line that no arm takes. If the arms at the prompt are
    /// anchored too (`must_all_match`), such a line fails the check.
    pub fn in_reply(
        interp: &mut Interp,
        mut arms: Vec<Arm>,
        must_all_match: bool,
        line_by_line: bool,
    ) -> Outcome<Pieces> {
        let anchored = arms.iter().filter(|arm| arm.regex.is_anchored()).count();
        if anchored > 0 && !arms.iter().all(|arm| arm.regex.is_anchored() || arm.regex.keeps_to_lines()) {
            return todo(PIECEMEAL);
        }
        if !line_by_line && anchored == arms.len() {
            let (pattern, body) = match must_all_match {
                true => ("^[^\r\n]*\r\n", "fail $gdb_test_name"),
                false => ("^(?:[^\r\n]*\r\n)+", "exp_continue"),
            };
            let body = interp.arg(body);
            arms.push(Arm::new(interp, pattern, body)?);
        } else if !line_by_line && must_all_match {
            return todo(PIECEMEAL);
        }
        Pieces::new(interp, arms)
    }

    /// Runs the arm, from `index` on, that the match `row` belongs to.
    pub fn dispatch(&self, interp: &mut Interp, row: &Formula, index: usize) -> Outcome {
        let Some(arm) = self.arms.get(index) else { return interp.invoke("exp_continue", &[]) };
        let is_this_one = match self.arms.len() {
            1 => Truth::Known(true),
            _ => Truth::When(row.clone().field(&marker(index)).op("!=", formula::text(""))),
        };
        interp.branch(is_this_one, &mut |interp| arm.run_on(interp, Some(row)), &mut |interp| {
            self.dispatch(interp, row, index + 1)
        })
    }

    /// Runs the arms over the pieces of a reply, and then `at_prompt` unless one of them ended it.
    pub fn run_over_reply(&self, interp: &mut Interp, sent: &Sent, at_prompt: Body<'_, Suite>) -> Outcome {
        let mut turns = |interp: &mut Interp, this: Loop| {
            self.run_over_echo(interp, sent, this)?;
            let row = this.item_name("match");
            let turns = Turns::Each(row.clone(), variable(&self.collect.list));
            interp.repeat_over(this, turns, &mut |interp| self.dispatch(interp, &variable(&row), 0))
        };
        interp.with_loop(Style::Expect, &mut turns, &mut |interp, going| {
            interp.branch(going, at_prompt, &mut |_| Ok("0".into()))
        })
    }

    /// Expect sees the echoed command first, and a scenario does not see it at all.
    fn run_over_echo(&self, interp: &mut Interp, sent: &Sent, this: Loop) -> Outcome {
        let echo = interp.context(sent).echo.replace('\n', "\r\n");
        for arm in &self.arms {
            interp.spend(20)?;
            let pattern = interp.holes.spelt(&interp.link_products(&arm.pattern));
            let plain = regex::parse(&pattern, &|_| None).or_else(todo)?.compile().or_else(todo)?;
            if let Some(found) = plain.captures(&echo).filter(|found| found.get_match().start() < echo.trim_end().len())
            {
                let text = |number| found.get(number).map_or("", |group| group.as_str()).to_owned();
                let groups: Vec<_> = (0..found.len()).map(|number| (number, text(number))).collect();
                interp.take_turn(this, &mut |interp| arm.run(interp, &groups))?;
                return if interp.is_going(this)? == Truth::Known(true) { done() } else { todo(PIECEMEAL) };
            }
        }
        done()
    }
}
