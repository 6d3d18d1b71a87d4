//! Sources to binaries, through a cache that knows every file that the tools read.

pub mod cache;
mod compile;
mod file_states;
mod hip_syntax;
mod inputs;
mod machine_fault;
pub mod private_values;
mod recipe;
pub mod request;
mod toolchain;

use crate::files::{self, text_of};
use crate::fingerprint::{Fingerprint, Part};
use crate::scenario::model::{BuildKind, Language};
use crate::target::{Target, support};
use anyhow::{Result, anyhow};
use cache::{Cache, Entry, Manifest};
use compile::Compilation;
use file_states::FileStates;
use inputs::{Inputs, Places};
use machine_fault::MachineFault;
use private_values::PrivateValues;
use recipe::Recipe;
use regex::Regex;
use request::Request;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};
use toolchain::{Toolchains, Tools};

/// The name of a build's folder in the cache.
static BUILD_FOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("/[0-9a-f]{24}-[0-9a-f]{16}").expect("a valid regex"));

/// A build, done or failed.
#[derive(Debug, Clone, Default)]
pub struct Built {
    pub path: PathBuf,
    /// Why there is no file at `path`.
    pub failure: Option<String>,
    /// Whether that is the machine's fault, such as a full disk, and not the source's.
    is_machines_fault: bool,
    /// All that belongs to the product, such as `.dwo` files, relative to the folder of `path`.
    pub files: Vec<PathBuf>,
    /// The suite's files that it depends on, relative to the suite. Some may be absent.
    pub suite_files: Vec<String>,
    /// The commands and what they printed.
    pub log: String,
    pub compiler: String,
    /// The commands that make it again in the folder of `path`, run from the programs folder.
    pub commands: Vec<Vec<String>>,
    /// Rewritten sources that those commands start from.
    pub units: Vec<PathBuf>,
    /// What had to be built first.
    pub needs: Vec<Built>,
    /// The parts `Program` and `Toolchain`. `Toolchain` is unknown for a build that failed, or
    /// whose tools could not be followed.
    pub fingerprint: Fingerprint,
}

impl Built {
    /// Why the build failed, if no test is to blame for it.
    pub fn machine_fault(&self) -> Option<String> {
        let cause = self.failure.as_ref().filter(|_| self.is_machines_fault)?;
        Some(format!("this machine cannot build a test's program: {cause}"))
    }
}

pub struct Builder {
    pub target: Arc<Target>,
    pub programs: PathBuf,
    pub cache: Cache,
    pub support: PathBuf,
    pub private_values: PrivateValues,
    places: Places,
    file_states: FileStates,
    toolchains: Toolchains,
    unpacked: OnceLock<Result<(), String>>,
}

impl Builder {
    pub fn new(target: Arc<Target>, programs: PathBuf, cache: Cache) -> Self {
        let support = support::folder(&cache.root);
        Self {
            private_values: PrivateValues::of(&target),
            places: Places::new(&programs, &cache.root, &support),
            file_states: FileStates::new(&cache.root),
            support,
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
            built.is_machines_fault |= cause.is::<MachineFault>();
            built.fingerprint.add_unknown(Part::Toolchain);
        }
        built
    }

    /// For a build that a running test asks for, whose steps may have written any file.
    pub fn build_during_test(&self, request: &Request) -> Built {
        self.file_states.forget();
        self.build(request)
    }

    /// The small kernel that tells whether a device still works.
    pub fn health_probe(&self) -> Built {
        self.build(&Request::of_health_probe(self.support.join("health.cpp")))
    }

    /// Its fingerprint tells whether the compiler, or anything that it runs or reads, has changed.
    pub fn empty_program(&self, language: Language) -> Built {
        self.build(&Request::of_support("empty", self.support.join("empty.c"), language, BuildKind::Executable))
    }

    fn try_build(&self, request: &Request, built: &mut Built) -> Result<()> {
        self.unpacked
            .get_or_init(|| support::unpack(&self.support).map_err(|error| error.to_string()))
            .clone()
            .map_err(MachineFault)?;
        let tools = self.toolchains.for_request(&self.target, request)?;
        built.compiler = tools.linker().banner.clone();
        let mut objects = Vec::new();
        if let Some(runtime) = tools.linker().runtime.as_ref().filter(|_| request.kind != BuildKind::Object) {
            let runtime = self.build(&Request::of_runtime(runtime.into()));
            if let Some(cause) = &runtime.failure {
                built.log.clone_from(&runtime.log);
                built.is_machines_fault = runtime.is_machines_fault;
                return Err(anyhow!("{cause}, on the HIP runtime"));
            }
            objects.push(text_of(&runtime.path));
            built.needs.push(runtime);
        }
        let recipe_in = |folder: &Path| Recipe::new(request, &tools, &objects, folder);
        let mut words: Vec<String> = recipe_in(Path::new(""))?.steps.into_iter().flat_map(|step| step.argv).collect();
        words.extend(tools.settings());
        // Debug information holds the suite's path.
        let suite = Some(&self.programs).filter(|_| !request.is_support);
        let key = format!("{words:?} {suite:?} {:?} {} {}", tools.env.get("HOME"), built.compiler, support::digest());
        let slot = self.cache.slot(&format!("{key} {}", env!("CARGO_PKG_VERSION"))).map_err(MachineFault::of)?;

        let commands = self.without_places(&words);
        let mut fingerprint = Fingerprint::default();
        let mut examine = |inputs: &Inputs| {
            let fingerprints = inputs.fingerprints(&commands, &tools.env, &self.places, &self.file_states);
            fingerprint = fingerprints.result;
            fingerprints.entry
        };
        let entry = match slot.find(&mut examine) {
            Some(entry) => entry,
            None => {
                let folder = slot.new_folder().map_err(MachineFault::of)?;
                let inputs = self.compile(request, recipe_in(&folder)?, &tools, &folder, built)?;
                let fingerprint = examine(&inputs);
                let manifest = Manifest { inputs, fingerprint, log: built.log.clone(), checksums: checksums(&folder) };
                let entry = Entry { folder, manifest };
                slot.publish(&entry).map_err(MachineFault::of)?;
                entry
            }
        };
        built.fingerprint = fingerprint;
        built.needs.iter().for_each(|need| built.fingerprint.include(&need.fingerprint));
        built.path = entry.folder.join(request.file_name());
        built.suite_files = entry.manifest.inputs.suite_files();
        built.log = entry.manifest.log;
        let recipe = recipe_in(&entry.folder)?;
        built.files = entry.manifest.checksums.into_keys().collect();
        built.files.retain(|file| !recipe.is_intermediate(&entry.folder.join(file)));
        (built.commands, built.units) = recipe.without_rewriting();
        Ok(())
    }

    /// Runs the recipe in `folder`. After a failure, `built` says how to repeat that.
    fn compile(
        &self,
        request: &Request,
        recipe: Recipe,
        tools: &Tools,
        folder: &Path,
        built: &mut Built,
    ) -> Result<Inputs> {
        let mut compilation = Compilation::new(&tools.env, &self.places, folder, &self.private_values);
        let outcome = recipe.steps.iter().try_for_each(|step| compilation.run(step));
        files::remove(&folder.join(cache::TEMPORARY)).map_err(MachineFault::of)?;
        built.log = compilation.log;
        built.path = folder.join(request.file_name());
        (built.commands, built.units) = recipe.without_rewriting();
        outcome?;
        self.refuse_hidden_outputs(request, tools, folder)?;
        // What was seen of the system's files before the build may be out of date.
        self.file_states.forget();
        let sources: Vec<&str> = request.sources.iter().map(|(source, _)| source.as_str()).collect();
        Ok(Inputs::learn(&compilation.trace, &sources, &tools.env, &self.places))
    }

    /// A Fortran compiler looks for a module beside the sources first, so an old one there would win.
    fn refuse_hidden_outputs(&self, request: &Request, tools: &Tools, folder: &Path) -> Result<()> {
        let with_outputs =
            request.sources.iter().filter(|(_, language)| !tools.by_language[language].output_folder.is_empty());
        let searched =
            with_outputs.flat_map(|(source, _)| [self.programs.clone(), self.programs.join(source).with_file_name("")]);
        for place in searched {
            let made = files::files_below(folder).filter(|path| !path.ends_with(request.file_name()));
            if let Some(old) = made.filter_map(|path| Some(place.join(path.file_name()?))).find(|path| path.is_file()) {
                anyhow::bail!("{} hides the one that this build makes; delete it", files::shown_path(&old).display());
            }
        }
        Ok(())
    }

    /// The words as they would be with the suite and the cache in any other folders.
    fn without_places(&self, words: &[String]) -> String {
        let text = words.join("\0").replace(&text_of(&self.cache.root), "${cache}");
        BUILD_FOLDER.replace_all(&text.replace(&text_of(&self.places.suite), "${suite}"), "/build").into_owned()
    }
}

fn checksums(folder: &Path) -> std::collections::BTreeMap<PathBuf, String> {
    let paths = walkdir::WalkDir::new(folder).into_iter().flatten().map(walkdir::DirEntry::into_path);
    let checksum = |path: PathBuf| Some((path.strip_prefix(folder).ok()?.to_path_buf(), files::hash_with_mode(&path)));
    paths.filter(|path| path.is_file()).filter_map(checksum).collect()
}
