//! `--bisect`, under real git.

use crate::support::{Output, Suite, WAVETEST, needed};

const SCENARIO: &str = "program = 'sample.c'\nsteps = [{ print = 'counter', value = '17' }]";
const GOOD: &str = r#"exec gdb "$@""#;
const BAD: &str = r#"exec gdb -iex 'set output-radix 16' "$@""#;

fn git(suite: &Suite, arguments: &[&str]) -> Output {
    let mut git = suite.program(needed("git", "git"));
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE");
    Output::of(git.args(["-c", "user.name=t", "-c", "user.email=t@example.org"]).args(arguments))
}

#[test]
fn git_finds_the_planted_commit_past_those_that_do_not_build() {
    let suite = Suite::with(SCENARIO);
    git(&suite, &["init"]).exits(0);
    // git looks at the middle one first, and would blame it if it were called bad.
    for number in 0..=8 {
        let debugger = match number {
            4 => "echo 'error while loading shared libraries'; exit 127",
            7.. => BAD,
            _ => GOOD,
        };
        suite.script("debugger", &format!("# {number}\n{debugger}"));
        suite.write("programs/sample.c", if matches!(number, 3 | 5) { "no C" } else { crate::support::SAMPLE_C });
        git(&suite, &["add", "debugger", "programs"]).exits(0);
        git(&suite, &["commit", "-m", &format!("change {number}")]).exits(0);
    }
    git(&suite, &["bisect", "start", "HEAD", "HEAD~8"]).exits(0);
    let run = ["bisect", "run", WAVETEST, "run", "--bisect", "--debugger", "./debugger"];
    git(&suite, &run).exits(0).says("is the first bad commit");
    git(&suite, &["log", "-1", "--format=%s", "refs/bisect/bad"]).says("change 7");
    git(&suite, &["bisect", "log"]).says("# skip: ");
}

#[test]
fn only_a_debugger_that_was_seen_to_do_wrong_is_bad() {
    let suite = Suite::with(SCENARIO);
    let dies_at_start = r#"case "$*" in *interactive-mode*) kill -SEGV $$;; esac; exec gdb "$@""#;
    let crashes = r#"exec gdb -iex 'python gdb.events.before_prompt.connect(lambda: gdb.history_count() and __import__("os").abort())' "$@""#;
    for (debugger, code) in [(GOOD, 0), (BAD, 1), (crashes, 1), (dies_at_start, 125), ("exit 1", 125)] {
        suite.run(&["--bisect", "--debugger", &suite.script("debugger", debugger)]).exits(code);
    }
    for arguments in [&["--debugger", "./nosuch"][..], &["nosuch"], &["--nosuch"], &["--max-run-time", "0.001"]] {
        suite.run(&[&["--bisect"], arguments].concat()).exits(125);
    }
    suite.write("programs/sample.c", "no C").run(&["--bisect"]).exits(125);
    suite.scenario("t", "requires = 'false'\nsteps = [{ assert = 'true' }]").run(&["--bisect"]).exits(125);
}

#[test]
fn a_run_that_only_fails_as_known_is_not_good() {
    let suite = Suite::with("steps = [{ assert = 'false' }]");
    suite.write("known.toml", "[[failures]]\ntest = 't'\nreason = 'a bug'");
    suite.run(&["--bisect", "--known-failures", "known.toml"]).exits(125);
}
