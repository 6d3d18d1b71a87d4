//! Result names that are the same from run to run.

use crate::expr::template::Template;
use crate::expr::{Expr, Vars, show};
use crate::scenario::model::Step;
use crate::scenario::reserved::PATH_NAMES;
use crate::text::one_line;
use regex::Regex;
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

const MAX_DEFAULT_NAME: usize = 200;

static ADDRESS: LazyLock<Regex> = LazyLock::new(|| Regex::new("0x[0-9a-fA-F]{8,}").expect("a valid regex"));

pub struct Names {
    /// Matrix values, then the names and loop values of the enclosing groups.
    pub prefixes: Vec<String>,
    /// Variables that come from replies or paths, and so may differ in the next run.
    volatile: HashSet<String>,
    used: HashMap<String, usize>,
}

impl Names {
    pub fn new(matrix_label: &str) -> Self {
        Self {
            prefixes: Some(matrix_label.to_string()).filter(|label| !label.is_empty()).into_iter().collect(),
            volatile: PATH_NAMES.iter().map(|name| name.to_string()).collect(),
            used: HashMap::new(),
        }
    }

    pub fn is_volatile(&self, name: &str) -> bool {
        self.volatile.contains(name)
    }

    pub fn set_volatile(&mut self, name: &str, volatile: bool) {
        match volatile {
            true => self.volatile.insert(name.to_string()),
            false => self.volatile.remove(name),
        };
    }

    /// The step's own name, else its command. Holes that could differ between runs stay as written.
    pub fn of(&self, step: &Step, vars: &Vars) -> String {
        if let Some(name) = &step.name {
            return self.explicit(name, vars);
        }
        let varies = |used: (&str, Option<&str>)| self.is_volatile(used.0) || is_tools_path(used);
        let steady = |template: &Template| fill(template, vars, |hole| hole.variables().any(varies));
        let name = step.action.default_name(&steady);
        let first_line = name.trim().lines().next().unwrap_or("(empty command)");
        first_line.chars().take(MAX_DEFAULT_NAME).collect()
    }

    /// The author asked for these values, so only paths, pids and addresses are kept out.
    pub fn explicit(&self, name: &Template, vars: &Vars) -> String {
        let is_local = |(name, field): (&str, Option<&str>)| {
            PATH_NAMES.contains(&name) || is_tools_path((name, field)) || name == "pid" || field == Some("pid")
        };
        fill(name, vars, |hole| {
            let is_address =
                || hole.eval(vars).is_ok_and(|value| ADDRESS.is_match(&show(&value)) || show(&value).starts_with('/'));
            hole.variables().any(is_local) || hole.variables().any(|(name, _)| self.is_volatile(name)) && is_address()
        })
    }

    /// The full name, with ` #2` if it has been given out before.
    pub fn unique(&mut self, name: &str) -> String {
        let parts: Vec<&str> = self.prefixes.iter().map(String::as_str).chain([name]).collect();
        let plain = one_line(&parts.join(": "));
        let mut name = plain.clone();
        while self.used.contains_key(&name) {
            let count = self.used.entry(plain.clone()).or_default();
            *count += 1;
            name = format!("{plain} #{count}");
        }
        self.used.insert(name.clone(), 1);
        name
    }
}

fn is_tools_path(variable: (&str, Option<&str>)) -> bool {
    matches!(variable, ("debugger", Some("path")) | ("compiler", Some("hip" | "cc" | "cxx")))
}

fn fill(template: &Template, vars: &Vars, keep_written: impl Fn(&Expr) -> bool) -> String {
    let hole = |hole: &Expr| {
        let value = (!keep_written(hole)).then(|| hole.eval(vars).ok()).flatten();
        Ok(value.map_or_else(|| format!("${{{}}}", hole.text), |value| show(&value)))
    };
    template.fill(hole).unwrap_or_else(|_| template.written())
}
