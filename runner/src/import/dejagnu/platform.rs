//! Questions about the machine, the compiler and the debugger.
//!
//! The compiler and the debugger are asked when the scenario runs. What the import answers by itself, for a
//! native run on the platform named on the command line, goes into `imported-for`, which each run checks.

use super::context::{Commands, Interp, Suite};
use crate::import::eval::holes::Kind;
use crate::import::eval::{Arg, Builtin, Outcome, done, flag, glob_matches, glob_regex, optional, todo};
use crate::import::formula::{self, variable};
use crate::import::steps::{Case, CaseResult, Check};

#[rustfmt::skip]
const TRUE: [&str; 13] = [
    "allow_cplus_tests", "allow_hip_tests", "allow_hipcc_tests", "allow_shlib_tests", "allow_stl_tests",
    "allow_float_test", "can_spawn_for_attach", "gdb_protocol_is_native", "is_elf_target", "isnative",
    "support_complex_tests", "supports_process_attach", "target_can_use_run_cmd",
];

#[rustfmt::skip]
const FALSE: [&str; 15] = [
    "gdb_debug_enabled", "gdb_protocol_is_remote", "gdb_skip_bogus_test", "gdb_skip_float_test",
    "gdb_skip_stdio_test", "get_compiler_info", "is_remote", "isremote", "skip_cplus_tests", "skip_hip_tests",
    "skip_hipcc_tests", "skip_shlib_tests", "skip_stl_tests", "target_is_gdbserver", "use_gdb_stub",
];

/// Guards with one answer on every native GNU/Linux machine. A scenario that builds HIP needs no
/// guard for it: each target builds it in its own way.
pub fn constants() -> impl Iterator<Item = (&'static str, Builtin<Suite>)> {
    let (yes, no): (Builtin<Suite>, Builtin<Suite>) = (|_, _| flag(true), |_, _| flag(false));
    TRUE.map(|name| (name, yes)).into_iter().chain(FALSE.map(|name| (name, no)))
}

pub const COMMANDS: Commands = &[
    ("istarget", triplet),
    ("ishost", triplet),
    ("isbuild", triplet),
    ("is_lp64_target", |interp, _| flag(interp.is_target("*64*-*") || interp.is_target("s390x-*"))),
    ("is_ilp32_target", |interp, _| flag(!(interp.is_target("*64*-*") || interp.is_target("s390x-*")))),
    ("is_amd64_regs_target", |interp, _| flag(interp.is_target("x86_64-*"))),
    ("is_x86_64_m64_target", |interp, _| flag(interp.is_target("x86_64-*"))),
    ("is_x86_like_target", |interp, _| flag(interp.is_target("i?86-*"))),
    ("is_aarch32_target", |interp, _| flag(interp.is_target("arm*-*"))),
    ("is_aarch64_target", |interp, _| flag(interp.is_target("aarch64*-*"))),
    ("support_nested_function_tests", |interp, _| interp.invoke_with("test_compiler_info", &["gcc-*"])),
    ("test_compiler_info", compiler_info),
    ("gdb_is_target_native", |interp, _| ask_target(interp, "native", true)),
    ("gdb_is_target_remote", |interp, _| ask_target(interp, "remote", false)),
    // ELF puts nothing before a symbol's name.
    ("gdb_target_symbol_prefix", |_, _| done()),
    ("target_info", |_, args| board_setting(args)),
    ("host_info", |_, args| board_setting(args)),
    ("board_info", |_, args| board_setting(args.get(1..).unwrap_or_default())),
    ("require", require),
];

fn triplet(interp: &mut Interp, args: &[Arg]) -> Outcome {
    match interp.holes.known(optional(args, 0))?.as_str() {
        "" => {
            interp.is_target("");
            Ok(interp.suite.platform.triplet.clone())
        }
        glob => flag(interp.is_target(glob)),
    }
}

fn compiler_info(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let (glob, language) = (interp.holes.known(optional(args, 0))?, interp.holes.known(optional(args, 1))?);
    let mut id = interp.suite.platform.compiler_id.clone();
    match language.as_str() {
        "" | "c" | "c++" if !interp.suite.freezes_compiler => {
            interp.suite.asked_compiler = true;
            let id = variable(if language == "c++" { "compiler.cxx_id" } else { "compiler.id" });
            return match glob.strip_suffix('*').filter(|start| !start.contains(['*', '?', '[', '\\'])) {
                _ if glob.is_empty() => interp.holes.reply(id, Kind::Text),
                Some(start) => interp.when(id.test("startingwith", formula::text(start))),
                None => interp.when(id.test("matching", formula::text(&glob_regex(&glob)))),
            };
        }
        "" | "c" | "c++" => {}
        // Each compiler spells Fortran's types in its own way, so nearly every pattern depends on the answer.
        "f90" => {
            interp.scenario.answers.fortran = Some("gfortran".into());
            id = format!("gfortran-{}", id.split_once('-').map_or("", |(_, version)| version));
        }
        _ => return todo(format!("a question about the compiler for `{language}`")),
    }
    interp.questions += 1;
    interp.scenario.answers.compiler = Some(interp.suite.platform.compiler_id.clone());
    if glob.is_empty() { Ok(id) } else { flag(glob_matches(&glob, &id)) }
}

/// A scenario's run is native, so the question only checks that.
fn ask_target(interp: &mut Interp, kind: &str, answer: bool) -> Outcome {
    let sent = interp.send("maint print target-stack")?;
    let cases = vec![Case::new("remote", CaseResult::Fail), Case::new("target stack", CaseResult::Pass)];
    let step = interp.command_step(&sent, &format!("probe for target {kind}"), Check::Cases(cases))?;
    interp.emit(step).and_then(|()| flag(answer))
}

/// A native run's board has no settings.
fn board_setting(args: &[Arg]) -> Outcome {
    match optional(args, 0) {
        "exists" => flag(false),
        "name" => Ok("unix".into()),
        _ => done(),
    }
}

struct Requirement {
    test: String,
    verdict: &'static str,
    message: String,
}

/// `require allow_x !y {z 1}`, or before GDB 14 `require x 0` and `require x != -1`.
fn require(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let compared = |call: &str, operator: &str, value: &str| Requirement {
        test: format!("[{call}] {operator} {value}"),
        verdict: "untested",
        message: format!("{call} {} {value}", if operator == "==" { "!=" } else { "==" }),
    };
    let allowed = |arg: &Arg| {
        let (not, call) = arg.split_at(usize::from(arg.starts_with('!')));
        let message = format!("require failed: {}", arg.text);
        Requirement { test: format!("{not}[lindex [{call}] 0]"), verdict: "unsupported", message }
    };
    let requirements = match args {
        [call, value] if crate::import::tcl::integer(value).is_some() => vec![compared(call, "==", value)],
        [call, operator, value] if matches!(&**operator, "==" | "!=") => vec![compared(call, operator, value)],
        _ => args.iter().map(allowed).collect(),
    };
    require_each(interp, &requirements)
}

fn require_each(interp: &mut Interp, requirements: &[Requirement]) -> Outcome {
    let Some((first, rest)) = requirements.split_first() else { return done() };
    let truth = interp.condition(&interp.arg(&first.test))?;
    interp.branch(truth, &mut |interp| require_each(interp, rest), &mut |interp| {
        interp.invoke_with(first.verdict, &[&first.message])?;
        interp.leave_proc("0")
    })
}

impl Interp {
    pub(super) fn is_target(&mut self, glob: &str) -> bool {
        if glob != "*-*-*" {
            self.questions += 1;
            self.scenario.answers.triplet = Some(self.suite.platform.triplet.clone());
        }
        glob_matches(glob, &self.suite.platform.triplet)
    }
}
