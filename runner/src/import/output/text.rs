//! Spells a scenario as TOML, one table a step and one key a line.

use std::fmt::Write;

use crate::import::dejagnu::Platform;
use crate::import::jinja;
use crate::import::steps::{
    Action, Answer, Build, Case, Check, Collect, Command, Each, Excuse, INTERRUPT, Load, Restart, Scenario, Step, Wait,
};

const WIDTH: usize = 100;

pub fn to_toml(scenario: &Scenario, origin: &str, platform: &Platform) -> String {
    let mut out = Writer { text: String::new(), indent: String::new() };
    let mut header = scenario.header.clone();
    header.pop_if(|last| last.is_empty());
    header.extend((!header.is_empty()).then(String::new));
    header.push(match scenario.asked_platform {
        true => format!("# Imported from {origin}, for {} and {}.", platform.triplet, platform.compiler_id),
        false => format!("# Imported from {origin}."),
    });
    out.comments(&header);
    if let Some(program) = &scenario.program {
        out.build(program);
    }
    if !scenario.vars.is_empty() {
        out.text += "\n[vars]\n";
        for (name, value) in &scenario.vars {
            let is_case = crate::import::steps::flatten(&scenario.steps).iter().any(|step| sets_number(step, name));
            out.key(name, &if is_case { "0".into() } else { string(value) });
        }
    }
    for (name, build) in &scenario.builds {
        let _ = writeln!(out.text, "\n[builds.{}]", key(name));
        out.build(build);
    }
    scenario.steps.iter().for_each(|step| out.step(step, "steps"));
    for (name, steps) in &scenario.procs {
        out.indent.clear();
        let _ = writeln!(out.text, "\n[procs.{name}]");
        if steps.iter().any(|step| step.mentions("location")) {
            out.key("params", r#"["location"]"#);
        }
        steps.iter().for_each(|step| out.step(step, &format!("procs.{name}.steps")));
    }
    if !scenario.footer.is_empty() {
        out.text.push('\n');
        out.indent.clear();
        out.comments(&scenario.footer);
    }
    match &scenario.program {
        // The first source is where a marker is looked for by default.
        Some(program) => out.text.replace(&format!(", {})", jinja::string(&program.sources[0])), ")"),
        None => out.text,
    }
}

fn sets_number(step: &Step, name: &str) -> bool {
    matches!(&step.action, Action::Command(Command { check: Check::Cases(cases), .. })
        if cases.iter().any(|case| case.set.as_ref().is_some_and(|(own, _)| own == name)))
}

/// A TOML string, in the form that needs the fewest escapes.
fn string(text: &str) -> String {
    let plain = !text.contains(|c: char| c.is_control());
    if plain && !text.contains(['\\', '"']) {
        format!("\"{text}\"")
    } else if plain && !text.contains('\'') {
        format!("'{text}'")
    } else if !text.contains(|c: char| c.is_control() && c != '\n') && !text.contains("'''") && !text.ends_with('\'') {
        format!("'''{}{text}'''", if plain { "" } else { "\n" })
    } else {
        serde_json::Value::from(text).to_string().replace('\x7f', r"\u007f")
    }
}

/// Writes the `\n` between a pattern's lines as a line break, which means the same.
fn with_line_breaks(pattern: &str) -> String {
    let tokens = fixed!(r"\$\{('(\\.|[^'])*'|[^}])*\}|\[(\\.|[^\]])*\]|\\n[*+?{]|\s\\n|\\.");
    let token = |found: &regex::Captures| if &found[0] == r"\n" { "\n".into() } else { found[0].to_owned() };
    tokens.replace_all(pattern, token).into()
}

fn key(name: &str) -> String {
    let bare = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    if bare { name.into() } else { serde_json::Value::from(name).to_string() }
}

fn strings(texts: &[String]) -> Vec<String> {
    texts.iter().map(|text| string(text)).collect()
}

fn table<'k>(entries: impl IntoIterator<Item = (&'k str, Option<String>)>) -> String {
    let entries: Vec<_> =
        entries.into_iter().filter_map(|(name, value)| Some(format!("{} = {}", key(name), value?))).collect();
    if entries.is_empty() { "{}".into() } else { format!("{{ {} }}", entries.join(", ")) }
}

fn inline_list(items: &[String]) -> String {
    format!("[{}]", items.join(", "))
}

struct Writer {
    text: String,
    indent: String,
}

impl Writer {
    fn key(&mut self, name: &str, value: &str) {
        let _ = writeln!(self.text, "{}{name} = {value}", self.indent);
    }

    fn text(&mut self, name: &str, value: &str) {
        self.key(name, &string(value));
    }

    fn list(&mut self, name: &str, items: &[String]) {
        let mut list = inline_list(items);
        if self.indent.len() + name.len() + list.len() > WIDTH {
            let lines: String = items.iter().map(|item| format!("{}  {item},\n", self.indent)).collect();
            list = format!("[\n{lines}{}]", self.indent);
        }
        self.key(name, &list);
    }

    fn one_or_more(&mut self, name: &str, texts: &[String]) {
        match texts {
            [only] => self.text(name, only),
            _ => self.list(name, &strings(texts)),
        }
    }

    fn comments(&mut self, lines: &[String]) {
        for line in lines {
            let line = format!("{}{line}", self.indent).replace(|c: char| c.is_control() && c != '\t', " ");
            let _ = writeln!(self.text, "{}", line.trim_end());
        }
    }

    fn build(&mut self, build: &Build) {
        let folder = if build.by_full_path { "${programs}/" } else { "" };
        let sources: Vec<_> =
            build.sources.iter().map(|source| format!("{folder}{}", source.replace("${", "$${"))).collect();
        self.one_or_more("program", &sources);
        let implied = match build.language {
            "c" => ".c",
            "c++" => ".cc",
            _ => ".cpp",
        };
        if !sources.iter().all(|source| source.ends_with(implied)) {
            self.text("language", build.language);
        }
        if build.kind != "executable" {
            self.text("kind", build.kind);
        }
        if !build.debug_info {
            self.key("debug-info", "false");
        }
        if !build.flags.is_empty() {
            self.list("flags", &strings(&build.flags));
        }
    }

    fn step(&mut self, step: &Step, path: &str) {
        self.indent = "  ".repeat(path.matches(".steps").count());
        self.text.push('\n');
        self.comments(&step.comments.0);
        let _ = writeln!(self.text, "{}[[{path}]]", self.indent);
        if let Some(name) = &step.name {
            self.text("name", name);
        }
        if !step.when.is_empty() {
            self.text("when", &jinja::all(&step.when));
        }
        self.action(&step.action);
        for (name, excuse) in [("xfail", &step.xfail), ("kfail", &step.kfail)] {
            match excuse {
                Some(Excuse { reason, when: None }) => self.text(name, reason),
                Some(Excuse { reason, when }) => {
                    self.key(name, &table([("reason", Some(string(reason))), ("when", when.as_deref().map(string))]))
                }
                None => {}
            }
        }
        if let Some(seconds) = step.timeout {
            self.key("timeout", &seconds.to_string());
        }
        step.children().iter().for_each(|child| self.step(child, &format!("{path}.steps")));
    }

    fn action(&mut self, action: &Action) {
        match action {
            Action::Command(command) => self.command(command),
            Action::Break(location) => self.text("break", location),
            Action::RunTo(location) => self.text("run-to", location),
            Action::Call { proc, location } => {
                self.text("call", proc);
                if let Some(location) = location {
                    self.key("with", &table([("location", Some(string(location)))]));
                }
            }
            Action::Send(command) => {
                self.text("command", command);
                self.key("no-wait", "true");
            }
            Action::Let(bindings) => {
                let value = |text: &String| if jinja::is_integer(text) { text.clone() } else { string(text) };
                self.key("let", &table(bindings.iter().map(|(name, text)| (name.as_str(), Some(value(text))))));
            }
            Action::Spawn { name, words } => {
                self.list("spawn", &strings(words));
                self.text("as", name);
            }
            Action::Stop(name) => self.text("stop", name),
            Action::Restart(restart) => self.key("restart", &restart_table(restart)),
            Action::Shell { words, expect } => {
                self.list("shell", &strings(words));
                expect.iter().for_each(|pattern| self.text("expect", pattern));
            }
            Action::Wait(Wait { pattern, count, collect }) => {
                self.text("wait", pattern);
                if *count > 1 {
                    self.key("count", &count.to_string());
                }
                collect.iter().for_each(|list| self.text("collect", list));
            }
            Action::Quiet(seconds) => self.key("quiet", &seconds.to_string()),
            Action::Assert(condition) => self.text("assert", condition),
            Action::Verdict { result: "untested", .. } => {
                self.key("shell", r#"["true"]"#);
                self.list("cases", &[case(&Case::new(".*", "untested"))]);
            }
            Action::Verdict { result: "unsupported", .. } => {
                self.text("requires", "false");
                self.text("assert", "false");
            }
            Action::Verdict { result, reason } => {
                self.text("assert", if *result == "pass" { "true" } else { "false" });
                reason.iter().for_each(|reason| self.text(result, reason));
            }
            Action::Group { each: Some((name, Each::Expression(list))), .. } => {
                self.key("for", &table([(name.as_str(), Some(string(list)))]));
            }
            Action::Group { each: Some((name, Each::Value(values))), .. } => {
                let escaped: Vec<_> = values.iter().map(|value| value.replace("${", "$${")).collect();
                let values = if jinja::are_integers(values) { escaped } else { strings(&escaped) };
                self.key("for", &table([(name.as_str(), Some(inline_list(&values)))]));
            }
            Action::Group { .. } => {}
            Action::Todo(todo) => self.text("todo", &format!("{}: {}", todo.place, todo.reason).replace("${", "$${")),
            Action::End => self.key("end", "true"),
        }
    }

    fn command(&mut self, Command { text, answer, collect, check }: &Command) {
        match text.strip_prefix("print ").filter(|rest| matches!(check, Check::Value(_)) && !rest.contains('\n')) {
            Some(expression) => self.text("print", expression),
            None if text == INTERRUPT => self.key("interrupt", "true"),
            None => self.text("command", text),
        }
        match answer {
            Some(Answer { text, question: None, optional: false, .. }) => self.text("answer", text),
            Some(Answer { text, question, optional, times }) => {
                let entries = [
                    ("text", Some(string(text))),
                    ("question", question.as_deref().map(string)),
                    ("optional", optional.then(|| "true".into())),
                ];
                match times {
                    1 => self.key("answer", &table(entries)),
                    _ => self.list("answer", &vec![table(entries); *times]),
                }
            }
            None => {}
        }
        if let Some(Collect { pattern, list }) = collect {
            self.text("expect", pattern);
            self.key("count", "{ min = 0 }");
            self.text("collect", list);
        }
        match check {
            Check::Silent => {}
            Check::Expect(patterns) if collect.is_some() && patterns == &[".*"] => {}
            Check::Expect(patterns) if collect.is_some() => {
                self.list("cases", &[case(&Case::new(&patterns[0], "pass"))])
            }
            Check::Expect(patterns) if patterns.len() == 1 && patterns[0].len() > WIDTH => {
                self.text("expect", &with_line_breaks(&patterns[0]))
            }
            Check::Expect(patterns) => self.one_or_more("expect", patterns),
            Check::Value(value) => self.text("value", value),
            Check::Cases(cases) => self.list("cases", &cases.iter().map(case).collect::<Vec<_>>()),
        }
    }
}

fn case(case: &Case) -> String {
    table([
        ("expect", Some(string(&case.pattern))),
        ("result", (case.result != "pass").then(|| string(case.result))),
        ("reason", case.reason.as_deref().map(string)),
        ("let", case.set.as_ref().map(|(name, value)| table([(name.as_str(), Some(value.to_string()))]))),
        ("end", case.end.then(|| "true".into())),
    ])
}

fn restart_table(restart: &Restart) -> String {
    let build = match &restart.load {
        Load::Nothing => Some("false".into()),
        Load::Program => None,
        Load::Build(name) => Some(string(name)),
    };
    let env =
        restart.env.iter().map(|(name, value)| (name.as_str(), Some(value.as_deref().map_or("false".into(), string))));
    table([
        ("build", build),
        ("debugger-args", (!restart.debugger_args.is_empty()).then(|| inline_list(&strings(&restart.debugger_args)))),
        ("env", (!restart.env.is_empty()).then(|| table(env))),
    ])
}
