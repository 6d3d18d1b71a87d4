//! A recorded scenario as TOML, one step a line where it fits.

use crate::plan::define::Define;
use crate::text::one_line;
use toml::Value;

const WIDTH: usize = 110;

/// The scenario's keys other than its steps.
pub struct Header {
    /// Relative to the programs folder. There is at least one.
    pub sources: Vec<String>,
    pub defines: Vec<Define>,
    pub args: Vec<String>,
    pub timeout: Option<u32>,
}

pub struct Step {
    /// With their `#`.
    pub comments: Vec<String>,
    /// The action comes first.
    pub keys: Vec<(&'static str, Value)>,
}

impl Step {
    pub fn new(action: &'static str, value: impl Into<Value>) -> Self {
        Self { comments: Vec::new(), keys: vec![(action, value.into())] }
    }

    pub fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.keys.push((key, value.into()));
        self
    }

    fn text(&self) -> String {
        let table = |spell: fn(&Value) -> String| {
            let keys: Vec<_> = self.keys.iter().map(|(key, value)| format!("{key} = {}", spell(value))).collect();
            format!("  {{ {} }},\n", keys.join(", "))
        };
        let comments: String = self.comments.iter().map(|comment| format!("  {}\n", one_line(comment))).collect();
        let line = table(Value::to_string);
        comments + &if line.len() <= WIDTH { line } else { table(an_item_a_line) }
    }
}

fn an_item_a_line(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[\n{}  ]", items.iter().map(|item| format!("    {item},\n")).collect::<String>())
        }
        other => other.to_string(),
    }
}

pub fn scenario(header: &Header, steps: &[Step]) -> String {
    let plain = |text: &String| Value::from(text.replace("${", "$${"));
    let list = |texts: &[String]| Value::Array(texts.iter().map(plain).collect());
    let mut text = match header.sources.as_slice() {
        [source] => format!("program = {}\n", plain(source)),
        sources => format!("program = {}\n", list(sources)),
    };
    if !header.defines.is_empty() {
        let value = |text: &String| text.parse::<i64>().map_or_else(|_| plain(text), Value::from);
        let defines = header.defines.iter().map(|define| (define.name.clone(), value(&define.text)));
        text += &format!("defines = {}\n", Value::Table(defines.collect()));
    }
    if !header.args.is_empty() {
        text += &format!("args = {}\n", list(&header.args));
    }
    text.extend(header.timeout.map(|seconds| format!("timeout = {seconds}\n")));
    format!("{text}\nsteps = [\n{}]\n", steps.iter().map(Step::text).collect::<String>())
}
