//! The cache builds again exactly when something that matters has changed.

use crate::support::{Output, Suite};
use std::path::PathBuf;

const SCENARIO: &str = "program = 'value.c'
defines = { D = 0 }
flags = ['-DF=0']
steps = [{ print = 'value', value = '1' }]";

/// A suite whose compiler counts its builds.
fn counting_suite() -> Suite {
    let suite = Suite::with(SCENARIO);
    suite.write("programs/value.c", "#include \"inc/outer.h\"\nint value = H + D + F;\nint main(void) { return 0; }\n");
    suite.write("programs/inc/outer.h", "#include \"inner.h\"\n").write("programs/inc/inner.h", "#define H 1\n");
    compiler(&suite, "");
    suite.write("builds", "");
    suite
}

fn compiler(suite: &Suite, flags: &str) {
    let count = format!(r#"[ "$1" = --version ] || echo >>'{}'"#, suite.path("builds").display());
    suite.script("cc", &format!("{count}\nexec gcc \"$@\" {flags}"));
}

const RUN: [&str; 5] = ["run", "--compiler", "./cc", "--cache", "cache"];

/// Gives the exit code and the number of builds so far.
fn run(suite: &Suite, more: &[&str]) -> (i32, usize) {
    (suite.wavetest(&[&RUN[..], more].concat()).code, suite.read("builds").len())
}

fn cached(suite: &Suite) -> Vec<PathBuf> {
    std::fs::read_dir(suite.path("cache/builds")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn notices_headers_flags_defines_and_the_compiler() {
    let suite = counting_suite();
    assert_eq!(run(&suite, &[]), (0, 1));
    assert_eq!(run(&suite, &[]), (0, 1));
    suite.write("programs/inc/inner.h", "#define H 2\n");
    assert_eq!(run(&suite, &[]), (1, 2));
    suite.write("programs/inc/inner.h", "#define H 1\n");
    assert_eq!(run(&suite, &[]), (0, 2));
    assert_eq!(run(&suite, &["--define", "D=1"]), (1, 3));
    suite.edit("scenarios/t.toml", "F=0", "F=1");
    assert_eq!(run(&suite, &[]), (1, 4));
    compiler(&suite, "-UF -DF=0");
    assert_eq!(run(&suite, &[]), (0, 5));
}

#[test]
fn runs_that_share_a_cache_build_once() {
    let suite = counting_suite();
    let runs = ["a", "b", "c", "d"].map(|out| suite.spawn(&[&RUN[..], &["--out", out]].concat()));
    runs.into_iter().for_each(|child| drop(Output::wait(child).exits(0)));
    assert_eq!(suite.read("builds").len(), 1);
}

#[test]
fn a_truncated_entry_is_built_again() {
    let suite = counting_suite();
    assert_eq!(run(&suite, &[]), (0, 1));
    std::fs::File::options().write(true).open(cached(&suite)[0].join("value")).unwrap().set_len(100).unwrap();
    assert_eq!(run(&suite, &[]), (0, 2));
    for entry in std::fs::read_dir(suite.path("cache/recipes")).unwrap() {
        std::fs::write(entry.unwrap().path(), "{\"inp").unwrap();
    }
    assert_eq!(run(&suite, &[]), (0, 3));
    assert_eq!(run(&suite, &[]), (0, 3));
}

#[test]
fn the_least_recently_used_builds_go_when_it_is_too_large() {
    let suite = counting_suite();
    run(&suite, &[]);
    let size: u64 = cached(&suite)[0].read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum();
    let limit = (size * 5 / 2).to_string();
    for define in ["D=1", "D=0", "D=2"] {
        run(&suite, &["--cache-size", &limit, "--define", define]);
    }
    assert_eq!(cached(&suite).len(), 2);
    assert_eq!(run(&suite, &[]), (0, 3));
}

#[test]
fn build_only_needs_no_debugger() {
    let suite = counting_suite();
    let arguments = ["--build-only", "--debugger", "/no/such/debugger"];
    assert_eq!(run(&suite, &arguments), (0, 1));
    assert!(suite.out("gdb.sum").contains("WARNING: built only"));
    assert_eq!(run(&suite, &[]), (0, 1));
    suite.write("programs/inc/inner.h", "#error no\n");
    assert_eq!(run(&suite, &arguments), (1, 2));
    assert_eq!(suite.sum(), ["UNRESOLVED: build"]);
}

#[test]
fn an_entry_that_lost_its_execute_bit_is_built_again() {
    let suite = counting_suite();
    assert_eq!(run(&suite, &[]), (0, 1));
    Output::of(suite.program("chmod").arg("-x").arg(cached(&suite)[0].join("value"))).exits(0);
    assert_eq!(run(&suite, &[]), (0, 2));
}
