//! What a build depended on: the files that its tools read, and the places where they found nothing.

use super::file_states::{FileState, FileStates, Kind};
use crate::files::{self, text_of};
use crate::fingerprint::{Fingerprint, Part};
use crate::process::Environment;
use crate::process::trace::{self, Trace, Use};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

/// It changes with every package that is installed, and only finds libraries that are inputs too.
const LOADER_CACHE: &str = "/etc/ld.so.cache";

/// The folders that give a path its meaning.
pub struct Places {
    pub suite: PathBuf,
    pub programs: PathBuf,
    cache: PathBuf,
    support: PathBuf,
    /// Tools see their working folder with its links resolved.
    real_programs: PathBuf,
    real_cache: PathBuf,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    /// A file of the suite that is no tool.
    Program,
    Toolchain,
    /// It can make the cache build again, but does not tell one result from another. Another
    /// build's file is such, since that build has a fingerprint of its own.
    Search,
}

#[derive(Debug, Serialize, Deserialize)]
struct Input {
    /// Relative to the suite, if it is in the suite and not in the cache.
    path: String,
    used: Use,
    role: Role,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Inputs {
    paths: Vec<Input>,
    /// For `PATH` and `LD_LIBRARY_PATH`, the names that may have been sought there. Those variables
    /// differ between a shell and `cargo test`, which matters only if it changes what they find.
    searches: BTreeMap<String, BTreeSet<String>>,
    /// Then nothing can show that the build is up to date.
    is_incomplete: bool,
}

pub struct Fingerprints {
    /// The parts `Program` and `Toolchain`, which are the same in any suite or cache folder.
    pub result: Fingerprint,
    /// Those, and the part `Machine` for all that steered the tools' searches.
    pub entry: Fingerprint,
}

impl Places {
    pub fn new(programs: &Path, cache: &Path, support: &Path) -> Self {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_path_buf());
        Self {
            suite: programs.parent().unwrap_or(programs).to_path_buf(),
            programs: programs.to_path_buf(),
            cache: cache.to_path_buf(),
            support: support.to_path_buf(),
            real_programs: real(programs),
            real_cache: real(cache),
        }
    }

    /// Relative to the suite where that is possible, so that it holds for the suite in another folder.
    fn name(&self, path: &Path) -> PathBuf {
        let mut path: PathBuf = path.components().collect();
        for (real, given) in [(&self.real_programs, &self.programs), (&self.real_cache, &self.cache)] {
            if let Ok(inner) = path.strip_prefix(real) {
                path = given.components().chain(inner.components()).collect();
            }
        }
        match path.strip_prefix(&self.suite) {
            Ok(inner) if !path.starts_with(&self.support) && !self.is_built(&path) => inner.to_path_buf(),
            _ => path,
        }
    }

    pub fn is_in_programs(&self, path: &Path) -> bool {
        path.starts_with(&self.programs) || path.starts_with(&self.real_programs)
    }

    fn is_built(&self, path: &Path) -> bool {
        path.starts_with(self.cache.join(super::cache::BUILDS))
    }
}

impl Inputs {
    /// Call it just after the build. `sources` are relative to the programs folder.
    pub fn learn(trace: &Trace, sources: &[&str], env: &Environment, places: &Places) -> Self {
        let mut is_incomplete = trace.is_incomplete;
        let mut uses: BTreeMap<PathBuf, Use> = BTreeMap::new();
        let mut add = |path: &Path, used: Use| {
            let known = uses.entry(places.name(path)).or_insert(used);
            *known = used.max(*known);
        };
        for (path, access) in &trace.accesses {
            let path = Path::new(path);
            let version = trace::version(path);
            let is_output = access.is_written && (access.used == Use::Sought || version.is_none());
            let was_temporary = version.is_none() && path.ancestors().any(|above| is_written(trace, above));
            if !is_output && !was_temporary {
                // A file that changed during the build may or may not be in the result.
                is_incomplete |= version != access.version;
                add(path, access.used);
            }
        }
        // If no tool read a source, then somebody else compiled it.
        let was_read = |source: &&str| uses.get(&places.name(&places.programs.join(source))) >= Some(&Use::Read);
        if trace.is_incomplete || !sources.iter().all(was_read) {
            is_incomplete = true;
            uses.extend(files::files_below(&places.programs).map(|path| (places.name(&path), Use::Read)));
        }
        Self { searches: searches(&uses, env, places), paths: with_roles(&uses, places), is_incomplete }
    }

    /// `commands` is all that was asked of the tools.
    pub fn fingerprints(
        &self,
        commands: &str,
        env: &Environment,
        places: &Places,
        states: &FileStates,
    ) -> Fingerprints {
        let state_of = |path: &str, used| match path.starts_with('/') {
            true => states.as_first_seen(path, used),
            false => Arc::new(states.now(&places.suite.join(path), used)),
        };
        let support = text_of(&places.support);
        let (mut program, mut toolchain) = (Vec::new(), Vec::new());
        let mut machine = Vec::new();
        for Input { path, used, role } in &self.paths {
            let state = state_of(path, *used);
            let FileState { kind, contents, details } = &*state;
            machine
                .extend([path.as_bytes(), &[0, *kind as u8], contents.as_bytes(), details.as_bytes(), &[0]].concat());
            let name = path.strip_prefix(&support).unwrap_or(path);
            match role {
                Role::Program if *kind == Kind::File => program.push((name, contents.clone())),
                Role::Toolchain if *kind == Kind::File => toolchain.push((name, contents.clone())),
                _ => {}
            }
        }
        // The cache's folder has a place in the order of the paths, and must have none here.
        toolchain.sort();
        let mut result = Fingerprint::default();
        result.add(Part::Program, &program);
        result.add(Part::Toolchain, &(commands, toolchain));
        if self.is_incomplete {
            result.add_unknown(Part::Toolchain);
        }

        let mut entry = result.clone();
        entry.add(Part::Machine, &blake3::hash(&machine));
        for (variable, names) in &self.searches {
            let folders: Vec<_> = folders_of(variable, env, places).iter().map(|folder| text_of(folder)).collect();
            let is_there = |path: &String| state_of(path, Use::Sought).kind == Kind::File;
            let candidates = names.iter().flat_map(|name| folders.iter().map(move |folder| format!("{folder}/{name}")));
            entry.add(Part::Machine, &candidates.filter(is_there).collect::<indexmap::IndexSet<_>>());
        }
        Fingerprints { result, entry }
    }

    /// The suite's files that were read, and those that would be read in place of one if they
    /// existed. Their paths are relative to the suite.
    pub fn suite_files(&self) -> Vec<String> {
        let read = self.paths.iter().filter(|input| input.used == Use::Read);
        let is_file = |input: &&Input| input.role != Role::Search;
        let names: BTreeSet<_> = read.filter(is_file).map(|input| Path::new(&input.path).file_name()).collect();
        let matters = |input: &&Input| match input.role {
            Role::Program => true,
            _ => {
                let could_hide_another =
                    input.role == Role::Search && names.contains(&Path::new(&input.path).file_name());
                could_hide_another && input.path.starts_with("programs/")
            }
        };
        self.paths.iter().filter(matters).map(|input| input.path.clone()).collect()
    }
}

fn is_written(trace: &Trace, path: &Path) -> bool {
    let access = path.to_str().and_then(|path| trace.accesses.get(path));
    access.is_some_and(|access| access.is_written && access.version.is_none())
}

fn with_roles(uses: &BTreeMap<PathBuf, Use>, places: &Places) -> Vec<Input> {
    // A compiler may be installed inside the suite: all that is beside its `bin` is its own.
    let executed = uses.iter().filter(|(path, used)| **used == Use::Executed && places.suite.join(path).is_file());
    let bin_folders = executed.filter_map(|(path, _)| path.parent()).filter(|folder| folder.ends_with("bin"));
    let is_installation = |folder: &&Path| !["", "programs"].map(Path::new).contains(folder);
    let installations: Vec<&Path> = bin_folders.filter_map(Path::parent).filter(is_installation).collect();

    let mut inputs = BTreeMap::new();
    for (path, &used) in uses {
        let is_tool = used == Use::Executed || installations.iter().any(|folder| path.starts_with(folder));
        let role = if !places.suite.join(path).is_file() || places.is_built(path) || path == Path::new(LOADER_CACHE) {
            Role::Search
        } else if stays_inside(path) && !is_tool {
            Role::Program
        } else {
            Role::Toolchain
        };
        // One missing folder stands for the hundreds of headers that were sought in it.
        let missing = path.ancestors().take_while(|above| above.is_absolute() && above.symlink_metadata().is_err());
        let path = text_of(missing.last().unwrap_or(path));
        inputs.insert(path.clone(), Input { path, used, role });
    }
    inputs.into_values().collect()
}

/// Whether a path is relative, and does not climb out of the folder that it starts from.
fn stays_inside(path: &Path) -> bool {
    let descend = |depth: usize, component| match component {
        Component::Normal(_) => Some(depth + 1),
        Component::ParentDir => depth.checked_sub(1),
        _ => None,
    };
    path.components().try_fold(0, descend).is_some()
}

fn folders_of(variable: &str, env: &Environment, places: &Places) -> Vec<PathBuf> {
    let folders = env.get(variable).into_iter().flat_map(|list| list.split(':'));
    folders.map(|folder| places.programs.join(folder)).collect()
}

fn searches(uses: &BTreeMap<PathBuf, Use>, env: &Environment, places: &Places) -> BTreeMap<String, BTreeSet<String>> {
    let on_path: Vec<_> = folders_of("PATH", env, places).iter().map(|folder| places.name(folder)).collect();
    let (mut programs, mut libraries) = (BTreeSet::new(), BTreeSet::new());
    for path in uses.keys() {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if name.contains(".so") {
            libraries.insert(name);
        } else if on_path.iter().any(|folder| path.parent() == Some(folder)) {
            programs.insert(name);
        }
    }
    BTreeMap::from([("PATH".to_string(), programs), ("LD_LIBRARY_PATH".to_string(), libraries)])
}
