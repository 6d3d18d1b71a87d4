//! A debugging session by hand -> a scenario.

mod conversation;
mod exchange;
mod lines;
mod patterns;
mod sources;
mod steps;
mod text;

use crate::build::Builder;
use crate::debugger::transcript::{Launch, Transcript};
use crate::devices::lease::{Lease, Pool};
use crate::diagnostics::source::Source;
use crate::execute::products::Products;
use crate::execute::{self, Context, World};
use crate::files::Cannot;
use crate::kinds::scenario::copies::Copies;
use crate::kinds::scenario::live::Live;
use crate::plan::lint::Linter;
use crate::plan::suite::{Suite, invalid};
use crate::plan::test::{self, ScenarioTest};
use crate::report::console::remark;
use crate::results::{Failure, StepResult};
use crate::scenario::format::actions::StepTable;
use crate::scenario::load;
use crate::toml_file::Field;
use anyhow::{Result, bail};
use conversation::Conversation;
use patterns::Patterns;
use sources::Sources;
use std::sync::Arc;
use std::time::Duration;
pub use text::Header;

pub struct Recorder<'a> {
    pub suite: &'a Suite,
    pub builder: &'a Builder,
    pub pool: &'a Pool,
    /// The scenario's file, as messages name it.
    pub file: String,
}

pub struct Recorded {
    /// The scenario, if the session had anything to check.
    pub text: Option<String>,
    /// Why the session ended before its author did.
    pub cut_short: Option<String>,
}

impl Recorder<'_> {
    /// Builds the program and hands the debugger to whoever is at standard input.
    pub fn record(&self, header: &Header) -> Result<Recorded> {
        // Built and started as a test, so that the scenario later meets the same debugger.
        let todo = StepTable { todo: Field::new("record"), ..StepTable::default() };
        let test = self.load(&text::scenario(header, vec![todo])?)?;
        let definition = &self.builder.target.definition;
        let seconds = test.scenario.timeout.unwrap_or(definition.spec.timeout) * definition.spec.timeout_factor;
        let limit = Duration::from_secs_f64(seconds.min(1e8));
        self.with_processes(&test, |live| {
            let setting = live.setting();
            let mut vars = test.vars(self.suite, &setting.target.vars(definition));
            vars.insert("scratch".to_string(), setting.scratch.into());
            Products::default()
                .program(&test, &mut vars, &mut |request| live.build(request))
                .map_err(|failure| in_words(&failure))?;
            let args = ["--args".to_string(), vars["binary"].to_string()].into_iter().chain(header.args.clone());
            let launch = Launch { args: args.collect(), ..Launch::default() };
            let debugger = live.start_debugger(&launch, false).map_err(|trouble| in_words(&trouble.into()))?;

            let wording = &definition.spec.wording;
            let session = Conversation::new(debugger, wording, limit)?.run();
            let patterns =
                Patterns::new(wording, &vars, Sources::new(self.suite.programs(), &header.sources), &session)?;
            let steps = steps::of(session.exchanges, patterns, limit);
            Ok(Recorded {
                text: (!steps.is_empty()).then(|| text::scenario(header, steps)).transpose()?,
                cut_short: session.cut_short,
            })
        })
    }

    /// Runs a recorded scenario with a new debugger.
    pub fn run_again(&self, text: &str) -> Result<Vec<StepResult>> {
        let test = self.load(text)?;
        let target = &self.builder.target.definition;
        let context =
            Context { suite: self.suite, target, timeout_factor: 1.0, blessings: None, has_known_steps: false };
        self.with_processes(&test, |live| Ok(execute::run(context, &test, live, &Transcript::new(std::io::sink()))))
    }

    fn load(&self, text: &str) -> Result<ScenarioTest> {
        let file = load::scenario(&Source::new(&self.file, text));
        let linter = Linter::new(self.suite, [&*self.builder.target.definition], false);
        let errors = linter.lint(&file).errors;
        let scenario = file.value.filter(|_| errors.is_empty()).map(Arc::new);
        let extensions = &self.builder.target.definition.extensions;
        scenario
            .and_then(|scenario| test::expand(self.suite, extensions, &self.file, &scenario, &[]).ok()?.pop())
            .ok_or_else(|| invalid(&errors))
    }

    /// Gives `work` a scratch folder and, if the test needs one, a device that no run is using.
    fn with_processes<T>(&self, test: &ScenarioTest, work: impl FnOnce(&mut Live) -> Result<T>) -> Result<T> {
        let give_up = || crate::process::cancel::signal().is_some();
        let lease = match self.pool.request(&test.name, test.gpu(), &test.unfit) {
            Some(request) => self.pool.acquire(&request, &give_up, &|what| remark(format!("waiting for {what}")))?,
            None => Some(Lease::none()),
        };
        let Some(lease) = lease else { bail!("interrupted while waiting for a device") };
        let scratch = tempfile::tempdir().cannot("create a folder in", &std::env::temp_dir())?;
        let mut live = Live {
            builder: self.builder,
            forbids_output: false,
            test: &test.name,
            scratch: scratch.path().canonicalize().cannot("open", scratch.path())?,
            devices: &lease.devices,
            unfit: &test.unfit,
            probes: Default::default(),
            probes_version: String::new(),
            locks: lease.locks(),
            read_size: 1 << 16,
            copies: Copies::new(self.builder, &[]),
            programs_link: None,
            children: Vec::new(),
            wrapper: None,
        };
        live.start_wrapper(1.0)?;
        let outcome = work(&mut live)?;
        live.children.clear();
        live.end_wrapper()?;
        Ok(outcome)
    }
}

fn in_words(failure: &Failure) -> anyhow::Error {
    anyhow::Error::msg(
        format!("{}\n{}", failure.message, failure.actual.as_deref().unwrap_or_default()).trim_end().to_string(),
    )
}
