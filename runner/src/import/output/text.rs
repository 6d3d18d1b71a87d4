//! Turns the drafts into the format's types, which `scenario::write` spells as TOML.

use anyhow::Result;
use serde::de::{DeserializeOwned, IntoDeserializer};

use super::SHARED_NAME;
use super::fold::is_shared_call;
use crate::import::formula::{self, Formula};
use crate::import::steps::{
    self, ANYTHING, Action, Answer, Build, Case, CaseResult, Check, Collect, Command, Draft, Excuse, Input, Load, Proc,
    Repeat, Restart, Scenario, Timeout,
};
use crate::import::template::{self, literal};
use crate::scenario::format::actions::StepTable;
use crate::scenario::format::file::{BuildTable, ImportedFor, ProcTable, ScenarioFile};
use crate::scenario::format::start::{EnvTable, Interpreter, RestartTable};
use crate::scenario::format::tables::{AnswerTable, CaseTable, CountTable, ExcuseTable};
use crate::scenario::format::values::{Text, Word};
use crate::scenario::model::IMPORTED_FROM;
use crate::scenario::write::{self, FileComments, KEY_WIDTH};
use crate::toml_file::{Field, List, OneOrMore, OrTable, Value};

/// A scenario has no endless loop, so one that waits for something fails after this many turns.
const MOST_TURNS: i64 = 10_000;

/// `script` is its path in the test suite.
pub fn to_toml(scenario: &Scenario, script: &str) -> Result<String> {
    let mut header = scenario.header.clone();
    header.pop_if(|last| last.is_empty());
    header.extend((!header.is_empty()).then(String::new));
    header.push(format!("{IMPORTED_FROM}{script}."));
    let answers = Some(scenario.answers.clone()).filter(|answers| *answers != ImportedFor::default());
    let file = ScenarioFile { imported_for: Field::optional(answers), ..file(scenario)? };
    write::to_toml(&file, FileComments { header: &header, footer: &scenario.footer })
}

/// The shared file also has what no program's run may print.
pub fn includes_shared(scenario: &Scenario) -> bool {
    scenario.program.is_some() || !scenario.builds.is_empty() || scenario.all_steps().into_iter().any(is_shared_call)
}

fn file(scenario: &Scenario) -> Result<ScenarioFile> {
    let program = scenario.program.as_ref().map(build).transpose()?.unwrap_or_default();
    let BuildTable { program, language, debug_info, flags, .. } = program;
    let mut file = ScenarioFile { program, language, debug_info, flags, ..ScenarioFile::default() };
    file.exact_replies = Field::optional((!includes_shared(scenario)).then_some(true));
    file.include = Field::optional(includes_shared(scenario).then(|| vec![SHARED_NAME]));
    file.interpreter = Field::optional(scenario.is_mi.then_some(Interpreter::Mi));
    file.gpu = Field::optional(scenario.gpu);
    file.steps = steps(&scenario.steps, scenario.is_mi);
    if !scenario.vars.is_empty() {
        file.vars = scenario.vars.iter().map(|(name, start)| (name, value(start))).collect();
    }
    if !scenario.builds.is_empty() {
        file.builds = scenario.builds.iter().map(|(name, own)| Ok((name, build(own)?))).collect::<Result<_>>()?;
    }
    if !scenario.procs.is_empty() {
        file.procs = scenario.procs.iter().map(|(name, own)| (name, proc(own, scenario.is_mi))).collect();
    }
    Ok(file)
}

fn build(build: &Build) -> Result<BuildTable> {
    let folder = if build.by_full_path { "${programs}/" } else { "" };
    let sources: Vec<_> = build.sources.iter().map(|source| format!("{folder}{}", literal(source))).collect();
    let mut table = BuildTable::default();
    if let Some(language) = build.language {
        table.language = choice(language)?;
    }
    if build.kind != "executable" {
        table.kind = choice(build.kind)?;
    }
    if !build.debug_info {
        table.debug_info = Field::new(false);
    }
    if !build.flags.is_empty() {
        table.flags = Field::new(build.flags.clone());
    }
    table.program = Field::new(sources);
    Ok(table)
}

fn proc(Proc { params, defaults, steps: drafts }: &Proc, is_mi: bool) -> ProcTable {
    let params = Field::optional((!params.is_empty()).then(|| params.clone()));
    let mut table = ProcTable { params, steps: steps(drafts, is_mi), ..ProcTable::default() };
    if !defaults.is_empty() {
        table.defaults = defaults.iter().map(|(name, own)| (name, value(own))).collect();
    }
    table
}

/// `is_mi` is the scenario's interpreter, which a `restart` need not repeat.
fn steps(drafts: &[Draft], is_mi: bool) -> Field<List<StepTable>> {
    Field::optional((!drafts.is_empty()).then(|| Vec::from_iter(drafts.iter().map(|draft| step(draft, is_mi)))))
}

fn step(draft: &Draft, is_mi: bool) -> StepTable {
    let mut step = StepTable {
        comments: draft.comments.0.clone(),
        name: Field::optional(draft.name.as_ref()),
        when: Field::optional((!draft.when.is_empty()).then(|| formula::all(draft.when.clone()).to_string())),
        xfail: Field::optional(draft.xfail.as_ref().map(excuse)),
        kfail: Field::optional(draft.kfail.as_ref().map(excuse)),
        ..StepTable::default()
    };
    match draft.timeout {
        Some(Timeout::Seconds(seconds)) => step.timeout = Field::new(seconds as f64),
        Some(Timeout::Factor(factor)) => step.timeout_factor = Field::new(factor as f64),
        None => {}
    }
    set_action(&mut step, &draft.action, is_mi);
    step
}

fn excuse(Excuse { reason, when }: &Excuse) -> OrTable<Text, ExcuseTable> {
    match when {
        Some(when) => OrTable::Table(ExcuseTable { reason: Field::new(reason), when: Field::new(when.to_string()) }),
        None => OrTable::Plain(reason.into()),
    }
}

fn set_action(step: &mut StepTable, action: &Action, is_mi: bool) {
    match action {
        Action::Command(command) => set_command(step, command),
        Action::Break(location) => step.break_at = Field::new(location),
        Action::Call { proc, with } => {
            step.call = Field::new(proc);
            if !with.is_empty() {
                step.with = with.iter().map(|(name, argument)| (name, value(argument))).collect();
            }
        }
        Action::Return => step.returned = Field::new(true),
        Action::Send(command) => {
            step.command = Field::new(command);
            step.no_wait = Field::new(true);
        }
        Action::Let(bindings) => {
            step.bindings = bindings.iter().map(|(name, formula)| (name, expression(formula))).collect();
        }
        Action::Spawn { name, words } => {
            step.spawn = Field::new(words.clone());
            step.store_as = Field::new(name);
        }
        Action::Stop(name) => step.stop = Field::new(name),
        Action::Restart(own) => step.restart = Field::new(restart(own, is_mi)),
        Action::Shell { words, keep, must_succeed } => {
            step.shell = Field::new(words.clone());
            step.store_as = Field::optional(keep.as_ref());
            step.exit = Field::optional((keep.is_some() && *must_succeed).then_some(0_i64));
        }
        Action::Write { path, text } => {
            step.write = Field::new(path);
            step.text = Field::new(text);
        }
        Action::Wait(wait) => {
            step.wait = Field::new(&wait.pattern);
            step.count = Field::optional((wait.count > 1).then(|| OrTable::Plain(wait.count.into())));
            step.collect = Field::optional(wait.collect.as_ref());
        }
        Action::Quiet { milliseconds } => step.quiet = Field::new(*milliseconds as f64 / 1000.0),
        Action::Assert(condition) => step.assert = Field::new(condition.to_string()),
        Action::Verdict { result, reason } => {
            step.result = Field::new(*result);
            step.reason = Field::optional(reason.as_ref());
        }
        Action::Group { repeat, steps: drafts } => {
            step.steps = steps(drafts, is_mi);
            match repeat {
                Some(Repeat::Values(name, values)) => step.each = Field::from_iter([(name, loop_values(values))]),
                Some(Repeat::List(name, list)) => step.each = Field::from_iter([(name, list.to_string())]),
                Some(Repeat::While(condition)) => {
                    step.repeat_while = Field::new(condition.to_string());
                    step.limit = Field::new(MOST_TURNS);
                }
                None => {}
            }
        }
        Action::Todo(todo) => step.todo = Field::new(literal(&format!("{}: {}", todo.place, todo.reason))),
        Action::End => step.end = Field::new(true),
    }
}

fn set_command(step: &mut StepTable, Command { input, answer, collect, check }: &Command) {
    match input {
        Input::Line(text) => match text.strip_prefix("print ") {
            Some(rest) if matches!(check, Check::Value(_)) && answer.is_none() && !rest.contains('\n') => {
                step.print = Field::new(rest);
            }
            _ => step.command = Field::new(text),
        },
        Input::Interrupt => step.interrupt = Field::new(true),
        Input::AwaitStop { to_prompt } => step.await_stop = Field::new(if *to_prompt { "prompt" } else { "record" }),
    }
    step.answer = Field::optional(answer.as_ref().map(answers));
    if let Some(Collect { pattern, list }) = collect {
        step.expect = Field::new(vec![pattern]);
        step.count = Field::new(OrTable::Table(CountTable { min: Field::new(0_i64), max: Field::default() }));
        step.collect = Field::new(list);
    }
    match check {
        Check::Silent => {}
        Check::Expect(patterns) if collect.is_some() && patterns == &[ANYTHING] => {}
        Check::Expect(patterns) if collect.is_some() => {
            step.cases = cases(&[Case::new(&patterns[0], CaseResult::Pass)])
        }
        Check::Expect(patterns) if patterns.len() == 1 && patterns[0].len() > KEY_WIDTH => {
            step.expect = Field::new(vec![with_line_breaks(&patterns[0])]);
        }
        Check::Expect(patterns) => step.expect = Field::new(patterns.clone()),
        Check::Value(value) => step.value = Field::new(value),
        Check::Cases(own) => step.cases = cases(own),
    }
}

fn answers(answer: &Answer) -> Vec<OrTable<Word, AnswerTable>> {
    if answer.question.is_none() && !answer.optional {
        return vec![OrTable::Plain(Word::from(&answer.text))];
    }
    let table = AnswerTable {
        text: Field::new(&answer.text),
        question: Field::optional(answer.question.as_ref()),
        optional: Field::optional(answer.optional.then_some(true)),
    };
    vec![OrTable::Table(table); answer.times]
}

/// A list even if there is only one.
fn cases(cases: &[Case]) -> Field<OneOrMore<CaseTable>> {
    Field::new(OneOrMore::More(Vec::from_iter(cases.iter().map(case)).into()))
}

fn case(case: &Case) -> CaseTable {
    let mut table = CaseTable {
        expect: Field::new(vec![&case.pattern]),
        result: Field::optional(Some(case.result).filter(|result| *result != CaseResult::Pass)),
        reason: Field::optional(case.reason.as_ref()),
        end: Field::optional(case.end.then_some(true)),
        ..CaseTable::default()
    };
    if let Some((name, number)) = &case.set {
        table.bindings = Field::from_iter([(name, *number)]);
    }
    table
}

fn restart(restart: &Restart, is_mi: bool) -> RestartTable {
    let mut table = RestartTable::default();
    if restart.is_mi != is_mi {
        table.interpreter = Field::new(if restart.is_mi { Interpreter::Mi } else { Interpreter::Cli });
    }
    match &restart.load {
        Load::Nothing => table.build = Field::new(false),
        Load::Build(name) => table.build = Field::new(name),
        Load::Program => {}
    }
    if !restart.debugger_args.is_empty() {
        table.debugger_args = Field::new(restart.debugger_args.clone());
    }
    if !restart.env.is_empty() {
        let value = |text: &Option<String>| text.as_ref().map_or(Value::Boolean(false), Value::from);
        table.env = Field::new(EnvTable(restart.env.iter().map(|(name, text)| (name, value(text))).collect()));
    }
    table
}

fn value(own: &steps::Value) -> Value {
    match own {
        steps::Value::Text(text) => text.into(),
        steps::Value::Integer(number) => (*number).into(),
        steps::Value::Bool(flag) => (*flag).into(),
        steps::Value::List(items) => Vec::from_iter(items.iter().map(value)).into(),
        steps::Value::Table(fields) => {
            Value::Table(Box::new(fields.iter().map(|(name, own)| (name, value(own))).collect()))
        }
    }
}

/// In `for`, a string is an expression.
fn loop_values(values: &steps::Value) -> Value {
    match values {
        steps::Value::Text(hole) => template::holes(hole).concat().into(),
        steps::Value::List(items) if items.len() > 5 => {
            let first = if let steps::Value::Integer(first) = items[0] { first } else { 0 };
            let nth = |at: usize| first.checked_add(at as i64);
            let counts_up =
                items.iter().enumerate().all(|(at, item)| nth(at).map(steps::Value::Integer).as_ref() == Some(item));
            match nth(items.len()).filter(|_| counts_up) {
                Some(end) => format!("range({first}, {end})").into(),
                None => value(values),
            }
        }
        other => value(other),
    }
}

fn expression(formula: &Formula) -> Value {
    let text = formula.to_string();
    formula::integer(&text).map_or(text.into(), Value::Integer)
}

/// The variant of one of the format's enums that is spelt `word`.
fn choice<T: DeserializeOwned>(word: &str) -> Result<Field<T>, serde::de::value::Error> {
    T::deserialize(word.into_deserializer()).map(Field::new)
}

/// Writes the `\n` between a pattern's lines as a line break, which means the same.
fn with_line_breaks(pattern: &str) -> String {
    let tokens = fixed!(r"\$\{('(\\.|[^'])*'|[^}])*\}|\[(\\.|[^\]])*\]|\\n[*+?{]|\s\\n|\\.");
    let token = |found: &regex::Captures| if &found[0] == r"\n" { "\n".into() } else { found[0].to_owned() };
    tokens.replace_all(pattern, token).into()
}
