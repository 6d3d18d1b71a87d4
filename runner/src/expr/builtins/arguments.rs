//! The evaluated arguments of a call.

use indexmap::IndexMap;
use minijinja::Value;
use minijinja::value::Kwargs;

#[derive(Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub named: IndexMap<String, Value>,
}

impl Arguments {
    /// An argument that may be given at this position or by this name.
    pub fn get(&self, position: usize, name: &str) -> Option<&Value> {
        self.positional.get(position).filter(|value| !value.is_none()).or(self.named(name))
    }

    /// As in Jinja, `none` stands for an argument that is left out.
    pub fn named(&self, name: &str) -> Option<&Value> {
        self.named.get(name).filter(|value| !value.is_none())
    }

    /// Without the first `count` positional arguments.
    pub fn skip(&self, count: usize) -> Self {
        Self { positional: self.positional.iter().skip(count).cloned().collect(), named: self.named.clone() }
    }

    /// As minijinja takes them: the input of a filter or a test first, and the named ones last.
    pub fn flatten(&self, input: Option<&Value>) -> Vec<Value> {
        let mut values: Vec<Value> = input.into_iter().chain(&self.positional).cloned().collect();
        if !self.named.is_empty() {
            values.push(Value::from(Kwargs::from_iter(self.named.clone())));
        }
        values
    }
}
