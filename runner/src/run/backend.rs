//! What a run's tests run on: a target found on this machine, or recordings.

use super::options::{Options, for_each_target};
use crate::build::Builder;
use crate::build::cache::Cache;
use crate::files::Cannot;
use crate::kinds::scenario::Backend;
use crate::kinds::scenario::recordings::Recordings;
use crate::plan;
use crate::plan::suite::Suite;
use crate::results::{self, Mode};
use crate::target::Target;
use crate::target::config::Definition;
use crate::target::devices::Device;
use crate::target::facts::Facts;
use crate::target::probe::{Overrides, Prober};
use anyhow::{Result, bail};
use std::path::Path;
use std::sync::Arc;

pub struct Chosen {
    pub definition: Arc<Definition>,
    pub facts: Facts,
    pub reason: String,
    source: Source,
}

enum Source {
    Machine { target: Arc<Target>, build_only: bool },
    Recordings(Arc<Recordings>),
}

impl Chosen {
    /// One for each target of the run.
    pub fn all(options: &Options, suite: &Suite, out: &Path) -> Result<Vec<Self>> {
        if let Some(folder) = &options.replay {
            return Self::recorded(folder, &options.targets()?, suite, out);
        }
        for_each_target(&options.overrides)?
            .iter()
            .map(|overrides| Self::on_machine(options, overrides, suite))
            .collect()
    }

    fn on_machine(options: &Options, overrides: &Overrides, suite: &Suite) -> Result<Self> {
        let (cache, build_only) = (options.places.cache(suite)?, options.build_only);
        let prober = Prober { overrides, suite: &suite.root, cache: &cache, build_only };
        let target = Arc::new(prober.choose(&suite.config)?);
        Ok(Self {
            definition: target.definition.clone(),
            facts: target.facts.clone(),
            reason: [std::slice::from_ref(&target.reason), &target.notes].concat().join("; "),
            source: Source::Machine { target, build_only },
        })
    }

    fn recorded(folder: &Path, wanted: &[&str], suite: &Suite, out: &Path) -> Result<Vec<Self>> {
        let real = folder.canonicalize().cannot("read", folder)?;
        if out.canonicalize().is_ok_and(|out| real.starts_with(out)) {
            bail!("--out would overwrite the recordings in {}; choose another", folder.display());
        }
        let mut all = match results::file::exist_in(folder) {
            true => Recordings::of_run(folder, &results::file::read_folder(folder)?)?,
            false => vec![Recordings::open(folder, Recordings::find(folder)?)?],
        };
        let names: Vec<String> = all.iter().map(|recordings| recordings.facts.name.clone()).collect();
        if let Some(wanted) = wanted.iter().find(|wanted| !names.iter().any(|name| name == *wanted)) {
            bail!("{} was recorded on the target `{}`, not `{wanted}`", folder.display(), names.join(","));
        }
        all.retain(|recordings| wanted.is_empty() || wanted.contains(&recordings.facts.name.as_str()));
        let chosen = |recordings: Recordings| {
            Ok(Self {
                definition: suite.config.target(&recordings.facts.name)?.clone(),
                facts: recordings.facts.clone(),
                reason: format!("as recorded in {}", folder.display()),
                source: Source::Recordings(Arc::new(recordings)),
            })
        };
        all.into_iter().map(chosen).collect()
    }

    /// The target as found on this machine; a replay has none.
    pub fn target(&self) -> Option<&Target> {
        match &self.source {
            Source::Machine { target, .. } => Some(target),
            Source::Recordings(_) => None,
        }
    }

    pub fn mode(&self) -> Mode {
        match self.source {
            Source::Machine { build_only: false, .. } => Mode::Live,
            Source::Machine { .. } => Mode::BuildOnly,
            Source::Recordings(_) => Mode::Replay,
        }
    }

    /// The devices that tests lease.
    pub fn devices(&self) -> &[Device] {
        match &self.source {
            Source::Machine { target, build_only: false } => &target.devices,
            _ => &[],
        }
    }

    pub fn for_plan(&self) -> plan::On<'_> {
        plan::On::Target(&self.definition, &self.facts)
    }

    pub fn backend(&self, options: &Options, suite: &Suite, cache: &Path) -> Result<Backend> {
        Ok(match &self.source {
            Source::Recordings(recordings) => Backend::Replay(recordings.clone()),
            Source::Machine { target, build_only } => {
                let builder = Arc::new(Builder::new(target.clone(), suite.programs(), Cache::open(cache)?));
                if *build_only {
                    Backend::BuildOnly(builder)
                } else {
                    let max_test_time = options.max_test_time.map(std::time::Duration::from_secs_f64);
                    Backend::Live { builder, read_size: options.read_size, max_test_time }
                }
            }
        })
    }
}
