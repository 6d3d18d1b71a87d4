//! `wavetest doctor`.

use crate::exit_code;
use crate::files::{Cannot, text_of};
use crate::plan::suite::Suite;
use crate::process::shell_words;
use crate::report::console::say;
use crate::run::options::Places;
use crate::target::config::Definition;
use crate::target::facts::Facts;
use crate::target::probe::{Hardware, Lack, Overrides, Prober};
use anstyle::{AnsiColor, Style};
use anyhow::Result;
use std::path::Path;

const EXAMPLES: &str = "\
Examples:
  wavetest doctor
  wavetest doctor --target rocm --debugger build/gdb/gdb     Exits 2 unless that is usable";

/// Show what each target found, what it lacks, and how to get it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    places: Places,
    #[command(flatten, next_help_heading = "Target")]
    overrides: Overrides,
}

pub fn main(Arguments { places, overrides }: Arguments) -> Result<u8> {
    // It must work before there is a suite, and afresh, so it remembers nothing.
    let empty = tempfile::tempdir().cannot("create a folder in", Path::new("the temporary folder"))?;
    let suite = match places.suite.is_some() || Suite::root_above(Path::new("."))?.is_some() {
        true => places.open_suite()?,
        false => Suite::at(empty.path())?,
    };
    let prober = Prober { overrides: &overrides, suite: &suite.root, cache: empty.path(), build_only: false };
    let named = overrides.target.as_deref().map(|name| suite.config.target(name)).transpose()?;
    for definition in named.map_or_else(|| suite.config.targets.values().collect(), |named| vec![named]) {
        examine(&prober, definition);
    }
    let chosen = prober.choose(&suite.config)?;
    say(format!("`wavetest run` would use {} ({})", chosen.facts.name, chosen.reason));
    Ok(exit_code::SUCCESS)
}

fn examine(prober: &Prober, definition: &Definition) {
    let parts = parts(prober, definition).unwrap_or_else(|lack| vec![("settings", Err(lack))]);
    let (verdict, color) = match parts.iter().all(|(_, found)| found.is_ok()) {
        true => ("usable", AnsiColor::Green.on_default()),
        false => ("not usable", AnsiColor::Red.on_default()),
    };
    let (bold, description) = (Style::new().bold(), &definition.spec.description);
    say(format!("{bold}{}{bold:#}: {color}{verdict}{color:#} ({description})", definition.name()));
    for (part, found) in parts {
        match found {
            Ok(text) => say(format!("  {part:9} {text}")),
            Err(Lack { problem, hint }) if hint.is_empty() => say(format!("  {part:9} {color}{problem}{color:#}")),
            Err(Lack { problem, hint }) => {
                say(format!("  {part:9} {color}{problem}{color:#}\n  {:9} help: {hint}", ""))
            }
        }
    }
    say("");
}

type Part = (&'static str, Result<String, Lack>);

fn parts(prober: &Prober, definition: &Definition) -> Result<Vec<Part>, Lack> {
    let probe = prober.start(definition)?;
    let debugger =
        probe.debugger().and_then(|path| Ok(format!("{}: {}", path.display(), probe.debugger_version(&path)?.0)));
    let mut parts = vec![("compiler", probe.compiler().map(|path| text_of(&path))), ("debugger", debugger)];
    if !definition.spec.wrapper.is_empty() {
        parts.push(("wrapper", probe.wrapper().map(|words| shell_words(&words))));
    }
    match probe.hardware() {
        Err(lack) => parts.push(("devices", Err(lack))),
        Ok(Hardware { devices, arch, left_out }) => {
            let ids: Vec<_> = devices.iter().map(|device| device.id.as_str()).collect();
            parts.push(("devices", Ok(if ids.is_empty() { "none needed".to_string() } else { ids.join(", ") })));
            parts.extend(left_out.into_iter().map(|reason| ("", Ok(reason))));
            let facts = Facts::new(definition, arch)?;
            parts.extend([("arch", Ok(facts.arch.join(", "))), ("features", Ok(facts.features.join(", ")))]);
        }
    }
    Ok(parts)
}
