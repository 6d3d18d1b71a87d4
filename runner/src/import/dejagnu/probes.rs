//! Questions that a script answers by compiling or running something.

use super::context::{Commands, Interp};
use super::paths::output_file;
use crate::import::eval::holes::Hole;
use crate::import::eval::{Arg, Outcome, flag, optional, todo, wrong_arguments};
use crate::import::formula::{self, Formula, variable};
use crate::import::steps::{ANYTHING, Case, CaseResult, Check, Timeout, Value};

/// DejaGnu gives a host command five minutes.
const LONG: Timeout = Timeout::Factor(30);

pub const COMMANDS: Commands = &[
    ("allow_python_tests", has_python),
    ("gdb_simple_compile", |interp, args| {
        let (compiles, product) = simple_compile(interp, args)?;
        interp.write(args.get(4).map_or("obj", |name| name), product).map(|_| compiles)
    }),
    ("gdb_can_simple_compile", |interp, args| simple_compile(interp, args).map(|(compiles, _)| compiles)),
    ("core_find", core_find),
    ("remove_core", |interp, args| {
        interp.run_on_host(&["sh", "-c", "rm -f core core.*"].map(String::from), true)?;
        interp.invoke_with("pass", &[args.get(1).map_or("cleanup core file", |name| name)])
    }),
];

/// It asks a debugger of its own, as GDB's library does from version 14 on.
fn has_python(interp: &mut Interp, _: &[Arg]) -> Outcome {
    if interp.state.session.debugger_running && !interp.state.session.is_mi && interp.fresh_start().is_none() {
        let name = interp.fresh_name(None, "has_python");
        interp.declare(&name, Value::Integer(0));
        let case = |pattern, answer| Case { set: Some((name.clone(), answer)), ..Case::new(pattern, CaseResult::Pass) };
        let sent = interp.send("python print(6 * 7)")?;
        let step = interp.command_step(&sent, "", Check::Cases(vec![case("^42$", 1), case(ANYTHING, 0)]))?;
        interp.emit(step)?;
        return interp.when(variable(&name).op("==", Formula::Integer(1)));
    }
    let words = [interp.read("::GDB")?, "--configuration".into()];
    let configuration = interp.run_on_host(&words, true)?.field("output");
    interp.when(formula::text("--with-python").op("in", configuration))
}

/// 1 if the code compiles without a word, else 0; and the path of the product.
fn simple_compile(interp: &mut Interp, args: &[Arg]) -> Outcome<(String, String)> {
    let [name, code, ..] = args else { return wrong_arguments() };
    let (kind, options) = (args.get(2).map_or("object", |kind| kind), interp.options_of(optional(args, 3))?);
    let has = |option: &str| options.iter().any(|own| own == option);
    let (stage, extension) = match kind {
        "executable" => ("-lm", "x"),
        "object" => ("-c", "o"),
        "preprocess" => ("-E", "i"),
        "assembly" => ("-S", "s"),
        _ => return wrong_arguments(),
    };
    let stem = formula::stem(&interp.holes.known(name)?);
    let (source, product) = (format!("{stem}.c"), output_file(&format!("{stem}.{extension}")));
    interp.write_file(&source, format!("{}\n", code.text))?;
    if has("hip") {
        // Only the target knows how to build HIP. If that fails, so does the test.
        let options = format!("{} debug nowarnings", interp.holes.list(&options));
        interp.invoke_with("gdb_compile", &[&output_file(&source), &product, kind, &options])?;
        return Ok((flag(true)?, product));
    } else if has("f90") {
        return todo("a Fortran compiler is probed");
    }
    let mut words = Vec::new();
    for fact in [if has("c++") { "compiler.cxx" } else { "compiler.cc" }, "compiler.flags"] {
        words.push(interp.holes.mark(Hole::Path(variable(fact)))?);
    }
    words.extend(["-g", "-w", &source, "-o", &product].map(String::from));
    for option in &options {
        words.extend(interp.flags(option, kind)?);
    }
    words.push(stage.into());
    let result = interp.run_on_host_for(&words, false, Some(LONG))?;
    let succeeded = result.clone().field("status").op("==", Formula::Integer(0));
    Ok((interp.when(formula::all([succeeded, result.field("output").op("==", formula::text(""))]))?, product))
}

/// Runs the program until it dumps core. The value is the core file's path, or empty if there is none.
fn core_find(interp: &mut Interp, args: &[Arg]) -> Outcome {
    const SCRIPT: &str = concat!(
        r#"mkdir -p cores && cd cores && ulimit -c unlimited; "$@" >/dev/null 2>&1; "#,
        r#"for core in core core.*; do [ -f "$core" ] && exec mv "$core" "$0"; done; exit 1"#
    );
    let ([program] | [program, _] | [program, _, _]) = args else { return wrong_arguments() };
    let core = format!("{}.core", program.text);
    // The core file names the program by its path, and scripts expect that in their own folder.
    interp.handles_as_file(program);
    let mut words = ["sh", "-c", SCRIPT, &core, program].map(String::from).to_vec();
    words.extend(interp.holes.split(optional(args, 2))?);
    let status = interp.run_on_host_for(&words, false, Some(LONG))?.field("status");
    interp.holes.choice(&status.op("==", Formula::Integer(0)), &core, "")
}
