//! `wavetest check`.

use crate::support::{Output, Suite, project};

fn check(suite: &Suite, arguments: &[&str]) -> Output {
    Output::of(suite.command(&["check"]).args(arguments).env("PATH", ""))
}

#[test]
fn the_projects_own_suite_is_clean() {
    check(&Suite::new(), &["--suite", project().to_str().unwrap(), "--deny-warnings"]).exits(0);
}

#[test]
fn lists_every_error_for_every_target_once() {
    let suite = Suite::new();
    suite.write("wavetest.toml", "procs.shared.steps = [{ print = '${nosuch}' }]");
    suite.scenario("a", "program = 'sample.c'\nsteps = [{ print = '1', valeu = '1' }, { print = '2', expect = '(' }]");
    suite.scenario("b", "steps = [{ command = 'info queues', expect = '${re.queue_row}' }]");
    suite.scenario("c", "steps = [{ call = 'shared' }]").scenario("d", "steps = [{ call = 'shared' }]");
    let output = check(&suite, &[]).exits(2).says("scenarios/a.toml:2:25").says("invalid pattern");
    let output = output.says("`cuda` has no pattern").says("`host` has no pattern").omits("`rocm` has no pattern");
    output.says("unknown variable `nosuch`").says("4 scenarios for rocm, cuda, host, gdbserver: 6 errors, 0 warnings");
}

#[test]
fn warns_of_checks_that_cannot_fail_and_steps_that_never_run() {
    let suite = Suite::with(
        r#"program = "sample.c"
        steps = [
          { print = "1", expect = '.*' },
          { print = "2", expect = '${re.any}' },
          { print = "2", expect = '^.+$' },
          { print = "2", expect = '^.+$', count = 1 },
          { print = "3", expect-file = "dots.txt" },
          { print = "4", when = "'amdgpu' in target.features and target.name == 'cuda'" },
          { print = "5", requires = "target.name == 'rocm'", expect = '= ${re.any}' },
        ]"#,
    );
    suite.write("expected/dots.txt", "...\n");
    let output = check(&suite, &[]).exits(0).says("this pattern matches anything").says("dots.txt matches anything");
    output.says("no target runs this step").says("0 errors, 5 warnings");
    check(&suite, &["--deny-warnings"]).exits(2);
}

#[test]
fn warns_of_just_the_files_that_nothing_names() {
    let suite = Suite::with(
        r#"description = "Not about stale.c"
        program = ["my main.c", "part-${N}.c"]
        matrix = { N = [1] }
        steps = [
          { command = "source ${programs}/tools/script.gdb" },
          { print = "1", expect-file = "one.txt" },
          { print = "2", expect-file = "each-${N}.txt" },
        ]"#,
    );
    suite.scenario("broken", "program = 'sample.c'\nsteps = [");
    suite.write("programs/my main.c", "#include \"inc/a.h\"").write("programs/inc/a.h", "#include \"../b.h\"");
    suite.write("programs/stale.c", "#include \"stale.h\"");
    for file in ["part-1.c", "b.h", "tools/script.gdb", "stale.h", "stale.c~", ".swap"] {
        suite.write(&format!("programs/{file}"), "");
    }
    for file in ["one.txt", "one.cuda.txt", "one.cdua.txt", "each-1.rocm.txt", "old.txt", "gpu/t/transcript.log"] {
        suite.write(&format!("expected/{file}"), "text\n");
    }
    let output = check(&suite, &[]).exits(2);
    let unused: Vec<_> =
        output.stderr.lines().filter_map(|line| line.strip_prefix("warning: no scenario uses ")).collect();
    assert_eq!(unused, ["programs/stale.c", "programs/stale.h", "expected/old.txt", "expected/one.cdua.txt"]);
}

#[test]
fn an_empty_suite_is_not_a_clean_one() {
    check(&Suite::new(), &[]).exits(4).says("there is no scenario");
}
