//! `repro.sh`: a test again, with the compiler and the debugger alone.

use super::live::Live;
use crate::build::Built;
use crate::debugger::transcript::Record;
use crate::debugger::{Event, Input};
use crate::files::{self, Cannot, text_of};
use crate::process::{Invocation, shell_words};
use crate::results::layout::REPRO;
use anyhow::Result;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

struct Script {
    text: String,
    /// Paths and pids of the real run, and the shell words that stand for them.
    stand_ins: Vec<(String, String)>,
}

/// Writes the script into `folder`. `support` is where the script finds the built-in targets'
/// headers, relative to `folder`.
pub fn write(folder: &Path, support: &str, live: &Live, outline: &[Record]) -> Result<()> {
    let mut script = Script {
        text: include_str!("repro.sh").to_string(),
        stand_ins: vec![
            (text_of(&live.scratch), r#""$work/scratch""#.to_string()),
            (text_of(&live.builder.support), format!(r#""$here/{support}""#)),
        ],
    };
    if !live.built.is_empty() {
        script.line(format!("cd {}", shell_words(&[text_of(&live.builder.programs)])));
    }
    for built in &live.built {
        script.build(built, folder)?;
    }
    script.line(r#"cd "$work/scratch""#);
    script.session(live, outline);
    script.line("quit");
    let path = folder.join(REPRO);
    fs::write(&path, script.text)
        .and_then(|()| fs::set_permissions(&path, Permissions::from_mode(0o755)))
        .cannot("write", &path)
}

impl Script {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend([line.as_ref(), "\n"]);
    }

    /// One shell word that gives `text`, with this run's paths and pids replaced.
    fn word(&self, text: &str) -> String {
        let is_whole = |at: usize, length: usize| {
            !text[..at].ends_with(|c: char| c.is_ascii_digit())
                && !text[at + length..].starts_with(|c: char| c.is_ascii_digit())
        };
        let places = self.stand_ins.iter().filter_map(|(real, stand_in)| {
            let (at, _) = text.match_indices(real.as_str()).find(|(at, _)| is_whole(*at, real.len()))?;
            Some((at, real.len(), stand_in))
        });
        let Some((at, length, stand_in)) = places.min() else { return shell_words(&[text]) };
        let piece = |piece: &str| if piece.is_empty() { String::new() } else { self.word(piece) };
        format!("{}{stand_in}{}", piece(&text[..at]), piece(&text[at + length..]))
    }

    fn words(&self, words: &[String]) -> String {
        words.iter().map(|word| self.word(word)).collect::<Vec<_>>().join(" ")
    }

    fn command(&self, invocation: &Invocation) -> String {
        let settings: Vec<_> = invocation.env.iter().map(|(name, value)| format!("{name}={value}")).collect();
        format!("env -i {} {}", self.words(&settings), self.words(&invocation.argv))
    }

    fn build(&mut self, built: &Built, folder: &Path) -> Result<()> {
        built.needs.iter().try_for_each(|need| self.build(need, folder))?;
        let Some(real) = built.path.parent().map(text_of) else { return Ok(()) };
        if self.stand_ins.iter().any(|(known, _)| *known == real) {
            return Ok(());
        }
        let number = self.stand_ins.len() - 1;
        self.stand_ins.push((real, format!(r#""$work/{number}""#)));
        self.line(format!(r#"mkdir "$work/{number}""#));
        for unit in &built.units {
            let name = format!("{number}-{}", unit.file_name().unwrap_or_default().display());
            let copy = folder.join(&name);
            files::remove(&copy)?;
            fs::hard_link(unit, &copy).or_else(|_| fs::copy(unit, &copy).map(drop)).cannot("write", &copy)?;
            self.line("# The preprocessed source, with its <<<>>> launches rewritten as C++.");
            self.line(format!(r#"cp "$here/{name}" {}"#, self.word(&text_of(unit))));
        }
        for command in &built.commands {
            self.line(self.words(command));
        }
        Ok(())
    }

    fn session(&mut self, live: &Live, outline: &[Record]) {
        let mut at_prompt = true;
        for record in outline {
            let settle = if at_prompt { "settle; " } else { "" };
            let line = match record {
                Record::Debugger(launch) => format!("start {}", self.command(&live.debugger_invocation(launch))),
                Record::Input(Input::Line(text) | Input::Answer(text)) => format!("send {}", self.word(text)),
                Record::Input(Input::Interrupt) => r#"sleep 1; kill -INT "$debugger""#.to_string(),
                Record::Waited(seconds) => format!("{settle}sleep {}", (seconds + 0.5).ceil()),
                Record::Shell(launch) => {
                    format!("{settle}{} || true", self.command(&live.invocation(launch.args.clone(), launch)))
                }
                Record::Spawn(launch) => {
                    format!("{settle}{} 3>&- &", self.command(&live.invocation(launch.args.clone(), launch)))
                }
                Record::Pid(pid) => {
                    self.stand_ins.push((pid.to_string(), format!(r#""${{pid_{pid}}}""#)));
                    format!(r#"pid_{pid}=$!; spawned="$spawned $!"; sleep 1"#)
                }
                Record::Stop(pid) => format!(r#"{settle}kill -KILL "$pid_{pid}" || true"#),
                _ => {
                    at_prompt |= *record == Record::Event(Event::Prompt);
                    continue;
                }
            };
            at_prompt &= !matches!(record, Record::Input(_));
            self.line(line);
        }
    }
}
