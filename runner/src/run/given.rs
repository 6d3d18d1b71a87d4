//! A run's options together with the words that gave them. So a new option needs no further code
//! to be stored, to be taken from an earlier run, or to be passed on to a Slurm job.

use super::options::Options;
use crate::diagnostics::with_suggestion;
use crate::files::text_of;
use crate::process::shell_words;
use crate::results::{FILTERS, OptionWords};
use crate::target::overrides::Repeated;
use anyhow::{Result, anyhow, bail};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, CommandFactory, FromArgMatches};

/// The options that choose tests by name or tag.
pub const SELECTING: [&str; 5] = [FILTERS, "exact", "skip", "tag", "tests-from"];
/// They say what to do this once, so a later run does not take them over.
const NOT_KEPT: [&str; 8] = ["verbose", "debug", "out", "resume", "rerun-failed", "fail-fast", "bless", "bisect"];
/// A rerun of one test is the same test without them.
const NOT_IN_RERUN: [&str; 14] = [
    "verbose",
    "debug",
    "shard",
    "jobs",
    "resume",
    "fail-fast",
    "bless",
    "cache",
    "cache-size",
    "lock-dir",
    "dejagnu-lock-dir",
    "label",
    "bisect",
    "max-run-time",
];
/// Read by the test file that `wavetest init` writes.
const OTHER_VARIABLES: [&str; 1] = ["WAVETEST_BIN"];

#[derive(Clone)]
pub struct GivenOptions {
    pub options: Options,
    /// Those from `WAVETEST_*` variables too, but no defaults.
    pub words: OptionWords,
}

impl GivenOptions {
    /// From these words and the `WAVETEST_*` variables.
    pub fn parse(words: &OptionWords) -> Result<Self> {
        let matches = Options::command().no_binary_name(true).try_get_matches_from(words.arguments());
        matches.and_then(|matches| Self::from_arg_matches(&matches)).map_err(|error| {
            anyhow!("{}", error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: "))
        })
    }

    /// What a later run takes over. It may start in another folder, so paths are made absolute.
    pub fn to_keep(&self) -> OptionWords {
        let mut words = self.words.without(&NOT_KEPT);
        for argument in Options::command().get_arguments() {
            for value in words.0.get_mut(key(argument)).into_iter().flatten() {
                *value = with_absolute_path(argument, value);
            }
        }
        words
    }

    /// The options of a command that runs one test again and keeps the other results.
    pub fn for_rerun(&self) -> OptionWords {
        let mut words = self.words.without(&SELECTING).without(&NOT_IN_RERUN);
        words.set("rerun-failed", []);
        words
    }

    /// These options over those of an earlier run, with that run's choice of tests.
    pub fn over(&self, earlier: &OptionWords) -> Result<Self> {
        let mut words = earlier.clone();
        words.0.extend(self.words.without(&SELECTING).0);
        let mut merged =
            Self::parse(&words).map_err(|cause| anyhow!("cannot use the earlier run's options: {cause}"))?;
        // `WAVETEST_TAG` and `WAVETEST_TESTS_FROM` are read again, but only narrow what runs now.
        if !earlier.has("tests-from") {
            merged.options.selection.tests_from = None;
        }
        if !earlier.has("tag") {
            merged.options.selection.tag.clear();
        }
        merged.words = words;
        Ok(merged)
    }
}

fn key(argument: &Arg) -> &str {
    argument.get_long().unwrap_or(FILTERS)
}

fn with_absolute_path(argument: &Arg, value: &str) -> String {
    let absolute = |path: &str| std::path::absolute(path).map_or(path.to_string(), |path| text_of(&path));
    // A bare program name is looked for on PATH.
    let program = |name: &str| if name.contains('/') { absolute(name) } else { name.to_string() };
    match argument.get_value_names().and_then(|names| names.first()).map(|name| name.as_str()) {
        Some("DIR" | "FILE") => absolute(value),
        Some("PATH") => program(value),
        Some("COMMAND") => match shlex::split(value).unwrap_or_default().split_first() {
            Some((name, arguments)) => shell_words(&[&[program(name)], arguments].concat()),
            None => value.to_string(),
        },
        _ => value.to_string(),
    }
}

/// Refuses a `WAVETEST_*` variable that nothing reads: a misspelt one would test something else.
/// `config` is the text of `wavetest.toml`, whose targets may read variables of their own.
pub fn check_variables(config: &str) -> Result<()> {
    let command = Options::command();
    let options = command.get_arguments().filter_map(|argument| argument.get_env()?.to_str());
    let known: Vec<&str> = options.chain(OTHER_VARIABLES).collect();
    for (name, _) in std::env::vars_os() {
        let name = name.to_string_lossy();
        if name.starts_with("WAVETEST_") && !known.contains(&&*name) && !config.contains(&*name) {
            let names = known.iter().map(|known| known.trim_start_matches("WAVETEST_"));
            let message = format!("the variable {name} is set, but it is no option of wavetest");
            let message = with_suggestion(message, name.trim_start_matches("WAVETEST_"), names);
            bail!("{}", message.replace("mean `", "mean `WAVETEST_"));
        }
    }
    Ok(())
}

impl FromArgMatches for GivenOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut words = OptionWords::default();
        for argument in Options::command().get_arguments() {
            let id = argument.get_id().as_str();
            if matches.value_source(id).is_none_or(|source| source == ValueSource::DefaultValue) {
                continue;
            }
            if let Ok(Some(values)) = matches.try_get_many::<Repeated>(id) {
                // With no word, the option would be stored as if it took no value.
                let values = Repeated::words(values);
                if !values.is_empty() {
                    words.set(key(argument), values);
                }
            } else if argument.get_action().takes_values() {
                let values = matches.get_raw(id).into_iter().flatten();
                words.set(key(argument), values.map(|value| value.to_string_lossy().into_owned()));
            } else if matches.get_flag(id) {
                words.set(key(argument), []);
            }
        }
        Ok(Self { options: Options::from_arg_matches(matches)?, words })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}

impl Args for GivenOptions {
    fn augment_args(command: Command) -> Command {
        Options::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Options::augment_args_for_update(command)
    }
}
