//! `report.html`: one page that needs no network. This file gathers what the template shows.

mod row;
mod timeline;
mod transcript;

use super::{console, time_of};
use crate::files;
use crate::results::{Ending, Results, RunVerdict, TargetRun};
use crate::text::counted;
use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use row::{Row, Rows};
use serde::Serialize;
use std::io;
use std::path::Path;
use timeline::Timeline;

pub const FILE: &str = "report.html";

#[derive(Serialize)]
struct Page<'a> {
    style: &'static str,
    script: &'static str,
    target: String,
    verdict: &'static str,
    is_green: bool,
    totals: String,
    facts: Vec<(&'static str, String)>,
    caveat: Option<&'static str>,
    error: Option<&'a str>,
    attention: Vec<String>,
    /// Each kind of row, with how many there are.
    kinds: Vec<(&'static str, usize)>,
    /// How many tests are shown in brief because the page was full.
    abridged: Option<String>,
    rows: Vec<Row<'a>>,
    timeline: Option<Timeline<'a>>,
}

/// `out` holds the tests' folders.
pub fn write(results: &Results, out: &Path) -> Result<()> {
    let page = page(results, out);
    files::replace(&out.join(FILE), |file| {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        // The name's ending turns escaping on.
        let template = environment.template_from_named_str("page.html", include_str!("html/page.html"));
        template.and_then(|template| template.render_captured_to(Serde(&page), file).map(drop)).map_err(|error| {
            // A full disk, for one.
            io::Error::other(std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string))
        })
    })
}

fn page<'a>(results: &'a Results, out: &Path) -> Page<'a> {
    let Rows { rows, abridged } = Rows::new(results, out);
    let same_kind = rows.chunk_by(|one, next| one.kind == next.kind);
    let verdict = RunVerdict::of(results);
    Page {
        style: include_str!("html/page.css"),
        script: include_str!("html/page.js"),
        target: results.run.listed(|target| target.facts.name.clone()),
        verdict: in_words(verdict),
        is_green: verdict == RunVerdict::Passed,
        totals: console::totals(results),
        facts: facts(results),
        caveat: results.run.mode.caveat(),
        error: if let Ending::Error(cause) = &results.ending { Some(cause) } else { None },
        attention: console::attention(results),
        kinds: same_kind.map(|rows| (rows[0].kind, rows.len())).collect(),
        abridged: (abridged > 0).then(|| counted(abridged, "test")),
        timeline: Timeline::new(results),
        rows,
    }
}

fn in_words(verdict: RunVerdict) -> &'static str {
    match verdict {
        RunVerdict::Passed => "Passed",
        RunVerdict::Failed => "Failed",
        RunVerdict::NothingChecked => "Nothing was checked",
        RunVerdict::Unfinished => "Unfinished",
        RunVerdict::Interrupted(_) => "Interrupted",
        RunVerdict::Error => "Ended with an error",
    }
}

fn facts(results: &Results) -> Vec<(&'static str, String)> {
    let run = &results.run;
    let defines: Vec<_> = run.defines.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let steps: Vec<_> = results.statuses().iter().map(|(status, count)| format!("{count} {}", status.word())).collect();
    let name_and_reason = |target: &TargetRun| match target.facts.name.as_str() {
        "" => String::new(),
        name => format!("{name} ({})", target.reason),
    };
    let all = [
        ("Target", run.listed(name_and_reason)),
        ("Debugger", run.listed(|target| target.facts.debugger.clone())),
        ("Architecture", run.listed(|target| target.facts.arch.join(", "))),
        ("Host", run.host.clone()),
        ("Started", time_of(run.started).strftime("%Y-%m-%d %H:%M:%S UTC").to_string()),
        ("Shard", run.shard.map(|shard| format!("{}/{}", shard.index, shard.count)).unwrap_or_default()),
        ("Defines", defines.join(", ")),
        ("Steps", steps.join(", ")),
    ];
    all.into_iter().filter(|(_, value)| !value.is_empty()).collect()
}

/// "0.42 s", "3 min 5 s", "2 h 10 min".
fn duration(seconds: f64) -> String {
    match seconds as u64 {
        ..60 => format!("{seconds:.2} s"),
        whole @ ..3600 => format!("{} min {} s", whole / 60, whole % 60),
        whole => format!("{} h {} min", whole / 3600, whole % 3600 / 60),
    }
}

/// The id of a test's row, which is the same in every run.
fn anchor(test: &str) -> String {
    crate::results::layout::test_folder(test).replace("logs/", "test-")
}
