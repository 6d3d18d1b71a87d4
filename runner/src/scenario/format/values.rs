//! The kinds of value that keys take: how each looks in the schema, and how it is parsed.

use crate::diagnostics::source::Located;
use crate::expr::data::Data;
use crate::expr::template::{Part, Template};
use crate::expr::{Expr, show};
use crate::matching::fields::Fields;
use crate::matching::pattern::Pattern;
use crate::scenario::reserved::is_reserved;
use crate::toml_file::{Errors, Map, Parse, Place, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::ops::Range;

const MAX_NUMBER: f64 = 1e6;

/// Each row is `Type: function that parses it -> what that gives, { JSON Schema };`.
macro_rules! value_types {
    ($( $(#[$doc:meta])* $name:ident: $parse:ident -> $parsed:ty, $schema:tt; )*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Deserialize, Serialize)]
        #[serde(transparent)]
        pub struct $name(pub Value);

        impl<V: Into<Value>> From<V> for $name {
            fn from(value: V) -> Self {
                Self(value.into())
            }
        }

        impl Parse for $name {
            type Parsed = $parsed;

            fn parse(&self, place: &Place, errors: &mut Errors) -> Option<$parsed> {
                $parse(&self.0, place, errors)
            }
        }

        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($schema)
            }
        }
    )*};
}

value_types! {
    /// A string that is taken as it stands.
    Name: name -> Located<String>, { "type": "string" };
    /// The name of a variable that the step sets.
    NewVariable: new_variable -> String, { "type": "string" };
    /// A string with `${...}` holes.
    Text: text -> Template, { "type": "string" };
    /// Text, for which a bare integer or boolean will also do.
    Word: word -> Template, { "type": ["string", "integer", "boolean"] };
    /// A word that is one line, and not blank.
    Line: line -> Template, { "type": ["string", "integer", "boolean"] };
    /// A host command.
    Argv: argv -> Vec<Template>,
        { "type": "array", "items": { "type": ["string", "integer", "boolean"] }, "minItems": 1 };
    /// A regex with holes.
    PatternText: pattern -> Pattern, { "type": "string" };
    /// One that may end up in a negative check.
    SharedPattern: shared_pattern -> Pattern, { "type": "string" };
    /// Text to be found as it is, with holes.
    LiteralText: literal_text -> Pattern, { "type": ["string", "integer", "boolean"], "minLength": 1 };
    /// What a record must hold.
    FieldsTable: fields_table -> Fields, { "type": "object", "minProperties": 1 };
    /// Any value. Its strings are text.
    AnyValue: any_value -> Data, {};
    /// Any value, but a string is an expression.
    Expression: expression -> Data, {};
    Condition: condition -> Data, { "type": ["string", "boolean"] };
    /// A number from 0 up, or an expression.
    WholeNumber: whole_number -> Data, { "type": ["integer", "string"], "minimum": 0 };
    /// A list, or an expression that gives one.
    LoopValues: loop_values -> Data, { "type": ["array", "string"] };
    /// One variable's values in a matrix: scalars without holes, or an expression that gives them.
    MatrixValues: matrix_values -> Located<Data>,
        { "type": ["array", "string"], "items": { "type": ["string", "number", "boolean"] }, "minItems": 1 };
    /// Any value. It has no holes.
    Constant: constant -> minijinja::Value, {};
    /// A scalar that may have holes.
    DefineValue: define_value -> Data, { "type": ["string", "number", "boolean"] };
    Seconds: seconds -> f64, { "type": "number", "exclusiveMinimum": 0, "maximum": 1_000_000 };
    Factor: factor -> f64, { "type": "number", "exclusiveMinimum": 0, "maximum": 1_000_000 };
    /// The value of an action that needs none.
    OnlyTrue: only_true -> (), { "const": true };
    /// An environment variable's value. `false` unsets it, and gives `None`.
    EnvValue: env_value -> Option<Template>, { "anyOf": [{ "type": ["string", "integer"] }, { "const": false }] };
    /// `false` gives `None`.
    TextOrFalse: text_or_false -> Option<Template>, { "anyOf": [{ "type": "string" }, { "const": false }] };
}

/// Variables and their values, in the order in which they are set.
pub type Bindings = Vec<(String, Data)>;

/// A table that sets variables.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct Variables<T>(pub Map<T>);

impl<T, K: Into<String>, V: Into<T>> FromIterator<(K, V)> for Variables<T> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Self(Map::from_iter(entries))
    }
}

impl<T: Parse<Parsed = Data>> Parse for Variables<T> {
    type Parsed = Bindings;

    fn parse(&self, _: &Place, errors: &mut Errors) -> Option<Bindings> {
        Some(self.0.parse_each(|name, item| {
            check_variable_name(name, &item.place.key, errors);
            // The name is kept after an error, so that its uses are not reported as well.
            Some(item.parse(errors).unwrap_or(Data::Constant(().into())))
        }))
    }
}

pub fn check_variable_name(name: &str, range: &Range<usize>, errors: &mut Errors) {
    let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_reserved(name) {
        errors.add(range, format!("`{name}` is set by wavetest; choose another name"));
    } else if !is_word || name.starts_with(|c: char| c.is_ascii_digit()) || name.is_empty() {
        errors.add(range, format!("`{name}` cannot be a variable: use letters, digits and `_`"));
    }
}

fn string<'v>(value: &'v Value, place: &Place, errors: &mut Errors) -> Option<&'v str> {
    match value {
        Value::String(text) => Some(text),
        _ => value.wrong_type("a string", place, errors),
    }
}

pub fn name(value: &Value, place: &Place, errors: &mut Errors) -> Option<Located<String>> {
    Some(Located { value: string(value, place, errors)?.to_string(), span: errors.span(&place.value) })
}

fn new_variable(value: &Value, place: &Place, errors: &mut Errors) -> Option<String> {
    let name = string(value, place, errors)?;
    check_variable_name(name, &place.value, errors);
    Some(name.to_string())
}

fn text(value: &Value, place: &Place, errors: &mut Errors) -> Option<Template> {
    let template = Template::parse(string(value, place, errors)?, errors.span(&place.value));
    errors.ok(template)
}

fn word(value: &Value, place: &Place, errors: &mut Errors) -> Option<Template> {
    match value {
        Value::Integer(_) | Value::LargeInteger(_) | Value::Boolean(_) => {
            let shown = show(&scalar(value, place, errors)?);
            text(&shown.into(), place, errors)
        }
        _ => text(value, place, errors),
    }
}

fn line(value: &Value, place: &Place, errors: &mut Errors) -> Option<Template> {
    let template = word(value, place, errors)?;
    let written = template.written();
    if written.trim().is_empty() || written.contains('\n') {
        errors.add(&place.value, "expected one line of text");
    }
    Some(template)
}

fn argv(value: &Value, place: &Place, errors: &mut Errors) -> Option<Vec<Template>> {
    let Value::List(words) = value else {
        let wanted = r#"a list of words (no shell is used; write ["sh", "-c", "..."] for one)"#;
        return value.wrong_type(wanted, place, errors);
    };
    if words.0.is_empty() {
        errors.add(&place.value, "this list is empty");
    }
    Some(words.0.iter().filter_map(|item| item.parse_with(errors, word)).collect())
}

pub fn pattern(value: &Value, place: &Place, errors: &mut Errors) -> Option<Pattern> {
    let pattern = Pattern::new(text(value, place, errors)?);
    let pattern = errors.ok(pattern)?;
    for group in &pattern.groups {
        check_variable_name(group, &place.value, errors);
    }
    Some(pattern)
}

pub fn shared_pattern(value: &Value, place: &Place, errors: &mut Errors) -> Option<Pattern> {
    let pattern = pattern(value, place, errors)?;
    if let Some(slip) = pattern.never_matches().or(pattern.unescaped_text.clone()) {
        errors.add_with_hint(&place.value, format!("invalid pattern: {}", slip.message), Some(slip.advice.to_string()));
    }
    Some(pattern)
}

fn literal(value: &Value, place: &Place, errors: &mut Errors) -> Option<Pattern> {
    let pattern = Pattern::literal(word(value, place, errors)?);
    errors.ok(pattern)
}

fn literal_text(value: &Value, place: &Place, errors: &mut Errors) -> Option<Pattern> {
    let pattern = literal(value, place, errors)?;
    if pattern.template.parts.is_empty() {
        errors.add(&place.value, "this check cannot fail: every reply holds the empty text");
    }
    Some(pattern)
}

fn fields_table(value: &Value, place: &Place, errors: &mut Errors) -> Option<Fields> {
    match value {
        Value::Table(table) if table.0.is_empty() => {
            errors.add(&place.value, "this check cannot fail: it names no field");
            None
        }
        Value::Table(_) => fields(value, place, errors),
        _ => value.wrong_type("a table", place, errors),
    }
}

fn fields(value: &Value, place: &Place, errors: &mut Errors) -> Option<Fields> {
    Some(match value {
        Value::List(list) => Fields::List(list.0.iter().filter_map(|item| item.parse_with(errors, fields)).collect()),
        Value::Table(table) => Fields::Table(table.parse_each(|_, item| item.parse_with(errors, fields))),
        _ => Fields::Text(literal(value, place, errors)?),
    })
}

fn constant(value: &Value, place: &Place, errors: &mut Errors) -> Option<minijinja::Value> {
    match value {
        Value::List(list) => Some(list.0.iter().filter_map(|item| item.parse_with(errors, constant)).collect()),
        Value::Table(table) => {
            Some(minijinja::Value::from_pairs(table.parse_each(|_, item| item.parse_with(errors, constant))))
        }
        _ => scalar(value, place, errors),
    }
}

fn matrix_values(value: &Value, place: &Place, errors: &mut Errors) -> Option<Located<Data>> {
    let values = match value {
        Value::List(list) if list.0.is_empty() => {
            errors.add(&place.value, "this list is empty, so the scenario would never run");
            return None;
        }
        Value::List(list) => Data::Constant(list.0.iter().filter_map(|item| item.parse_with(errors, scalar)).collect()),
        _ => loop_values(value, place, errors)?,
    };
    Some(Located { value: values, span: errors.span(&place.value) })
}

pub fn any_value(value: &Value, place: &Place, errors: &mut Errors) -> Option<Data> {
    Some(match value {
        Value::String(_) => Data::Text(text(value, place, errors)?),
        Value::List(list) => Data::List(list.0.iter().filter_map(|item| item.parse_with(errors, any_value)).collect()),
        Value::Table(table) => Data::Table(table.parse_each(|_, item| item.parse_with(errors, any_value))),
        _ => Data::Constant(scalar(value, place, errors)?),
    })
}

fn expression(value: &Value, place: &Place, errors: &mut Errors) -> Option<Data> {
    let Value::String(written) = value else {
        return any_value(value, place, errors);
    };
    if written.contains("${") {
        let template = text(value, place, errors)?;
        return Some(match template.parts.as_slice() {
            [Part::Hole(_)] => Data::Text(template),
            _ => Data::FilledExpression(template),
        });
    }
    match Expr::parse(written.trim()) {
        Ok(expr) => Some(Data::Text(Template { parts: vec![Part::Hole(expr)], span: errors.span(&place.value) })),
        Err(cause) => {
            errors.add(&place.value, format!("invalid expression: {cause}"));
            None
        }
    }
}

pub fn condition(value: &Value, place: &Place, errors: &mut Errors) -> Option<Data> {
    match value {
        Value::String(_) | Value::Boolean(_) => expression(value, place, errors),
        _ => value.wrong_type("an expression in a string", place, errors),
    }
}

fn whole_number(value: &Value, place: &Place, errors: &mut Errors) -> Option<Data> {
    match value {
        Value::String(_) => expression(value, place, errors),
        Value::Integer(number) if u32::try_from(*number).is_ok() => Some(Data::Constant((*number).into())),
        Value::Integer(_) | Value::LargeInteger(_) => {
            errors.add(&place.value, "expected a whole number from 0 to 4,294,967,295");
            None
        }
        _ => value.wrong_type("a whole number or an expression", place, errors),
    }
}

fn loop_values(value: &Value, place: &Place, errors: &mut Errors) -> Option<Data> {
    match value {
        Value::List(_) | Value::String(_) => expression(value, place, errors),
        _ => value.wrong_type("a list or an expression", place, errors),
    }
}

fn scalar(value: &Value, place: &Place, errors: &mut Errors) -> Option<minijinja::Value> {
    match value {
        Value::String(text) => Some(text.as_str().into()),
        Value::Integer(number) => Some((*number).into()),
        Value::LargeInteger(number) => Some(u64::try_from(*number).map_or_else(|_| (*number).into(), Into::into)),
        Value::Float(number) => Some((*number).into()),
        Value::Boolean(flag) => Some((*flag).into()),
        Value::List(_) | Value::Table(_) => value.wrong_type("an integer, a boolean or a string", place, errors),
    }
}

fn define_value(value: &Value, place: &Place, errors: &mut Errors) -> Option<Data> {
    scalar(value, place, errors)?;
    any_value(value, place, errors)
}

pub fn seconds(value: &Value, place: &Place, errors: &mut Errors) -> Option<f64> {
    positive_number(value, "a number of seconds", place, errors)
}

fn factor(value: &Value, place: &Place, errors: &mut Errors) -> Option<f64> {
    positive_number(value, "a number", place, errors)
}

fn positive_number(value: &Value, wanted: &str, place: &Place, errors: &mut Errors) -> Option<f64> {
    let number = match value {
        Value::Integer(number) => *number as f64,
        Value::LargeInteger(number) => *number as f64,
        Value::Float(number) => *number,
        _ => return value.wrong_type("a number", place, errors),
    };
    if number > 0.0 && number <= MAX_NUMBER {
        return Some(number);
    }
    errors.add(&place.value, format!("expected {wanted} above 0 and at most 1,000,000"));
    None
}

fn only_true(value: &Value, place: &Place, errors: &mut Errors) -> Option<()> {
    if matches!(value, Value::Boolean(true)) {
        return Some(());
    }
    errors.add(&place.value, "the only value is `true`; use `when` to make the step conditional");
    None
}

pub fn env_value(value: &Value, place: &Place, errors: &mut Errors) -> Option<Option<Template>> {
    match value {
        Value::Boolean(false) => Some(None),
        Value::Boolean(true) => value.wrong_type("a string, or false to unset", place, errors),
        _ => word(value, place, errors).map(Some),
    }
}

fn text_or_false(value: &Value, place: &Place, errors: &mut Errors) -> Option<Option<Template>> {
    match value {
        Value::Boolean(false) => Some(None),
        _ => text(value, place, errors).map(Some),
    }
}
