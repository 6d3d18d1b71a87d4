//! The `fields` check: whether a parsed record has the fields that a step asks for.

use super::matcher::Matcher;
use super::pattern::Pattern;
use crate::diagnostics::suggest;
use crate::expr::fragment::Fragment;
use crate::expr::template::Part;
use crate::expr::{ExprError, Vars, show};
use minijinja::Value;
use minijinja::value::ValueKind;

/// As a step writes them.
#[derive(Debug)]
pub enum Fields {
    Text(Pattern),
    List(Vec<Fields>),
    Table(Vec<(String, Fields)>),
}

/// The same, with their holes filled.
#[derive(Debug)]
pub enum WantedFields {
    Text(String),
    /// Text with a regex in it. It must match the whole value.
    Pattern(Box<Matcher>),
    List(Vec<WantedFields>),
    Table(Vec<(String, WantedFields)>),
}

/// The first place where a record is not as wanted.
#[derive(Debug, PartialEq)]
pub struct Difference {
    /// As in `stack[1].func`.
    pub path: String,
    pub problem: &'static str,
    pub expected: String,
    pub actual: String,
    pub hint: Option<String>,
}

type Captures = Vec<(String, String)>;

impl Fields {
    pub fn patterns(&self) -> Vec<&Pattern> {
        match self {
            Fields::Text(pattern) => vec![pattern],
            Fields::List(items) => items.iter().flat_map(Fields::patterns).collect(),
            Fields::Table(entries) => entries.iter().flat_map(|(_, field)| field.patterns()).collect(),
        }
    }

    pub fn compile(&self, vars: &Vars) -> Result<WantedFields, ExprError> {
        match self {
            Fields::Text(pattern) => compile_text(pattern, vars),
            Fields::List(items) => {
                items.iter().map(|it| it.compile(vars)).collect::<Result<_, _>>().map(WantedFields::List)
            }
            Fields::Table(entries) => {
                let entry = |(name, field): &(String, Fields)| Ok((name.clone(), field.compile(vars)?));
                entries.iter().map(entry).collect::<Result<_, _>>().map(WantedFields::Table)
            }
        }
    }
}

fn compile_text(pattern: &Pattern, vars: &Vars) -> Result<WantedFields, ExprError> {
    // As elsewhere, a string that is one hole keeps its value's type.
    if let [Part::Hole(hole)] = pattern.template.parts.as_slice() {
        let value = hole.eval(vars)?;
        if matches!(value.kind(), ValueKind::Seq | ValueKind::Map) {
            return WantedFields::of_value(&value);
        }
    }
    let mut has_regex = false;
    for hole in pattern.template.holes() {
        has_regex |= hole.eval(vars)?.downcast_object_ref::<Fragment>().is_some();
    }
    match has_regex {
        true => WantedFields::whole(&pattern.render(vars)?, pattern.shown(vars)?),
        false => Ok(WantedFields::Text(pattern.template.render(vars)?)),
    }
}

impl WantedFields {
    fn whole(regex: &str, shown: String) -> Result<Self, ExprError> {
        Ok(Self::Pattern(Box::new(Matcher::new(format!(r"\A(?s:{regex})\z"))?.anywhere().shown_as(shown))))
    }

    fn of_value(value: &Value) -> Result<Self, ExprError> {
        if let Some(Fragment(regex)) = value.downcast_object_ref() {
            return Self::whole(regex, regex.clone());
        }
        let items = || value.try_iter().into_iter().flatten();
        let entry = |name: Value| Ok((show(&name), Self::of_value(&value.get_item(&name).unwrap_or_default())?));
        match value.kind() {
            ValueKind::Seq => items().map(|item| Self::of_value(&item)).collect::<Result<_, _>>().map(Self::List),
            ValueKind::Map => items().map(entry).collect::<Result<_, _>>().map(Self::Table),
            _ => Ok(Self::Text(show(value))),
        }
    }

    /// Gives the named groups of its patterns.
    pub fn check(&self, record: &Value) -> Result<Captures, Box<Difference>> {
        let mut captures = Captures::new();
        self.check_at("", record, &mut captures)?;
        Ok(captures)
    }

    fn check_at(&self, path: &str, actual: &Value, captures: &mut Captures) -> Result<(), Box<Difference>> {
        let differs = |problem| self.difference(path, problem, show(actual));
        match (self, actual.as_str()) {
            (Self::Text(text), Some(found)) if text == found => {}
            (Self::Pattern(matcher), Some(found)) => {
                captures.extend(matcher.find(found).ok_or_else(|| differs("is different"))?.groups);
            }
            (Self::Text(_), Some(_)) => return Err(differs("is different")),
            (Self::Text(_) | Self::Pattern(_), None) => return Err(differs("is not text")),
            (Self::List(_), _) if actual.kind() != ValueKind::Seq => return Err(differs("is not a list")),
            (Self::List(items), _) if actual.len() != Some(items.len()) => {
                let mut difference = differs("has another length");
                difference.hint = Some(format!("its length is {}, not {}", actual.len().unwrap_or(0), items.len()));
                return Err(difference);
            }
            (Self::List(items), _) => {
                for (index, (item, found)) in items.iter().zip(actual.try_iter().into_iter().flatten()).enumerate() {
                    item.check_at(&format!("{path}[{index}]"), &found, captures)?;
                }
            }
            (Self::Table(_), _) if actual.kind() != ValueKind::Map => return Err(differs("is not a table")),
            (Self::Table(entries), _) => {
                for (name, field) in entries {
                    let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
                    let found = actual.get_attr(name).unwrap_or_default();
                    if found.is_undefined() {
                        let mut difference = field.difference(&path, "is missing", show(actual));
                        difference.hint = suggest(name, actual.try_iter().into_iter().flatten().map(|it| show(&it)));
                        return Err(difference);
                    }
                    field.check_at(&path, &found, captures)?;
                }
            }
        }
        Ok(())
    }

    fn difference(&self, path: &str, problem: &'static str, actual: String) -> Box<Difference> {
        Box::new(Difference { path: path.to_string(), problem, expected: self.shown(), actual, hint: None })
    }

    pub fn shown(&self) -> String {
        show(&self.as_value())
    }

    fn as_value(&self) -> Value {
        match self {
            Self::Text(text) => text.into(),
            Self::Pattern(matcher) => matcher.shown().into(),
            Self::List(items) => items.iter().map(Self::as_value).collect(),
            Self::Table(entries) => Value::from_pairs(entries.iter().map(|(name, it)| (name.clone(), it.as_value()))),
        }
    }

    /// Whether it says what the field `name` holds, and does not just take any text there.
    pub fn spells_out(&self, name: &str) -> bool {
        let Self::Table(entries) = self else { return false };
        entries.iter().filter(|(own, _)| own == name).any(|(_, field)| match field {
            Self::Pattern(matcher) => !matcher.matches_anything(),
            _ => true,
        })
    }
}
