//! libtest's flags and variables, and the options that they give a run.

use crate::nextest;
use crate::plan::filters::Names;
use crate::results::{FILTERS, OptionWords};
use crate::run::Door;
use crate::run::given::GivenOptions;
use anyhow::{Context, Result, anyhow, bail};
use clap::Parser;
use libtest_mimic::{Arguments, ColorSetting, FormatSetting};
use std::num::NonZeroUsize;

/// What one process for each test cannot do, and what to use in its place.
const NOT_UNDER_NEXTEST: [(&str, &str); 9] = [
    ("resume", "use `cargo test` or `wavetest run`"),
    ("rerun-failed", "use `cargo test` or `wavetest run`"),
    ("bless", "use `cargo test` or `wavetest run`"),
    ("shard", "use nextest's --partition"),
    ("fail-fast", "use nextest's --fail-fast"),
    ("jobs", "use nextest's --test-threads"),
    ("baseline", "use `cargo test` or `wavetest run`"),
    ("bisect", "use `cargo test` or `wavetest run`"),
    ("max-run-time", "use `cargo test` or `wavetest run`"),
];

/// libtest-mimic's flags, and those of libtest that it lacks.
#[derive(Parser)]
#[command(about = None, long_about = None)]
pub struct Flags {
    #[command(flatten)]
    pub libtest: Arguments,
    /// Further filters; a test runs if any filter matches
    #[arg(value_name = "FILTERS")]
    further_filters: Vec<String>,
    /// The same as --nocapture
    #[arg(long)]
    no_capture: bool,
}

impl Flags {
    pub fn filters(&self) -> Vec<String> {
        self.libtest.filter.iter().chain(&self.further_filters).cloned().collect()
    }

    /// Whether the filters take a test that is not ignored. `id` is its name without matrix values.
    pub fn selects(&self, name: &str, id: &str) -> bool {
        let names = Names::new(name, id, None);
        let matches =
            |text: &String| if self.libtest.exact { names.are_equal_to(text) } else { names.are_matched_by(text) };
        let mut filters = self.libtest.filter.iter().chain(&self.further_filters).peekable();
        (filters.peek().is_none() || filters.any(matches))
            && !self.libtest.skip.iter().any(matches)
            && !self.libtest.ignored
    }

    /// For libtest-mimic, which is given only the tests that are selected.
    pub fn without_filters(&self) -> Arguments {
        Arguments { filter: None, skip: Vec::new(), ..self.libtest.clone() }
    }

    /// Then standard output is libtest's alone.
    pub fn is_for_a_program(&self) -> bool {
        self.libtest.format == Some(FormatSetting::Json)
    }

    pub fn is_in_color(&self) -> bool {
        match self.libtest.color {
            _ if self.is_for_a_program() => false,
            None | Some(ColorSetting::Auto) => {
                anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never
            }
            Some(setting) => setting == ColorSetting::Always,
        }
    }

    pub fn options(&self) -> Result<GivenOptions> {
        let parse =
            |words| GivenOptions::parse(words).map_err(|cause| anyhow!("a WAVETEST_* variable is wrong: {cause}"));
        let mut words = OptionWords::default();
        let from_variables = parse(&words)?.words;
        if nextest::is_the_runner()
            && let Some((name, help)) = NOT_UNDER_NEXTEST.iter().find(|(name, _)| from_variables.has(name))
        {
            let variable = name.to_uppercase().replace('-', "_");
            bail!("WAVETEST_{variable} needs one process for the whole run, which nextest does not give; {help}");
        }
        for (name, values) in [(FILTERS, self.filters()), ("skip", self.libtest.skip.clone())] {
            if !values.is_empty() {
                words.set(name, values);
            }
        }
        if self.libtest.exact {
            words.set("exact", []);
        }
        if let Some(threads) = self.threads(from_variables.has("jobs"))? {
            words.set("jobs", [threads.to_string()]);
        }
        GivenOptions::parse(&words)
    }

    /// The flag comes first, then wavetest's own variable, then libtest's.
    fn threads(&self, has_own_variable: bool) -> Result<Option<usize>> {
        match (self.libtest.test_threads, std::env::var("RUST_TEST_THREADS")) {
            (Some(threads), _) => Ok(Some(threads.max(1))),
            (None, Ok(text)) if !has_own_variable => {
                let threads: NonZeroUsize = text
                    .parse()
                    .ok()
                    .with_context(|| format!("RUST_TEST_THREADS is `{text}`, not a number above 0"))?;
                Ok(Some(threads.get()))
            }
            (None, _) => Ok(None),
        }
    }
}

pub fn door() -> Door {
    nextest::run_id().map_or(Door::CargoTest, |run_id| Door::Nextest { run_id, is_retry: nextest::is_retry() })
}
