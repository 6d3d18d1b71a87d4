//! The small tables inside a step, each with its typed form.

use super::values::{Bindings, Condition, Expression, LiteralText, PatternText, Text, Variables, WholeNumber, Word};
use crate::expr::Vars;
use crate::expr::data::Data;
use crate::expr::template::Template;
use crate::matching::pattern::Pattern;
use crate::toml_file::{Errors, Field, OneOrMore, OrTable, Parse, Place, Shape};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "answer", extend("required" = ["text"]))]
pub struct AnswerTable {
    /// What to answer.
    pub text: Field<Word>,
    /// A regex that the question must match.
    pub question: Field<PatternText>,
    /// The question need not come.
    pub optional: Field<bool>,
}

#[derive(Debug)]
pub struct Answer {
    pub text: Template,
    pub question: Option<Pattern>,
    pub optional: bool,
}

impl Parse for OrTable<Word, AnswerTable> {
    type Parsed = Answer;

    fn parse(&self, place: &Place, errors: &mut Errors) -> Option<Answer> {
        Some(match self {
            OrTable::Plain(text) => Answer { text: text.parse(place, errors)?, question: None, optional: false },
            OrTable::Table(table) => Answer {
                question: table.question.parse(errors),
                optional: table.optional.get() == Some(&true),
                text: table.text.required("text", place, errors).parse(errors)?,
            },
        })
    }
}

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "excuse", extend("required" = ["reason"]))]
pub struct ExcuseTable {
    /// Why the step fails, or the bug's name.
    pub reason: Field<Text>,
    /// An expression. The failure is expected only if it is true.
    pub when: Field<Condition>,
}

/// The value of an `xfail` or a `kfail`.
#[derive(Debug)]
pub struct Excuse {
    pub reason: Template,
    pub when: Option<Data>,
}

impl Parse for OrTable<Text, ExcuseTable> {
    type Parsed = Excuse;

    fn parse(&self, place: &Place, errors: &mut Errors) -> Option<Excuse> {
        Some(match self {
            OrTable::Plain(reason) => Excuse { reason: reason.parse(place, errors)?, when: None },
            OrTable::Table(table) => Excuse {
                when: table.when.parse(errors),
                reason: table.reason.required("reason", place, errors).parse(errors)?,
            },
        })
    }
}

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
pub struct CountTable {
    /// At least this many.
    pub min: Field<WholeNumber>,
    /// At most this many.
    pub max: Field<WholeNumber>,
}

#[derive(Debug)]
pub struct Count {
    pub min: Option<Data>,
    pub max: Option<Data>,
}

impl Parse for OrTable<WholeNumber, CountTable> {
    type Parsed = Count;

    fn parse(&self, place: &Place, errors: &mut Errors) -> Option<Count> {
        let table = match self {
            OrTable::Table(table) => table,
            OrTable::Plain(number) => {
                let exactly = number.parse(place, errors);
                return Some(Count { min: exactly.clone(), max: exactly });
            }
        };
        if place.shape == (Shape::Table { keys: 0 }) {
            errors.add(&place.value, "give `min`, `max` or both");
        }
        let count = Count { min: table.min.parse(errors), max: table.max.parse(errors) };
        let constant = |bound: &Option<Data>| bound.as_ref()?.whole_number(&Vars::new()).ok();
        if let (Some(min), Some(max)) = (constant(&count.min), constant(&count.max))
            && min > max
        {
            errors.add(&place.value, "`min` is above `max`");
        }
        Some(count)
    }
}

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "case", extend("oneOf" = [{ "required": ["expect"] }, { "required": ["contains"] }]))]
pub struct CaseTable {
    /// The regex, or list in order, that selects this case.
    pub expect: Field<OneOrMore<PatternText>>,
    /// The same, with literal text.
    pub contains: Field<OneOrMore<LiteralText>>,
    /// The step's result in this case. The default is `pass`.
    pub result: Field<CaseResult>,
    /// Why, for the report.
    pub reason: Field<Text>,
    /// Variables to set in this case. A string is an expression.
    #[serde(rename = "let")]
    pub bindings: Field<Variables<Expression>>,
    /// End the test in this case.
    pub end: Field<bool>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum CaseResult {
    #[default]
    Pass,
    Fail,
    Xfail,
    Kfail,
    Unsupported,
    Untested,
}

impl Parse for CaseResult {
    type Parsed = Self;

    fn parse(&self, _: &Place, _: &mut Errors) -> Option<Self> {
        Some(*self)
    }
}

#[derive(Debug)]
pub struct Case {
    pub expect: Vec<Pattern>,
    pub result: CaseResult,
    pub reason: Option<Template>,
    pub bindings: Bindings,
    pub end: bool,
}

impl Parse for CaseTable {
    type Parsed = Case;

    fn parse(&self, place: &Place, errors: &mut Errors) -> Option<Case> {
        let expect = match self.contains.place() {
            Some(contains) if self.expect.is_given() => {
                errors.add(&contains.key, "a case has `expect` or `contains`, not both");
                None
            }
            Some(_) => self.contains.parse(errors),
            None => self.expect.required("expect", place, errors).parse(errors),
        };
        Some(Case {
            expect: expect.unwrap_or_default(),
            result: self.result.get().copied().unwrap_or_default(),
            reason: self.reason.parse(errors),
            bindings: self.bindings.parse(errors).unwrap_or_default(),
            end: self.end.get() == Some(&true),
        })
    }
}
