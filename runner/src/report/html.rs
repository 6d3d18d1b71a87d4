//! `report.html`: one page that needs no network. This file gathers what the templates show.

pub mod address;
mod attempt;
mod overview;
mod row;
mod time_scale;
mod timeline;
mod transcript;
mod words;

use super::{console, time_of};
use crate::files;
use crate::results::{Ending, Results, RunVerdict, TargetRun, cause};
use crate::text::counted;
use anyhow::Result;
use indexmap::IndexMap;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use row::{Row, Rows};
use serde::Serialize;
use std::io;
use std::path::Path;
use timeline::Timeline;
use words::{duration, shown};

pub const FILE: &str = "report.html";
const MAX_SLOWEST: usize = 10;
/// How many of the tests are named whose logs the search does not reach.
const MAX_PARTIAL: usize = 10;

/// The ending of their names turns escaping on.
const PARTS: [(&str, &str); 4] = [
    ("frame.html", include_str!("html/frame.html")),
    ("filters.html", include_str!("html/filters.html")),
    ("attempt.html", include_str!("html/attempt.html")),
    ("timeline.html", include_str!("html/timeline.html")),
];

#[derive(Serialize)]
struct Page<'a> {
    target: String,
    verdict: &'static str,
    is_green: bool,
    totals: String,
    against_baseline: Option<String>,
    facts: Vec<(String, String)>,
    caveat: Option<&'static str>,
    error: Option<&'a str>,
    overview: Vec<overview::Entry>,
    warnings: Vec<String>,
    /// Each with its title.
    kernel_logs: Vec<(String, String)>,
    /// Each with its anchor, its name and its time.
    slowest: Vec<[String; 3]>,
    /// Each kind of row, with how many there are.
    kinds: Vec<(&'static str, usize)>,
    /// How many tests are shown in brief because the page was full.
    abridged: Option<String>,
    partial: Option<Partial>,
    rows: Vec<Row<'a>>,
    timeline: Option<Timeline<'a>>,
}

/// The tests of whose logs the page has only a part, or nothing.
#[derive(Serialize)]
struct Partial {
    count: String,
    /// Each with its anchor and its name.
    tests: Vec<[String; 2]>,
    has_more: bool,
}

/// `out` holds the tests' folders.
pub fn write(results: &Results, out: &Path) -> Result<()> {
    render(include_str!("html/page.html"), &page(results, out), &out.join(FILE))
}

/// Writes one self-contained page. `template` extends `frame.html`, and finds its data in `page`.
pub fn render(template: &str, page: &impl Serialize, path: &Path) -> Result<()> {
    #[derive(Serialize)]
    struct Context<'a, T> {
        style: &'static str,
        script: &'static str,
        page: &'a T,
    }
    let context = Context { style: include_str!("html/page.css"), script: include_str!("html/page.js"), page };
    files::replace(path, |file| {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        let added = PARTS.iter().try_for_each(|(name, part)| environment.add_template(name, part));
        let template = added.and_then(|()| environment.template_from_named_str("page.html", template));
        template.and_then(|template| template.render_captured_to(Serde(&context), file).map(drop)).map_err(|error| {
            // A full disk, for one.
            let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
            io::Error::other(causes.last().map(ToString::to_string).unwrap_or_default())
        })
    })
}

fn page<'a>(results: &'a Results, out: &Path) -> Page<'a> {
    let failures = cause::group(results.tests.iter().filter(|test| test.fails_run()));
    let Rows { rows, abridged } = Rows::new(results, &failures, out);
    let mut kinds: IndexMap<&str, usize> = IndexMap::new();
    rows.iter().for_each(|row| *kinds.entry(row.kind).or_default() += 1);
    let with_kernel_log = results.retired_devices.iter().filter(|it| !it.kernel_log.is_empty());
    let slowest = results.slowest(MAX_SLOWEST).into_iter().map(|test| (test.id.label(), duration(test.seconds())));
    let verdict = RunVerdict::of(results);
    Page {
        target: results.run.listed(|target| target.facts.name.clone()),
        verdict: in_words(verdict),
        is_green: verdict == RunVerdict::Passed,
        totals: console::totals(results),
        against_baseline: console::against_baseline(results),
        facts: facts(results),
        caveat: results.run.mode.caveat(),
        error: if let Ending::Error(cause) = &results.ending { Some(cause) } else { None },
        overview: overview::entries(results, &failures),
        warnings: console::warnings(results),
        kernel_logs: with_kernel_log
            .map(|it| (format!("dmesg when device {} on {} broke", it.device, it.host), shown(&it.kernel_log)))
            .collect(),
        slowest: slowest.map(|(name, took)| [address::of_test(&name), name, took]).collect(),
        kinds: kinds.into_iter().collect(),
        abridged: (abridged > 0).then(|| counted(abridged, "test")),
        partial: partial(&rows),
        timeline: Timeline::new(results),
        rows,
    }
}

fn partial(rows: &[Row]) -> Option<Partial> {
    let names: Vec<&String> = rows.iter().filter(|row| row.is_partial()).map(|row| &row.name).collect();
    (!names.is_empty()).then(|| Partial {
        count: counted(names.len(), "test"),
        tests: names.iter().take(MAX_PARTIAL).map(|name| [address::of_test(name), name.to_string()]).collect(),
        has_more: names.len() > MAX_PARTIAL,
    })
}

fn in_words(verdict: RunVerdict) -> &'static str {
    match verdict {
        RunVerdict::Passed => "Passed",
        RunVerdict::Failed => "Failed",
        RunVerdict::NothingChecked => "Nothing was checked",
        RunVerdict::Unfinished => "Unfinished",
        RunVerdict::OutOfTime => "Out of time",
        RunVerdict::Interrupted(_) => "Interrupted",
        RunVerdict::Error => "Ended with an error",
    }
}

fn facts(results: &Results) -> Vec<(String, String)> {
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
    let known = all.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| (name.to_string(), value));
    run.labels.clone().into_iter().chain(known).collect()
}
