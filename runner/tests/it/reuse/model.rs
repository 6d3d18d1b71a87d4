//! Seeded sequences of editing, running, interrupting, resuming, rerunning, replaying and merging.
//! Each result is that of a fresh run, which a small model foretells, or is a refusal.
//!
//! `MODEL_SEEDS=200 cargo test --test it reuse::model` runs more of them.

use crate::support::{Output, Suite, eventually, processes_in, signal};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::collections::BTreeMap;

const TESTS: [&str; 3] = ["built", "expected", "variable"];

/// Each thing that a result depends on is 10 or 11.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Input {
    Header,
    BuiltCheck,
    ExpectedFile,
    Variable,
    VariableCheck,
    /// With 11, the debugger prints in hex.
    Debugger,
}

#[derive(Debug, Clone)]
enum Action {
    Edit(Input),
    Run,
    /// A run with these options gets this signal when this test starts.
    Interrupt {
        option: Option<&'static str>,
        signal: i32,
        test: &'static str,
    },
    Resume,
    RerunFailed,
    RerunOne(&'static str),
    Replay(Option<Input>),
    /// Perhaps with an edit between the two shards.
    Merge(Option<Input>),
}

fn input() -> impl Strategy<Value = Input> {
    use Input::*;
    prop::sample::select(vec![Header, BuiltCheck, ExpectedFile, Variable, VariableCheck, Debugger])
}

fn action() -> impl Strategy<Value = Action> {
    let test = || prop::sample::select(TESTS.to_vec());
    let option = prop::sample::select(vec![None, Some("--resume"), Some("--rerun-failed")]);
    let signals = prop::sample::select(vec![libc::SIGTERM, libc::SIGKILL]);
    prop_oneof![
        6 => input().prop_map(Action::Edit),
        1 => Just(Action::Run),
        2 => (option, signals, test()).prop_map(|(option, signal, test)| Action::Interrupt { option, signal, test }),
        3 => Just(Action::Resume),
        3 => Just(Action::RerunFailed),
        1 => test().prop_map(Action::RerunOne),
        1 => prop::option::of(input()).prop_map(Action::Replay),
        1 => prop::option::of(input()).prop_map(Action::Merge),
    ]
}

struct Model {
    suite: Suite,
    edited: BTreeMap<Input, bool>,
    hook: String,
}

impl Model {
    fn new() -> Self {
        let suite = Suite::new();
        let hook = suite.script("hook", r#"cd "${0%/*}"; [ ! -e "stop-$1" ] || { touch reached; sleep 1000; }"#);
        suite.write("wavetest.toml", "defaults.pass-env = ['MODE']\ndefaults.timeout = 1000");
        suite.write("programs/p.c", "#include \"p.h\"\nint value = V;\nint main(void) { return 0; }\n");
        let model = Self { suite, edited: BTreeMap::new(), hook };
        model.write_files();
        model.write_debugger();
        model
    }

    fn value(&self, input: Input) -> u8 {
        10 + u8::from(self.edited.get(&input) == Some(&true))
    }

    fn edit(&mut self, input: Input) {
        *self.edited.entry(input).or_default() ^= true;
        if input == Input::Debugger { self.write_debugger() } else { self.write_files() }
    }

    fn write_debugger(&self) {
        let radix = if self.value(Input::Debugger) == 10 { 10 } else { 16 };
        self.suite.script("gdb", &format!("exec gdb -iex 'set output-radix {radix}' \"$@\""));
    }

    fn write_files(&self) {
        let scenario = |name: &str, head: &str, step: String| {
            self.suite
                .scenario(name, &format!("{head}\nsteps = [{{ shell = ['{}', '{name}'] }}, {{ {step} }}]", self.hook));
        };
        scenario("built", "program = 'p.c'", format!("print = 'value', value = '{}'", self.value(Input::BuiltCheck)));
        scenario("expected", "", "shell = ['echo', '10'], expect-file = 'x.txt'".to_string());
        scenario(
            "variable",
            "",
            format!("shell = ['printenv', 'MODE'], expect = '{}'", self.value(Input::VariableCheck)),
        );
        self.suite.write("programs/p.h", format!("#define V {}\n", self.value(Input::Header)));
        self.suite.write("expected/x.txt", format!("{}\n", self.value(Input::ExpectedFile)));
    }

    /// Whether each of `TESTS` passes in a fresh run.
    fn passes(&self) -> [bool; 3] {
        [
            self.value(Input::Header) == self.value(Input::BuiltCheck) && self.value(Input::Debugger) == 10,
            self.value(Input::ExpectedFile) == 10,
            self.value(Input::Variable) == self.value(Input::VariableCheck),
        ]
    }

    fn command(&self, arguments: &[&str]) -> std::process::Command {
        let mut command = self.suite.command(&["run"]);
        command.args(arguments).env("MODE", self.value(Input::Variable).to_string()).env_remove("WAVETEST_DEBUGGER");
        command
    }

    fn run(&self, arguments: &[&str]) -> Output {
        Output::of(&mut self.command(arguments))
    }

    fn passed_in(&self, folder: &str) -> Vec<bool> {
        let results: serde_json::Value =
            serde_json::from_str(&self.suite.read(&format!("{folder}/results.json"))).unwrap();
        results["tests"].as_array().unwrap().iter().map(|test| test["outcome"] == "passed").collect()
    }

    #[track_caller]
    fn assert_result(&self, output: Output, folder: &str, passes: [bool; 3]) {
        let output = output.exits(i32::from(passes.contains(&false)));
        assert_eq!(self.passed_in(folder), passes, "{}", output.text());
    }

    fn interrupt(&self, option: Option<&str>, number: i32, test: &str) {
        let (stop, reached) = (format!("stop-{test}"), self.suite.path("reached"));
        self.suite.write(&stop, "");
        let mut runner = self.command(&[option.unwrap_or("--debugger=./gdb")]).spawn().unwrap();
        eventually("the test starts or the run ends", || reached.exists() || runner.try_wait().unwrap().is_some());
        if reached.exists() {
            signal(runner.id(), number);
        }
        Output::wait(runner);
        eventually("all are dead", || processes_in(&self.suite.root).is_empty());
        std::fs::remove_file(self.suite.path(&stop)).unwrap();
        let _ = std::fs::remove_file(reached);
    }

    /// Only the checks are judged anew. A changed program is refused, and the rest is as recorded.
    fn replay(&mut self, edit: Option<Input>) {
        self.run(&["--debugger=./gdb", "--out=night"]);
        let recorded = self.passes();
        edit.into_iter().for_each(|input| self.edit(input));
        let passes = match edit {
            Some(Input::Header) => [false, recorded[1], recorded[2]],
            Some(Input::Debugger | Input::Variable) => recorded,
            _ => self.passes(),
        };
        self.assert_result(self.run(&["--replay=night", "--out=replayed"]), "replayed", passes);
    }

    fn merge(&mut self, edit: Option<Input>) {
        self.run(&["--debugger=./gdb", "--shard=1/2", "--out=1"]);
        edit.into_iter().for_each(|input| self.edit(input));
        self.run(&["--debugger=./gdb", "--shard=2/2", "--out=2"]);
        let merge = || self.suite.wavetest(&["merge", "1", "2", "--out", "target/wavetest"]);
        if edit.is_some() {
            merge().exits(2);
            self.run(&["--resume", "--out=1"]);
        }
        self.assert_result(merge(), "target/wavetest", self.passes());
    }

    fn apply(&mut self, action: Action) {
        let whole_run =
            |model: &Self, option| model.assert_result(model.run(&[option]), "target/wavetest", model.passes());
        match action {
            Action::Edit(input) => self.edit(input),
            Action::Run => whole_run(self, "--debugger=./gdb"),
            Action::Resume => whole_run(self, "--resume"),
            Action::RerunFailed => whole_run(self, "--rerun-failed"),
            Action::Interrupt { option, signal, test } => self.interrupt(option, signal, test),
            Action::RerunOne(test) => {
                let output = self.run(&["--rerun-failed", "--exact", test]);
                assert!(output.code == 1 || output.code == 0 && self.passes() == [true; 3], "{}", output.text());
            }
            Action::Replay(edit) => self.replay(edit),
            Action::Merge(edit) => self.merge(edit),
        }
    }
}

fn config() -> Config {
    let cases = std::env::var("MODEL_SEEDS").map_or(4, |count| count.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, max_shrink_iters: 0, ..Config::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_result_is_that_of_a_fresh_run_or_a_refusal(actions in prop::collection::vec(action(), 14)) {
        let mut model = Model::new();
        for action in [Action::Run].into_iter().chain(actions).chain([Action::Resume]) {
            model.apply(action);
        }
    }
}
