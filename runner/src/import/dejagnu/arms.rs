//! `gdb_test_multiple` and `gdb_expect`: one command, and an arm for each way its reply may look.

use std::sync::LazyLock;

use super::checks::{self, ANYTHING};
use crate::import::eval::holes::Kind;
use crate::import::eval::state::Sent;
use crate::import::eval::{Arg, Commands, Interp, Outcome, Stop, done, optional, todo, wrong_arguments};
use crate::import::jinja;
use crate::import::regex::{Context, Regex};
use crate::import::steps::{Action, Answer, Case, Check, Step};

/// The one spawn id of a native run: the program shares the debugger's terminal.
pub const TERMINAL: &str = "terminal";

pub const COMMANDS: Commands = &[
    ("gdb_test_multiple", |interp, args| {
        let [command, name, rest @ ..] = args else { return wrong_arguments() };
        let (_, [list]) = checks::options(rest)? else { return wrong_arguments() };
        let name = interp.test_name(name, command)?;
        let outer = interp.state.get("gdb_test_name").cloned();
        interp.state.set("gdb_test_name", name.clone());
        let value = send_and_match(interp, command, &name, list);
        interp.state.set("gdb_test_name", outer.unwrap_or_default());
        value
    }),
    ("gdb_expect", |interp, args| {
        let ([list] | [_, list]) = args else { return wrong_arguments() };
        send_and_match(interp, "", "", list)
    }),
    ("send_gdb", |interp, args| {
        let Some(line) = optional(args, 0).strip_suffix('\n').filter(|line| !line.is_empty()) else {
            return todo("`send_gdb` sends something other than a command");
        };
        interp.state.sent = Some(interp.send(line)?);
        done()
    }),
    ("exp_continue", |_, _| todo("a reply is matched piece by piece with `exp_continue`")),
];

pub struct Arm {
    pattern: String,
    pub regex: Regex,
    pub body: Arg,
    /// The groups that the body reads: their numbers and their scenario variables.
    captures: Vec<(usize, String)>,
}

fn fixed(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("a valid regex")
}

fn only_fails(body: &str) -> bool {
    static OTHER: LazyLock<regex::Regex> = LazyLock::new(|| {
        fixed(r"(?m)(^|[;{])\s*(pass|[xk]fail|unsupported|untested|set|incr|send_gdb|gdb_\w+|exp_continue)\b")
    });
    !OTHER.is_match(body)
}

fn gives_up(body: &str) -> bool {
    static ONLY: LazyLock<regex::Regex> =
        LazyLock::new(|| fixed(r"\A(\s*(#|[xk]?fail\b|unsupported\b|untested\b|return\b).*)+\s*\z"));
    ONLY.is_match(body)
}

fn parse_arms(interp: &mut Interp, list: &Arg, sent: &Sent) -> Outcome<Vec<Arm>> {
    let mut words = interp.arms(list)?.into_iter();
    let (mut arms, mut flags) = (Vec::new(), Vec::new());
    while let Some(word) = words.next() {
        if matches!(&*word, "-re" | "-wrap" | "-ex" | "-nocase" | "-early") {
            flags.push(word.text);
            continue;
        }
        let body = words.next().unwrap_or_else(|| interp.arg(""));
        let flags = std::mem::take(&mut flags);
        let has = |flag: &str| flags.iter().any(|own| own == flag);
        let pattern = match &*word {
            _ if has("-re") => word.text,
            _ if has("-ex") => interp.holes.quote_regex(&word)?,
            "-i" if &*body == TERMINAL => continue,
            // A timeout or a dead debugger fails the step anyway.
            "timeout" | "eof" | "default" | "full_buffer" if !body.contains("pass ") && !body.contains("send_gdb") => {
                continue;
            }
            _ => return todo("an arm waits for something other than a regex"),
        };
        let mut regex = if has("-wrap") { interp.wrapped(&pattern, sent, false) } else { interp.regex(&pattern) }?;
        regex.ignore_case |= has("-nocase");
        arms.push(Arm { pattern, regex, body, captures: Vec::new() });
    }
    Ok(arms)
}

fn send_and_match(interp: &mut Interp, command: &str, name: &str, list: &Arg) -> Outcome {
    if command.is_empty() && interp.state.sent.is_none() {
        return wait(interp, name, list);
    }
    let sent = interp.send(command)?;
    match_arms(interp, sent, name, list)
}

/// Output that comes by itself, after a background command. Not getting it ends the scenario.
fn wait(interp: &mut Interp, name: &str, list: &Arg) -> Outcome {
    let mut arms = parse_arms(interp, list, &Sent { command: String::new(), answer: None })?;
    if !matches!(&arms[..], [only] if !only.regex.ends_at_prompt() && !only.regex.is_anchored()) {
        return todo("a check waits for a prompt, or for one of several things, without a command");
    }
    name_captures(interp, &mut arms[0], true)?;
    // The echo stands for the end of the line that came before.
    let context =
        Context { echo: "\n".into(), names: arms[0].captures.iter().cloned().collect(), ..Context::default() };
    let pattern = interp.pattern(arms[0].regex.fragment(&context))?;
    let (name, at) = (Some(interp.template(name.trim())?).filter(|name| !name.is_empty()), interp.out.steps.len());
    interp.emit(Step { name, timeout: interp.timeout(), ..Action::Wait(pattern).into() })?;
    let value = run_arms(interp, &arms, 0, true, "");
    match &mut interp.out.steps[at..] {
        [
            wait,
            Step { name, action: Action::Verdict { result: "pass", .. }, when, xfail: None, kfail: None, .. },
            ..,
        ] if *when == wait.when => {
            wait.name = name.take();
            interp.out.steps.remove(at + 1);
        }
        [wait, _, ..] => wait.name = wait.name.take().map(|name| format!("{name}: output")),
        _ => {}
    }
    value
}

fn match_arms(interp: &mut Interp, mut sent: Sent, name: &str, list: &Arg) -> Outcome {
    static ANSWER: LazyLock<regex::Regex> =
        LazyLock::new(|| fixed(r#"\A\s*send_gdb "(\w+)\\n"( answer)?[\s;]+exp_continue[\s;]*\z"#));
    let wanted = interp.wanted;
    let all = parse_arms(interp, list, &sent)?;
    let alone = all.iter().filter(|arm| !only_fails(&arm.body)).count() == 1;
    let (mut arms, mut tallying) = (Vec::new(), Vec::new());
    for arm in all {
        let asks = ["y or", "or n", "or .n", r"or \[n"].iter().any(|words| arm.pattern.contains(words));
        match ANSWER.captures(&arm.body) {
            _ if arm.regex.ends_at_prompt() => arms.push(arm),
            Some(answer) if asks && sent.answer.is_none() => {
                let question = interp.question(&arm.pattern, &sent)?;
                sent.answer = Some(Answer { text: answer[1].into(), question, optional: true });
            }
            // The body answers, and its own check judges the rest of the reply.
            None if asks && sent.answer.is_none() && alone && !only_fails(&arm.body) => {
                let answer =
                    Answer { text: String::new(), question: interp.question(&arm.pattern, &sent)?, optional: false };
                interp.state.sent = Some(Sent { answer: Some(answer), ..sent });
                return interp.body(&arm.body).map(|_| "0".into());
            }
            // A question that nothing answers fails the step anyway.
            None if asks && only_fails(&arm.body) => {}
            _ if arm.body.contains("exp_continue") => tallying.push(arm),
            // An arm that gives up need not wait for the prompt, which comes all the same.
            _ if !asks && gives_up(&arm.body) => arms.push(arm),
            _ => return todo("an arm ends before the prompt"),
        }
    }
    if !arms.iter().any(|arm| arm.regex.ends_at_prompt()) {
        return todo("no arm matches a whole reply");
    }
    let mut cases = Vec::new();
    if !tallying.is_empty() && arms.iter().any(|arm| arm.regex.is_anchored()) {
        return todo("a reply is matched piece by piece with `exp_continue`");
    }
    let collect = if tallying.is_empty() { None } else { super::tally::tally(interp, &tallying, &sent)? };
    for arm in &mut arms {
        name_captures(interp, arm, alone)?;
        let mut context = interp.context(&sent);
        context.names.extend(arm.captures.iter().cloned());
        let pattern =
            if arm.regex.ends_at_prompt() { arm.regex.whole_reply(&context) } else { arm.regex.fragment(&context) };
        cases.push(Case::new(interp.pattern(pattern)?, "pass"));
    }
    // No reply gets past an arm that matches anything.
    let exhaustive = cases.iter().position(|case| case.pattern == ANYTHING);
    cases.truncate(exhaustive.map_or(usize::MAX, |last| last + 1));
    arms.truncate(cases.len());
    let step = interp.command_step(&sent, name, Check::Silent)?;
    let step = Step { xfail: interp.state.xfail.clone(), kfail: interp.state.kfail.clone(), ..step };
    let variable = interp.fresh_name(None, "arm");
    let at = interp.out.steps.len();
    interp.emit(step)?;
    let value = run_arms(interp, &arms, 0, exhaustive.is_some(), &variable);
    if let Err(Stop::Todo(_) | Stop::Exhausted) = value {
        return value;
    }
    fold_verdicts(&mut interp.out.steps, at, &mut cases, &variable);
    let steers = crate::import::steps::flatten(&interp.out.steps[at + 1..])
        .iter()
        .any(|step| jinja::mentions(&format!("{step:?}"), &variable));
    let in_value = matches!(&value, Err(Stop::Return(text)) if interp.holes.mentions(text, &variable));
    let numbered = steers || wanted || in_value || interp.needs(&variable, None);
    if numbered {
        interp.declare(&variable, "0".into());
    }
    if let Action::Command(command) = &mut interp.out.steps[at].action {
        command.collect = collect;
        command.check = finish(cases, numbered.then_some(variable));
    }
    if numbered { value } else { value.and_then(|_| interp.holes.unknown("Tcl uses the result of a check")) }
}

/// Gives a variable to each group that the body reads from `expect_out`.
fn name_captures(interp: &mut Interp, arm: &mut Arm, alone: bool) -> Outcome<()> {
    static READ: LazyLock<regex::Regex> =
        LazyLock::new(|| fixed(r"(?m)(?:^\s*set (\w+) +)?\$\{?expect_out\((\d+),string\)\}?(\s*$)?"));
    for read in READ.captures_iter(&arm.body) {
        let number = read[2].parse().unwrap_or(0);
        if !(1..=arm.regex.groups).contains(&number) || arm.captures.iter().any(|(own, _)| *own == number) {
            continue;
        }
        let target = read.get(3).and(read.get(1)).map(|name| name.as_str());
        // With no other arm to set it, the capture can be the Tcl variable itself.
        let direct = target.filter(|_| alone && !arm.body.contains("if "));
        let before = direct.and_then(|name| interp.holes.known(interp.state.get(name)?).ok());
        let variable = match (target, &before) {
            (Some(name), None) if interp.state.get(name).is_some() => interp.fresh_name(None, &name.replace(':', "_")),
            _ => interp.fresh_name(target, "captured"),
        };
        let default = interp.template(before.as_deref().unwrap_or(""))?;
        interp.declare(&variable, default);
        if let Some(name) = direct.filter(|_| before.is_some()) {
            let value = interp.holes.reply(&variable, arm.kind(number))?;
            interp.state.set(name, value);
        }
        arm.captures.push((number, variable));
    }
    Ok(())
}

impl Arm {
    pub fn kind(&self, group: usize) -> Kind {
        if self.regex.captures_integer(group) { Kind::Digits } else { Kind::Text }
    }
}

fn guard(variable: &str, index: usize) -> String {
    format!("{variable} == {}", index + 1)
}

/// Follows every arm from `index` on. The value is 0 if one matches, as `gdb_test_multiple`'s is.
fn run_arms<'a>(interp: &mut Interp<'a>, arms: &[Arm], index: usize, exhaustive: bool, variable: &str) -> Outcome {
    let Some(arm) = arms.get(index) else {
        (interp.state.xfail, interp.state.kfail) = (None, None);
        return Ok("1".into());
    };
    let mut matched = |interp: &mut Interp<'a>| {
        interp.state.unset("expect_out");
        for (number, name) in &arm.captures {
            let value = interp.holes.reply(name, arm.kind(*number))?;
            interp.state.set(&format!("expect_out({number},string)"), value);
        }
        // A part that cannot be converted spoils the arms together.
        let strict = std::mem::replace(&mut interp.all_or_nothing, true);
        let value = interp.body(&arm.body);
        interp.all_or_nothing = strict;
        match interp.state.sent {
            Some(_) => todo("an arm sends a command and leaves its reply"),
            None => value.map(|_| "0".into()),
        }
    };
    if exhaustive && index + 1 == arms.len() {
        return interp.guarded((index > 0).then(|| guard(variable, index)), &mut matched);
    }
    interp.fork(&guard(variable, index), None, &mut matched, &mut |interp| {
        run_arms(interp, arms, index + 1, exhaustive, variable)
    })
}

/// GDB's tools take a trailing `(...)` for a remark, not for part of the name.
fn without_remark(name: &str) -> &str {
    name.strip_suffix(')').and_then(|name| name.rsplit_once(" (")).map_or(name, |(name, _)| name)
}

/// Moves each arm's own verdict into its case, if they all speak of one test.
fn fold_verdicts(steps: &mut Vec<Step>, at: usize, cases: &mut [Case], variable: &str) {
    let mut bodies = steps.split_off(at + 1);
    let step = &mut steps[at];
    let Action::Command(command) = &step.action else { return };
    let own_name = step.name.clone().unwrap_or_else(|| command.text.clone());
    let arm_of = |other: &Step| match &*cases {
        [only] if only.pattern == ANYTHING => (other.when == step.when).then_some(0),
        _ => (0..cases.len()).find(|&index| other.when == [&step.when[..], &[guard(variable, index)]].concat()),
    };
    let mut verdicts: Vec<(usize, usize)> = Vec::new();
    for (position, other) in bodies.iter().enumerate() {
        let excused = (&other.xfail, &other.kfail) == (&step.xfail, &step.kfail)
            || [&other.xfail, &other.kfail].into_iter().flatten().all(|e| e.when.is_none());
        if let (Action::Verdict { .. }, Some(arm), true) = (&other.action, arm_of(other), excused)
            && verdicts.iter().all(|(taken, _)| *taken != arm)
        {
            verdicts.push((arm, position));
        }
    }
    let passes = |other: &&Step| matches!(other.action, Action::Verdict { result: "pass", .. });
    let first_pass = verdicts.iter().map(|(_, position)| &bodies[*position]).find(passes);
    let name = first_pass.and_then(|other| other.name.clone()).unwrap_or(own_name);
    let is_same = |other: &Step| {
        other.name.as_deref().is_some_and(|other| {
            other == name || without_remark(other) == without_remark(&name) || without_remark(other) == name
        })
    };
    verdicts.retain(|(_, position)| is_same(&bodies[*position]));
    let all_same = crate::import::steps::flatten(&bodies).into_iter().filter(|other| is_same(other)).count();
    let (text, ends): (_, Vec<_>) = (
        command.text.clone(),
        bodies.iter().map(|other| arm_of(other).filter(|_| other.action == Action::End)).collect(),
    );
    if all_same > verdicts.len() {
        // An arm reports the test after more thought, so this step only sorts the reply.
        (step.name, step.xfail, step.kfail) = (Some(format!("{name}: reply")), None, None);
        verdicts.clear();
    } else {
        step.name = Some(name).filter(|name| *name != text);
    }
    let mut folded: Vec<usize> = verdicts.iter().map(|(_, position)| *position).collect();
    for (arm, position) in verdicts {
        let other = &mut bodies[position];
        step.comments.0.append(&mut other.comments.0);
        let Action::Verdict { result, reason } = &other.action else { continue };
        (cases[arm].result, cases[arm].reason) = match (*result, &other.kfail, &other.xfail) {
            ("fail", Some(excuse), _) if step.kfail.is_none() => ("kfail", Some(excuse.reason.clone())),
            ("fail", _, Some(excuse)) if step.xfail.is_none() => ("xfail", Some(excuse.reason.clone())),
            _ => (*result, reason.clone()),
        };
    }
    for (position, arm) in ends.into_iter().enumerate() {
        let does_more = |arm| {
            bodies
                .iter()
                .enumerate()
                .any(|(i, other)| i != position && !folded.contains(&i) && other.when.contains(&guard(variable, arm)))
        };
        if let Some(arm) = arm.filter(|&arm| !does_more(arm)) {
            cases[arm].end = true;
            folded.push(position);
        }
    }
    steps.extend(
        bodies.into_iter().enumerate().filter(|(position, _)| !folded.contains(position)).map(|(_, other)| other),
    );
}

fn finish(mut cases: Vec<Case>, variable: Option<String>) -> Check {
    if let Some(variable) = variable {
        for (index, case) in cases.iter_mut().enumerate() {
            case.set = Some((variable.clone(), index + 1));
        }
        if cases.last().is_some_and(|last| last.pattern != ANYTHING) {
            cases.push(Case { set: Some((variable, 0)), ..Case::new(ANYTHING, "fail") });
        }
    }
    while cases.len() > 1 && cases.pop_if(|last| *last == Case::new(last.pattern.clone(), "fail")).is_some() {}
    match &cases[..] {
        [only] if *only == Case::new(only.pattern.clone(), "pass") => Check::Expect(vec![only.pattern.clone()]),
        _ => Check::Cases(cases),
    }
}
