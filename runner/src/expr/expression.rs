//! An expression that has been parsed.

use super::error::{ExprError, describe};
use super::eval::{Vars, evaluate, not_defined};
use super::parts;
use super::syntax::parser::parse;
use super::syntax::tree::Node;
use super::uses::{self, Use};
use crate::diagnostics::list_names;
use minijinja::Value;
use std::sync::Arc;

#[derive(Debug, Clone)]
pub struct Expr {
    pub text: String,
    pub uses: Vec<Use>,
    tree: Arc<Node>,
}

impl Expr {
    pub fn parse(text: &str) -> Result<Self, ExprError> {
        let tree = parse(text).map_err(|error| ExprError(describe(&error)))?;
        let mut uses = Vec::new();
        uses::collect(&tree, &mut uses).map_err(|error| ExprError(describe(&error)))?;
        Ok(Self { text: text.to_string(), uses, tree: Arc::new(tree) })
    }

    /// The variables it reads, each with the field that is taken from it.
    pub fn variables(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.uses.iter().filter_map(|used| match used {
            Use::Variable { name, field, .. } => Some((name.as_str(), field.as_deref())),
            Use::Marker { .. } | Use::Feature(_) | Use::Target(_) => None,
        })
    }

    pub fn may_be_undefined(&self, wanted: &str) -> bool {
        let asks = |used: &Use| matches!(used, Use::Variable { name, optional: true, .. } if name == wanted);
        self.uses.iter().any(asks)
    }

    pub fn eval(&self, vars: &Vars) -> Result<Value, ExprError> {
        // A variable alone computes nothing, so the limits on computed values do not apply.
        if let Some(value) = vars.get(&self.text) {
            return Ok(value.clone());
        }
        evaluate(&self.tree, &self.text, vars).map_err(|error| {
            let mut message = describe(&error);
            // A misspelt name is found when the file loads.
            if self.variables().any(|(name, _)| message == not_defined(name)) {
                message += &format!("; {}. The step that sets it failed or did not run", list_names(vars.keys()));
            }
            ExprError(format!("in `{}`: {message}", self.text))
        })
    }

    pub fn describe_parts(&self, vars: &Vars) -> Vec<String> {
        parts::describe(&self.tree, &self.text, vars)
    }
}
