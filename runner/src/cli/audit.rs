//! `wavetest audit`.

use crate::analyse::audit::{WeakStep, audit};
use crate::execute::Context;
use crate::exit_code;
use crate::kinds::scenario::recordings::Recordings;
use crate::plan::select::Selection;
use crate::plan::suite::Suite;
use crate::plan::test::ScenarioTest;
use crate::plan::{self, On};
use crate::report::console::{complain, say, warn};
use crate::results;
use crate::text::{counted, visible};
use anyhow::{Result, bail};
use rayon::prelude::*;
use std::collections::HashSet;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  wavetest run && wavetest audit target/wavetest
  wavetest audit last-night/ finish     The tests with `finish` in their names

Exit codes: 0 no step is weak; 1 some are; 2 a recorded test could not be audited, or none was recorded.";

/// Replay a run with its replies damaged, and list the steps that do not notice
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A results folder, or a folder of transcripts
    #[arg(value_name = "DIR")]
    results: PathBuf,
    /// Take only tests whose names hold one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// The suite [default: the nearest folder upward that has scenarios/]
    #[arg(long, value_name = "DIR", env = "WAVETEST_SUITE")]
    suite: Option<PathBuf>,
}

pub fn main(Arguments { results: folder, filters, suite }: Arguments) -> Result<u8> {
    let mut suite = Suite::open(suite.as_deref())?;
    // Scripts have no transcripts.
    suite.testsuite = None;
    let mut selection = Selection { filters, ..Selection::default() };
    let recordings = if results::file::exist_in(&folder) {
        let results = results::file::read_folder(&folder)?;
        for (name, value) in &results.run.defines {
            selection.define.push(format!("{name}={value}").parse().map_err(anyhow::Error::msg)?);
        }
        Recordings::of_run(&folder, &results)?
    } else {
        vec![Recordings::open(&folder, Recordings::find(&folder)?)?]
    };
    let definitions = recordings.iter().map(|it| suite.config.target(&it.facts.name)).collect::<Result<Vec<_>>>()?;
    let targets: Vec<On> =
        definitions.iter().zip(&recordings).map(|(target, it)| On::Target(target, &it.facts)).collect();
    let plans = plan::make(&suite, &selection, &targets, false)?;
    plans.refuse_broken()?;
    if let Some(cause) = plans.unmatched_name() {
        bail!(cause);
    }

    let mut audits = Vec::new();
    for ((plan, target), recordings) in plans.each.iter().zip(definitions).zip(&recordings) {
        let context = Context { suite: &suite, target, timeout_factor: 1.0, blessings: None, has_known_steps: false };
        let audit_of =
            |test: &ScenarioTest| recordings.of(&test.name).map(|transcript| audit(context, test, transcript));
        let runnable = plan.tests.par_iter().filter(|test| test.skip.is_none());
        audits.par_extend(runnable.map(|test| (plan.label(&test.name), audit_of(test))));
    }

    let (mut tests, mut replies, mut failing, mut unrecorded, mut unfit) = (0, 0, 0, 0, 0);
    // A step of a proc or a matrix runs in several tests.
    let mut places = HashSet::new();
    for (test, audit) in audits {
        match audit {
            None => unrecorded += 1,
            Some(Err(cause)) => {
                complain(format!("cannot audit {test}: {cause}"));
                unfit += 1;
            }
            Some(Ok(audit)) => {
                tests += 1;
                replies += audit.audited;
                failing += audit.failing_steps;
                let is_new = |weak: &&WeakStep| places.insert((weak.span.source.path.clone(), weak.span.range.start));
                audit.weak_steps.iter().filter(is_new).for_each(|weak| say(describe(&test, weak)));
            }
        }
    }
    if unrecorded > 0 {
        warn(format!("not audited: {} with no recording in {}", counted(unrecorded, "test"), folder.display()));
    }
    if failing > 0 {
        warn(format!("not audited: {} failing on the real reply", counted(failing, "step")));
    }
    say(format!("audited {} in {}: {} weak", counted(replies, "step"), counted(tests, "test"), places.len()));
    if replies == 0 {
        bail!("nothing was audited: no recorded step passed a check of a reply");
    }
    Ok(match (unfit, places.len()) {
        (0, 0) => exit_code::SUCCESS,
        (0, _) => exit_code::FAILURE,
        _ => exit_code::ERROR,
    })
}

fn describe(test: &str, weak: &WeakStep) -> String {
    let quoted = |reply: &str| match reply.is_empty() {
        true => "    (nothing)\n".to_string(),
        false => reply.lines().map(|line| format!("    | {}\n", visible(line))).collect(),
    };
    format!(
        "WEAK {}:{}: {test}: {}\n  it accepts {}:\n{}  the real reply was:\n{}",
        weak.span.source.path,
        weak.span.line(),
        weak.name,
        weak.damage.describe(),
        quoted(&weak.damaged_reply),
        quoted(&weak.real_reply)
    )
}
