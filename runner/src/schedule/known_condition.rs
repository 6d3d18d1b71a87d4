//! Finds the slips in a known failure's `when`. Evaluating it would not: `and` and `or` skip a side,
//! and a misspelt feature is merely absent.

use crate::diagnostics::source::Located;
use crate::diagnostics::{Diagnostic, suggest};
use crate::expr::data::Data;
use crate::expr::template::Template;
use crate::expr::{Expr, Use, Vars};
use crate::target::config::Config;
use regex::Regex;
use std::collections::BTreeSet;
use std::sync::LazyLock;

static FEATURE_TEST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"['"]([^'"]*)['"]\s*(?:is\s+)?(?:not\s+)?in\s+target\.features\b"#).expect("a valid regex")
});

/// A name that refers to nothing.
struct Slip {
    message: String,
    suggestion: Option<String>,
}

pub fn check(when: &Located<Data>, config: &Config, vars: &Vars) -> Result<(), Diagnostic> {
    let mut expressions = when.value.templates().into_iter().flat_map(Template::holes);
    match expressions.find_map(|expr| unknown_variable(expr, vars).or_else(|| unknown_feature(expr, config))) {
        Some(Slip { message, suggestion }) => Err(Diagnostic::error(&when.span, message).hint(suggestion)),
        None => Ok(()),
    }
}

fn unknown_variable(expr: &Expr, vars: &Vars) -> Option<Slip> {
    expr.uses.iter().find_map(|used| {
        let Use::Variable { name, field, optional: false } = used else { return None };
        let Some(table) = vars.get(name) else {
            let message = format!("there is no variable `{name}`");
            return (!expr.may_be_undefined(name)).then(|| Slip { message, suggestion: suggest(name, vars.keys()) });
        };
        let fields: Vec<String> = table.try_iter().ok()?.map(|key| key.to_string()).collect();
        let field = field.as_ref().filter(|field| !fields.contains(field))?;
        Some(Slip { message: format!("`{name}` has no field `{field}`"), suggestion: suggest(field, &fields) })
    })
}

fn unknown_feature(expr: &Expr, config: &Config) -> Option<Slip> {
    let specs = config.targets.values().map(|target| &target.spec);
    let named = specs.flat_map(|spec| spec.features.iter().chain(spec.features_when.keys()));
    let known: BTreeSet<&str> = named.map(|feature| feature.trim_start_matches('-')).collect();
    let test = FEATURE_TEST.captures_iter(&expr.text).find(|test| !known.contains(&test[1]))?;
    Some(Slip { message: format!("no target has the feature `{}`", &test[1]), suggestion: suggest(&test[1], known) })
}
