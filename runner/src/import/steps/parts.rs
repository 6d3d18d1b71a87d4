//! The parts of a step that read or set variables.

use super::{Action, Answer, Case, Check, Collect, Command, Draft, Excuse, Input, Load, Repeat, Restart, Value, Wait};
use crate::import::formula::Formula;
use crate::import::template;

/// A part of a step that may read variables.
pub enum Part<T, F, V> {
    Text(T),
    Pattern(T),
    Formula(F),
    Value(V),
}

/// Lists the parts of a step, whether it is borrowed to be read or to be changed.
macro_rules! parts {
    ($step:expr) => {{
        fn each<I: IntoIterator>(items: I) -> I::IntoIter {
            items.into_iter()
        }
        let Draft { name, when, xfail, kfail, action, .. } = $step;
        let mut parts = Vec::from_iter(each(when).map(Part::Formula));
        match action {
            Action::Command(Command { input, answer, collect, check }) => {
                if let Input::Line(text) = input {
                    parts.push(Part::Text(text));
                }
                if let Some(Answer { text, question, .. }) = answer {
                    parts.push(Part::Text(text));
                    parts.extend(each(question).map(Part::Pattern));
                }
                parts.extend(each(collect).map(|Collect { pattern, .. }| Part::Pattern(pattern)));
                match check {
                    Check::Silent => {}
                    Check::Expect(patterns) => parts.extend(each(patterns).map(Part::Pattern)),
                    Check::Value(value) => parts.push(Part::Text(value)),
                    Check::Cases(cases) => {
                        for Case { pattern, reason, .. } in cases {
                            parts.push(Part::Pattern(pattern));
                            parts.extend(each(reason).map(Part::Text));
                        }
                    }
                }
            }
            Action::Break(text) | Action::Send(text) => parts.push(Part::Text(text)),
            Action::Call { with, .. } => parts.extend(each(with).map(|(_, value)| Part::Value(value))),
            Action::Let(bindings) => parts.extend(each(bindings).map(|(_, formula)| Part::Formula(formula))),
            Action::Shell { words, .. } | Action::Spawn { words, .. } => parts.extend(each(words).map(Part::Text)),
            Action::Restart(Restart { load, debugger_args, env, .. }) => {
                if let Load::Build(build) = load {
                    parts.push(Part::Text(build));
                }
                parts.extend(each(debugger_args).chain(each(env).flat_map(|(_, value)| value)).map(Part::Text));
            }
            Action::Write { path, text } => parts.extend([Part::Text(path), Part::Text(text)]),
            Action::Wait(Wait { pattern, .. }) => parts.push(Part::Pattern(pattern)),
            Action::Verdict { reason, .. } => parts.extend(each(reason).map(Part::Text)),
            Action::Assert(formula)
            | Action::Group { repeat: Some(Repeat::List(_, formula) | Repeat::While(formula)), .. } => {
                parts.push(Part::Formula(formula));
            }
            Action::Group { repeat: Some(Repeat::Values(_, values)), .. } => parts.push(Part::Value(values)),
            Action::Group { repeat: None, .. } | Action::Quiet { .. } | Action::Stop(_) => {}
            Action::Return | Action::Todo(_) | Action::End => {}
        }
        for Excuse { reason, when } in each(xfail).chain(kfail) {
            parts.push(Part::Text(reason));
            parts.extend(each(when).map(Part::Formula));
        }
        parts.extend(each(name).map(Part::Text));
        parts
    }};
}

impl Draft {
    /// Its own parts, without those of a group's steps. A name comes last.
    pub fn parts(&self) -> Vec<Part<&String, &Formula, &Value>> {
        parts!(self)
    }

    pub fn parts_mut(&mut self) -> Vec<Part<&mut String, &mut Formula, &mut Value>> {
        parts!(self)
    }

    /// The step's own strings that may hold `${...}`. A name comes last.
    pub fn templates(&self) -> Vec<&String> {
        let texts = self.parts().into_iter().flat_map(|part| match part {
            Part::Text(text) | Part::Pattern(text) => vec![text],
            Part::Value(value) => value.texts(),
            Part::Formula(_) => Vec::new(),
        });
        texts.collect()
    }

    /// At least the scenario variables that the step itself reads.
    pub fn reads(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for part in self.parts() {
            match part {
                Part::Text(text) | Part::Pattern(text) => names.extend(template::variables(text)),
                Part::Value(value) => {
                    names.extend(value.texts().into_iter().flat_map(|text| template::variables(text)))
                }
                Part::Formula(formula) => names.extend(formula.variables()),
            }
        }
        names
    }

    /// The scenario variables that the step itself may set.
    pub fn sets(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for part in self.parts() {
            if let Part::Pattern(pattern) = part {
                names.extend(pattern.split("(?<").skip(1).filter_map(|rest| Some(rest.split_once('>')?.0)));
            }
        }
        match &self.action {
            Action::Command(Command { collect, check, .. }) => {
                names.extend(collect.iter().map(|collect| collect.list.as_str()));
                if let Check::Cases(cases) = check {
                    names.extend(cases.iter().flat_map(|case| &case.set).map(|(name, _)| name.as_str()));
                }
            }
            Action::Wait(Wait { collect: name, .. }) | Action::Shell { keep: name, .. } => {
                names.extend(name.as_deref());
            }
            Action::Let(bindings) => names.extend(bindings.iter().map(|(name, _)| name.as_str())),
            Action::Spawn { name, .. }
            | Action::Group { repeat: Some(Repeat::Values(name, _) | Repeat::List(name, _)), .. } => names.push(name),
            _ => {}
        }
        names
    }

    /// Uses the variable `new` wherever the step itself reads or sets `old`.
    pub fn rename(&mut self, old: &str, new: &str) {
        for part in self.parts_mut() {
            match part {
                Part::Text(text) => template::rename(text, old, new),
                Part::Pattern(pattern) => {
                    template::rename(pattern, old, new);
                    *pattern = pattern.replace(&format!("(?<{old}>"), &format!("(?<{new}>"));
                }
                Part::Value(value) => value.texts_mut().into_iter().for_each(|text| template::rename(text, old, new)),
                Part::Formula(formula) => *formula = formula.renamed(old, new),
            }
        }
        let mut set: Vec<&mut String> = Vec::new();
        match &mut self.action {
            Action::Command(Command { collect, check, .. }) => {
                set.extend(collect.iter_mut().map(|collect| &mut collect.list));
                if let Check::Cases(cases) = check {
                    set.extend(cases.iter_mut().flat_map(|case| &mut case.set).map(|(name, _)| name));
                }
            }
            Action::Wait(Wait { collect: name, .. }) | Action::Shell { keep: name, .. } => set.extend(name),
            Action::Let(bindings) => set.extend(bindings.iter_mut().map(|(name, _)| name)),
            _ => {}
        }
        set.into_iter().filter(|name| *name == old).for_each(|name| *name = new.into());
    }

    /// About as many bytes as the step's own keys take.
    pub fn size(&self) -> usize {
        const KEY: usize = 13;
        let sizes = self.parts().into_iter().map(|part| match part {
            Part::Text(text) | Part::Pattern(text) => KEY + text.len(),
            Part::Formula(formula) => KEY + formula.size(),
            Part::Value(value) => KEY + value.texts().iter().map(|text| text.len() + 4).sum::<usize>(),
        });
        KEY + sizes.sum::<usize>()
    }
}
