//! Expressions: computed where the operands are known, else rewritten for the scenario.

use super::holes::{Hole, Kind};
use super::{Application, Arg, Interp, Outcome, Stop, Truth, flag, todo};
use crate::expr::tcl_numbers;
use crate::import::formula::{self, Formula};
use crate::import::tcl::expr::{self, Expr};
use crate::import::tcl::{boolean, integer};

const NOT_BOOLEAN: &str = "a condition is not a boolean";
const NOT_INTEGER: &str = "arithmetic on something that is not an integer";

impl<A: Application> Interp<A> {
    pub fn expression(&mut self, text: &Arg) -> Outcome {
        let parsed = expr::parse(text.source(), text.line).or_else(|error| todo(error.message))?;
        self.keeping(Vec::new(), |interp| interp.computed(&mut |interp| interp.evaluate(&parsed)))
    }

    /// `expr` gives an integer in decimal, however its operand spelt it.
    pub(super) fn in_decimal(&mut self, value: String) -> Outcome {
        match self.holes.whole(&value) {
            Some(Hole::Reply { kind: Kind::Digits, .. }) => self.holes.reply(self.as_integer(&value)?, Kind::Integer),
            Some(Hole::Reply { .. }) if self.holes.kind_of(&value) == Some(Kind::Text) => {
                todo("`expr` gives text from a reply, which it would spell anew if it were a number")
            }
            _ => Ok(integer(&value).map_or(value, |number| number.to_string())),
        }
    }

    pub fn condition(&mut self, text: &Arg) -> Outcome<Truth> {
        let value = self.expression(text)?;
        self.truth(&value)
    }

    pub fn truth(&self, value: &str) -> Outcome<Truth> {
        let is_nonzero = || Ok(self.as_integer(value)?.op("!=", Formula::Integer(0)));
        let condition = match self.holes.whole(value) {
            Some(Hole::Reply { formula, kind: Kind::Text }) => {
                let is_one_of = |words: [&str; 3]| formula.clone().op("in", formula::list(words.map(formula::text)));
                // Any other text must be a number, as in Tcl.
                let is_number = formula::all([is_one_of(["false", "no", "off"]).negated(), is_nonzero()?]);
                formula::any([is_one_of(["true", "yes", "on"]), is_number])
            }
            Some(Hole::Reply { .. }) => is_nonzero()?,
            Some(Hole::Choice { condition, yes, no }) => {
                let (is, is_not) = (condition.clone(), condition.negated());
                let of_way = |value: &str| match self.truth(value) {
                    Err(Stop::Todo(reason)) if reason == NOT_BOOLEAN => {
                        Ok(self.failing(value)?.op("!=", Formula::Integer(0)))
                    }
                    truth => truth.map(Formula::from),
                };
                let given = |fact: &Formula, truth: Formula| fact.decides(&truth).map_or(truth, Formula::Bool);
                match (given(&is, of_way(yes)?), given(&is_not, of_way(no)?)) {
                    (Formula::Bool(true), b) => formula::any([is, b]),
                    (Formula::Bool(false), b) => formula::all([is_not, b]),
                    (a, Formula::Bool(true)) => formula::any([is_not, a]),
                    (a, Formula::Bool(false)) => formula::all([is, a]),
                    (a, b) => is.choose(a, b),
                }
            }
            _ => match boolean(&self.holes.known(value)?) {
                Some(value) => Formula::Bool(value),
                None => return todo(NOT_BOOLEAN),
            },
        };
        Ok(condition.into())
    }

    /// 1 or 0, as the scenario expression `condition` holds or not.
    pub fn when(&mut self, condition: Formula) -> Outcome {
        self.holes.choice(&condition, "1", "0")
    }

    fn boolean(&mut self, value: &str, negate: bool) -> Outcome {
        let condition = Formula::from(self.truth(value)?);
        self.when(if negate { condition.negated() } else { condition })
    }

    fn evaluate(&mut self, expr: &Expr) -> Outcome {
        match expr {
            Expr::Operand(pieces) => self.substitute(pieces),
            Expr::Unary(operator, operand) => {
                let value = self.evaluate(operand)?;
                match operator {
                    '!' => self.boolean(&value, true),
                    '~' => self.binary("-", "-1", &value),
                    sign => self.binary(&sign.to_string(), "0", &value),
                }
            }
            Expr::Chain(first, rest) => {
                let first = self.evaluate(first)?;
                rest.iter().try_fold(first, |left, (operator, right)| self.apply(operator, &left, right))
            }
            Expr::Conditional(parts) => {
                let test = self.evaluate(&parts[0])?;
                let truth = self.truth(&test)?;
                self.branch(truth, &mut |interp| interp.evaluate(&parts[1]), &mut |interp| interp.evaluate(&parts[2]))
            }
            Expr::Function(name, arguments) => {
                let mut numbers = Vec::new();
                for argument in arguments {
                    let value = self.evaluate(argument)?;
                    if arguments.len() == 1
                        && !self.holes.is_known(&value)
                        && matches!(name.as_str(), "abs" | "int" | "wide")
                    {
                        self.needs_number(&value);
                        let number = self.as_integer(&value)?;
                        let number = if name == "abs" { number.filter("abs", []) } else { number.in_64_bits() };
                        return self.holes.reply(number, Kind::Integer);
                    }
                    numbers.push(self.integer(&value)?);
                }
                let value = match (name.as_str(), &numbers[..]) {
                    ("abs", [n]) => n.checked_abs(),
                    ("int" | "wide" | "entier", [n]) => i64::try_from(*n).ok().map(i128::from),
                    ("min", _) => numbers.into_iter().min(),
                    ("max", _) => numbers.into_iter().max(),
                    _ => None,
                };
                value.map_or_else(|| todo(format!("`{name}()` has no equivalent")), |n| Ok(n.to_string()))
            }
        }
    }

    fn apply(&mut self, operator: &str, left: &str, right: &Expr) -> Outcome {
        let mut lazily = |interp: &mut Self| interp.evaluate(right).and_then(|value| interp.boolean(&value, false));
        match operator {
            "&&" => self.branch(self.truth(left)?, &mut lazily, &mut |_| flag(false)),
            "||" => self.branch(self.truth(left)?, &mut |_| flag(true), &mut lazily),
            _ => self.evaluate(right).and_then(|right| self.binary(operator, left, &right)),
        }
    }

    pub fn integer(&self, value: &str) -> Outcome<i128> {
        integer(&self.holes.known(value)?).map_or_else(|| todo(NOT_INTEGER), Ok)
    }

    pub fn binary(&mut self, operator: &str, left: &str, right: &str) -> Outcome {
        self.spend(1)?;
        match (self.holes.whole(left).cloned(), self.holes.whole(right).cloned()) {
            (Some(Hole::Choice { condition, yes, no }), _) => {
                let [if_yes, if_no] =
                    [condition.clone(), condition.negated()].map(|fact| self.holes.decided(right, &[fact]));
                let (yes, no) = (self.on_one_way(operator, &yes, &if_yes)?, self.on_one_way(operator, &no, &if_no)?);
                self.holes.choice(&condition, &yes, &no)
            }
            (_, Some(Hole::Choice { condition, yes, no })) => {
                let (yes, no) = (self.on_one_way(operator, left, &yes)?, self.on_one_way(operator, left, &no)?);
                self.holes.choice(&condition, &yes, &no)
            }
            (Some(Hole::Line { marker, file, offset, number }), None)
                if matches!(operator, "+" | "-") && right.is_ascii() =>
            {
                let moved = self.integer(&self.compute(operator, &number.to_string(), &self.holes.known(right)?)?)?;
                let offset = moved.saturating_sub(number).saturating_add(offset);
                self.holes.mark(Hole::Line { marker, file, offset, number: moved })
            }
            _ => match (self.holes.known(left), self.holes.known(right)) {
                (Ok(left), Ok(right)) => self.compute(operator, &left, &right),
                _ => self.rewrite(operator, left, right),
            },
        }
    }

    /// A script may use an empty value that only a failed check leaves. Tcl raises an error then, and so must the run.
    fn on_one_way(&mut self, operator: &str, left: &str, right: &str) -> Outcome {
        match self.binary(operator, left, right) {
            Err(Stop::Todo(reason)) if reason == NOT_INTEGER && (left.is_empty() || right.is_empty()) => {
                match operator {
                    // Tcl orders text here. No script means that, so it is an error too.
                    "<" | "<=" | ">" | ">=" => self.when(self.failing("")?.op("!=", Formula::Integer(0))),
                    _ => {
                        self.may_raise |= self.is_catching();
                        self.holes.reply(self.failing("")?, Kind::Integer)
                    }
                }
            }
            value => value,
        }
    }

    /// An expression that is an error when it runs, because `text` is no number.
    fn failing(&self, text: &str) -> Outcome<Formula> {
        Ok(self.holes.as_text(text)?.filter("int", []))
    }

    fn compute(&self, operator: &str, left: &str, right: &str) -> Outcome {
        let order = tcl_numbers::compare(left, right);
        match operator {
            "eq" | "ne" => return flag((left == right) == (operator == "eq")),
            "in" | "ni" => return flag(self.holes.split(right)?.iter().any(|item| item == left) == (operator == "in")),
            "==" | "!=" => return flag(order.is_eq() == (operator == "==")),
            "<" | ">=" => return flag(order.is_lt() == (operator == "<")),
            ">" | "<=" => return flag(order.is_gt() == (operator == ">")),
            _ => {}
        }
        let (a, b) = (self.integer(left)?, self.integer(right)?);
        let small = u32::try_from(b).ok();
        // Tcl's division rounds down.
        let remainder = a.checked_rem(b).map(|r| if r != 0 && (r < 0) != (b < 0) { r + b } else { r });
        let value = match operator {
            "+" => a.checked_add(b),
            "-" => a.checked_sub(b),
            "*" => a.checked_mul(b),
            "/" => remainder.and_then(|r| a.checked_sub(r)?.checked_div(b)),
            "%" => remainder,
            "**" => small.and_then(|b| a.checked_pow(b)),
            "<<" => small.and_then(|b| a.checked_mul(2i128.checked_pow(b)?)),
            ">>" => small.and_then(|b| a.checked_shr(b)),
            "&" => Some(a & b),
            "|" => Some(a | b),
            _ => Some(a ^ b),
        };
        value.map_or_else(|| todo("arithmetic overflows or divides by zero"), |n| Ok(n.to_string()))
    }

    pub fn as_integer(&self, value: &str) -> Outcome<Formula> {
        match self.holes.whole(value) {
            Some(Hole::Reply { formula, kind: Kind::Integer }) => Ok(formula.clone()),
            Some(Hole::Choice { condition, yes, no }) if self.holes.kind_of(value) == Some(Kind::Integer) => {
                Ok(condition.clone().choose(self.as_integer(yes)?, self.as_integer(no)?))
            }
            _ if self.holes.is_known(value) => Ok(Formula::Integer(self.integer(value)?)),
            _ => Ok(self.holes.as_text(value)?.filter("tclint", [])),
        }
    }

    /// The scenario expression for an operation on a value from a reply.
    fn rewrite(&mut self, operator: &str, left: &str, right: &str) -> Outcome {
        let text = |value: &str| self.holes.as_text(&A::with_paths(self, value));
        if matches!(operator, "eq" | "ne" | "==" | "!=") {
            [left, right].into_iter().try_for_each(|value| self.holes.check_comparable(value))?;
        }
        let numeric = |operator| Ok(self.as_integer(left)?.op(operator, self.as_integer(right)?));
        let condition = match operator {
            "eq" | "ne" => text(left)?.op("==", text(right)?),
            "==" | "!=" => self.equality([left, right], [text(left)?, text(right)?])?,
            "in" | "ni" => text(left)?.op("in", self.holes.as_list(right)?),
            "<" => numeric("<")?,
            "<=" => numeric("<=")?,
            ">" => numeric(">")?,
            ">=" => numeric(">=")?,
            _ => {
                [left, right].into_iter().for_each(|value| self.needs_number(value));
                self.may_raise |= matches!(operator, "/" | "%") && self.integer(right).ok().is_none_or(|it| it == 0);
                return self.holes.reply(self.arithmetic(operator, left, right)?, Kind::Integer);
            }
        };
        self.when(if matches!(operator, "ne" | "!=" | "ni") { condition.negated() } else { condition })
    }

    /// Tcl compares numbers where both sides spell one, and text elsewhere.
    fn equality(&self, values: [&str; 2], [left, right]: [Formula; 2]) -> Outcome<Formula> {
        let known = |value: &str| self.holes.known(value).ok();
        let is_integer = |value: &str| match self.holes.whole(value) {
            Some(Hole::Reply { kind, .. }) => *kind <= Kind::Digits,
            _ => known(value).is_some_and(|text| integer(&text).is_some()),
        };
        Ok(if values.into_iter().filter_map(known).any(|text| tcl_numbers::real(&text).is_none()) {
            left.op("==", right)
        } else if values.into_iter().all(is_integer) {
            self.as_integer(values[0])?.op("==", self.as_integer(values[1])?)
        } else {
            left.test("tcleq", right)
        })
    }

    /// Notes that the running command needs `value` to be a number.
    pub(super) fn needs_number(&mut self, value: &str) {
        // Digits are missing only after a failed check, which `catch` may ask about.
        let surest = if self.is_catching() { Kind::Integer } else { Kind::Digits };
        self.may_raise |= !self.holes.is_known(value) && self.holes.kind_of(value).is_none_or(|kind| kind > surest);
    }

    /// Scenarios have no operators on bits, but shifts and masks are arithmetic too.
    fn arithmetic(&self, operator: &str, left: &str, right: &str) -> Outcome<Formula> {
        let (a, b) = (self.as_integer(left)?, self.as_integer(right)?);
        let is_power = |number: i128| number > 0 && number.count_ones() == 1;
        Ok(match (operator, b) {
            ("+", b) => a.op("+", b),
            ("-", b) => a.op("-", b),
            ("*", b) => a.op("*", b),
            ("/", b) => a.op("//", b),
            ("%", b) => a.op("%", b),
            ("<<", Formula::Integer(bits @ 0..64)) => a.op("*", Formula::Integer(1 << bits)),
            (">>", Formula::Integer(bits @ 0..64)) => a.op("//", Formula::Integer(1 << bits)),
            ("&", Formula::Integer(mask)) if is_power(mask.saturating_add(1)) => a.op("%", Formula::Integer(mask + 1)),
            ("&", Formula::Integer(mask)) if is_power(mask.saturating_neg()) => {
                a.clone().op("-", a.op("%", Formula::Integer(-mask)))
            }
            _ => return todo(format!("`{operator}` on a value from a reply")),
        })
    }
}
