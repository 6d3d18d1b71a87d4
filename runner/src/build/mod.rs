//! Sources to binaries, through a content-addressed cache.

pub mod cache;
mod inputs;
mod launch_syntax;
mod recipe;
pub mod request;
mod toolchain;

use crate::files::{self, Cannot, text_of};
use crate::fingerprint::{Fingerprint, Part};
use crate::process::{self, Invocation, cancel};
use crate::scenario::model::{BuildKind, Language};
use crate::target::{Target, support};
use anyhow::Result;
use anyhow::anyhow;
use cache::Cache;
use recipe::Recipe;
use request::Request;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};
use toolchain::Toolchains;

/// Apart from step timeouts: a slow compiler is not a slow debugger.
const COMPILE_LIMIT: Duration = Duration::from_secs(900);

/// A build, done or failed.
#[derive(Debug, Clone, Default)]
pub struct Built {
    pub path: PathBuf,
    /// Why there is no file at `path`.
    pub failure: Option<String>,
    /// The commands and what they printed.
    pub log: String,
    pub compiler: String,
    /// The commands that make it again in the folder of `path`, run from the programs folder.
    pub commands: Vec<Vec<String>>,
    /// Rewritten sources that those commands start from.
    pub units: Vec<PathBuf>,
    /// What had to be built first.
    pub needs: Vec<Built>,
    /// The parts `Program` and `Toolchain`. They are unknown for a build that failed.
    pub fingerprint: Fingerprint,
}

pub struct Builder {
    pub target: Arc<Target>,
    pub programs: PathBuf,
    pub cache: Cache,
    pub support: PathBuf,
    toolchains: Toolchains,
    unpacked: OnceLock<Result<(), String>>,
}

impl Builder {
    pub fn new(target: Arc<Target>, programs: PathBuf, cache: Cache) -> Self {
        Self {
            support: support::folder(&cache.root),
            target,
            programs,
            cache,
            toolchains: Toolchains::default(),
            unpacked: OnceLock::new(),
        }
    }

    pub fn build(&self, request: &Request) -> Built {
        let mut built = Built::default();
        if let Err(cause) = self.try_build(request, &mut built) {
            built.failure = Some(cause.to_string());
            built.fingerprint.add_unknown(Part::Toolchain);
        }
        built
    }

    /// The small kernel that tells whether a device still works.
    pub fn health_probe(&self) -> Built {
        self.build(&Request::of_support(
            "health",
            self.support.join("health.cpp"),
            Language::Hip,
            BuildKind::Executable,
        ))
    }

    fn try_build(&self, request: &Request, built: &mut Built) -> Result<()> {
        self.unpacked
            .get_or_init(|| support::unpack(&self.support).map_err(|error| error.to_string()))
            .clone()
            .map_err(anyhow::Error::msg)?;
        let tools = self.toolchains.for_request(&self.target, request)?;
        built.compiler = tools.linker().banner.clone();
        let mut objects = Vec::new();
        if let Some(runtime) = tools.linker().runtime.as_ref().filter(|_| request.kind != BuildKind::Object) {
            let runtime = self.build(&Request::of_runtime(runtime.into()));
            if let Some(cause) = &runtime.failure {
                built.log.clone_from(&runtime.log);
                return Err(anyhow!("{cause}, on the HIP runtime"));
            }
            objects.push(text_of(&runtime.path));
            built.needs.push(runtime);
        }
        let recipe_in = |folder: &Path| Recipe::new(request, &tools, &objects, folder);
        let suite = Some(&self.programs).filter(|_| !request.is_support);
        let key = format!("{:?} {suite:?} {}", recipe_in(Path::new(""))?.steps, tools.identity());
        let slot = self.cache.slot(&key)?;
        let folder = match slot.find(&request.file_name()) {
            Some(folder) => folder,
            None => {
                let staging = slot.staging()?;
                let recipe = recipe_in(&staging)?;
                let started = SystemTime::now();
                if let Err(error) = self.compile(&recipe, &tools.env, &staging, built) {
                    built.path = staging.join(request.file_name());
                    (built.commands, built.units) = recipe.without_rewriting();
                    return Err(error);
                }
                let inputs = inputs::of(&recipe, request, &self.programs);
                slot.publish(&request.file_name(), &built.log, inputs, started)?
            }
        };
        built.fingerprint.add(Part::Toolchain, &folder.file_name());
        built.log = std::fs::read_to_string(folder.join(cache::LOG)).unwrap_or_default();
        built.path = folder.join(request.file_name());
        (built.commands, built.units) = recipe_in(&folder)?.without_rewriting();
        Ok(())
    }

    fn compile(&self, recipe: &Recipe, env: &process::Environment, staging: &Path, built: &mut Built) -> Result<()> {
        let mut env = env.clone();
        env.insert("TMPDIR".to_string(), text_of(&staging.join(cache::TEMPORARY)));
        for step in &recipe.steps {
            if cancel::signal().is_some() {
                return Err(anyhow!("the build was interrupted"));
            }
            let argv = [&step.argv[..], &step.dependency_flags()].concat();
            let folder = if self.programs.is_dir() { &self.programs } else { staging };
            let invocation = Invocation { argv, env: env.clone(), folder: folder.to_path_buf(), locks: Vec::new() };
            built.log += &format!("$ {}\n", invocation.shown());
            let finished = process::run(&invocation, COMPILE_LIMIT).cannot("start", Path::new(&step.argv[0]))?;
            built.log += &anstream::adapter::strip_str(&finished.output).to_string();
            if let Some(trouble) = finished.failure() {
                return Err(anyhow!("the compiler {trouble}"));
            }
            if !step.output.is_file() {
                return Err(anyhow!("the compiler exited with code 0 but wrote no file"));
            }
            if step.rewrite {
                let unit = std::fs::read(&step.output).cannot("read", &step.output)?;
                files::replace_with(&step.output, launch_syntax::rewrite(&unit))?;
            }
        }
        Ok(())
    }
}
