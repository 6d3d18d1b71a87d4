//! `repro.sh`: a test again, with the compiler and the debugger alone.

use super::copies::CopiedFolder;
use super::live::Live;
use crate::build::Built;
use crate::build::private_values::PrivateValues;
use crate::debugger::program_terminal::starts_program;
use crate::debugger::transcript::{Launch, Record};
use crate::debugger::{Event, Input};
use crate::files::{self, Cannot, text_of};
use crate::process::{Invocation, shell_words};
use crate::results::layout::REPRO;
use anyhow::Result;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

struct Script<'a> {
    text: String,
    private_values: &'a PrivateValues,
    copies: &'a [CopiedFolder],
    builds: usize,
    /// Paths and pids of the real run, and the shell words that stand for them.
    stand_ins: Vec<(String, String)>,
}

/// Writes the script into `folder`. `support` is where the script finds the built-in targets'
/// headers, relative to `folder`.
pub fn write(folder: &Path, support: &str, live: &Live, outline: &[Record]) -> Result<()> {
    let mut script = Script {
        text: include_str!("repro.sh").to_string(),
        private_values: &live.builder.private_values,
        copies: &live.copies.folders,
        builds: 0,
        stand_ins: vec![
            (text_of(&live.scratch), r#""$work/scratch""#.to_string()),
            (text_of(&live.builder.support), format!(r#""$here/{support}""#)),
        ],
    };
    let is_wrapped = !live.builder.target.test_wrapper.is_empty();
    if is_wrapped {
        script.line("# The script builds, and then starts itself again inside the test wrapper.");
        script.line(r#"if [ "${1-}" != --inside ]; then"#);
    }
    if !live.copies.built.is_empty() {
        script.line(format!("cd {}", shell_words(&[text_of(&live.builder.programs)])));
    }
    for built in &live.copies.built {
        script.build(built, folder)?;
    }
    if live.programs_link.is_some() {
        let programs = text_of(&live.builder.programs);
        script.line(format!(r#"ln -s {} "$work/programs""#, shell_words(&[&programs])));
        script.stand_ins.push((programs, r#""$work/programs""#.to_string()));
    }
    if is_wrapped {
        script.enter_wrapper(live);
    }
    script.line(r#"cd "$work/scratch""#);
    script.session(live, outline);
    script.line("quit");
    let path = folder.join(REPRO);
    fs::write(&path, script.text)
        .and_then(|()| fs::set_permissions(&path, Permissions::from_mode(0o755)))
        .cannot("write", &path)
}

/// All that is typed to the program before it or the debugger starts again. The end of the file stands for Ctrl-D.
fn typed_text(records: &[Record]) -> String {
    let own = records.iter().take_while(|record| !matches!(record, Record::Debugger(_)) && !is_program_start(record));
    let typed = own.filter_map(|record| if let Record::Input(Input::Typed(text)) = record { Some(text) } else { None });
    typed.map(|text| text.replace('\x04', "")).collect()
}

fn is_program_start(record: &Record) -> bool {
    matches!(record, Record::Input(Input::Line(command)) if starts_program(command))
}

impl Script<'_> {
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

    /// A command line. The program's path is kept, even if it was found through a variable.
    fn words(&self, argv: &[String]) -> String {
        let spelt = |(index, word): (usize, &String)| {
            self.private_values.shell_word(word).filter(|_| index > 0).unwrap_or_else(|| self.word(word))
        };
        argv.iter().enumerate().map(spelt).collect::<Vec<_>>().join(" ")
    }

    /// An argument of `env`. What the run took from its environment, the script takes from its own.
    fn setting(&self, name: &str, value: &str) -> String {
        if self.private_values.is_passed(name, value) {
            let is_shell_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            return match is_shell_name {
                true => format!(r#"${{{name}+"{name}=${name}"}}"#),
                false => format!(r#"{0}="$(printenv {0})""#, shell_words(&[name])),
            };
        }
        match self.private_values.shell_word(value) {
            Some(value) => format!("{}={value}", shell_words(&[name])),
            None => self.word(&format!("{name}={value}")),
        }
    }

    fn command(&self, invocation: &Invocation) -> String {
        let settings = invocation.env.iter().map(|(name, value)| self.setting(name, value));
        self.through_env(["-i".to_string()].into_iter().chain(settings).collect(), &invocation.argv)
    }

    /// One of the test's commands. Inside a test wrapper the script has the test's environment
    /// already, so only the scenario's own variables are set.
    fn test_command(&self, live: &Live, invocation: &Invocation, launch: &Launch) -> String {
        if live.builder.target.test_wrapper.is_empty() {
            return self.command(invocation);
        }
        let unset = launch.env.iter().filter(|(_, value)| value.is_none()).map(|(name, _)| shell_words(&["-u", name]));
        let set = launch.env.iter().filter_map(|(name, value)| Some(self.word(&format!("{name}={}", value.as_ref()?))));
        self.through_env(unset.chain(set).collect(), &invocation.argv)
    }

    fn through_env(&self, settings: Vec<String>, argv: &[String]) -> String {
        // `env` would take a program with `=` in its path for one more setting.
        let has_equals_sign = argv.first().is_some_and(|program| program.contains('='));
        let launcher = if has_equals_sign { r#"/bin/sh -c 'exec "$@"' sh "# } else { "" };
        let settings: String = settings.iter().map(|setting| format!("{setting} ")).collect();
        format!("env {settings}{launcher}{}", self.words(argv))
    }

    /// Ends the part of the script that runs outside the test wrapper, and begins the part inside.
    fn enter_wrapper(&mut self, live: &Live) {
        let wrapper = self.command(&live.invocation(live.builder.target.test_wrapper.clone(), &Launch::default()));
        // The debugger's arguments may need these, and the test's environment does not have them.
        let names = self.private_values.not_passed();
        let values: String = names.iter().map(|name| format!(r#" "${{{name}-}}""#)).collect();
        self.line(r#"cd "$work/scratch""#);
        self.line(format!(r#"{wrapper} /bin/sh "$here/${{0##*/}}" --inside "$work"{values}"#));
        self.line("exit\nfi");
        self.line(r#"rm -r "$work"; work=$2; trap kill_all EXIT"#);
        for (position, name) in (3..).zip(names) {
            self.line(format!("{name}=${{{position}}}"));
        }
    }

    fn build(&mut self, built: &Built, folder: &Path) -> Result<()> {
        built.needs.iter().try_for_each(|need| self.build(need, folder))?;
        let Some(real) = built.path.parent().map(text_of) else { return Ok(()) };
        if self.stand_ins.iter().any(|(known, _)| *known == real) {
            return Ok(());
        }
        self.builds += 1;
        let number = self.builds;
        let copy = self.copies.iter().find(|folder| folder.original == real).map(|folder| folder.copy.clone());
        for path in [real].into_iter().chain(copy) {
            self.stand_ins.push((path, format!(r#""$work/{number}""#)));
        }
        self.line(format!(r#"mkdir "$work/{number}""#));
        for unit in &built.units {
            let name = format!("{number}-{}", unit.file_name().unwrap_or_default().display());
            let hidden = self.save_unit(unit, &folder.join(&name))?;
            self.line("# The preprocessed source, with its <<<>>> launches rewritten as C++.");
            self.line(format!(r#"cp "$here/{name}" {}"#, self.word(&text_of(unit))));
            for variable in hidden {
                self.line(format!("fill_in {variable} {}", self.word(&text_of(unit))));
            }
        }
        for command in &built.commands {
            self.line(self.words(command));
        }
        Ok(())
    }

    /// Saves a preprocessed source, in which a define may have put a private value. Each such value
    /// becomes `@wavetest:NAME@`. Gives those names.
    fn save_unit(&self, unit: &Path, copy: &Path) -> Result<Vec<String>> {
        let mut bytes = fs::read(unit).cannot("read", unit)?;
        let mut hidden = Vec::new();
        for (name, value) in self.private_values.distinctive() {
            let places: Vec<usize> = memchr::memmem::find_iter(&bytes, value).collect();
            for &at in places.iter().rev() {
                bytes.splice(at..at + value.len(), format!("@wavetest:{name}@").into_bytes());
            }
            hidden.extend((!places.is_empty()).then(|| name.to_string()));
        }
        files::remove(copy)?;
        if !hidden.is_empty() || fs::hard_link(unit, copy).is_err() {
            fs::write(copy, bytes).cannot("write", copy)?;
        }
        Ok(hidden)
    }

    fn session(&mut self, live: &Live, outline: &[Record]) {
        let (mut at_prompt, mut takes_input) = (true, false);
        for (index, record) in outline.iter().enumerate() {
            let settle = if at_prompt { "settle; " } else { "" };
            if let Record::Debugger(launch) = record {
                takes_input = launch.takes_input;
            }
            if takes_input && is_program_start(record) {
                self.line(format!("{settle}program_input {}", self.word(&typed_text(&outline[index + 1..]))));
            }
            let host_command =
                |launch: &Launch| self.test_command(live, &live.invocation(launch.args.clone(), launch), launch);
            let line = match record {
                Record::Debugger(launch) if launch.takes_input => {
                    let mut launch = launch.clone();
                    launch.args.splice(0..0, ["-iex".to_string(), "set exec-wrapper /bin/sh .with-input".to_string()]);
                    // A server ignores that setting, and reads this.
                    launch.env.insert("WAVETEST_INPUT".to_string(), Some(".input".to_string()));
                    let start = self.test_command(live, &live.debugger_invocation(&launch), &launch);
                    format!("quit; program_input {}\nstart {start}", self.word(&typed_text(&outline[index + 1..])))
                }
                Record::Debugger(launch) => {
                    format!("start {}", self.test_command(live, &live.debugger_invocation(launch), launch))
                }
                Record::Input(Input::Line(text) | Input::Answer(text)) => format!("send {}", self.word(text)),
                Record::Input(Input::Interrupt) => r#"sleep 1; kill -INT "$debugger""#.to_string(),
                Record::Waited(seconds) => format!("{settle}sleep {}", (seconds + 0.5).ceil()),
                Record::Shell(launch) => format!("{settle}{} || true", host_command(launch)),
                Record::Spawn(launch) => {
                    format!("{settle}{} 3>&- &", host_command(launch))
                }
                Record::Pid(pid) => {
                    self.stand_ins.push((pid.to_string(), format!(r#""${{pid_{pid}}}""#)));
                    format!(r#"pid_{pid}=$!; spawned="$spawned $!"; sleep 1"#)
                }
                Record::Write(file) => {
                    format!("{settle}write_file {} {}", self.word(&file.path), self.word(&file.text))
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
