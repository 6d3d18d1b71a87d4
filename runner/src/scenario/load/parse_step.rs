//! Reads steps and their actions.

use super::reader::{Entry, Node, Reader, Table};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::expr::template::Template;
use crate::scenario::keys::{self, ACTIONS};
use crate::scenario::model::*;
use std::collections::HashMap;
use std::sync::LazyLock;
use toml::de::DeValue;

static ACTION_KEYS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let with_options = |(name, options): &'static (&str, &[&[&str]])| {
        std::iter::once(name).chain(options.iter().copied().flatten()).copied()
    };
    ACTIONS.iter().flat_map(with_options).collect()
});

impl Reader {
    pub(super) fn steps(&mut self, node: Option<&Node>, depth: usize) -> Vec<Step> {
        if let Some(node) = node {
            if depth > MAX_NESTING {
                let start = self.span(node).narrowed_to("[");
                self.error(&start, "steps are nested more than 32 deep");
                return Vec::new();
            }
            if node.get_ref().as_array().is_some_and(|steps| steps.is_empty()) {
                self.error(&self.span(node), "`steps` is empty, so it checks nothing");
            }
        }
        let steps = self.list(node, |reader, node| reader.step(node, depth));
        let mut seen = HashMap::new();
        for name in steps.iter().flat_map(|step| &step.name) {
            let Some(text) = name.constant() else { continue };
            if let Some(first) = seen.insert(text.clone(), &name.span) {
                let message = format!("the name `{text}` is used twice in one group; first on line {}", first.line());
                self.error(&name.span, message);
            }
        }
        steps
    }

    fn step(&mut self, node: &Node, depth: usize) -> Option<Step> {
        let errors_before = self.errors.len();
        let table = self.table(node, &[keys::EVERY_STEP, &ACTION_KEYS])?;
        let mut span = self.span(node);
        let action = self.sole_action(&table, &span, self.errors.len() > errors_before)?;
        if action.key == "steps" {
            span = action.key_span.clone();
        } else {
            // A `[[steps]]` table's own span is only its header.
            let ends = table.0.iter().map(|entry| entry.node.span().end);
            span.range.end = ends.fold(span.range.end, usize::max);
        }
        let excuse = |reader: &mut Self, key| reader.excuse(table.get(key)?, key == "kfail");
        let (checks, action) = (self.checks(&table, action.key), self.action(&table, action, depth));
        let step = Step {
            span,
            name: table.get("name").and_then(|node| self.template(node)),
            when: table.get("when").and_then(|node| self.condition(node)),
            requires: table.get("requires").and_then(|node| self.condition(node)),
            timeout: table.get("timeout").and_then(|node| self.seconds(node)),
            excuses: ["kfail", "xfail"].into_iter().filter_map(|key| excuse(self, key)).collect(),
            checks,
            action: action?,
        };
        Some(step)
    }

    fn sole_action<'t, 'a>(&mut self, table: &'t Table<'a>, span: &Span, misspelt: bool) -> Option<&'t Entry<'a>> {
        let options_of = |key: &str| ACTIONS.iter().find(|(name, _)| *name == key).map(|(_, options)| *options);
        let mut actions = table.0.iter().filter(|entry| options_of(entry.key).is_some());
        let Some(action) = actions.next() else {
            if !misspelt {
                let names: Vec<_> = ACTIONS.iter().map(|(name, _)| *name).collect();
                let hint = format!("give it one of: {}", names.join(", "));
                self.errors.push(Diagnostic::error(span, "this step has no action").hint(hint));
            }
            return None;
        };
        if let Some(second) = actions.next() {
            let message = format!("a step has one action, but this has `{}` and `{}`", action.key, second.key);
            self.error(&second.key_span, message);
            return None;
        }
        let options = options_of(action.key)?;
        for entry in &table.0 {
            let fits = entry.key == action.key || options.iter().any(|keys| keys.contains(&entry.key));
            if !fits && ACTION_KEYS.contains(&entry.key) {
                self.error(&entry.key_span, format!("`{}` does not go with `{}`", entry.key, action.key));
            }
        }
        Some(action)
    }

    fn action(&mut self, table: &Table, entry: &Entry, depth: usize) -> Option<Action> {
        let node = entry.node;
        Some(match entry.key {
            "command" => Action::Command(Box::new(self.command(table, node)?)),
            "print" => Action::Print(self.one_line(node)?),
            "break" => Action::Break(self.one_line(node)?),
            "run-to" => Action::RunTo(self.one_line(node)?),
            "continue-to" => Action::ContinueTo(self.one_line(node)?),
            "continue-to-exit" => Action::ContinueToExit(self.whole_number(node)?),
            "wait" => Action::Wait(self.pattern(node)?),
            "interrupt" => self.only_true(node).map(|()| Action::Interrupt)?,
            "quiet" => Action::Quiet(self.seconds(node)?),
            "restart" => {
                let table = self.table(node, &[keys::RESTART])?;
                Action::Restart(Box::new(self.start(&table)))
            }
            "shell" => Action::Shell {
                exit: table.get("exit").and_then(|node| self.whole_number(node)),
                argv: self.argv(node)?,
            },
            "spawn" => {
                let Some(name) = table.get("as") else {
                    self.error(&entry.key_span, "`spawn` needs `as = \"name\"`");
                    return None;
                };
                Action::Spawn {
                    ready: table.get("ready").and_then(|node| self.pattern(node)).map(Box::new),
                    name: self.new_variable(name)?,
                    argv: self.argv(node)?,
                }
            }
            "stop" => Action::Stop(self.text(node)?),
            "let" => Action::Let(self.bindings(Some(node), Self::expression)),
            "assert" => Action::Assert(self.condition(node)?),
            "steps" => Action::Group {
                each: self.bindings(table.get("for"), |reader, node| match node.get_ref() {
                    DeValue::Array(_) | DeValue::String(_) => reader.expression(node),
                    _ => reader.wrong_type(node, "a list or an expression"),
                }),
                steps: self.steps(Some(node), depth + 1),
            },
            "call" => Action::Call { with: self.bindings(table.get("with"), Self::data), name: self.text(node)? },
            "todo" => Action::Todo(self.template(node)?),
            _ => self.only_true(node).map(|()| Action::End)?,
        })
    }

    fn only_true(&mut self, node: &Node) -> Option<()> {
        if node.get_ref().as_bool() != Some(true) {
            self.error(&self.span(node), "the only value is `true`; use `when` to make the step conditional");
            return None;
        }
        Some(())
    }

    fn one_line(&mut self, node: &Node) -> Option<Template> {
        let template = self.word(node)?;
        let text = template.written();
        if text.trim().is_empty() || text.contains('\n') {
            self.error(&template.span, "expected one line of text");
        }
        Some(template)
    }

    fn argv(&mut self, node: &Node) -> Option<Vec<Template>> {
        if !node.get_ref().is_array() {
            return self.wrong_type(node, r#"a list of words (no shell is used; write ["sh", "-c", "..."] for one)"#);
        }
        Some(self.one_or_more(Some(node), Self::word))
    }

    fn command(&mut self, table: &Table, node: &Node) -> Option<Command> {
        let no_wait = self.optional(table, "no-wait").unwrap_or(false);
        for entry in &table.0 {
            if no_wait && (keys::CHECKS.contains(&entry.key) || ["answer", "until"].contains(&entry.key)) {
                let message = format!("with `no-wait` there is no reply for `{}`; use a `wait` step", entry.key);
                self.error(&entry.key_span, message);
            }
            if entry.key == "limit" && table.get("until").is_none() {
                self.error(&entry.key_span, "`limit` needs `until`");
            }
        }
        Some(Command {
            answers: self.one_or_more(table.get("answer"), Self::answer),
            until: table.get("until").and_then(|node| self.pattern(node)),
            limit: table.get("limit").and_then(|node| self.whole_number(node)),
            no_wait,
            text: self.template(node)?,
        })
    }

    fn answer(&mut self, node: &Node) -> Option<Answer> {
        if !node.get_ref().is_table() {
            return Some(Answer { text: self.word(node)?, question: None, optional: false });
        }
        let table = self.table(node, &[keys::ANSWER])?;
        Some(Answer {
            question: table.get("question").and_then(|node| self.pattern(node)),
            optional: self.optional(&table, "optional").unwrap_or(false),
            text: self.required(&table, "text", node).and_then(|node| self.word(node))?,
        })
    }

    fn excuse(&mut self, node: &Node, known_bug: bool) -> Option<Excuse> {
        if !node.get_ref().is_table() {
            return Some(Excuse { known_bug, reason: self.template(node)?, when: None });
        }
        let table = self.table(node, &[keys::EXCUSE])?;
        Some(Excuse {
            known_bug,
            when: table.get("when").and_then(|node| self.condition(node)),
            reason: self.required(&table, "reason", node).and_then(|node| self.template(node))?,
        })
    }

    pub fn required<'a>(&mut self, table: &Table<'a>, key: &str, owner: &Node) -> Option<&'a Node<'a>> {
        if table.get(key).is_none() {
            self.error(&self.span(owner), format!("`{key}` is missing"));
        }
        table.get(key)
    }
}
