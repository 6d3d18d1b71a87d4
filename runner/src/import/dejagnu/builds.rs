//! Compiling. A failed build ends the scenario, so the script may take success for granted.

use super::host::{output_file, split_extension, tail};
use crate::import::eval::{Arg, Commands, Interp, Outcome, done, flag, optional, todo, wrong_arguments};
use crate::import::steps::Build;

const OTHER_LANGUAGE: &str = "a program is not C, C++ or HIP";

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

fn language(sources: &[String], options: &[String]) -> Outcome<&'static str> {
    let has = |option: &str| options.iter().any(|own| own == option);
    let extensions: Vec<_> = sources.iter().map(|source| split_extension(source).1).collect();
    if extensions.iter().any(|extension| !matches!(*extension, ".c" | ".cc" | ".cpp" | ".cxx" | ".hip")) {
        return todo(OTHER_LANGUAGE);
    }
    Ok(if has("hip") || extensions.contains(&".hip") {
        "hip"
    } else if has("c++") || extensions.iter().any(|extension| *extension != ".c") {
        "c++"
    } else {
        "c"
    })
}

impl Interp<'_> {
    fn flags(&mut self, option: &str, kind: &str) -> Outcome<Vec<String>> {
        if let Some(flags) = plain_option(option) {
            return Ok(flags.iter().map(|&flag| flag.into()).collect());
        }
        let flags = match option.split_once('=') {
            // DejaGnu hands these to Tcl's `eval`, which splits them as a list.
            Some(("additional_flags" | "early_flags" | "optimize", flags)) => self.holes.split(flags)?,
            Some(("ldflags" | "libs" | "shlib", _)) if kind == "object" => Vec::new(),
            Some(("ldflags" | "libs", flags)) => self.holes.split(flags)?,
            Some(("shlib", library)) => vec!["-Wl,--no-as-needed".into(), library.into()],
            // No step can put a header there before the build.
            Some(("incdir", folder)) if folder == output_file("") => Vec::new(),
            Some(("incdir", folder)) => vec![format!("-I{folder}")],
            Some(("text_segment", address)) => vec![format!("-Wl,-Ttext-segment={address}")],
            _ if matches!(option, "ada" | "d" | "f77" | "f90" | "go" | "rust" | "objc") => return todo(OTHER_LANGUAGE),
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
    fn gather(&self, inputs: &[String], kind: &'static str, options: &[String]) -> Outcome<Build> {
        let (mut sources, mut objects) = (Vec::new(), Vec::new());
        for input in inputs {
            match self.link_input(input).zip(self.build_of(input)) {
                Some(product) => objects.push(product),
                None => sources.push(self.suite_file(input)?),
            }
        }
        let mut build = match objects.first() {
            // A build needs a source, so the leading objects that were compiled alike are inlined.
            Some(&(_, first)) if sources.is_empty() && first.kind == "object" => {
                let is_alike = |other: &Build| Build { sources: first.sources.clone(), ..other.clone() } == *first;
                let alike = objects.iter().take_while(|(_, object)| is_alike(object)).count();
                let sources = objects.drain(..alike).flat_map(|(_, object)| object.sources.clone()).collect();
                Build { kind, sources, ..first.clone() }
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
        let options = self.holes.split(&self.holes.known(options)?)?;
        let Some(kind) = ["executable", "object", "shared-library"].into_iter().find(|known| *known == kind) else {
            return todo(format!("compiling to `{kind}` has no equivalent"));
        };
        let mut build = self.gather(inputs, kind, &options)?;
        let mut flags = Vec::new();
        // GDB's suite turns this off, and some distributions' gcc turns it on.
        if build.language != "hip" && self.suite.platform.compiler_id.starts_with("gcc") {
            flags.push("-fno-stack-protector".into());
        }
        for option in &options {
            flags.extend(self.flags(option, kind)?);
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
        self.copy_sources(&mut build);
        self.register(output, build)?;
        if kind == "executable" && options.iter().any(|option| option == "pthreads") {
            self.invoke_with("pass", &["successfully compiled posix threads test case"])?;
        }
        done()
    }
}
