//! `wavetest list`.

use crate::exit_code;
use crate::plan::select::Selection;
use crate::plan::suite::Suite;
use crate::plan::{self, On, Plan};
use crate::report::console::{say, warn};
use crate::results::TestKind;
use crate::run::options::{Places, for_each_target, target_names};
use crate::scenario::model::Gpu;
use crate::target::Target;
use crate::target::probe::{Overrides, Prober};
use anyhow::{Result, bail};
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
    target_names(&overrides)?.iter().try_for_each(|name| suite.config.target(name).map(drop))?;
    let (each, cache) = (for_each_target(&overrides)?, places.cache(&suite)?);
    let probe =
        |overrides| Prober { overrides, suite: &suite.root, cache: &cache, build_only: false }.choose(&suite.config);
    let probed: Vec<Target> =
        if format == Format::Json { each.iter().map(probe).collect::<Result<_>>()? } else { Vec::new() };
    let targets: Vec<On> = match format {
        Format::Json => probed.iter().map(|target| On::Target(&target.definition, &target.facts)).collect(),
        Format::Text => each.iter().map(|one| On::Name(one.target.as_deref().unwrap_or_default())).collect(),
    };
    let plans = plan::make(&suite, &selection, &targets, false)?;
    plans.refuse_broken()?;
    if let Some(cause) = plans.unmatched.error.as_ref().filter(|_| selection.tests_from.is_some()) {
        bail!("{cause}");
    } else if let Some(cause) = plans.unmatched_name() {
        warn(cause);
    }
    match format {
        Format::Json => {
            let entries = plans.each.iter().flat_map(|plan| entries(plan, &suite));
            say(format!("{:#}", entries.collect::<serde_json::Value>()))
        }
        Format::Text if plans.count() == 0 => {}
        Format::Text => say(plans.labels().collect::<Vec<_>>().join("\n")),
    }
    Ok(exit_code::SUCCESS)
}

fn entries(plan: &Plan, suite: &Suite) -> Vec<serde_json::Value> {
    let mut entries = Vec::new();
    for test in &plan.tests {
        entries.push(json!({
            "name": plan.label(&test.name),
            "kind": TestKind::Scenario,
            "file": test.scenario.span.source.path,
            "description": test.scenario.description,
            "tags": test.scenario.tags,
            "gpu": test.gpu(),
            "skip": test.skip_reason(),
        }));
    }
    let Some(testsuite) = &suite.testsuite else { return entries };
    for script in &plan.scripts {
        entries.push(json!({
            "name": plan.label(&script.name),
            "kind": TestKind::Script,
            "file": testsuite.path_of(&script.name),
            "description": "",
            "why_not_scenario": script.why_not_scenario,
            "tags": script.tags,
            "gpu": if testsuite.needs_device(&script.name) { Gpu::Exclusive } else { Gpu::None },
            "skip": null,
        }));
    }
    entries
}
