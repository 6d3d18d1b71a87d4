//! Compiling. A failed build ends the scenario, so the script may take success for granted.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::host::{normalize, output_file, split_extension, tail};
use crate::import::eval::holes::{Hole, PROGRAMS, SCRATCH};
use crate::import::eval::{Arg, Commands, Interp, Outcome, done, flag, optional, todo, wrong_arguments};
use crate::import::jinja;
use crate::import::steps::{Action, Build, Load, Scenario, flatten};

pub struct Product {
    load: Load,
    /// Stands for its path.
    mark: String,
}

pub const COMMANDS: Commands = &[
    ("gdb_compile", |interp, args| {
        let [sources, output, kind, options] = args else { return wrong_arguments() };
        interp.compile(&interp.holes.split(sources)?, output, kind, options)
    }),
    ("gdb_compile_pthreads", |interp, args| {
        let [sources, output, kind, options] = args else { return wrong_arguments() };
        interp.compile(&interp.holes.split(sources)?, output, kind, &format!("{} pthreads", options.text))
    }),
    ("gdb_compile_shlib", |interp, args| shared_library(interp, args, "")),
    ("gdb_compile_shlib_pthreads", |interp, args| shared_library(interp, args, "pthreads")),
    ("build_executable", build_executable),
    ("build_executable_from_specs", |interp, args| from_specs(interp, args.get(1..).unwrap_or_default())),
    ("prepare_for_testing", |interp, args| {
        build_executable(interp, args)?;
        interp.invoke_with("clean_restart", &[optional(args, 1)])
    }),
    ("prepare_for_testing_full", |interp, args| {
        let mut last = String::new();
        for spec in args.iter().skip(1) {
            let spec: Vec<_> = interp.holes.split(spec)?.into_iter().map(|word| interp.arg(word)).collect();
            from_specs(interp, &spec)?;
            last = optional(&spec, 0).into();
        }
        interp.invoke_with("clean_restart", &[&last])
    }),
    // On a native run a library is already where the program looks for it.
    ("gdb_load_shlib", |_, args| Ok(optional(args, 0).into())),
    ("gdb_download_shlib", |_, args| Ok(optional(args, 0).into())),
    ("shlib_target_file", |_, args| Ok(optional(args, 0).into())),
    ("shlib_symbol_file", |_, args| Ok(optional(args, 0).into())),
    ("gdb_locate_shlib", |_, _| done()),
];

fn shared_library(interp: &mut Interp, args: &[Arg], more: &str) -> Outcome {
    let [sources, output, options] = args else { return wrong_arguments() };
    interp.compile(&interp.holes.split(sources)?, output, "shared-library", &format!("{} {more}", options.text))
}

fn build_executable(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let (name, options) = (optional(args, 1), args.get(3).map_or("debug", |options| options));
    let mut sources = interp.holes.split(optional(args, 2))?;
    if sources.is_empty() {
        sources.push(format!("{name}.c"));
    }
    let specs = sources.iter().flat_map(|source| [source, options]);
    let specs: Vec<_> = [name, options].into_iter().chain(specs).map(|word| interp.arg(word)).collect();
    from_specs(interp, &specs)
}

/// The program's name and options, then each source with its own options.
fn from_specs(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let [name, options, specs @ ..] = args else { return wrong_arguments() };
    let output = output_file(name);
    let mut words = interp.holes.split(options)?;
    let shared = words.iter().any(|word| word == "shlib" || word == "shlib_pthreads");
    words.retain(|word| word != "shlib");
    let mut inputs = Vec::new();
    for (at, spec) in specs.chunks(2).enumerate() {
        let source = interp.source_path(&spec[0]);
        if shared || specs.chunks(2).all(|spec| optional(spec, 1) == &**options) {
            inputs.push(source);
        } else {
            inputs.push(format!("{output}{at}.o"));
            interp.compile(&[source], &inputs[at], "object", optional(spec, 1))?;
        }
    }
    interp.compile(
        &inputs,
        &output,
        if shared { "shared-library" } else { "executable" },
        &interp.holes.list(&words),
    )?;
    flag(false)
}

/// The flags for an option that takes no value.
fn plain_option(option: &str) -> Option<&'static [&'static str]> {
    Some(match option {
        "debug" | "nodebug" | "quiet" | "c" | "c++" | "hip" | "" => &[],
        "nowarnings" => &["-w"],
        "optimize" => &["-O2"],
        "macros" => &["-g3"],
        "pie" => &["-fPIE", "-pie"],
        "nopie" => &["-fno-pie", "-no-pie"],
        "pthreads" | "shlib_pthreads" => &["-lpthread"],
        "shlib_load" => &["-ldl"],
        "openmp" => &["-fopenmp"],
        "build-id" => &["-Wl,--build-id"],
        "no-build-id" => &["-Wl,--build-id=none"],
        "column-info" => &["-gcolumn-info"],
        "no-column-info" => &["-gno-column-info"],
        _ => return None,
    })
}

impl Interp<'_> {
    fn flags(&mut self, option: &str, kind: &str) -> Outcome<Vec<String>> {
        if let Some(flags) = plain_option(option) {
            return Ok(flags.iter().map(|&flag| flag.into()).collect());
        }
        Ok(match option.split_once('=') {
            // DejaGnu hands these to Tcl's `eval`, which splits them as a list.
            Some(("additional_flags" | "early_flags" | "optimize", flags)) => self.holes.split(flags)?,
            Some(("ldflags" | "libs" | "shlib", _)) if kind == "object" => Vec::new(),
            Some(("ldflags" | "libs", flags)) => self.holes.split(flags)?,
            Some(("shlib", library)) => vec!["-Wl,--no-as-needed".into(), self.link_products(library)],
            Some(("incdir", folder)) => vec![format!("-I{folder}")],
            Some(("text_segment", address)) => vec![format!("-Wl,-Ttext-segment={address}")],
            _ if matches!(option, "ada" | "d" | "f77" | "f90" | "go" | "rust" | "objc") => {
                return todo("a program is not C, C++ or HIP");
            }
            // DejaGnu passes over what it does not know, and scripts do hand it stray flags.
            None if option.starts_with('-') => Vec::new(),
            _ => return todo(format!("the compile option `{option}` has no equivalent")),
        })
    }

    fn compile(&mut self, inputs: &[String], output: &str, kind: &str, options: &str) -> Outcome {
        let options = self.holes.split(&self.holes.known(options)?)?;
        let has = |option: &str| options.iter().any(|own| own == option);
        let Some(kind) = ["executable", "object", "shared-library"].into_iter().find(|known| *known == kind) else {
            return todo(format!("compiling to `{kind}` has no equivalent"));
        };
        let mut build = Build { kind, debug_info: has("debug"), ..Build::default() };
        let mut objects = Vec::new();
        for input in inputs {
            match self.build_of(input) {
                Some(object) if object.kind == "object" => objects.push((self.link_products(input), object.clone())),
                _ => build.sources.push(self.suite_file(input)?),
            }
        }
        if build.sources.is_empty() {
            // A build needs a source, so the leading objects that were compiled alike are inlined.
            let Some((_, first)) = objects.first().cloned() else { return wrong_arguments() };
            let alike = objects
                .iter()
                .take_while(|(_, object)| Build { sources: first.sources.clone(), ..object.clone() } == first)
                .count();
            build = Build {
                kind,
                sources: objects.drain(..alike).flat_map(|(_, object)| object.sources).collect(),
                ..first
            };
        } else {
            build.language =
                match build.sources.iter().map(|source| split_extension(source).1).max().unwrap_or_default() {
                    _ if has("hip") => "hip",
                    ".c" | ".cc" | ".cpp" | ".cxx" if has("c++") => "c++",
                    ".cc" | ".cpp" | ".cxx" => "c++",
                    ".c" => "c",
                    _ => return todo("a program is not C, C++ or HIP"),
                };
            if build
                .sources
                .iter()
                .any(|source| !matches!(split_extension(source).1, ".c" | ".cc" | ".cpp" | ".cxx" | ".hip"))
            {
                return todo("a program is not C, C++ or HIP");
            }
        }
        let mut flags: Vec<_> = objects.into_iter().map(|(mark, _)| mark).collect();
        for option in &options {
            flags.extend(self.flags(option, kind)?);
        }
        // GDB's suite turns this off, and some distributions' gcc turns it on.
        if build.language != "hip" && self.suite.platform.compiler_id.starts_with("gcc") {
            flags.insert(0, "-fno-stack-protector".into());
        }
        if !flags.starts_with(&build.flags) {
            flags.splice(..0, build.flags);
        }
        build.flags = flags;
        if build.flags.iter().any(|flag| flag == "--genco" || flag == "--cuda-device-only") {
            build.flags.retain(|flag| flag != "--genco" && flag != "--cuda-device-only");
            build.kind = "code-object";
        }
        self.copy_sources(&mut build);
        self.register(output, build)?;
        if has("pthreads") && kind == "executable" {
            self.invoke_with("pass", &["successfully compiled posix threads test case"])?;
        }
        done()
    }

    fn register(&mut self, output: &str, build: Build) -> Outcome<()> {
        let output = self.holes.known(output)?;
        let Some(name) =
            output.strip_prefix(SCRATCH).and_then(|name| normalize(Path::new(name.trim_start_matches('/'))))
        else {
            return todo("a program is built outside the script's output folder");
        };
        let file = tail(&name).trim_start_matches('.');
        let is_main = build.kind == "executable"
            && self.suite.main.as_deref().unwrap_or(split_extension(tail(&build.sources[0])).0) == file;
        let (load, expr) = if is_main && *self.scenario.program.get_or_insert_with(|| build.clone()) == build {
            (Load::Program, "binary".into())
        } else {
            let mut names = std::iter::once(file.to_owned()).chain((2..).map(|n| format!("{n}-{file}")));
            let free = names
                .find(|name| self.scenario.builds.get(name).is_none_or(|other| *other == build))
                .unwrap_or_default();
            self.scenario.builds.insert(free.clone(), build);
            (Load::Build(free.clone()), build_expression(&free))
        };
        let mark = self.holes.mark(Hole::Path(expr))?;
        self.suite.products.insert(name, Product { load, mark });
        Ok(())
    }

    fn product(&self, path: &str) -> Option<&Product> {
        let mark = self.link_products(path);
        self.suite.products.values().find(|product| product.mark == mark)
    }

    fn build_of(&self, path: &str) -> Option<&Build> {
        match &self.product(path)?.load {
            Load::Build(name) => self.scenario.builds.get(name),
            _ => self.scenario.program.as_ref(),
        }
    }

    pub(super) fn loadable(&self, path: &str) -> Option<Load> {
        self.product(path).map(|product| product.load.clone())
    }

    /// Replaces each path of something built, as text or as a regex, by that product's mark.
    pub(super) fn link_products(&self, text: &str) -> String {
        let mut parts = text.split(SCRATCH);
        let mut linked = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let in_name = |c: char| {
                c.is_ascii_alphanumeric()
                    || "_-+./\\".contains(c)
                    || matches!(self.holes.get(c), Some(Hole::Loop { .. }))
            };
            let longest = part.find(|c| !in_name(c)).unwrap_or(part.len());
            // What follows a name without a break may be regex syntax, as in `NAME.*` and `NAME\.`.
            let ends = (1..=longest).rev().filter(|&end| {
                part.get(end..longest)
                    .is_some_and(|rest| rest.chars().all(|c| ".\\+".contains(c)) || rest.starts_with("\\r"))
            });
            let found = ends.into_iter().find_map(|end| {
                let name = self.holes.known(&part[..end]).ok()?.replace('\\', "");
                Some((self.suite.products.get(name.trim_start_matches('/'))?, end))
            });
            linked +=
                &found.map_or(format!("{SCRATCH}{part}"), |(product, end)| format!("{}{}", product.mark, &part[end..]));
        }
        linked
    }

    /// Notes the sources, and the headers of the suite that they include, for copying.
    fn copy_sources(&mut self, build: &mut Build) {
        static INCLUDE: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
            regex::bytes::Regex::new(r#"(?m)^\s*#\s*include\s*["<]([^">\n]+)[">]"#).expect("a valid regex")
        });
        let root = &self.suite.origin.root;
        let library_flag = format!("-I{PROGRAMS}/lib");
        let searched = build
            .flags
            .iter()
            .chain([&library_flag])
            .filter_map(|flag| flag.strip_prefix("-I")?.strip_prefix(PROGRAMS));
        let searched: Vec<PathBuf> = searched.map(|folder| folder.trim_start_matches('/').into()).collect();
        let mut pending: Vec<PathBuf> = build.sources.iter().map(PathBuf::from).collect();
        let mut seen = std::collections::HashSet::new();
        while let Some(file) = pending.pop() {
            if !seen.insert(file.clone()) {
                continue;
            }
            let text = std::fs::read(root.join(&file)).unwrap_or_default();
            for include in INCLUDE.captures_iter(&text) {
                let name = String::from_utf8_lossy(&include[1]).into_owned();
                let folders = file.parent().into_iter().chain(searched.iter().map(PathBuf::as_path)).enumerate();
                let mut found = folders.filter_map(|(at, folder)| Some((at, normalize(&folder.join(&name))?)));
                if let Some((at, header)) = found.find(|(_, header)| root.join(header).is_file()) {
                    // Newer suites always search their `lib` folder.
                    if at == searched.len() && !build.flags.contains(&library_flag) {
                        build.flags.push(library_flag.clone());
                    }
                    pending.push(header.into());
                }
            }
        }
        self.scenario.files.extend(seen);
    }

    /// Fills in the flags, which may name what was built after them, and drops inlined objects.
    pub(super) fn finish_builds(&mut self) -> Outcome<()> {
        let (mut program, mut builds) = (self.scenario.program.take(), std::mem::take(&mut self.scenario.builds));
        for flag in program.iter_mut().chain(builds.values_mut()).flat_map(|build| &mut build.flags) {
            *flag = self.template(flag)?;
        }
        let flags = program.iter().chain(builds.values()).flat_map(|build| &build.flags);
        let steps = flatten(&self.out.steps);
        let uses: Vec<_> = flags.chain(steps.iter().flat_map(|step| step.templates())).cloned().collect();
        let is_loaded = |name: &String| {
            let load = Load::Build(name.clone());
            steps.iter().any(|step| matches!(&step.action, Action::Restart(restart) if restart.load == load))
        };
        let is_used =
            |name| is_loaded(name) || uses.iter().any(|text| text.contains(&format!("{}}}", build_expression(name))));
        let unused: Vec<_> = builds
            .iter()
            .filter(|(name, build)| build.kind == "object" && !is_used(name))
            .map(|(name, _)| name.clone())
            .collect();
        builds.retain(|name, _| !unused.contains(name));
        (self.scenario.program, self.scenario.builds) = (program, builds);
        Ok(())
    }
}

/// A `program` is named after its first source. The script's first executable can still be the
/// `program` if nothing looks at its name.
pub fn main_under_another_name(scenario: &Scenario) -> Option<String> {
    let (name, _) =
        scenario.builds.iter().find(|(_, build)| build.kind == "executable").filter(|_| scenario.program.is_none())?;
    let commands = flatten(&scenario.steps).into_iter().filter(|step| matches!(step.action, Action::Command(_)));
    let texts = commands.flat_map(|step| step.templates().into_iter().filter(|text| step.name.as_ref() != Some(text)));
    let mut texts = texts.map(|text| text.replace('\\', "").replace(&build_expression(name), ""));
    let whole_name =
        |text: String| text.match_indices(name.as_str()).any(|(at, _)| !text[at + name.len()..].starts_with(".c"));
    (!texts.any(whole_name)).then(|| name.clone())
}

fn build_expression(name: &str) -> String {
    if jinja::is_name(name) { format!("builds.{name}") } else { format!("builds[{}]", jinja::string(name)) }
}
