//! Named patterns, the table `re`. Each may use the others, in whatever order they were written.

use super::pattern::Pattern;
use crate::diagnostics::Diagnostic;
use crate::expr::Vars;
use crate::expr::fragment::Fragment;
use indexmap::IndexMap;
use minijinja::Value;
use std::collections::BTreeMap;

const MAX_REGEX_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct NamedPatterns {
    pub regexes: BTreeMap<String, String>,
    /// For each pattern that could not be filled in: its name, and why not.
    pub errors: Vec<(String, Diagnostic)>,
}

impl NamedPatterns {
    /// Lays `own` over the table `below`. Of two with one name, the later wins.
    pub fn new<'p>(below: Option<&Value>, own: impl IntoIterator<Item = &'p (String, Pattern)>) -> Self {
        let mut waiting: IndexMap<&String, &Pattern> = own.into_iter().map(|(name, pattern)| (name, pattern)).collect();
        let mut named = Self { regexes: below.map(regexes_in).unwrap_or_default(), errors: Vec::new() };
        named.regexes.retain(|name, _| !waiting.contains_key(name));
        loop {
            let vars = Vars::from([("re".to_string(), named.table())]);
            let before = waiting.len();
            named.errors.clear();
            waiting.retain(|name, pattern| {
                let cause = match pattern.render(&vars) {
                    Ok(regex) if regex.len() <= MAX_REGEX_BYTES => {
                        named.regexes.insert(name.to_string(), regex);
                        return false;
                    }
                    Ok(_) => "the pattern is longer than 1 MiB".to_string(),
                    Err(error) => error.0,
                };
                named.errors.push((name.to_string(), Diagnostic::error(&pattern.template.span, cause)));
                true
            });
            if waiting.is_empty() || waiting.len() == before {
                return named;
            }
        }
    }

    pub fn table(&self) -> Value {
        let fragment = |(name, regex): (&String, &String)| (name.clone(), Value::from_object(Fragment(regex.clone())));
        Value::from_pairs(self.regexes.iter().map(fragment))
    }
}

fn regexes_in(table: &Value) -> BTreeMap<String, String> {
    let entry = |name: Value| Some((name.to_string(), table.get_item(&name).ok()?.to_string()));
    table.try_iter().into_iter().flatten().filter_map(entry).collect()
}
