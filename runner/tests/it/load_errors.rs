//! What is wrong with a file is said at load, with its place.

use crate::support::Suite;

#[track_caller]
fn refused(scenario: &str, messages: &[&str]) {
    let output = Suite::with(scenario).run(&[]).exits(2);
    messages.iter().fold(output, |output, message| output.says(message));
}

#[test]
fn unknown_names_suggest_the_nearest() {
    let step = "steps = [{ print = '1' }]";
    refused(&format!("programme = 'sample.c'\n{step}"), &["scenarios/t.toml:1:1", "did you mean `program`"]);
    refused(&format!("program = 'sampel.c'\n{step}"), &["scenarios/t.toml:1:11", "did you mean `sample.c`"]);
    refused(&format!("gpu = 'exclusiv'\n{step}"), &["did you mean `exclusive`"]);
    refused("vars = { count = 1 }\nsteps = [{ print = '${cuont}' }]", &["t.toml:2:23", "did you mean `count`"]);
    refused("steps = [{ print = '${target.arc}' }]", &["did you mean `arch`"]);
    refused("steps = [{ print = '1', expect = '${re.hx}' }]", &["did you mean `hex`"]);
    refused("procs.start.steps = [{ print = '1' }]\nsteps = [{ call = 'strat' }]", &["did you mean `start`"]);
    refused("steps = [{ assert = '[1] | lenght' }]", &["did you mean `length`"]);
}

#[test]
fn regex_mistakes_say_what_to_write() {
    refused("steps = [{ print = '1', expect = '= {a = 1}' }]", &[r"write `\{`"]);
    refused("steps = [{ print = '1', expect = 'a(?!b)' }]", &["use `forbid`"]);
    refused(r#"steps = [{ print = "1", expect = "\d+" }]"#, &["t.toml:1:", "single quotes"]);
}

#[test]
fn steps_that_make_no_sense() {
    refused("steps = [{ print = '1', command = 'x' }]", &["one action"]);
    refused("steps = [{ name = 'x' }]", &["no action"]);
    refused("steps = [{ let = { a = '1' } }]", &["checks nothing"]);
    refused("steps = [{ assert = 'true', expect = 'x' }]", &["`expect` does not go with `assert`"]);
    refused("steps = [{ command = 'run', no-wait = true, expect = 'x' }]", &["no reply"]);
    refused("steps = [{ name = 'a', print = '1' }, { name = 'a', print = '2' }]", &["used twice"]);
    refused("procs.p = { params = ['a'], steps = [{ print = '1' }] }\nsteps = [{ call = 'p' }]", &["needs `with"]);
    refused("matrix = { n = [] }\nsteps = [{ print = '1' }]", &["never run"]);
    refused("steps = [{ print = '1', expect-file = 'none.txt' }]", &["no file expected/none.txt"]);
}

#[test]
fn a_marker_names_one_line() {
    refused("program = 'sample.c'\nsteps = [{ break = \"${at('nowhere')}\" }]", &["no line of sample.c"]);
    refused("program = 'sample.c'\nsteps = [{ break = \"${line('counter')}\" }]", &["several lines"]);
}

#[test]
fn a_marker_that_one_source_has_is_still_missing_from_another() {
    let steps = "steps = [{ break = \"${at('in add')}\" }]";
    let suite = Suite::with(&format!("program = 'sample.c'\n{steps}"));
    suite.write("programs/other.c", "int main() {}\n").scenario("u", &format!("program = 'other.c'\n{steps}"));
    suite.wavetest(&["list"]).exits(2).says("an error").says("no line of other.c");
}

#[test]
fn all_errors_come_at_once_and_nothing_runs() {
    let suite = Suite::with("timeout = 'x'\nsteps = [{ print = '1', expect = '(' }, { prnt = '1' }]");
    suite.scenario("u", "steps = [{ print = '${a}' }, { print = '${b}' }]").scenario("v", "steps = [{ print = '1' }]");
    suite.run(&[]).exits(2).says("5 errors").omits("PASS");
    suite.wavetest(&["list"]).exits(2);
}

#[test]
fn one_error_in_a_step_hides_no_other() {
    let step =
        "{ shell = 'ls', exit = -1, timout = 1, until = 'x', cases = [{ result = 'passs' }], forbid = ['(', 2] }";
    let messages = [
        "8 errors",
        "a list of words",
        "a whole number",
        "did you mean `timeout`",
        "`until` does not go with `shell`",
        "`expect` is missing",
        "did you mean `pass`",
        "unclosed group",
        "expected a string, found integer",
    ];
    refused(&format!("steps = [{step}]"), &messages);
}

#[test]
fn a_kind_of_build_has_one_spelling() {
    let scenario = "builds.b = { program = 'sample.c', kind = 'shared library' }\nsteps = [{ print = '1' }]";
    refused(scenario, &["did you mean `shared-library`"]);
}

#[test]
fn the_configuration_is_checked_too() {
    let suite = Suite::with("steps = [{ print = '1' }]");
    suite.write("wavetest.toml", "[targets.mine]\nextends = 'rocm'\nwraper = ['x']");
    suite.run(&[]).exits(2).says("wavetest.toml:3:1").says("did you mean `wrapper`");
    suite.write("wavetest.toml", "targets.a.extends = 'b'\ntargets.b.extends = 'a'").run(&[]).exits(2).says("circle");
    suite.write("wavetest.toml", "").run(&["--target", "hots"]).exits(2).says("did you mean `host`");
}

#[test]
fn a_target_cannot_use_a_scenarios_variables() {
    let suite = Suite::with("steps = [{ print = '1' }]");
    suite.write("wavetest.toml", "defaults.env.D = '${programs}'\ntargets.host.wrapper = ['${suit}/x']");
    suite.wavetest(&["check"]).exits(2).says("wavetest.toml:1:21").says("unknown variable `suit`");
}
