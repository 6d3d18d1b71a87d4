//! Expressions: computed where the operands are known, else rewritten for the scenario.

use super::holes::{Hole, Kind};
use super::{Arg, Interp, Outcome, Truth, flag, todo};
use crate::import::jinja;
use crate::import::tcl::expr::{self, Expr};
use crate::import::tcl::{boolean, integer};

impl Interp<'_> {
    pub fn expression(&mut self, text: &Arg) -> Outcome {
        let parsed =
            expr::parse(&self.holes.as_script(text.source()), text.line).or_else(|error| todo(error.message))?;
        self.evaluate(&parsed)
    }

    pub fn condition(&mut self, text: &Arg) -> Outcome<Truth> {
        let value = self.expression(text)?;
        self.truth(&value)
    }

    pub fn truth(&self, value: &str) -> Outcome<Truth> {
        use Truth::{Known, When};
        let Some(Hole::Choice { condition, yes, no }) = self.holes.whole(value) else {
            match self.holes.whole(value) {
                Some(Hole::Reply { expr, kind: Kind::Text }) => {
                    return Ok(When(format!("{} not in ['0', 'false', 'no', 'off']", jinja::term(expr))));
                }
                Some(Hole::Reply { .. }) => return Ok(When(format!("{} != 0", self.as_integer(value)?))),
                _ => {}
            }
            return boolean(&self.holes.known(value)?)
                .map_or_else(|| todo("a condition is not a boolean"), |b| Ok(Known(b)));
        };
        let (is, is_not) = (condition.clone(), jinja::not(condition));
        Ok(match (self.truth(yes)?, self.truth(no)?) {
            (a, b) if a == b => a,
            (Known(a), Known(_)) => When(if a { is } else { is_not }),
            (Known(true), When(b)) => When(jinja::either(&is, &b)),
            (Known(false), When(b)) => When(jinja::all(&[is_not, b])),
            (When(a), Known(true)) => When(jinja::either(&is_not, &a)),
            (When(a), Known(false)) => When(jinja::all(&[is, a])),
            (When(a), When(b)) => When(jinja::either(&jinja::all(&[is, a]), &jinja::all(&[is_not, b]))),
        })
    }

    /// 1 or 0, as the scenario expression `condition` holds or not.
    pub fn when(&mut self, condition: &str) -> Outcome {
        self.holes.choice(condition, "1", "0")
    }

    fn boolean(&mut self, value: &str, negate: bool) -> Outcome {
        match self.truth(value)? {
            Truth::Known(value) => flag(value != negate),
            Truth::When(condition) => self.when(&if negate { jinja::not(&condition) } else { condition }),
        }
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
        integer(&self.holes.known(value)?).map_or_else(|| todo("arithmetic on something that is not an integer"), Ok)
    }

    pub fn binary(&mut self, operator: &str, left: &str, right: &str) -> Outcome {
        self.spend(1)?;
        match (self.holes.whole(left).cloned(), self.holes.whole(right).cloned()) {
            (Some(Hole::Choice { condition, yes, no }), _) => {
                let (yes, no) = (self.binary(operator, &yes, right)?, self.binary(operator, &no, right)?);
                self.holes.choice(&condition, &yes, &no)
            }
            (_, Some(Hole::Choice { condition, yes, no })) => {
                let (yes, no) = (self.binary(operator, left, &yes)?, self.binary(operator, left, &no)?);
                self.holes.choice(&condition, &yes, &no)
            }
            (Some(Hole::Found), None) if matches!((operator, right), ("==" | "!=" | ">", "-1") | ("<" | ">=", "0")) => {
                self.compute(operator, "0", right)
            }
            (Some(Hole::Line { marker, file, offset, number }), None) if matches!(operator, "+" | "-") => {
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

    fn compute(&self, operator: &str, left: &str, right: &str) -> Outcome {
        let real = |text: &str| text.trim().parse::<f64>().ok().filter(|number| number.is_finite());
        let order = match (integer(left).zip(integer(right)), real(left).zip(real(right))) {
            (Some((a, b)), _) => a.cmp(&b),
            (_, Some((a, b))) => a.total_cmp(&b),
            _ => left.cmp(right),
        };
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

    pub(super) fn as_integer(&self, value: &str) -> Outcome {
        match self.holes.whole(value) {
            Some(Hole::Reply { expr, kind: Kind::Integer }) => Ok(jinja::term(expr)),
            _ if self.holes.known(value).is_ok() => Ok(self.integer(value)?.to_string()),
            _ => Ok(format!("{} | int", self.holes.as_text(value)?)),
        }
    }

    /// The scenario expression for an operation on a value from a reply.
    fn rewrite(&mut self, operator: &str, left: &str, right: &str) -> Outcome {
        let is_number = |value: &str| match self.holes.whole(value) {
            Some(Hole::Reply { kind, .. }) => matches!(kind, Kind::Digits | Kind::Integer).then_some(true),
            _ => self.holes.known(value).ok().map(|text| integer(&text).is_some()),
        };
        let numbers = [is_number(left), is_number(right)];
        let texts = [self.holes.as_text(&self.link_products(left))?, self.holes.as_text(&self.link_products(right))?];
        let same_text = format!("{} == {}", texts[0], texts[1]);
        let numeric = |operator: &str| Ok(format!("{} {operator} {}", self.as_integer(left)?, self.as_integer(right)?));
        let condition = match operator {
            "eq" | "ne" => same_text,
            "==" | "!=" if numbers.contains(&Some(false)) => same_text,
            "==" | "!=" if numbers == [Some(true); 2] => numeric("==")?,
            // Tcl compares numbers where both sides spell one, and text elsewhere.
            "==" | "!=" => {
                let doubtful = texts.iter().zip(numbers).filter(|(_, number)| number.is_none());
                let mut tests: Vec<_> =
                    doubtful.map(|(text, _)| format!("{text} is matching('^-?([0-9]+|0x[0-9a-f]+)$')")).collect();
                tests.push(numeric("==")?);
                jinja::either(&same_text, &jinja::all(&tests))
            }
            "<" | "<=" | ">" | ">=" => numeric(operator)?,
            "+" | "-" | "*" | "%" => return self.holes.reply(numeric(operator)?, Kind::Integer),
            "/" => return self.holes.reply(numeric("//")?, Kind::Integer),
            _ => return todo(format!("`{operator}` on a value from a reply")),
        };
        self.when(&if matches!(operator, "ne" | "!=") { jinja::not(&condition) } else { condition })
    }
}
