//! `wavetest list`.

use crate::exit_code;
use crate::plan::select::Selection;
use crate::plan::test::ScenarioTest;
use crate::plan::{self, On};
use crate::report::console::say;
use crate::run::options::Places;
use crate::target::probe::{Overrides, Prober};
use anyhow::Result;
use serde_json::json;

const EXAMPLES: &str = "\
Examples:
  wavetest list --tag non-stop
  wavetest list --format json --target cuda     With tags, and why a test would be skipped";

/// Print test names, one a line
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    places: Places,
    /// `json` adds descriptions, tags and skip reasons, for which it needs a usable target
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten, next_help_heading = "Which tests")]
    selection: Selection,
    #[command(flatten, next_help_heading = "Target")]
    overrides: Overrides,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn main(Arguments { places, format, selection, overrides }: Arguments) -> Result<u8> {
    let suite = places.open_suite()?;
    overrides.target.as_deref().map(|name| suite.config.target(name)).transpose()?;
    let prober = Prober { overrides: &overrides, suite: &suite.root, cache: &places.cache(&suite)?, build_only: false };
    let target = (format == Format::Json).then(|| prober.choose(&suite.config)).transpose()?;
    let on = target.as_ref().map_or(On::Anything, |target| On::Target(&target.definition, &target.facts));
    let plan = plan::make(&suite, &selection, &on, false)?;
    plan.refuse_broken()?;
    match format {
        Format::Json => say(format!("{:#}", plan.tests.iter().map(entry).collect::<serde_json::Value>())),
        Format::Text if plan.tests.is_empty() => {}
        Format::Text => say(plan.tests.iter().map(|test| test.name.as_str()).collect::<Vec<_>>().join("\n")),
    }
    Ok(exit_code::SUCCESS)
}

fn entry(test: &ScenarioTest) -> serde_json::Value {
    json!({
        "name": test.name,
        "file": test.scenario.span.source.path,
        "description": test.scenario.description,
        "tags": test.scenario.tags,
        "gpu": test.scenario.gpu,
        "skip": test.skip_reason(),
    })
}
