//! `-v` and `--debug`, on a real pty.

use crate::support::{Output, Suite, eventually, processes_in};
use crate::terminal::Terminal;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

const FAILS_IN_ADD: &str = r#"program = "sample.c"
    args = ["linger"]
    steps = [
      { run-to = "add" },
      { print = "1", value = "2", xfail = "an excused step is passed over" },
      { steps = [{ print = "counter", value = "99" }] },
      { command = 'echo a later step\n', expect = "later" },
    ]"#;
const YOURS: &str = "The debugger is yours";
/// The line editor turns bracketed paste on once it has the terminal.
const EDITING: &str = "\x1b[?2004h";
const NOT_EDITING: &str = "\x1b[?2004l";

fn start(suite: &Suite, arguments: &[&str]) -> Terminal {
    Terminal::start(suite.command(&[&["run"], arguments].concat()).env("TERM", "xterm"))
}

fn enter<'t>(terminal: &'t mut Terminal, keys: &str) -> &'t mut Terminal {
    terminal.shows(EDITING).shows("(gdb) ").types(keys)
}

#[test]
fn verbose_shows_each_command_and_reply_as_it_happens() {
    let suite = Suite::new();
    let hold = suite.script("hold", &format!("until [ -e '{}' ]; do sleep 0.05; done", suite.path("go").display()));
    let steps = format!("{{ print = '6 * 7', value = '42' }}, {{ shell = ['{hold}'], timeout = 100 }}");
    suite.scenario("a", &format!("debugger-args = ['-ex', 'set confirm on']\nsteps = [{steps}]"));
    let mut terminal = start(&suite, &["-v"]);
    terminal.shows("\n(gdb) print 6 * 7\r\n$1 = 42\r\nPASS: scenarios/a.exp: print 6 * 7\r\n").shows("/hold\r\n");
    suite.write("go", "");
    terminal.finish().exits(0).omits("start-up-command").omits("\x1b[2K");

    suite.scenario("b", "interpreter = 'mi'\nsteps = [{ command = '-data-evaluate-expression 5', expect = '5' }]");
    let output = Output::of(suite.command(&["run"]).env("WAVETEST_VERBOSE", "1")).exits(0).omits("features=");
    assert!(output.stderr.contains("a | $1 = 42\n") && output.stderr.contains("b | ^done,value=\"5\"\n"), "{output:?}");
    assert!(!output.stdout.contains("(gdb)"));
}

#[test]
fn debug_hands_over_at_the_first_failure_with_editing_questions_and_ctrl_c() {
    let suite = Suite::with(FAILS_IN_ADD);
    let mut terminal = start(&suite, &["--debug", "--max-test-time", "0.001", "--retries", "2"]);
    terminal.shows("FAIL: print counter").shows("the value is different").shows(YOURS);
    // Ctrl-A goes to the start of the line, and the up arrow recalls it.
    enter(&mut terminal, "counter += 100\x01print \r").shows(" = 117");
    enter(&mut terminal, "\x1b[A\r").shows(" = 217");
    enter(&mut terminal, "dropped\x03");
    enter(&mut terminal, "run linger\r").shows("Start it from the beginning? (y or n)").types("y\r");
    terminal.shows("lingering").types("\x03").shows("received signal SIGINT");
    enter(&mut terminal, "\x04");
    let output = terminal.finish().exits(1).says("1 test: 1 failed").omits("Undefined command");
    assert_eq!(output.stdout.matches(YOURS).count(), 1);
    assert_eq!(suite.statuses(), "PASS XFAIL FAIL UNRESOLVED");
    assert!(suite.result("t")["attempts"].as_array().unwrap().len() == 1 && processes_in(&suite.root).is_empty());
}

#[test]
fn debug_hands_over_a_debugger_that_hangs_in_either_interpreter() {
    for interpreter in ["cli", "mi"] {
        let suite = Suite::with(&format!(
            "program = 'sample.c'\nargs = ['linger']\ninterpreter = '{interpreter}'
             steps = [{{ run-to = 'linger' }}, {{ continue-to = 'add', timeout = 1 }}]"
        ));
        let mut terminal = start(&suite, &["--debug"]);
        terminal.shows("timed out").shows(YOURS);
        if interpreter == "mi" {
            terminal.shows(EDITING);
        }
        terminal.types("\x03").shows("SIGINT");
        terminal.types("backtrace\r").shows(" in linger () at sample.c");
        terminal.types("quit\r").finish().exits(1);
        assert_eq!(suite.statuses(), "PASS FAIL UNRESOLVED");
    }
}

#[test]
fn the_terminal_is_restored_after_a_signal_and_after_the_debuggers_death() {
    let suite = Suite::with(FAILS_IN_ADD);
    for signal in [Signal::SIGTERM, Signal::SIGQUIT] {
        let mut terminal = start(&suite, &["--debug"]);
        enter(terminal.shows(YOURS), "half a li").shows("li");
        kill(Pid::from_raw(terminal.child.id() as i32), signal).unwrap();
        terminal.finish().exits(128 + signal as i32);
        eventually("all are dead", || processes_in(&suite.root).is_empty());
    }

    // The debugger dies while the next line is being edited.
    let mut terminal = start(&suite, &["--debug"]);
    let when_told = format!("until [ -e {} ]; do sleep 0.05; done", suite.path("go").display());
    enter(terminal.shows(YOURS), &format!("shell ({when_told}; kill -9 $PPID) &\r"));
    enter(&mut terminal, "");
    suite.write("go", "");
    terminal.finish().exits(1).says("SIGKILL");
}

#[test]
fn debug_is_refused_where_it_cannot_work() {
    let suite = Suite::with("steps = [{ assert = 'true' }]");
    suite.run(&["--debug"]).exits(2).says("--debug needs a terminal");
    start(&suite, &["--debug"]).finish().exits(0).omits(YOURS);
    suite.run(&["--debug", "--build-only"]).exits(2).says("--debug needs a live debugger");
    suite.scenario("u", "steps = [{ assert = 'true' }]");
    start(&suite, &["--debug"]).finish().exits(2).says("--debug runs one test, but 2 are selected: t, u");
}

#[test]
fn quit_ends_a_debugger_that_never_comes_back_and_the_test_is_not_green() {
    let suite = Suite::with("steps = [{ print = '1', value = '2' }, { print = '3', value = '4' }]");
    suite.write("known.toml", "[[failures]]\ntest = 't'\nreason = 'a bug'\nsteps = ['print 1']");
    for (command, ending) in [("set prompt x> \r", "quit\r"), ("shell sleep 1000\r", "\x04")] {
        let mut terminal = start(&suite, &["--debug", "--known-failures", "known.toml", "--repeat", "3", "-j2"]);
        enter(terminal.shows(YOURS), command).shows(NOT_EDITING);
        let output = terminal.types(ending).finish().exits(1).says("still busy, so it is ended");
        assert_eq!(output.stdout.matches(YOURS).count(), 1);
    }
}
