//! Values as a scenario writes them: constants, strings with holes, expressions, lists and tables.

use super::error::{ExprError, describe};
use super::eval::Vars;
use super::expression::Expr;
use super::template::{Part, Template};
use super::value::compare::{Subject, truth};
use super::value::limits::finish;
use super::value::text::{parse_integer, show};
use minijinja::Value;

#[derive(Debug, Clone)]
pub enum Data {
    Constant(Value),
    Text(Template),
    /// An expression that itself has holes: filled first, then evaluated.
    FilledExpression(Template),
    List(Vec<Data>),
    Table(Vec<(String, Data)>),
}

impl Data {
    pub fn eval(&self, vars: &Vars) -> Result<Value, ExprError> {
        match self {
            Data::Constant(value) => Ok(value.clone()),
            Data::Text(template) => template.value(vars),
            Data::FilledExpression(template) => Expr::parse(&template.render(vars)?)?.eval(vars),
            Data::List(items) => within_limits(items.iter().map(|item| item.eval(vars)).collect::<Result<_, _>>()?),
            Data::Table(entries) => {
                let pair = |(key, data): &(String, Data)| Ok((key.clone(), data.eval(vars)?));
                let pairs: Result<Vec<_>, ExprError> = entries.iter().map(pair).collect();
                within_limits(Value::from_pairs(pairs?))
            }
        }
    }

    pub fn holds(&self, vars: &Vars) -> Result<bool, ExprError> {
        let holds = truth(&self.eval(vars)?, Subject::Value);
        holds.map_err(|error| ExprError(format!("in `{}`: {}", self.written(), describe(&error))))
    }

    pub fn whole_number(&self, vars: &Vars) -> Result<usize, ExprError> {
        let text = show(&self.eval(vars)?);
        let number = parse_integer(&text).and_then(|number| number.try_into().ok());
        number.ok_or_else(|| ExprError(format!("expected a whole number, 0 or more, but got `{text}`")))
    }

    pub fn templates(&self) -> Vec<&Template> {
        match self {
            Data::Constant(_) => Vec::new(),
            Data::Text(template) | Data::FilledExpression(template) => vec![template],
            Data::List(items) => items.iter().flat_map(Data::templates).collect(),
            Data::Table(entries) => entries.iter().flat_map(|(_, data)| data.templates()).collect(),
        }
    }

    /// The variables it reads, each with the field that is taken from it.
    pub fn variables(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let holes = self.templates().into_iter().flat_map(Template::holes);
        holes.flat_map(Expr::variables)
    }

    /// For an expression: a line with the value of each part that it computes.
    pub fn describe_parts(&self, vars: &Vars) -> Vec<String> {
        let expression = match self {
            Data::FilledExpression(template) => template.render(vars).and_then(|text| Expr::parse(&text)).ok(),
            Data::Text(template) => template.holes().next().filter(|_| template.parts.len() == 1).cloned(),
            _ => None,
        };
        expression.map(|expression| expression.describe_parts(vars)).unwrap_or_default()
    }

    /// An expression as it was written.
    pub fn written(&self) -> String {
        match self {
            Data::Constant(value) => show(value),
            Data::Text(template) | Data::FilledExpression(template) => match template.parts.as_slice() {
                [Part::Hole(expr)] => expr.text.clone(),
                _ => template.written(),
            },
            Data::List(_) | Data::Table(_) => "...".to_string(),
        }
    }
}

/// Each part is within the limits, but the whole may not be.
fn within_limits(value: Value) -> Result<Value, ExprError> {
    finish(value).map_err(|error| ExprError(describe(&error)))
}
