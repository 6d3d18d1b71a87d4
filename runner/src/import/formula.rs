//! The expressions that an imported scenario computes when it runs. They simplify as they are built.

use std::fmt::{self, Display};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Formula {
    Bool(bool),
    Integer(i128),
    Text(String),
    Variable(String),
    Apply(Form, Vec<Formula>),
}

/// What combines the operands of a [`Formula::Apply`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    List,
    /// The operands are keys and values in turn.
    Table,
    Field(String),
    Index,
    Slice,
    Call(&'static str),
    Filter(&'static str),
    Test(&'static str),
    Operator(&'static str),
    Not,
    And,
    Or,
    /// The operands are the condition, the value if it holds, and the value if not.
    Conditional,
}

use Formula::{Apply, Bool, Integer, Text, Variable};

/// The variable for a value that is computed only because that may be an error.
pub const EVALUATED: &str = "evaluated";

const OPPOSITES: [(&str, &str); 4] = [("==", "!="), ("<", ">="), (">", "<="), ("in", "not in")];

/// A variable, or a field of one, as in `target.arch`.
pub fn variable(path: &str) -> Formula {
    let mut names = path.split('.');
    let root = Variable(names.next().unwrap_or_default().into());
    names.fold(root, Formula::field)
}

pub fn text(text: &str) -> Formula {
    Text(text.into())
}

pub fn list(items: impl IntoIterator<Item = Formula>) -> Formula {
    Apply(Form::List, items.into_iter().collect())
}

pub fn all(conditions: impl IntoIterator<Item = Formula>) -> Formula {
    connect(Form::And, conditions)
}

pub fn any(conditions: impl IntoIterator<Item = Formula>) -> Formula {
    connect(Form::Or, conditions)
}

fn connect(form: Form, conditions: impl IntoIterator<Item = Formula>) -> Formula {
    let neutral = form == Form::And;
    let mut terms: Vec<Formula> = Vec::new();
    for condition in conditions {
        let parts = match condition {
            Bool(value) if value == neutral => continue,
            Bool(value) => return Bool(value),
            Apply(own, parts) if own == form => parts,
            other => vec![other],
        };
        for part in parts {
            // A term is computed only where those before it leave the answer open.
            let open = |term: &Formula| if neutral { term.clone() } else { term.negated() };
            match terms.iter().find_map(|term| open(term).decides(&part)) {
                Some(value) if value == neutral => {}
                Some(value) => return Bool(value),
                None => {
                    // As `n == 2` makes `n != 1` idle.
                    terms.pop_if(|last| part.compared().is_some() && open(&part).decides(last) == Some(neutral));
                    terms.push(part);
                }
            }
        }
    }
    match terms.len() {
        0 => Bool(neutral),
        1 => terms.remove(0),
        _ => Apply(form, terms),
    }
}

impl Formula {
    pub fn field(self, name: &str) -> Formula {
        Apply(Form::Field(name.into()), vec![self])
    }

    pub fn item(self, index: Formula) -> Formula {
        Apply(Form::Index, vec![self, index])
    }

    pub fn slice(self, from: Formula, to: Option<Formula>) -> Formula {
        Apply(Form::Slice, [self, from].into_iter().chain(to).collect())
    }

    pub fn filter(self, name: &'static str, arguments: impl IntoIterator<Item = Formula>) -> Formula {
        match self {
            // Only integers are ever given to `string`.
            Apply(Form::Filter("string"), mut operands) if name == "tclint" => operands.remove(0),
            input => Apply(Form::Filter(name), std::iter::once(input).chain(arguments).collect()),
        }
    }

    /// The number as a signed one of 64 bits.
    pub fn in_64_bits(self) -> Formula {
        self.op("+", Integer(1 << 63)).op("%", Integer(1 << 64)).op("-", Integer(1 << 63))
    }

    /// A reply's text with the line ends that Expect sees.
    pub fn with_crlf(self) -> Formula {
        self.filter("crlf", [])
    }

    /// The same text for a place where either kind of line end will do.
    pub fn with_any_line_ends(self) -> Formula {
        match self {
            Apply(Form::Filter("crlf"), mut operands) => operands.remove(0),
            other => other,
        }
    }

    fn is_crlf_or_one_line(&self) -> bool {
        matches!(self, Apply(Form::Filter("crlf"), _)) || matches!(self, Text(text) if !text.contains(['\r', '\n']))
    }

    pub fn test(self, name: &'static str, argument: Formula) -> Formula {
        Apply(Form::Test(name), vec![self, argument])
    }

    pub fn choose(self, yes: Formula, no: Formula) -> Formula {
        match self {
            Bool(true) => yes,
            Bool(false) => no,
            _ if yes == no => yes,
            condition => Apply(Form::Conditional, vec![condition, yes, no]),
        }
    }

    pub fn op(self, operator: &'static str, right: Formula) -> Formula {
        match (self, operator, right) {
            (left, "==" | "!=", right) if left == right => Bool(operator == "=="),
            (Text(_), "==" | "!=", Text(_)) | (Integer(_), "==" | "!=", Integer(_)) => Bool(operator == "!="),
            (left, "==" | "!=", right) if left.is_crlf_or_one_line() && right.is_crlf_or_one_line() => {
                Apply(Form::Operator(operator), vec![left.with_any_line_ends(), right.with_any_line_ends()])
            }
            (left, "+" | "-", Integer(0)) => left,
            (left, "+", Integer(number)) if number < 0 => left.op("-", Integer(number.saturating_neg())),
            (Text(left), "~", Text(right)) => Text(left + &right),
            (Apply(Form::Filter("index"), mut operands), "!=" | ">" | "==", Integer(-1))
            | (Apply(Form::Filter("index"), mut operands), ">=" | "<", Integer(0)) => {
                let within = operands.remove(0);
                operands.remove(0).op(if matches!(operator, "==" | "<") { "not in" } else { "in" }, within)
            }
            (left, _, right) => Apply(Form::Operator(operator), vec![left, right]),
        }
    }

    pub fn negated(&self) -> Formula {
        let opposite = |operator: &str| {
            let mut both_ways = OPPOSITES.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
            both_ways.find(|(own, _)| *own == operator).map(|(_, other)| other)
        };
        match self {
            Bool(value) => Bool(!value),
            Apply(Form::Not, operands) => operands[0].clone(),
            Apply(Form::Operator(operator), operands) => match opposite(operator) {
                Some(opposite) => Apply(Form::Operator(opposite), operands.clone()),
                None => Apply(Form::Not, vec![self.clone()]),
            },
            Apply(form @ (Form::And | Form::Or), terms) if terms.iter().all(|term| term.compared().is_some()) => Apply(
                if *form == Form::And { Form::Or } else { Form::And },
                terms.iter().map(Formula::negated).collect(),
            ),
            _ => Apply(Form::Not, vec![self.clone()]),
        }
    }

    /// The three parts of a comparison with a constant.
    pub fn compared(&self) -> Option<(&Formula, &'static str, &Formula)> {
        let Apply(Form::Operator(operator), operands) = self else { return None };
        match (*operator, &operands[1]) {
            ("==" | "!=", Text(_)) | ("==" | "!=" | "<" | "<=" | ">" | ">=", Integer(_)) => {
                Some((&operands[0], operator, &operands[1]))
            }
            _ => None,
        }
    }

    /// What `other` must be where this condition holds, if that is plain to see.
    pub fn decides(&self, other: &Formula) -> Option<bool> {
        if let (Some(known), Some(asked)) = (self.compared(), other.compared()) {
            return if known.0 == asked.0 { comparison_decides((known.1, known.2), (asked.1, asked.2)) } else { None };
        }
        let by_own_terms = match self {
            _ if self == other => Some(true),
            Apply(Form::And, terms) => terms.iter().find_map(|term| term.decides(other)),
            Apply(Form::Not, inner) if inner[0] == *other => Some(false),
            Apply(Form::Operator(_), _) if self.negated() == *other => Some(false),
            _ => None,
        };
        by_own_terms.or_else(|| match other {
            Apply(Form::Not, inner) => self.decides(&inner[0]).map(|value| !value),
            Apply(form @ (Form::And | Form::Or), terms) => {
                let (answers, neutral) = (Vec::from_iter(terms.iter().map(|it| self.decides(it))), *form == Form::And);
                let by_terms = answers.contains(&Some(!neutral)).then_some(!neutral);
                let is_opposite = || (self.negated() == *other).then_some(false);
                by_terms.or_else(|| answers.iter().all(Option::is_some).then_some(neutral)).or_else(is_opposite)
            }
            _ => None,
        })
    }

    /// Its variables, each with the conditions under which it is read.
    pub fn reads(&self) -> Vec<(&str, Vec<Formula>)> {
        let Apply(form, operands) = self else { return self.variables().into_iter().map(|it| (it, vec![])).collect() };
        let conditions_for = |at: usize| match (form, at) {
            (Form::And, _) | (Form::Conditional, 1) => operands[..at].to_vec(),
            (Form::Or, _) => operands[..at].iter().map(Formula::negated).collect(),
            (Form::Conditional, 2) => vec![operands[0].negated()],
            _ => Vec::new(),
        };
        let mut reads = Vec::new();
        for (at, operand) in operands.iter().enumerate() {
            reads.extend(operand.reads().into_iter().map(|(name, own)| (name, [conditions_for(at), own].concat())));
        }
        reads
    }

    pub fn variables(&self) -> Vec<&str> {
        match self {
            Variable(name) => vec![name],
            Apply(_, operands) => operands.iter().flat_map(Formula::variables).collect(),
            _ => Vec::new(),
        }
    }

    pub fn mentions(&self, name: &str) -> bool {
        match self {
            Variable(own) => own == name,
            Apply(_, operands) => operands.iter().any(|operand| operand.mentions(name)),
            _ => false,
        }
    }

    /// Its constants and variables, from left to right.
    pub fn leaves(&mut self) -> Vec<&mut Formula> {
        match self {
            Apply(_, operands) => operands.iter_mut().flat_map(Formula::leaves).collect(),
            leaf => vec![leaf],
        }
    }

    pub fn renamed(&self, old: &str, new: &str) -> Formula {
        let mut renamed = self.clone();
        for leaf in renamed.leaves().into_iter().filter(|leaf| leaf.mentions(old)) {
            *leaf = Variable(new.into());
        }
        renamed
    }

    /// About as many bytes as it takes to write.
    pub fn size(&self) -> usize {
        match self {
            Text(text) | Variable(text) => text.len() + 2,
            Apply(_, operands) => 7 + operands.iter().map(Formula::size).sum::<usize>(),
            _ => 3,
        }
    }

    /// Jinja's precedence.
    fn strength(&self) -> u8 {
        match self {
            Apply(Form::Conditional, _) => 0,
            Apply(Form::Or, _) => 1,
            Apply(Form::And, _) => 2,
            Apply(Form::Not, _) => 3,
            Apply(Form::Operator("+" | "-"), _) => 5,
            Apply(Form::Operator("~"), _) => 6,
            Apply(Form::Operator("*" | "//" | "%"), _) | Integer(..0) => 7,
            Apply(Form::Operator(_) | Form::Test(_), _) => 4,
            Apply(Form::Filter(_), _) => 8,
            _ => 9,
        }
    }

    /// In parentheses, unless it binds at least as strongly as `least`.
    fn operand(&self, least: u8) -> String {
        if self.strength() < least { format!("({self})") } else { self.to_string() }
    }
}

/// What one comparison of a value with a constant says about another.
fn comparison_decides(known: (&str, &Formula), asked: (&str, &Formula)) -> Option<bool> {
    let (a, b) = match (known.1, asked.1) {
        (Integer(a), Integer(b)) => (a.checked_mul(2)?, b.checked_mul(2)?),
        (Text(a), Text(b)) => (0, if a == b { 0 } else { 2 }),
        _ => return None,
    };
    let holds = |operator: &str, order: std::cmp::Ordering| match operator {
        "==" | "!=" => order.is_eq() == (operator == "=="),
        "<" | ">=" => order.is_lt() == (operator == "<"),
        _ => order.is_gt() == (operator == ">"),
    };
    // The constants are doubled, so these are the two of them and a value on each side of each.
    let samples = [a, b].into_iter().flat_map(|constant| [constant.saturating_sub(1), constant, constant + 1]);
    let mut answers = samples.filter(|value| holds(known.0, value.cmp(&a))).map(|value| holds(asked.0, value.cmp(&b)));
    answers.next().filter(|first| answers.all(|answer| answer == *first))
}

impl Display for Formula {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (form, operands) = match self {
            Bool(value) => return write!(out, "{value}"),
            Integer(number) => return write!(out, "{number}"),
            Text(text) => return out.write_str(&quoted(text)),
            Variable(name) => return out.write_str(name),
            Apply(form, operands) => (form, operands),
        };
        let joined = |operands: &[Formula], least: u8, between: &str| {
            operands.iter().map(|operand| operand.operand(least)).collect::<Vec<_>>().join(between)
        };
        let strength = self.strength();
        match (form, &operands[..]) {
            (Form::Field(name), [of]) => write!(out, "{}.{name}", of.operand(9)),
            (Form::Index, [of, index]) => write!(out, "{}[{index}]", of.operand(9)),
            (Form::Slice, [of, from]) => write!(out, "{}[{}:]", of.operand(9), from.operand(1)),
            (Form::Slice, [of, bounds @ ..]) => write!(out, "{}[{}]", of.operand(9), joined(bounds, 1, ":")),
            (Form::Call(name), _) => write!(out, "{name}({})", joined(operands, 0, ", ")),
            (Form::Filter(name), [input]) => write!(out, "{} | {name}", input.operand(8)),
            (Form::Filter(name), [input, rest @ ..]) => {
                write!(out, "{} | {name}({})", input.operand(8), joined(rest, 0, ", "))
            }
            (Form::Test(name), [input, argument]) => write!(out, "{} is {name}({argument})", input.operand(8)),
            (Form::Operator(operator), [left, right]) => {
                // Comparisons would chain.
                let least = if strength == 4 { 5 } else { strength };
                write!(out, "{} {operator} {}", left.operand(least), right.operand(strength + 1))
            }
            (Form::Not, [inner]) => write!(out, "not {}", inner.operand(5)),
            (Form::And, _) => out.write_str(&joined(operands, 3, " and ")),
            (Form::Or, _) => out.write_str(&joined(operands, 3, " or ")),
            (Form::Conditional, [condition, yes, no]) => {
                write!(out, "{} if {} else {no}", yes.operand(1), condition.operand(1))
            }
            (Form::Table, _) => {
                let pairs: Vec<_> = operands.chunks(2).map(|pair| joined(pair, 1, ": ")).collect();
                write!(out, "{{{}}}", pairs.join(", "))
            }
            _ => write!(out, "[{}]", joined(operands, 0, ", ")),
        }
    }
}

fn quoted(text: &str) -> String {
    let mut quoted = String::from("'");
    for c in text.chars() {
        match c {
            '\\' | '\'' | '\n' | '\r' | '\t' => quoted.extend(c.escape_default()),
            // In an expression too, `${` would open a hole.
            '{' if quoted.ends_with('$') => quoted += r"\u007b",
            _ if c.is_control() => quoted += &format!(r"\u{:04x}", u32::from(c)),
            _ => quoted.push(c),
        }
    }
    quoted + "'"
}

/// The integer that prints as exactly `text`.
pub fn integer(text: &str) -> Option<i64> {
    text.parse::<i64>().ok().filter(|number| number.to_string() == text)
}

/// Whether a scenario may have a variable of this name.
pub fn is_name(text: &str) -> bool {
    #[rustfmt::skip]
    const TAKEN: [&str; 31] = [
        "and", "at", "binary", "builds", "compiler", "debugger", "dict", "else", "false", "False", "for", "if", "in",
        "is", "line", "loop", "none", "None", "not", "or", "probes", "programs", "range", "re", "regex", "scratch",
        "self", "source", "target", "true", "True",
    ];
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !TAKEN.contains(&text)
        && text != EVALUATED
}

/// As much of a Tcl name as a scenario's name can have.
pub fn stem(name: &str) -> String {
    let stem = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let stem = stem.trim_matches('_');
    if stem.starts_with(|c: char| c.is_ascii_alphabetic()) { stem.into() } else { "value".into() }
}

/// `arm` for `arm_2`.
pub fn without_number(name: &str) -> &str {
    name.rsplit_once('_').filter(|(stem, number)| is_name(stem) && integer(number).is_some()).map_or(name, |it| it.0)
}

/// The first of `stem`, `stem_2`, `stem_3` and so on that is free.
pub fn free_name(stem: &str, is_free: impl Fn(&str) -> bool) -> String {
    let mut names = std::iter::once(stem.to_owned()).chain((2..).map(|n| format!("{stem}_{n}")));
    names.find(|name| is_free(name)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_are_simplified_and_get_the_parentheses_that_they_need() {
        let [a, b] = ["a", "b"].map(variable);
        let less = a.clone().op("<", Integer(2));
        let is = |number| a.clone().op("==", Integer(number));
        for (formula, written) in [
            (less.negated(), "a >= 2"),
            (
                all([Bool(true), less.clone(), any([b.clone(), less.negated()]), less.clone()]),
                "a < 2 and (b or a >= 2)",
            ),
            (all([is(1).negated(), is(2), less.negated()]), "a == 2"),
            (all([is(1).negated(), is(2).negated()]).negated(), "a == 1 or a == 2"),
            (any([less.clone(), is(1), b.clone()]), "a < 2 or b"),
            (all([less.clone(), b.clone(), is(3)]), "false"),
            (a.clone().op("-", b.clone().op("-", Integer(1))).filter("string", []), "(a - (b - 1)) | string"),
            (a.clone().filter("string", []).filter("tclint", []).op("+", Integer(-1)), "a - 1"),
            (a.clone().filter("index", [b.clone()]).op("==", Integer(-1)), "b not in a"),
            (a.clone().test("matching", text("' or ${x}")).negated(), r"not (a is matching('\' or $\u007bx}'))"),
            (less.choose(a.clone(), b).item(Integer(0)), "(a if a < 2 else b)[0]"),
        ] {
            assert_eq!(formula.to_string(), written);
        }
    }
}
