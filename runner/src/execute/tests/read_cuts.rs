//! No way of cutting a debugger's output into reads changes a verdict or a capture.

use crate::build::request::Request;
use crate::debugger::framing::Framer;
use crate::debugger::transcript::{Launch, Setting, Transcript};
use crate::debugger::{Channel, Event, Input, SessionError};
use crate::diagnostics::source::Source;
use crate::execute::{Context, World};
use crate::matching::matcher::Matcher;
use crate::plan::suite::Suite;
use crate::plan::test::expand;
use crate::process::Exit;
use crate::results::{Failure, Status, StepResult};
use crate::scenario::load;
use crate::target::config::Config;
use crate::test_support::seeded;
use proptest::prelude::*;
use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

const SECRET: &str = "123456789012";

/// Pieces of output, among them halves of characters, of line ends and of what marks a prompt.
const PIECES: &[&[u8]] = &[
    b"row 1",
    b"row 23\n",
    b"row 4\n",
    b"5",
    b"\n",
    b"\r\n",
    b"\r",
    b"stop\n",
    b"(gdb) ",
    b"(gdb) \n",
    b"^done\n",
    b"Quit? (y or n) ",
    b">",
    b"\x1e[123",
    b"\xe2\x88\x80",
    b"\xe2\x88",
    b"\xff",
    b"$1 = 7\n",
    b" ",
];

/// Each `todo` puts what was captured into a result.
const STEPS: &str = r#"steps = [
  { command = "a", expect = 'row (?<id>\d+)', collect = "rows" },
  { todo = "${rows | default('')}" },
  { command = "b", cases = [{ expect = '(?s)\A(?<whole>.*)\z' }] },
  { todo = "${whole}" },
  { print = "c", value = "7" },
  { command = "d", no-wait = true },
  { wait = 'row (?<id>\d+)$', count = 2, collect = "rows" },
  { todo = "${rows}" },
  { wait = '(?<lines>(?:row \d+\n)+|stop)', forbid = '∀' },
  { todo = "${lines | default('')}" },
  { quiet = 1, forbid = 'stop' },
  { command = "e", expect = 'row', count = { max = 1 } },
]"#;

/// What a debugger says to each command: before its prompt, and after.
type Replies = Vec<(Vec<u8>, Vec<u8>)>;

/// Its output is fixed, and arrives in reads of the given sizes.
#[derive(Clone)]
struct Script {
    replies: Replies,
    sizes: Vec<usize>,
}

struct Scripted {
    replies: VecDeque<(Vec<u8>, Vec<u8>)>,
    sizes: Box<dyn Iterator<Item = usize>>,
    is_mi: bool,
    serial: usize,
    has_quit: bool,
    unread: VecDeque<u8>,
    framer: Framer,
}

impl Channel for Scripted {
    fn send(&mut self, input: &Input, _: Instant) -> Result<(), SessionError> {
        let reply = matches!(input, Input::Line(_)).then(|| self.replies.pop_front()).flatten();
        let (before, after) = reply.unwrap_or_default();
        self.serial += 1;
        self.has_quit |= matches!(input, Input::Quit | Input::Terminate);
        let (accepted, prompt) = match self.is_mi {
            true => ("", format!("\n{SECRET}{:08}^done\n(gdb) \n", self.serial)),
            false => ("\x1b[?2004l\r", format!("\x1b[?2004h\x1e[{SECRET}](gdb) ")),
        };
        let accepted = if matches!(input, Input::Line(_)) { accepted } else { "" };
        if !self.has_quit {
            self.unread.extend([accepted.into(), before, prompt.into_bytes(), after].concat());
        }
        Ok(())
    }

    fn waiting(&mut self) -> Vec<Event> {
        self.framer.push(&self.unread.drain(..).collect::<Vec<_>>());
        std::iter::from_fn(|| self.framer.pop()).collect()
    }

    fn next(&mut self, _: Instant) -> Result<Event, SessionError> {
        loop {
            if let Some(event) = self.framer.pop() {
                return Ok(event);
            }
            if self.unread.is_empty() {
                self.framer.flush();
                let exit = self.has_quit.then_some(Event::Exited(Exit::Code(0)));
                return self.framer.pop().or(exit).ok_or(SessionError::TimedOut);
            }
            let size = self.sizes.next().unwrap().min(self.unread.len());
            self.framer.push(&self.unread.drain(..size).collect::<Vec<_>>());
        }
    }
}

impl World for Script {
    fn setting(&self) -> Setting {
        Setting::default()
    }

    fn start_debugger(&mut self, _: &Launch, is_mi: bool) -> Result<Box<dyn Channel>, SessionError> {
        let prompt = if is_mi { "(gdb) \n".to_string() } else { format!("\x1e[{SECRET}](gdb) ") };
        Ok(Box::new(Scripted {
            replies: self.replies.clone().into(),
            sizes: Box::new(self.sizes.clone().into_iter().cycle()),
            unread: prompt.bytes().collect(),
            is_mi,
            serial: 0,
            has_quit: false,
            framer: Framer::new(SECRET, is_mi),
        }))
    }

    fn build(&mut self, _: &Request) -> Result<String, Failure> {
        unreachable!()
    }

    fn shell(&mut self, _: &Launch, _: Duration) -> (String, Result<Exit, SessionError>) {
        unreachable!()
    }

    fn spawn(&mut self, _: &Launch, _: Option<&Matcher>, _: Duration) -> (String, Result<i32, SessionError>) {
        unreachable!()
    }

    fn stop(&mut self, _: i32) {}

    fn write(&mut self, _: &crate::debugger::transcript::Written) -> Result<(), SessionError> {
        unreachable!()
    }

    fn finish(&mut self) -> bool {
        true
    }
}

fn verdicts(interpreter: &str, replies: &Replies, sizes: Vec<usize>) -> Vec<(Status, Option<String>)> {
    static SUITE: LazyLock<Suite> = LazyLock::new(|| Suite {
        root: "/".into(),
        testsuite: None,
        config_text: String::new(),
        config: Config::load(None).unwrap(),
    });
    let file = load::scenario(&Source::new("t", format!("interpreter = '{interpreter}'\n{STEPS}")));
    let test = &expand(&SUITE, &Arc::default(), "t", &Arc::new(file.whole().unwrap()), &[]).unwrap()[0];
    let context = Context {
        suite: &SUITE,
        target: &SUITE.config.targets["host"],
        timeout_factor: 1.0,
        blessings: None,
        has_known_steps: false,
    };
    let results = crate::execute::run(
        context,
        test,
        &mut Script { replies: replies.clone(), sizes },
        &Transcript::new(std::io::sink()),
    );
    results.into_iter().map(|StepResult { status, reason, .. }| (status, reason)).collect()
}

fn output() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(prop::sample::select(PIECES), 0..24).prop_map(|pieces| pieces.concat())
}

#[test]
fn the_scenario_can_run_to_its_end() {
    let replies = ["row 1\n", "", "$1 = 7\n", "row 1\nrow 2\nstop\n", ""].map(|text| (text.into(), Vec::new()));
    for interpreter in ["cli", "mi"] {
        let results = verdicts(interpreter, &replies.to_vec(), vec![1]);
        assert_eq!(results.iter().filter(|(status, _)| *status == Status::Pass).count(), 7, "{results:?}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_cut_changes_a_verdict(
        interpreter in prop::sample::select(&["cli", "mi"][..]),
        replies in prop::collection::vec((output(), output()), 5),
        sizes in prop::collection::vec(1..24_usize, 1..8),
    ) {
        prop_assert_eq!(verdicts(interpreter, &replies, sizes), verdicts(interpreter, &replies, vec![usize::MAX]));
    }
}
