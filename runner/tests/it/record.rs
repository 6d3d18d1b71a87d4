//! `wavetest record`, from a pipe and on a terminal.

use crate::support::{Output, Suite, eventually, processes_in, with_long_enough_timeout};
use rexpect::session::PtySession;
use std::io::Write;
use std::process::Stdio;

const SAVE: [&str; 3] = ["record", "--save", "scenarios/t.toml"];

fn record(suite: &Suite, arguments: &[&str], commands: &str) -> Output {
    let mut child = suite.command(&SAVE).args(arguments).stdin(Stdio::piped()).spawn().unwrap();
    // It may refuse before it reads.
    let _ = child.stdin.take().unwrap().write_all(commands.as_bytes());
    Output::wait(child)
}

#[track_caller]
fn assert_holds(suite: &Suite, steps: &[&str]) {
    let text = suite.read("scenarios/t.toml");
    steps.iter().for_each(|step| assert!(text.contains(step), "no {step} in:\n{text}"));
    assert!(!text.contains("/tmp") && !text.contains("0x5555") && !text.contains("LWP"), "{text}");
}

fn starter() -> Suite {
    let suite = Suite::new();
    suite.wavetest(&["init"]).exits(0);
    suite
}

#[test]
fn a_c_session_becomes_short_steps_that_notice_changed_values() {
    let suite = Suite::named("c++ (x)");
    let commands = "\u{feff}# The first call.\r\nb add\r\nb sample.c:28\n\nrun\np counter\np/x counter\np &counter\n\
                    prnt typo\nbt\nfinish\nc\ndelete 1\nc\np argv[0]\nc\nquit\nprint 'never sent'\n";
    record(&suite, &["programs/sample.c", "--", "9"], commands).exits(0).says("steps passed").omits("never sent");
    insta::assert_snapshot!(suite.read("scenarios/t.toml"));
    suite.wavetest(&["check", "--deny-warnings"]).exits(0);
    suite.run(&["--cache", "another cache"]).exits(0);

    suite.edit("programs/sample.c", "START 17", "START 170").run(&[]).exits(1);
    let failed: Vec<_> = suite.sum().into_iter().filter(|line| line.starts_with("FAIL")).collect();
    assert_eq!(failed, ["FAIL: print counter", "FAIL: print/x counter", "FAIL: finish", "FAIL: continue to exit"]);
}

#[test]
fn a_hip_session_leaves_out_threads_and_the_runtime() {
    let suite = starter();
    let commands = "start\nbreak square if number == 3\ncontinue\nbt\ninfo threads\nnext\nprint result\ncontinue\n";
    record(&suite, &["square.hip"], commands).exits(0);
    assert_holds(&suite, &[r#"{ run-to = "main" }"#, r#"continue-to = "square""#, r#"print = "result", value = "9""#]);
    assert!(!suite.read("scenarios/t.toml").contains("hip_host"));
    suite.run(&["--exact", "t", "--repeat", "3"]).exits(0);
    suite.edit("programs/square.hip", "number * number", "number + number").run(&["--exact", "t"]).exits(1);
}

#[test]
fn non_stop_hits_are_counted_in_any_order() {
    let suite = starter();
    let commands = "set non-stop on\nbreak square\nrun &\ninfo threads\ndelete 1\ncontinue -a\n";
    record(&suite, &["square.hip", "--define", "BLOCKS=3"], commands).exits(0);
    assert_holds(&suite, &[r#"{ wait = "Breakpoint .*[ :]square[ <(]", count = 3 }"#, "the sum is 14"]);
    suite.run(&["--exact", "t", "--repeat", "3"]).exits(0);
    suite.run(&["--exact", "t", "--define", "BLOCKS=4"]).exits(1);
}

#[test]
fn background_commands_wait_for_what_they_cause() {
    let suite = Suite::new();
    let commands = "break linger\nrun &\nnext &\ncontinue &\ninterrupt\nprint counter\nbt\n";
    record(&suite, &["sample.c", "--", "linger"], commands).exits(0);
    assert_holds(
        &suite,
        &[r#"{ wait = "^total 23$" }"#, r#"wait = "^lingering$""#, r#"wait = "received signal SIGINT""#],
    );
    assert!(!suite.read("scenarios/t.toml").contains("sleep"));
}

#[test]
fn a_later_stop_is_not_taken_for_a_background_commands() {
    let suite = Suite::new();
    record(&suite, &["sample.c"], "break add\nrun &\ndefine onward\ncontinue\nend\nonward\n").exits(0);
    assert_holds(&suite, &[r#"command = "onward", expect = ["#, "amount=2"]);
}

#[test]
fn questions_and_blocks_are_kept_with_their_commands() {
    let suite = Suite::new();
    let commands =
        "break nosuch\nn\nbreak later\ndefine twice\nprint 2 * $arg0\nend\ntwice 21\ndelete\necho ${x} $\\n\n";
    record(&suite, &["sample.c"], commands).exits(0);
    assert_holds(
        &suite,
        &[
            r#"command = "break nosuch", answer = "n""#,
            r#"break = "later", expect = "pending""#,
            "define twice\nprint 2 * $arg0\nend",
            r#"command = "twice 21", value = "42""#,
            r#"command = "delete", answer = "y""#,
            "echo $${x}",
        ],
    );
}

#[test]
fn a_programs_own_words_for_its_pid_and_its_unfinished_line_hold() {
    let suite = Suite::new();
    let source = "#include <stdio.h>\n#include <unistd.h>\nint main() {\n\
                  printf(\"I am %d\\n\", getpid());\nprintf(\"result %d\", 39);\n}\n";
    suite.write("programs/own.c", source);
    record(&suite, &["own.c"], "break 5\nrun\n").exits(0);
    assert_holds(&suite, &["^I am ${re.decimal}$"]);
    record(&suite, &["own.c", "--force"], "start\ncontinue\n").exits(0);
    suite.edit("programs/own.c", "39", "390").run(&[]).exits(1);
}

#[test]
fn what_is_saved_but_does_not_hold_is_reported() {
    let suite = Suite::new();
    record(&suite, &["sample.c"], "shell date +%s%N\n").exits(1).says("failed when run again");
    record(&suite, &["sample.c", "--force", "--no-rerun"], "shell date +%s%N\n").exits(0);
}

#[test]
fn a_session_that_is_cut_short_keeps_its_earlier_steps() {
    let cases = [("shell kill -KILL $PPID", "the debugger was killed"), ("define unfinished", "the input ended")];
    for (last, cause) in cases {
        let suite = Suite::new();
        record(&suite, &["sample.c"], &format!("print 1\n{last}\n")).exits(1).says(cause);
        assert!(!suite.read("scenarios/t.toml").contains(last));
        suite.run(&[]).exits(0);
        assert_eq!(suite.sum(), ["PASS: print 1"]);
    }
}

#[test]
fn a_session_that_hangs_keeps_its_earlier_steps() {
    with_long_enough_timeout(|seconds| {
        let suite = Suite::new();
        let output = record(&suite, &["sample.c", "--timeout", &seconds.to_string()], "print 1\nshell sleep 600\n");
        output.code == 1
            && output.text().contains(&format!("no prompt came within {seconds}s"))
            && suite.run(&["--timeout-factor", "60"]).code == 0
            && suite.sum() == ["PASS: print 1"]
    });
}

#[test]
fn overwrites_nothing_without_force_or_without_a_session() {
    let suite = Suite::with("mine");
    record(&suite, &["sample.c"], "print 1\n").exits(2).says("--force").omits("(gdb)");
    record(&suite, &["sample.c", "--force"], "").exits(2).says("nothing was saved");
    record(&suite, &["nosuch.c", "--force"], "print 1\n").exits(2).says("there is no file nosuch.c");
    suite.write("outside.c", "int main() {}").write("programs/broken.c", "int main( {");
    record(&suite, &["outside.c", "--force"], "print 1\n").exits(2).says("copy outside.c there");
    record(&suite, &["broken.c", "--force"], "print 1\n").exits(2).says("the build failed").says("broken.c:1");
    assert_eq!(suite.read("scenarios/t.toml"), "mine");
    record(&suite, &["sample.c", "--force"], "print 1\n").exits(0);
    assert_holds(&suite, &[r#"{ print = "1", value = "1" }"#]);
}

struct Terminal(PtySession);

impl Terminal {
    fn start(suite: &Suite, arguments: &[&str]) -> Self {
        let mut command = suite.command(&SAVE);
        command.args(arguments).env("TERM", "xterm").env("TMPDIR", &suite.root);
        command.stdin(Stdio::inherit()).stdout(Stdio::inherit()).stderr(Stdio::inherit());
        Self(rexpect::session::spawn_command(command, Some(120_000)).unwrap())
    }

    /// Gives what was shown before `cue`.
    fn after(&mut self, cue: &str, keys: &str) -> String {
        let shown = self.0.exp_string(cue).unwrap();
        self.0.send(keys).and_then(|_| self.0.flush()).unwrap();
        shown
    }

    /// Types at the next prompt, which the line editor begins by turning bracketed paste on.
    fn enter(&mut self, keys: &str) -> String {
        self.after("\x1b[?2004h", keys)
    }
}

#[test]
fn a_terminal_has_line_editing_and_ctrl_c() {
    let suite = Suite::new();
    let mut terminal = Terminal::start(&suite, &["sample.c", "--", "linger"]);
    terminal.enter("rint 40\x01p\x05 + 2\r");
    terminal.enter("\x1b[A\x7f3\r");
    terminal.enter("abandoned\x03");
    terminal.enter("start\r");
    terminal.enter("next\r");
    terminal.enter("\r");
    terminal.enter("continue\r");
    terminal.after("lingering", "\x03");
    terminal.enter("print &counter\r");
    let shown = terminal.enter("");
    let address = shown.split_whitespace().find(|word| word.starts_with("0x")).unwrap();
    terminal.after("(gdb) ", &format!("x/d {address}\r"));
    terminal.enter("\x04");
    terminal.after("steps passed", "");
    assert_holds(
        &suite,
        &[
            r#"{ print = "40 + 2", value = "42" }"#,
            r#"{ print = "40 + 3", value = "43" }"#,
            r#"{ command = "continue", no-wait = true }"#,
            r#"{ wait = "^lingering$" }"#,
            r#"{ interrupt = true, expect = "received signal SIGINT" }"#,
            r#"command = "x/d ${address1}""#,
        ],
    );
    let text = suite.read("scenarios/t.toml");
    assert!(text.matches(r#"command = "next""#).count() == 2 && !text.contains("abandoned"), "{text}");
}

#[test]
fn a_signal_saves_the_session_and_leaves_nothing_running() {
    let suite = Suite::new();
    let mut terminal = Terminal::start(&suite, &["sample.c"]);
    terminal.enter("start\r");
    terminal.enter("");
    terminal.0.process_mut().signal(nix::sys::signal::SIGTERM).unwrap();
    terminal.after("saved scenarios/t.toml", "");
    assert_holds(&suite, &[r#"{ run-to = "main" }"#]);
    eventually("all is gone", || processes_in(&suite.root).is_empty());
}
