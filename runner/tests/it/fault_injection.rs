//! Seeded faults at any byte of a real debugger's output, put there by `fixtures/fault_proxy.c`.
//!
//! `FAULTS=20000` sets how many there are, and `FAULT_SEED` where they fall. A test's name holds its
//! fault, as in `t[fault=kill 512]`.

use crate::support::{Suite, project};
use std::collections::BTreeSet;
use std::process::Command;

/// It is linked statically, so that the debugger reads no library.
const PROGRAM: &str = r#"#include <unistd.h>
int seen;
void tick(int n) { seen = n; }
int main(void) {
  tick(1);
  write(1, "between\n", 8);
  tick(2);
  write(1, "no newline", 10);
  _exit(3);
}
"#;

/// Stands in for GDB's own Python scripts, which take a third of its start-up. Every hook does nothing.
const PYTHON_MODULE: &str = "from _gdb import *
def __getattr__(name):
    if name.startswith('_') and not name.startswith('__'):
        return lambda *_: None
    raise AttributeError(name)
";

const CLI_STEPS: &str = r#"
  { command = "define twice\nprint 2 * $arg0\nend", expect = 'Type commands' },
  { break = "tick" },
  { command = "run", no-wait = true },
  { wait = 'tick \(n=1\)' },
  { command = "continue &", expect = 'Continuing' },
  { command = "twice 4", value = "8" },
  { wait = '^between$' },
  { wait = 'tick \(n=2\).*\n\d+\t.*' },
  { print = "seen", value = "1", forbid = 'tick|between' },
  { command = "delete", answer = "y" },
  { continue-to-exit = 3, expect = 'no newline' },
"#;

const MI_STEPS: &str = r#"
  { command = "define twice\nprint 2 * $arg0\nend", expect = 'done' },
  { run-to = "tick" },
  { command = "-break-insert tick", expect = '^\^done,bkpt' },
  { command = "-exec-continue" },
  { command = "twice 4", expect = '= 8', forbid = 'error' },
  { wait = '^between$' },
  { wait = '^\*stopped.*value="2"' },
  { print = "seen", value = "1", forbid = 'tick|between' },
  { command = "-break-delete 2" },
  { continue-to-exit = 3, expect = 'no newline' },
"#;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect("a number"))
}

struct Bench {
    suite: Suite,
    interpreter: &'static str,
    steps: &'static str,
    /// Of the debugger's output when nothing is done to it.
    length: u64,
    random: u64,
}

/// One test's name and how it came out.
struct Tested {
    name: String,
    outcome: String,
    statuses: Vec<String>,
}

impl Bench {
    fn new(interpreter: &'static str, steps: &'static str) -> Self {
        let suite = Suite::new();
        let (source, proxy) = (project().join("runner/tests/fixtures/fault_proxy.c"), suite.path("proxy"));
        assert!(Command::new("gcc").arg(source).arg("-o").arg(proxy).status().unwrap().success());
        suite.write("programs/p.c", PROGRAM).write("wavetest.toml", "targets.host.wrapper = ['${suite}/proxy']");
        suite.write("programs/data/python/gdb/__init__.py", PYTHON_MODULE);
        Self { suite, interpreter, steps, length: 0, random: setting("FAULT_SEED", 1) }
    }

    /// `count` different faults, of each kind in turn.
    fn faults(&mut self, kinds: &[&str], count: u64) -> Vec<String> {
        let mut faults = BTreeSet::new();
        let most = kinds.len() as u64 * self.length;
        for kind in kinds.iter().cycle() {
            if faults.len() as u64 >= count.min(most) {
                break;
            }
            self.random = self.random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            faults.insert(format!("{kind} {}", (self.random >> 33) % (self.length + 1)));
        }
        faults.into_iter().collect()
    }

    fn run(&self, faults: &[String], options: &[&str]) -> Vec<Tested> {
        let Self { suite, interpreter, steps, .. } = self;
        let mut tested = Vec::new();
        for batch in faults.chunks(500) {
            let scenario = format!(
                r#"program = "p.c"
                flags = ["-static"]
                interpreter = "{interpreter}"
                debugger-args = ["--data-directory=${{programs}}/data", "-iex", "set auto-load off", "-ex", "set startup-with-shell off"]
                matrix.fault = {batch:?}
                env = {{ FAULT = "${{fault}}", FAULT_LOG = {:?} }}
                steps = [{steps} {{ print = "555444332 + 1", value = "555444333" }}]"#,
                suite.root
            );
            let output = suite.scenario("t", &scenario).run(options);
            assert!(output.code <= 1, "{}", output.text());
            let text = |value: &serde_json::Value| value.as_str().unwrap().to_string();
            for test in suite.results()["tests"].as_array().unwrap() {
                let steps = test["attempts"][0]["steps"].as_array().unwrap();
                let statuses = steps.iter().map(|step| text(&step["status"])).collect();
                tested.push(Tested { name: text(&test["name"]), outcome: text(&test["outcome"]), statuses });
            }
        }
        assert_eq!(tested.len(), faults.len());
        tested
    }

    fn check(mut self, harmful_kinds: &[&str]) {
        let count = setting("FAULTS", 240) / 2;
        let clean = self.run(&["none 0".to_string()], &["--timeout-factor", "3"]).remove(0);
        assert_eq!(clean.outcome, "passed", "{}", self.suite.out("gdb.log"));
        self.length = self.suite.read("length").parse().unwrap();

        let harmless = self.faults(&["delay", "split"], count / 4);
        for test in self.run(&harmless, &["--timeout-factor", "3"]) {
            assert_eq!(test.statuses, clean.statuses, "{} changed the verdict", test.name);
        }
        let stalls = self.faults(&["stall"], count / 20);
        let harmful = self.faults(harmful_kinds, count - (harmless.len() + stalls.len()) as u64);
        // These wait for a timeout, so many run at once.
        let stalled = self.run(&stalls, &["--timeout-factor", "0.3", "-j", "12"]);
        for test in self.run(&harmful, &["-j", "4"]).into_iter().chain(stalled) {
            assert_eq!(test.outcome, "failed", "{} was not noticed", test.name);
        }
        println!("{} faults in {} bytes", harmless.len() + stalls.len() + harmful.len(), self.length);
    }
}

#[test]
fn on_the_command_line_no_fault_is_green_and_no_delay_is_red() {
    Bench::new("cli", CLI_STEPS).check(&["kill", "cut", "error", "warning", "segv", "exit"]);
}

#[test]
fn under_mi_no_fault_is_green_and_no_delay_is_red() {
    Bench::new("mi", MI_STEPS).check(&["kill", "cut", "error", "warning", "segv", "exit", "record"]);
}
