//! Turns the drafts into the format's types, which `scenario::write` spells as TOML.

use anyhow::Result;
use serde::de::{DeserializeOwned, IntoDeserializer};

use crate::import::dejagnu::Platform;
use crate::import::jinja;
use crate::import::steps::{
    Action, Answer, Build, Case, Check, Collect, Command, Draft, Each, Excuse, INTERRUPT, Load, Restart, Scenario,
    flatten,
};
use crate::scenario::format::actions::StepTable;
use crate::scenario::format::file::{BuildTable, ProcTable, ScenarioFile};
use crate::scenario::format::start::{EnvTable, RestartTable};
use crate::scenario::format::tables::{AnswerTable, CaseTable, CountTable, ExcuseTable};
use crate::scenario::format::values::{Text, Word};
use crate::scenario::write::{self, FileComments, KEY_WIDTH, Layout};
use crate::toml_file::{Field, List, OneOrMore, OrTable, Value};

pub fn to_toml(scenario: &Scenario, origin: &str, platform: &Platform) -> Result<String> {
    let mut header = scenario.header.clone();
    header.pop_if(|last| last.is_empty());
    header.extend((!header.is_empty()).then(String::new));
    header.push(match scenario.asked_platform {
        true => format!("# Imported from {origin}, for {} and {}.", platform.triplet, platform.compiler_id),
        false => format!("# Imported from {origin}."),
    });
    let comments = FileComments { header: &header, footer: &scenario.footer };
    let text = write::to_toml(&file(scenario)?, Layout::Tables, comments)?;
    Ok(match &scenario.program {
        // The first source is where a marker is looked for by default.
        Some(program) => text.replace(&format!(", {})", jinja::string(&program.sources[0])), ")"),
        None => text,
    })
}

fn file(scenario: &Scenario) -> Result<ScenarioFile> {
    let program = scenario.program.as_ref().map(build).transpose()?.unwrap_or_default();
    let BuildTable { program, language, debug_info, flags, .. } = program;
    let mut file = ScenarioFile { program, language, debug_info, flags, ..ScenarioFile::default() };
    file.steps = steps(&scenario.steps)?;
    if !scenario.vars.is_empty() {
        let drafts = flatten(&scenario.steps);
        let starting_value = |name: &str, text: &String| {
            let is_case_number = drafts.iter().any(|draft| sets_number(draft, name));
            if is_case_number { Value::Integer(0) } else { text.into() }
        };
        file.vars = scenario.vars.iter().map(|(name, text)| (name, starting_value(name, text))).collect();
    }
    if !scenario.builds.is_empty() {
        file.builds = scenario.builds.iter().map(|(name, own)| Ok((name, build(own)?))).collect::<Result<_>>()?;
    }
    if !scenario.procs.is_empty() {
        file.procs = scenario.procs.iter().map(|(name, drafts)| Ok((name, proc(drafts)?))).collect::<Result<_>>()?;
    }
    Ok(file)
}

fn sets_number(step: &Draft, name: &str) -> bool {
    matches!(&step.action, Action::Command(Command { check: Check::Cases(cases), .. })
        if cases.iter().any(|case| case.set.as_ref().is_some_and(|(own, _)| own == name)))
}

fn build(build: &Build) -> Result<BuildTable> {
    let folder = if build.by_full_path { "${programs}/" } else { "" };
    let sources: Vec<_> = build.sources.iter().map(|source| format!("{folder}{}", literal(source))).collect();
    let extension = match build.language {
        "c" => ".c",
        "c++" => ".cc",
        _ => ".cpp",
    };
    let mut table = BuildTable::default();
    if !sources.iter().all(|source| source.ends_with(extension)) {
        table.language = choice(build.language)?;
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

fn proc(drafts: &[Draft]) -> Result<ProcTable> {
    let has_location = drafts.iter().any(|draft| draft.mentions("location"));
    Ok(ProcTable { params: Field::optional(has_location.then(|| vec!["location"])), steps: steps(drafts)? })
}

fn steps(drafts: &[Draft]) -> Result<Field<List<StepTable>>> {
    let steps: Vec<_> = drafts.iter().map(step).collect::<Result<_>>()?;
    Ok(Field::optional((!steps.is_empty()).then_some(steps)))
}

fn step(draft: &Draft) -> Result<StepTable> {
    let mut step = StepTable {
        comments: draft.comments.0.clone(),
        name: Field::optional(draft.name.as_ref()),
        when: Field::optional((!draft.when.is_empty()).then(|| jinja::all(&draft.when))),
        xfail: Field::optional(draft.xfail.as_ref().map(excuse)),
        kfail: Field::optional(draft.kfail.as_ref().map(excuse)),
        timeout: Field::optional(draft.timeout.map(|seconds| seconds as f64)),
        ..StepTable::default()
    };
    set_action(&mut step, &draft.action)?;
    Ok(step)
}

fn excuse(Excuse { reason, when }: &Excuse) -> OrTable<Text, ExcuseTable> {
    match when {
        Some(when) => OrTable::Table(ExcuseTable { reason: Field::new(reason), when: Field::new(when) }),
        None => OrTable::Plain(reason.into()),
    }
}

fn set_action(step: &mut StepTable, action: &Action) -> Result<()> {
    match action {
        Action::Command(command) => set_command(step, command)?,
        Action::Break(location) => step.break_at = Field::new(location),
        Action::RunTo(location) => step.run_to = Field::new(location),
        Action::Call { proc, location } => {
            step.call = Field::new(proc);
            if let Some(location) = location {
                step.with = Field::from_iter([("location", location)]);
            }
        }
        Action::Send(command) => {
            step.command = Field::new(command);
            step.no_wait = Field::new(true);
        }
        Action::Let(bindings) => {
            step.bindings = bindings.iter().map(|(name, text)| (name, integer_or_string(text))).collect();
        }
        Action::Spawn { name, words } => {
            step.spawn = Field::new(words.clone());
            step.store_as = Field::new(name);
        }
        Action::Stop(name) => step.stop = Field::new(name),
        Action::Restart(own) => step.restart = Field::new(restart(own)),
        Action::Shell { words, expect } => {
            step.shell = Field::new(words.clone());
            step.expect = Field::optional(expect.as_ref().map(|pattern| vec![pattern]));
        }
        Action::Wait(wait) => {
            step.wait = Field::new(&wait.pattern);
            step.count = Field::optional((wait.count > 1).then(|| OrTable::Plain(wait.count.into())));
            step.collect = Field::optional(wait.collect.as_ref());
        }
        Action::Quiet(seconds) => step.quiet = Field::new(*seconds),
        Action::Assert(condition) => step.assert = Field::new(condition),
        Action::Verdict { result, reason } => set_verdict(step, result, reason.as_ref())?,
        Action::Group { each, steps: drafts } => {
            step.steps = steps(drafts)?;
            if let Some((name, values)) = each {
                step.each = Field::from_iter([(name, loop_values(values))]);
            }
        }
        Action::Todo(todo) => step.todo = Field::new(literal(&format!("{}: {}", todo.place, todo.reason))),
        Action::End => step.end = Field::new(true),
    }
    Ok(())
}

/// No action only reports a result, so this makes a step that is sure to give it.
fn set_verdict(step: &mut StepTable, result: &'static str, reason: Option<&String>) -> Result<()> {
    if result == "untested" {
        step.shell = Field::new(vec!["true"]);
        step.cases = cases(&[Case::new(".*", result)])?;
        return Ok(());
    }
    step.assert = Field::new(if result == "pass" { "true" } else { "false" });
    match (result, reason) {
        ("unsupported", _) => step.requires = Field::new("false"),
        ("xfail", Some(reason)) => step.xfail = Field::new(OrTable::Plain(reason.into())),
        ("kfail", Some(reason)) => step.kfail = Field::new(OrTable::Plain(reason.into())),
        _ => {}
    }
    Ok(())
}

fn set_command(step: &mut StepTable, Command { text, answer, collect, check }: &Command) -> Result<()> {
    match text.strip_prefix("print ").filter(|rest| matches!(check, Check::Value(_)) && !rest.contains('\n')) {
        Some(expression) => step.print = Field::new(expression),
        None if text == INTERRUPT => step.interrupt = Field::new(true),
        None => step.command = Field::new(text),
    }
    step.answer = Field::optional(answer.as_ref().map(answers));
    if let Some(Collect { pattern, list }) = collect {
        step.expect = Field::new(vec![pattern]);
        step.count = Field::new(OrTable::Table(CountTable { min: Field::new(0_i64), max: Field::default() }));
        step.collect = Field::new(list);
    }
    match check {
        Check::Silent => {}
        Check::Expect(patterns) if collect.is_some() && patterns == &[".*"] => {}
        Check::Expect(patterns) if collect.is_some() => step.cases = cases(&[Case::new(&patterns[0], "pass")])?,
        Check::Expect(patterns) if patterns.len() == 1 && patterns[0].len() > KEY_WIDTH => {
            step.expect = Field::new(vec![with_line_breaks(&patterns[0])]);
        }
        Check::Expect(patterns) => step.expect = Field::new(patterns.clone()),
        Check::Value(value) => step.value = Field::new(value),
        Check::Cases(own) => step.cases = cases(own)?,
    }
    Ok(())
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
fn cases(cases: &[Case]) -> Result<Field<OneOrMore<CaseTable>>> {
    let tables: Vec<_> = cases.iter().map(case).collect::<Result<_>>()?;
    Ok(Field::new(OneOrMore::More(tables.into())))
}

fn case(case: &Case) -> Result<CaseTable> {
    let mut table = CaseTable {
        expect: Field::new(vec![&case.pattern]),
        reason: Field::optional(case.reason.as_ref()),
        end: Field::optional(case.end.then_some(true)),
        ..CaseTable::default()
    };
    if case.result != "pass" {
        table.result = choice(case.result)?;
    }
    if let Some((name, number)) = &case.set {
        table.bindings = Field::from_iter([(name, *number)]);
    }
    Ok(table)
}

fn restart(restart: &Restart) -> RestartTable {
    let mut table = RestartTable::default();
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

fn loop_values(each: &Each) -> Value {
    match each {
        Each::Expression(list) => list.into(),
        Each::Value(values) if jinja::are_integers(values) => {
            values.iter().map(|text| integer_or_string(text)).collect::<Vec<_>>().into()
        }
        Each::Value(values) => values.iter().map(|text| literal(text)).collect::<Vec<_>>().into(),
    }
}

fn integer_or_string(text: &str) -> Value {
    match text.parse() {
        Ok(number) if jinja::is_integer(text) => Value::Integer(number),
        _ => text.into(),
    }
}

/// Text in which `${` opens no hole.
fn literal(text: &str) -> String {
    text.replace("${", "$${")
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
