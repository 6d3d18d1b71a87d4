//! Jinja expressions, made strict: an undefined name, or text compared with a number, is an error.

use super::ExprError;
use super::functions::{self, ENVIRONMENT};
use crate::diagnostics::with_suggestion;
use minijinja::machinery::{self, CodeGenerator, Instruction, Instructions};
use minijinja::value::ValueKind;
use minijinja::{AutoEscape, Error, ErrorKind, Value};
use std::collections::{BTreeMap, HashMap};

pub type Vars = HashMap<String, Value>;

/// minijinja's parser recurses, so a very long expression could overflow the stack.
const MAX_LENGTH: usize = 4096;
pub const MAX_TEXT_BYTES: usize = 64 << 20;
const MAX_ITEMS: usize = 1_000_000;

/// Something an expression refers to.
#[derive(Debug, Clone, PartialEq)]
pub enum Use {
    /// `name` or `name.field`. `optional` when the expression asks whether it is defined.
    Variable { name: String, field: Option<String>, optional: bool },
    /// `line(...)` or `at(...)` with constant arguments.
    Marker { text: String, file: Option<String> },
}

#[derive(Debug, Clone)]
pub struct Expr {
    pub text: String,
    pub uses: Vec<Use>,
}

impl Expr {
    pub fn parse(text: &str) -> Result<Self, ExprError> {
        Self::read(text).map_err(ExprError)
    }

    fn read(text: &str) -> Result<Self, String> {
        if text.len() > MAX_LENGTH {
            return Err(format!("an expression may be at most {MAX_LENGTH} bytes long"));
        }
        let compiled = compile(text)?;
        let code: Vec<_> = (0..).map_while(|index| compiled.get(index)).collect();
        let mut uses = Vec::new();
        for (index, instruction) in code.iter().enumerate() {
            match instruction {
                Instruction::Lookup(name) => uses.push(variable(name, &code[index + 1..])),
                Instruction::CallFunction("line" | "at", Some(count)) => {
                    uses.extend(marker(&code[index.saturating_sub(*count as usize)..index]));
                }
                Instruction::CallFunction(name, _) => functions::check_function(name)?,
                Instruction::ApplyFilter(name, ..) => functions::check_name("filter", name)?,
                Instruction::PerformTest(name, ..) => functions::check_name("test", name)?,
                _ => {}
            }
        }
        Ok(Self { text: text.to_string(), uses })
    }

    /// The variables it reads, each with the field that is taken from it.
    pub fn variables(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.uses.iter().filter_map(|used| match used {
            Use::Variable { name, field, .. } => Some((name.as_str(), field.as_deref())),
            Use::Marker { .. } => None,
        })
    }

    pub fn may_be_undefined(&self, wanted: &str) -> bool {
        let asks = |used: &Use| matches!(used, Use::Variable { name, optional: true, .. } if name == wanted);
        self.uses.iter().any(asks)
    }

    pub fn eval(&self, vars: &Vars) -> Result<Value, ExprError> {
        let result = match vars.get(&self.text) {
            Some(value) => Ok(value.clone()),
            None => self.run(vars),
        };
        result.map_err(|cause| ExprError(format!("in `{}`: {cause}", self.text)))
    }

    fn run(&self, vars: &Vars) -> Result<Value, String> {
        let mut code = compile(&self.text)?;
        let mut index = 0;
        while let Some(instruction) = code.get_mut(index) {
            if let Some(strict) = functions::strict_form(instruction) {
                *instruction = strict;
            }
            index += 1;
        }
        let mut root = BTreeMap::new();
        for name in self.variables().map(|(name, _)| name).chain(functions::MARKER_FUNCTIONS) {
            if let Some(value) = vars.get(name) {
                root.insert(name.to_string(), value.clone());
            } else if !self.may_be_undefined(name) {
                // An error value fails only if it is reached, so `and` and `if` can guard it.
                let message = format!("`{name}` is not defined");
                root.insert(name.to_string(), Error::new(ErrorKind::UndefinedError, message).into());
            }
        }
        let mut nothing = String::new();
        let outcome = machinery::eval(
            &ENVIRONMENT,
            &code,
            Value::from(root),
            &BTreeMap::new(),
            &mut machinery::make_string_output(&mut nothing),
            AutoEscape::None,
        )
        .map(|(value, _)| value.unwrap_or_default());
        let mut budget = MAX_ITEMS;
        match outcome {
            Ok(value) => settle(value, &mut budget, 0),
            Err(error) => Err(describe(&error)),
        }
        .map_err(|cause| self.missing_field(vars).unwrap_or(cause))
    }

    fn missing_field(&self, vars: &Vars) -> Option<String> {
        self.variables().find_map(|(name, field)| {
            let (table, field) = (vars.get(name)?, field?);
            if self.may_be_undefined(name) || !table.get_attr(field).ok()?.is_undefined() {
                return None;
            }
            let fields = table.try_iter().ok()?.map(|key| key.to_string());
            Some(with_suggestion(format!("`{name}.{field}` is not defined"), field, fields))
        })
    }
}

fn compile(text: &str) -> Result<Instructions<'_>, String> {
    let ast = machinery::parse_expr(text).map_err(|error| describe(&error))?;
    let mut generator = CodeGenerator::new("expression", text);
    generator.compile_expr(&ast);
    Ok(generator.finish().0)
}

fn describe(error: &Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => "the expression does too much work".to_string(),
        (_, Some(detail)) => detail.to_string(),
        (kind, None) => kind.to_string(),
    }
}

fn variable(name: &str, after: &[&Instruction]) -> Use {
    let (field, after) = match after {
        [Instruction::GetAttr(field), rest @ ..] => (Some(field.to_string()), rest),
        [Instruction::LoadConst(key), Instruction::GetItem, rest @ ..] => (key.as_str().map(str::to_string), rest),
        _ => (None, after),
    };
    let optional = matches!(
        after,
        [Instruction::PerformTest("defined" | "undefined", ..), ..]
            | [_, Instruction::ApplyFilter("default" | "d", ..), ..]
    );
    Use::Variable { name: name.to_string(), field, optional }
}

fn marker(arguments: &[&Instruction]) -> Option<Use> {
    let constant = |instruction: &&Instruction| match instruction {
        Instruction::LoadConst(value) => value.as_str().map(str::to_string),
        _ => None,
    };
    let texts: Option<Vec<_>> = arguments.iter().map(constant).collect();
    let mut texts = texts?.into_iter();
    Some(Use::Marker { text: texts.next()?, file: texts.next() })
}

/// Makes lazy sequences real, and refuses values that are undefined or past the limits.
fn settle(value: Value, budget: &mut usize, depth: usize) -> Result<Value, String> {
    *budget = budget.checked_sub(1).ok_or("the value has more than 1,000,000 items")?;
    if depth > 32 {
        return Err("the value is nested more than 32 deep".to_string());
    }
    let items = || value.try_iter().map_err(|error| describe(&error));
    match value.kind() {
        ValueKind::Undefined | ValueKind::Invalid => Err("the value is undefined".to_string()),
        ValueKind::String if value.as_str().is_some_and(|text| text.len() > MAX_TEXT_BYTES) => {
            Err("the text is longer than 64 MiB".to_string())
        }
        ValueKind::Seq | ValueKind::Iterable => items()?.map(|item| settle(item, budget, depth + 1)).collect(),
        ValueKind::Map => {
            for key in items()? {
                settle(value.get_item(&key).unwrap_or_default(), budget, depth + 1)?;
            }
            Ok(value)
        }
        _ => Ok(value),
    }
}

/// A value as it appears in a command or a name.
pub fn show(value: &Value) -> String {
    match value.kind() {
        ValueKind::Bool => value.is_true().to_string(),
        _ => value.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn eval(text: &str) -> Result<String, ExprError> {
        let row = Value::from(BTreeMap::from([("id".to_string(), Value::from("7"))]));
        let vars = Vars::from([
            ("n".to_string(), Value::from("10")),
            ("rows".to_string(), Value::from(vec![row.clone(), row.clone()])),
            ("row".to_string(), row),
        ]);
        Expr::parse(text)?.eval(&vars).map(|value| show(&value))
    }

    #[test]
    fn evaluates_jinja() {
        for (text, value) in [
            ("n | int + 1", "11"),
            ("'0x1F' | int", "31"),
            ("'-0x10' | int", "-16"),
            ("'010' | int", "10"),
            ("255 | hex", "0xff"),
            ("n == '10'", "true"),
            ("[13, 1] >= [14, 1]", "false"),
            ("rows | map(attribute='id') | unique | length", "1"),
            ("nosuch is defined and nosuch > 1", "false"),
            ("false and nosuch", "false"),
            ("n is matching('^1')", "true"),
        ] {
            assert_eq!(eval(text).as_deref(), Ok(value), "{text}");
        }
    }

    #[test]
    fn what_could_pass_by_accident_is_an_error() {
        for (text, cause) in [
            ("n > 99", "| int"),
            ("n != 10", "| int"),
            ("n not in [10]", "| int"),
            ("n < row.id", "| int"),
            ("[n] != [10]", "| int"),
            ("[nosuch] | length", "`nosuch` is not defined"),
            ("row.idd != '1'", "did you mean `id`"),
            ("rows | map(attribute='typo') | unique | length", "typo"),
            ("'ten' | int", "not a whole number"),
            ("n | lenght", "did you mean `length`"),
            ("range(10 ** 12)", "at most"),
            ("[0] * 99999999", ""),
        ] {
            let error = eval(text).expect_err(text);
            assert!(error.0.contains(cause), "{text}: {error}");
        }
    }
}
