//! Compiling. A failed build ends the scenario, so the script may take success for granted.

use super::context::{Commands, Interp};
use super::paths::{output_file, split_extension, tail};
use super::sources::is_fortran;
use crate::import::eval::holes::{Hole, Kind, SCRATCH};
use crate::import::eval::{Arg, Outcome, done, flag, optional, todo, wrong_arguments};
use crate::import::steps::Build;
use crate::import::tcl::list;

const OTHER_LANGUAGE: &str = "a program is not C, C++, HIP, Fortran or assembly";

pub const COMMANDS: Commands = &[
    ("gdb_compile", |interp, args| {
        let [sources, output, kind, options] = args else { return wrong_arguments() };
        interp.compile(&interp.holes.split(sources)?, output, kind, options)
    }),
    ("gdb_compile_pthreads", |interp, args| {
        let [sources, output, kind, options] = args else { return wrong_arguments() };
        interp.compile(&interp.holes.split(sources)?, output, kind, &format!("{} pthreads", options.text))
    }),
    ("gdb_compile_openmp", |interp, args| {
        let [sources, output, kind, options] = args else { return wrong_arguments() };
        interp.compile(&interp.holes.split(sources)?, output, kind, &format!("{} openmp", options.text))
    }),
    ("gdb_compile_shlib", |interp, args| shared_library(interp, args, "")),
    ("gdb_compile_shlib_pthreads", |interp, args| {
        shared_library(interp, args, "pthreads")?;
        interp.invoke_with("pass", &["successfully compiled posix threads shlib test case"])
    }),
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
    let mut words = interp.options_of(options)?;
    let shared = words.iter().any(|word| word == "shlib" || word == "shlib_pthreads");
    words.retain(|word| word != "shlib");
    // After a warning the library neither links nor loads the program, so the checks of a script that goes on fail.
    let outer = interp.decides_failure;
    interp.decides_failure |= !interp.wanted;
    let built = compile_and_link(interp, &output, specs, options, &words, shared);
    interp.decides_failure = outer;
    built.and_then(|_| flag(false))
}

fn compile_and_link(
    interp: &mut Interp,
    output: &str,
    specs: &[Arg],
    options: &Arg,
    words: &[String],
    shared: bool,
) -> Outcome {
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
    interp.compile(&inputs, output, if shared { "shared-library" } else { "executable" }, &interp.holes.list(words))
}

/// The flags for an option that takes no value.
fn plain_option(option: &str) -> Option<&'static [&'static str]> {
    Some(match option {
        "debug" | "nodebug" | "quiet" | "c" | "c++" | "hip" | "f90" | "" => &[],
        // A common misspelling, which DejaGnu passes over.
        "nowarning" => &[],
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

/// `None` if each source's extension tells.
fn language(sources: &[String], options: &[String]) -> Outcome<Option<&'static str>> {
    let has = |option: &str| options.iter().any(|own| own == option);
    let extensions: Vec<_> = sources.iter().map(|source| split_extension(source).1).collect();
    let are_all = |known: &[&str]| extensions.iter().all(|extension| known.contains(extension));
    let is_c_family = are_all(&[".c", ".cc", ".cpp", ".cxx", ".hip"]);
    Ok(if has("hip") || extensions.contains(&".hip") {
        if !is_c_family {
            return todo(OTHER_LANGUAGE);
        }
        (!are_all(&[".cpp", ".hip"])).then_some("hip")
    } else if is_c_family && (has("c++") || !are_all(&[".c"])) {
        (!are_all(&[".cc", ".cxx"])).then_some("c++")
    } else if has("c++") && are_all(&[".s", ".S"]) {
        // It would be linked without the C++ library.
        return todo("an assembly source is built as C++");
    } else if are_all(&[".c", ".cc", ".s", ".S", ".f", ".F", ".f90", ".F90", ".f95", ".f03", ".f08"]) {
        None
    } else {
        return todo(OTHER_LANGUAGE);
    })
}

impl Interp {
    /// The items of a list of options or flags. One that only some ways of a branch have is empty on the others.
    pub(super) fn options_of(&mut self, text: &str) -> Outcome<Vec<String>> {
        let mut items = Vec::new();
        for element in list::split(text).or_else(todo)? {
            if element.bare
                && matches!(self.holes.whole(&element.text), Some(Hole::Reply { kind: Kind::Text | Kind::List, .. }))
            {
                return todo("only the run can tell how many flags a build has");
            }
            let Some(Hole::Choice { condition, yes, no }) =
                self.holes.whole(&element.text).filter(|_| element.bare).cloned()
            else {
                items.push(element.text);
                continue;
            };
            let (yes, no) = (self.options_of(&yes)?, self.options_of(&no)?);
            for item in &yes {
                items.push(self.holes.choice(&condition, item, if no.contains(item) { item } else { "" })?);
            }
            for item in no.iter().filter(|item| !yes.contains(item)) {
                items.push(self.holes.choice(&condition, "", item)?);
            }
        }
        Ok(items)
    }

    pub(super) fn flags(&mut self, option: &str, kind: &str) -> Outcome<Vec<String>> {
        if let Some(Hole::Choice { condition, yes, no }) = self.holes.whole(option).cloned() {
            if [&yes, &no].iter().any(|own| matches!(own.as_str(), "debug" | "c++" | "hip" | "f90" | "pthreads")) {
                return todo("a reply decides how a program is built");
            }
            // The runner leaves out a flag that is empty.
            let (yes, no) = (self.flags(&yes, kind)?, self.flags(&no, kind)?);
            let ways = yes.iter().map(|flag| (flag.as_str(), "")).chain(no.iter().map(|flag| ("", flag.as_str())));
            return ways.map(|(yes, no)| self.holes.choice(&condition, yes, no)).collect();
        }
        if let Some(flags) = plain_option(option) {
            return Ok(flags.iter().map(|&flag| flag.into()).collect());
        }
        let option = &self.holes.spelt(option);
        let flags = match option.split_once('=') {
            // DejaGnu hands these to Tcl's `eval`, which splits them as a list and fills in its own variables.
            Some(("additional_flags", flags)) if fixed!(r"(\A|[^\\])\$[a-z]").is_match(flags) => {
                return todo("a compiler flag names a variable that only DejaGnu has");
            }
            Some(("additional_flags" | "early_flags" | "optimize", flags)) => self.options_of(flags)?,
            Some(("ldflags" | "libs" | "shlib", _)) if kind == "object" => Vec::new(),
            Some(("ldflags" | "libs", flags)) => self.options_of(flags)?,
            Some(("shlib", library)) if library.starts_with(SCRATCH) && self.link_input(library).is_none() => {
                return todo("a program is linked with a file that no build makes");
            }
            Some(("shlib", library)) => vec!["-Wl,--no-as-needed".into(), library.into()],
            // No step can put a header there before the build.
            Some(("incdir", folder)) if folder == output_file("") => Vec::new(),
            Some(("incdir", folder)) => vec![format!("-I{folder}")],
            Some(("text_segment", address)) => vec![format!("-Wl,-Ttext-segment={address}")],
            _ if matches!(option.as_str(), "ada" | "d" | "f77" | "go" | "rust" | "objc") => {
                return todo(OTHER_LANGUAGE);
            }
            // DejaGnu passes over what it does not know, and scripts do hand it stray flags.
            None if option.starts_with(['-', '$']) => Vec::new(),
            _ => return todo(format!("the compile option `{option}` has no equivalent")),
        };
        let linked = |flag: String| {
            let path = flag.strip_prefix("-l").map_or(flag.clone(), |name| output_file(&format!("lib{name}.so")));
            self.link_input(&path).unwrap_or(flag)
        };
        Ok(flags.into_iter().map(linked).collect())
    }

    /// The build for `inputs`, with the objects among them as its only flags so far.
    fn gather(&mut self, inputs: &[String], kind: &'static str, options: &[String]) -> Outcome<Build> {
        let (mut sources, mut objects) = (Vec::new(), Vec::new());
        for input in inputs {
            match self.link_input(input).zip(self.build_of(input).cloned()) {
                Some(product) => objects.push(product),
                None => sources.push(self.source_file(input)?),
            }
        }
        let mut build = match objects.first().cloned() {
            // A build needs a source, so the leading objects that were compiled alike are inlined.
            Some((_, first)) if sources.is_empty() && first.kind == "object" => {
                let is_alike = |other: &Build| Build { sources: first.sources.clone(), ..other.clone() } == first;
                let alike = objects.iter().take_while(|(_, object)| is_alike(object)).count();
                let sources = objects.drain(..alike).flat_map(|(_, object)| object.sources.clone()).collect();
                Build { kind, sources, ..first }
            }
            _ if sources.is_empty() => return wrong_arguments(),
            _ => {
                let (language, debug_info) = (language(&sources, options)?, options.iter().any(|own| own == "debug"));
                Build { kind, sources, language, debug_info, ..Build::default() }
            }
        };
        build.flags.extend(objects.into_iter().map(|(mark, _)| mark));
        Ok(build)
    }

    fn compile(&mut self, inputs: &[String], output: &str, kind: &str, options: &str) -> Outcome {
        let options = self.options_of(options)?;
        let Some(kind) = ["executable", "object", "shared-library"].into_iter().find(|known| *known == kind) else {
            return todo(format!("compiling to `{kind}` has no equivalent"));
        };
        let mut build = self.gather(inputs, kind, &options)?;
        let mut flags = Vec::new();
        for option in &options {
            flags.extend(self.flags(option, kind)?);
        }
        // The linker is that of the first source's language, and not gfortran.
        if kind != "object" && !is_fortran(&build.sources[0]) && options.iter().any(|option| option == "f90") {
            self.scenario.answers.fortran = Some("gfortran".into());
            flags.push("-lgfortran".into());
        }
        // To DejaGnu a warning is a failed build. The scenario must not go on where the script may then fail.
        // Each target builds HIP with another compiler, and nvcc has no such flags.
        let is_hip = options.iter().any(|option| option == "hip") || build.sources[0].ends_with(".hip");
        if !is_hip && (self.decides_failure || (self.target.is_some() && !self.in_library)) {
            flags.push("-Werror".into());
            flags.extend((kind != "object").then(|| "-Wl,--fatal-warnings".into()));
        }
        if self.suite.layout.in_scratch && kind != "object" {
            flags.push("-Wl,-rpath,$ORIGIN".into());
            flags.extend((kind == "shared-library").then(|| format!("-Wl,-soname,{}", tail(output))));
        }
        // An inlined object has mostly been given the same flags already.
        let repeated = flags.iter().zip(&build.flags).take_while(|(new, old)| new == old).count();
        let repeated = if flags.get(repeated).is_some_and(|next| !next.starts_with('-')) { 0 } else { repeated };
        build.flags.extend(flags.drain(repeated..));
        if build.flags.extract_if(.., |flag| flag == "--genco" || flag == "--cuda-device-only").count() > 0 {
            build.kind = "code-object";
        }
        if self.uses_module_of_another_build(&build) {
            return todo("a Fortran source uses a module from another build");
        }
        self.copy_sources(&mut build);
        self.register(output, build)?;
        if kind == "executable" && options.iter().any(|option| option == "pthreads") {
            self.invoke_with("pass", &["successfully compiled posix threads test case"])?;
        }
        done()
    }
}
