//! `patterns`, `include`, `matrix`, `[defaults] forbid` and further languages.

use super::{SAMPLE, judge_with_replay, refused};
use crate::support::{Output, Suite};

#[test]
fn a_scenario_has_its_own_patterns_and_those_that_it_includes() {
    let suite = Suite::new();
    suite.write("wavetest.toml", "patterns.own = 'never'");
    suite.write("procs/inner.toml", "include = ['outer.toml']\npatterns.teen = '1\\d'");
    let outer = "include = ['inner.toml']\nprocs.is-teen = { params = ['n'], steps = [{ print = '${n}', expect = '= ${re.teen}' }] }";
    suite.write("procs/outer.toml", outer);
    judge_with_replay(
        &suite,
        "include = ['outer.toml']\npatterns.own = '= ${re.teen}$'",
        &[
            ("PASS", "{ print = '17', expect = '${re.own}' }"),
            ("FAIL", "{ print = '27', expect = '${re.own}' }"),
            ("PASS", "{ call = 'is-teen', with = { n = 13 } }"),
            ("FAIL", "{ call = 'is-teen', with = { n = 3 } }"),
        ],
    );
    let step = "steps = [{ print = '1', expect = '${re.teen}' }]";
    refused(&suite, step, "teen");
    refused(&suite, &format!("patterns.teen = '$\\d+ = 5'\n{step}"), "invalid pattern");
    refused(&suite, &format!("include = ['iner.toml']\n{step}"), "did you mean `inner.toml`");
    refused(&suite, &format!("include = ['../wavetest.toml']\n{step}"), "inside procs/");
    suite.write("procs/other.toml", "patterns.teen = 'x'");
    refused(&suite, &format!("include = ['inner.toml', 'other.toml']\n{step}"), "also in procs/inner.toml");
}

#[test]
fn an_edit_to_an_included_file_makes_a_kept_pass_stale() {
    let suite = Suite::with("include = ['a.toml']\nsteps = [{ print = '1', expect = '${re.wanted}' }]");
    suite.write("procs/a.toml", "patterns.wanted = '= 1'").run(&[]).exits(0);
    suite.write("procs/a.toml", "patterns.wanted = '= 2'").run(&["--resume"]).exits(1);
}

#[test]
fn a_matrix_may_have_rows_and_computed_lists() {
    let suite = Suite::new();
    let rows = "matrix = [{ START = 1, _shown = '1' }, { START = 2, _shown = '3' }]";
    let step = "steps = [{ print = 'counter', value = '${_shown}' }]";
    suite.scenario("t", &format!("{SAMPLE}\ndefines = {{ START = 0 }}\n{rows}\n{step}")).run(&[]).exits(1);
    assert_eq!(suite.result("t[START=1]")["outcome"], "passed");
    assert_eq!(suite.result("t[START=2]")["outcome"], "failed");

    suite.run(&["--define", "START=2"]).exits(1).says("1 test: 1 failed");
    suite.run(&["--define", "START=1"]).exits(0).says("1 test: 1 passed");
    suite.run(&["--define", "START=3"]).exits(2).says("add a row for that value");

    let lists = "vars = { n = 3 }\nmatrix = { a = 'range(1, n)', b = 'range(a)' }";
    suite.scenario("t", &format!("{lists}\nsteps = [{{ assert = 'a + b < 3' }}]")).run(&[]).exits(1);
    assert_eq!(suite.sum(), ["PASS: a=1,b=0: a + b < 3", "PASS: a=2,b=0: a + b < 3", "FAIL: a=2,b=1: a + b < 3"]);

    let step = "steps = [{ print = '${a}' }]";
    refused(&suite, &format!("matrix = [{{ a = 1 }}, {{ b = 2 }}]\n{step}"), "this row has no");
    refused(&suite, &format!("matrix = [{{ a = 1 }}, {{ a = 1 }}]\n{step}"), "share a name");
    refused(&suite, &format!("matrix = {{ n = [0, 1], a = 'range(n)' }}\n{step}"), "empty for n=0");
    refused(&suite, &format!("matrix = {{ a = 'range(target.wave_size)' }}\n{step}"), "same on every target");
}

#[test]
fn the_suites_forbid_sees_all_output_whatever_the_steps_expect() {
    let suite = Suite::new();
    suite.write("wavetest.toml", "defaults.forbid = 'said \"no\"'");
    let says = r#"{ command = 'echo said "no"\n', expect = 'said' }"#;
    let fine = r#"{ command = 'echo said "yes"\n', expect = 'said' }"#;
    judge_with_replay(&suite, "", &[("PASS", fine)]);
    judge_with_replay(&suite, "", &[("PASS FAIL", says)]);
    judge_with_replay(&suite, "interpreter = 'mi'", &[("PASS FAIL", says)]);
    judge_with_replay(&suite, r#"debugger-args = ['-ex', 'echo said "no"\n']"#, &[("PASS FAIL", fine)]);
    judge_with_replay(&suite, "", &[("PASS FAIL", r#"{ shell = ['echo', 'said "no"'] }"#)]);
    let spawn = r#"{ spawn = ['sh', '-c', '''echo 'said "no"'; echo up; sleep 99'''], as = 'p', ready = 'up' }"#;
    judge_with_replay(&suite, "", &[("", spawn), ("PASS FAIL", fine)]);
    assert_eq!(suite.sum()[1], "FAIL: forbidden output: said \"no\"");
}

#[test]
fn fortran_is_built_in_and_a_changed_module_is_rebuilt() {
    crate::support::needed("gfortran", "gfortran");
    let suite = Suite::with(
        "program = ['sizes.f90', 'main.F90']\ndefines = { EXTRA = 2 }
         steps = [{ run-to = \"${at('print', 'main.F90')}\" }, { print = 'total', value = '42' }]",
    );
    suite.write("programs/sizes.f90", "module sizes\n  integer, parameter :: base = 40\nend module\n");
    let main = "program main\n  use sizes\n  integer :: total\n  total = base + EXTRA\n  print *, total\nend program\n";
    suite.write("programs/main.F90", main).run(&[]).exits(0);
    suite.edit("programs/sizes.f90", "40", "50").run(&[]).exits(1).says("52");
    assert!(!suite.path("programs/sizes.mod").exists());
    Output::of(suite.program("gfortran").args(["-fsyntax-only", "-Jprograms", "programs/sizes.f90"])).exits(0);
    suite.edit("programs/sizes.f90", "50", "40").edit("programs/main.F90", "end program", "end program main");
    suite.run(&[]).exits(1).says("sizes.mod hides the one that this build makes");
}

#[test]
fn a_target_can_add_a_language() {
    let suite = Suite::with("program = 'a.old'\nsteps = [{ print = 'n', value = '4' }]");
    suite.write("programs/a.old", "n = 4;\nmain() {}\n").run(&[]).exits(2).says("a.old");
    let language = "[targets.host.languages.ancient]
        extensions = ['old']\ncompiler = 'gcc'\nflags = ['-std=c89']\nsource = ['-x', 'c']\ndebug = ['-g']";
    suite.write("wavetest.toml", language).run(&[]).exits(0);
}

#[test]
fn a_call_may_leave_out_a_parameter_that_has_a_default() {
    let suite = Suite::new();
    let steps = "steps = [{ print = '${a} + ${b}', value = '3' }]";
    judge_with_replay(
        &suite,
        &format!("vars.b = 7\nprocs.sum = {{ params = ['a'], defaults = {{ b = 2 }}, {steps} }}"),
        &[
            ("PASS", "{ call = 'sum', with = { a = 1 } }"),
            ("FAIL", "{ call = 'sum', with = { a = 1, b = 1 } }"),
            ("PASS", "{ assert = 'b == 7' }"),
        ],
    );
    let both = format!("procs.sum = {{ params = ['a', 'b'], defaults = {{ b = 2 }}, {steps} }}");
    refused(&suite, &format!("{both}\nsteps = [{{ call = 'sum', with = {{ a = 1 }} }}]"), "leave it out of `params`");
}

#[test]
fn an_included_file_gives_flags_to_the_builds_of_a_language() {
    let scenario = "program = 'n.c'\ninclude = ['a.toml']\nsteps = [{ print = 'n', value = '1' }]";
    let suite = Suite::with(scenario);
    suite.write("programs/n.c", "int n = N; int main() {}");
    suite.write("procs/a.toml", "languages.c.flags = ['-DN=1']\nlanguages.hip.flags = ['-DN=2']").run(&[]).exits(0);
    suite.write("procs/a.toml", "languages.c.flags = ['-DN=2']").run(&["--resume"]).exits(1);
    suite.write("procs/a.toml", "languages.c.flags = ['-DN=${n}']");
    refused(&suite, scenario, "this is a constant");
    suite.write("procs/a.toml", "languages.fortan.flags = []");
    refused(&suite, scenario, "did you mean `fortran`");
}
