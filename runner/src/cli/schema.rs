//! `wavetest schema`. Tests hold it to the parser's vocabulary, and the checked-in copy to it.

use crate::report::console::say;
use crate::scenario::keys::ACTIONS;
use anyhow::Result;
use serde_json::{Map, Value, json};

const EXAMPLES: &str = "\
Examples:
  wavetest schema > scenario.schema.json     Where the .taplo.toml from `wavetest init` looks";

/// Print the JSON Schema of scenario files, for editors
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {}

pub fn main(Arguments {}: Arguments) -> Result<u8> {
    say(text().trim_end());
    Ok(0)
}

pub fn text() -> String {
    format!("{:#}\n", schema())
}

/// A key, its type and its description.
type Key = (&'static str, Value, &'static str);

fn schema() -> Value {
    let mut schema = table([scenario_keys(), build_keys(), start_keys()].concat(), &["steps"]);
    schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    schema["title"] = json!("wavetest scenario");
    schema["definitions"] = json!({
        "step": step(),
        "case": table(case_keys(), &["expect"]),
        "answer": table(answer_keys(), &["text"]),
        "excuse": table(excuse_keys(), &["reason"]),
    });
    schema
}

fn scenario_keys() -> Vec<Key> {
    let kinds = ["executable", "shared-library", "shared library", "code-object", "code object", "object"];
    let kind = ("kind", choice(&kinds), "What to make. The default is an executable.");
    let build = table([build_keys(), vec![kind]].concat(), &["program"]);
    let proc_keys = vec![
        ("params", list(string()), "The variables that a caller must give in `with`."),
        ("steps", steps(), "What the proc does."),
    ];
    vec![
        ("description", string(), "What the test shows. Appears in listings and reports."),
        ("tags", list(string()), "Words that select the test, as in `--tag non-stop`."),
        ("builds", map(build), "Further build products by name. `${builds.NAME}` is the path of one."),
        ("args", list(word()), "The program's arguments."),
        ("vars", map(json!({})), "Starting variables."),
        (
            "matrix",
            map(some(scalar())),
            "Lists of values. Each combination is a test of its own; the values are variables, and override defines.",
        ),
        ("requires", condition(), "An expression. If it is false the test is UNSUPPORTED."),
        (
            "gpu",
            choice(&["exclusive", "shared", "all", "none"]),
            "How the test uses devices. The default is `exclusive` for HIP programs, else `none`.",
        ),
        ("timeout", seconds(), "Seconds for each step. The default is 10 on `host` and 60 on a GPU."),
        ("procs", map(table(proc_keys, &["steps"])), "Reusable groups of steps by name, run with `call`."),
        ("steps", steps(), "What the test does, in order. Each step has exactly one action."),
    ]
}

fn build_keys() -> Vec<Key> {
    vec![
        (
            "program",
            one_or_more(string()),
            "A source under programs/, or a list. `.cpp` and `.hip` are HIP, `.c` is C and `.cc` is C++.",
        ),
        ("language", choice(&["assembly", "c", "c++", "hip"]), "The sources' language, whatever their extension."),
        ("defines", map(scalar()), "`-D` values, which are also variables. `--define K=V` overrides them."),
        ("flags", list(string()), "Further compiler flags."),
        ("debug-info", boolean(), "False builds without `-g`."),
    ]
}

fn start_keys() -> Vec<Key> {
    let setting = either([json!({ "type": ["string", "integer"] }), json!({ "const": false })]);
    vec![
        ("debugger-args", list(word()), "Further arguments for the debugger."),
        ("env", map(setting), "Environment variables for the debugger and the program. `false` unsets one."),
        ("interpreter", choice(&["cli", "mi"]), "The debugger's command line (the default) or its machine interface."),
    ]
}

fn step() -> Value {
    let mut step = table([action_keys(), option_keys(), check_keys(), common_keys()].concat(), &[]);
    let has = |key: &str| json!({ "required": [key] });
    step["oneOf"] = ACTIONS.iter().map(|(action, _)| has(action)).collect();
    for (option, ..) in [option_keys(), check_keys()].concat() {
        let takers = ACTIONS.iter().filter(|(_, options)| options.concat().contains(&option));
        step["dependencies"][option] = either(takers.map(|(action, _)| has(action)));
    }
    step["dependencies"]["spawn"] = json!(["as"]);
    step
}

fn action_keys() -> Vec<Key> {
    let load = either([string(), json!({ "const": false })]);
    let build = ("build", load, "The name of the build to debug instead of the program; `false` loads nothing.");
    let only_true = json!({ "const": true });
    vec![
        (
            "command",
            string(),
            "Send a command and collect its reply. With no check the reply must be empty. Several lines feed `define`, `commands` or `python`.",
        ),
        ("print", word(), "Print an expression. Check the result with `value`."),
        ("break", word(), "Set a breakpoint, pending if need be. The location may carry `if ...`."),
        ("run-to", word(), "Start the program and stop at this location, leaving no breakpoint behind."),
        ("continue-to", word(), "Continue. The stop must be a breakpoint hit in this function."),
        ("continue-to-exit", whole_number(), "Continue. The program must exit with this code."),
        ("wait", string(), "Send nothing, and wait for this pattern in the output since the last command or `wait`."),
        ("interrupt", only_true.clone(), "Press Ctrl-C. Checks apply to what follows, up to the prompt."),
        ("quiet", seconds(), "Let this many seconds pass. `forbid` applies to what arrives."),
        ("restart", table([start_keys(), vec![build]].concat(), &[]), "Start a new debugger. Variables stay."),
        (
            "shell",
            some(word()),
            "Run a host command, with no shell, in the scratch folder. Checks apply to its output.",
        ),
        ("spawn", some(word()), "Start a background process, named by `as`. It never outlives the test."),
        ("stop", string(), "End the process that was spawned under this name."),
        ("let", map(json!({})), "Set variables. A string is an expression."),
        ("assert", condition(), "Check that this expression is true."),
        ("steps", steps(), "A group of steps. `for` repeats it."),
        ("call", string(), "Run the proc of this name."),
        ("todo", string(), "Report UNTESTED, for this reason."),
        ("end", only_true, "End the test here; usually with `when`."),
    ]
}

fn option_keys() -> Vec<Key> {
    let answer = one_or_more(either([word(), defined("answer")]));
    vec![
        ("answer", answer, "The answer to a question that must come, or a list for several."),
        ("until", string(), "Repeat the command until a reply matches this pattern."),
        ("limit", whole_number(), "How often `until` may send the command. The default is 100."),
        ("no-wait", boolean(), "Send the command without waiting for the prompt."),
        ("exit", whole_number(), "The exit code that the host command must give. The default is 0."),
        ("as", string(), "The spawned process's name. `${NAME.pid}` is its pid."),
        ("ready", string(), "Wait until the spawned process prints this pattern."),
        (
            "for",
            map(json!({ "type": ["array", "string"] })),
            "Repeat the group for each value of a variable: a list, or an expression that gives one.",
        ),
        ("with", map(json!({})), "The proc's parameters."),
    ]
}

fn check_keys() -> Vec<Key> {
    let bounds = vec![("min", whole_number(), "At least this many."), ("max", whole_number(), "At most this many.")];
    vec![
        (
            "expect",
            one_or_more(string()),
            "A regex that must be found in the reply; a list must match in order. A match never cuts a word or number. Named groups become variables.",
        ),
        ("value", word(), "The exact text of the value that `print` or `finish` shows. Not a regex."),
        ("forbid", one_or_more(string()), "A regex, or a list, that must not be found in the reply."),
        ("count", either([whole_number(), table(bounds, &[])]), "How often `expect` or `wait` must match."),
        ("collect", string(), "A variable for the list of all matches: tables of their named groups, or their text."),
        (
            "expect-file",
            string(),
            "The reply must equal this file in expected/: text with `${...}` holes, and `...` for any lines. `--bless` writes it.",
        ),
        (
            "cases",
            one_or_more(defined("case")),
            "Possible replies. The first that matches decides; if none does, the step fails.",
        ),
    ]
}

fn common_keys() -> Vec<Key> {
    let excuse = either([string(), defined("excuse")]);
    vec![
        ("name", string(), "The result's name. The default is the command."),
        ("when", condition(), "An expression. If it is false the step is skipped silently."),
        ("requires", condition(), "An expression. If it is false the step is UNSUPPORTED."),
        ("timeout", seconds(), "Seconds for this step, or for each step in it."),
        ("xfail", excuse.clone(), "The step is expected to fail, through the environment's fault, for this reason."),
        ("kfail", excuse, "The step is expected to fail, through this known debugger bug."),
    ]
}

fn case_keys() -> Vec<Key> {
    let results = ["pass", "fail", "xfail", "kfail", "unsupported", "untested"];
    vec![
        ("expect", one_or_more(string()), "The regex, or list in order, that selects this case."),
        ("result", choice(&results), "The step's result in this case. The default is `pass`."),
        ("reason", string(), "Why, for the report."),
        ("let", map(json!({})), "Variables to set in this case. A string is an expression."),
        ("end", boolean(), "End the test in this case."),
    ]
}

fn answer_keys() -> Vec<Key> {
    vec![
        ("text", word(), "What to answer."),
        ("question", string(), "A regex that the question must match."),
        ("optional", boolean(), "The question need not come."),
    ]
}

fn excuse_keys() -> Vec<Key> {
    vec![
        ("reason", string(), "Why the step fails, or the bug's name."),
        ("when", condition(), "An expression. The failure is expected only if it is true."),
    ]
}

fn table(keys: Vec<Key>, required: &[&str]) -> Value {
    let property = |(name, mut kind, description): Key| {
        kind["description"] = json!(description);
        (name.to_string(), kind)
    };
    let properties: Map<_, _> = keys.into_iter().map(property).collect();
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

fn map(values: Value) -> Value {
    json!({ "type": "object", "additionalProperties": values })
}

fn list(items: Value) -> Value {
    json!({ "type": "array", "items": items })
}

fn some(items: Value) -> Value {
    json!({ "type": "array", "items": items, "minItems": 1 })
}

fn one_or_more(item: Value) -> Value {
    either([item.clone(), some(item)])
}

fn either(kinds: impl IntoIterator<Item = Value>) -> Value {
    json!({ "anyOf": Vec::from_iter(kinds) })
}

fn choice(values: &[&str]) -> Value {
    json!({ "enum": values })
}

fn defined(name: &str) -> Value {
    json!({ "$ref": format!("#/definitions/{name}") })
}

fn steps() -> Value {
    some(defined("step"))
}

fn string() -> Value {
    json!({ "type": "string" })
}

fn boolean() -> Value {
    json!({ "type": "boolean" })
}

fn word() -> Value {
    json!({ "type": ["string", "integer", "boolean"] })
}

fn scalar() -> Value {
    json!({ "type": ["string", "number", "boolean"] })
}

fn condition() -> Value {
    json!({ "type": ["string", "boolean"] })
}

fn whole_number() -> Value {
    json!({ "type": ["integer", "string"], "minimum": 0 })
}

fn seconds() -> Value {
    json!({ "type": "number", "exclusiveMinimum": 0, "maximum": 1_000_000 })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostics::source::Source;
    use crate::scenario::{keys, load::parse};
    use std::collections::BTreeSet;

    #[test]
    fn every_table_has_exactly_the_parsers_keys() {
        let with_options =
            |(action, options): &(&'static str, &[&[&'static str]])| [&[*action], &options.concat()[..]].concat();
        let actions: Vec<&str> = ACTIONS.iter().flat_map(with_options).collect();
        let tables: [(&str, &[&[&str]]); 9] = [
            ("", &[keys::SCENARIO, keys::BUILD]),
            ("/properties/builds/additionalProperties", &[keys::BUILD, keys::NAMED_BUILD]),
            ("/properties/procs/additionalProperties", &[keys::PROC]),
            ("/definitions/step", &[keys::EVERY_STEP, &actions]),
            ("/definitions/step/properties/restart", &[keys::RESTART]),
            ("/definitions/step/properties/count/anyOf/1", &[keys::COUNT]),
            ("/definitions/case", &[keys::CASE]),
            ("/definitions/answer", &[keys::ANSWER]),
            ("/definitions/excuse", &[keys::EXCUSE]),
        ];
        assert_eq!(text().matches(r#""properties""#).count(), tables.len());
        for (place, known) in tables {
            let schema = schema();
            let properties = schema.pointer(place).unwrap()["properties"].as_object().unwrap();
            assert_eq!(BTreeSet::from_iter(properties.keys().map(String::as_str)), BTreeSet::from_iter(known.concat()));
            assert!(properties.values().all(|key| key["description"].as_str().unwrap().ends_with('.')));
        }
    }

    #[test]
    fn every_choice_has_exactly_the_parsers_values() {
        for (place, wrong) in [
            ("/properties/gpu", "gpu = '?'"),
            ("/properties/language", "language = '?'"),
            ("/properties/interpreter", "interpreter = '?'"),
            ("/properties/builds/additionalProperties/properties/kind", "builds.a.kind = '?'"),
            ("/definitions/case/properties/result", "steps = [{ print = '1', cases = { result = '?' } }]"),
        ] {
            let errors = parse::scenario(&Source::new("t", wrong)).1;
            let offered = errors.iter().find_map(|error| error.message.strip_prefix("unknown variant `?`")).unwrap();
            let offered: BTreeSet<_> = offered.split('`').skip(1).step_by(2).map(String::from).collect();
            let listed = serde_json::from_value(schema().pointer(place).unwrap()["enum"].clone());
            assert_eq!(offered, listed.unwrap());
        }
    }
}
