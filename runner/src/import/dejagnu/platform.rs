//! Questions about the machine, the compiler and the debugger.
//!
//! The first two are answered when importing, for a native run on the platform named on the
//! command line. The debugger is asked when the scenario runs.

use super::checks::ANYTHING;
use crate::import::eval::holes::Kind;
use crate::import::eval::{Arg, Commands, Interp, Outcome, done, flag, glob_matches, optional, todo};
use crate::import::steps::{Action, Case, Check, Command};

#[derive(clap::Args, Clone, Debug)]
pub struct Platform {
    /// The machine that `istarget` and its kin are answered for
    #[arg(long, default_value = "x86_64-pc-linux-gnu")]
    pub triplet: String,
    /// The compiler that `test_compiler_info` is answered for
    #[arg(long, value_name = "ID", default_value = "gcc-12-2-0")]
    pub compiler_id: String,
}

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
pub fn constant(name: &str) -> Option<bool> {
    [(&TRUE[..], true), (&FALSE[..], false)]
        .into_iter()
        .find(|(names, _)| names.contains(&name))
        .map(|(_, value)| value)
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
    ("test_compiler_info", |interp, args| {
        interp.suite.questions += 1;
        match interp.holes.known(optional(args, 0))?.as_str() {
            "" => Ok(interp.suite.platform.compiler_id.clone()),
            glob => flag(glob_matches(glob, &interp.suite.platform.compiler_id)),
        }
    }),
    ("gdb_is_target_native", |interp, _| ask_target(interp, "native", true)),
    ("gdb_is_target_remote", |interp, _| ask_target(interp, "remote", false)),
    ("target_info", |_, args| board_setting(args)),
    ("host_info", |_, args| board_setting(args)),
    ("board_info", |_, args| board_setting(args.get(1..).unwrap_or_default())),
    ("allow_python_tests", |interp, _| probe(interp, "python", "python print(6 * 7)", "^42$")),
    ("skip_python_tests", |interp, _| interp.expression(&interp.arg("![allow_python_tests]"))),
    ("hip_devices_support_debug_multi_process", |interp, _| interp.when("'multi-process' in target.features")),
    ("hip_devices_support_precise_memory", |_, _| todo("precise memory is probed by running a program")),
    ("hip_devices_support_cooperative_groups", |interp, _| interp.when("'cooperative-groups' in target.features")),
    ("supports_cooperative_groups", |interp, _| interp.when("'cooperative-groups' in target.features")),
    ("hcc_amdgpu_target", |interp, _| interp.holes.reply("target.arch", Kind::Text)),
    ("hcc_amdgpu_targets", |interp, _| interp.holes.reply("[target.arch]", Kind::List)),
    ("find_amdgpu_devices", |interp, _| interp.holes.reply("([target.arch] * target.devices) | list", Kind::List)),
    ("hip_device_is_less_than", |interp, args| {
        // Of two architectures, the one with the shorter name is the older.
        let other = interp.holes.as_text(optional(args, 0))?;
        interp.when(&format!("[target.arch | length, target.arch] < [{other} | length, {other}]"))
    }),
    ("require", require),
];

fn triplet(interp: &mut Interp, args: &[Arg]) -> Outcome {
    match interp.holes.known(optional(args, 0))?.as_str() {
        "" => Ok(interp.suite.platform.triplet.clone()),
        glob => flag(interp.is_target(glob)),
    }
}

/// A scenario's run is native, so the question only checks that.
fn ask_target(interp: &mut Interp, kind: &str, answer: bool) -> Outcome {
    let sent = interp.send("maint print target-stack")?;
    let cases = vec![Case::new("remote", "fail"), Case::new("target stack", "pass")];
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

/// 1 if the debugger's reply to `command` matches, else 0.
fn probe(interp: &mut Interp, feature: &str, command: &str, pattern: &str) -> Outcome {
    let name = interp.fresh_name(None, &format!("has_{feature}"));
    interp.declare(&name, "0".into());
    let cases = vec![Case { set: Some((name.clone(), 1)), ..Case::new(pattern, "pass") }, Case::new(ANYTHING, "pass")];
    interp.emit(Action::Command(Command {
        text: command.into(),
        answer: None,
        collect: None,
        check: Check::Cases(cases),
    }))?;
    interp.when(&format!("{name} == 1"))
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

impl Interp<'_> {
    pub(super) fn is_target(&mut self, glob: &str) -> bool {
        self.suite.questions += usize::from(glob != "*-*-*");
        glob_matches(glob, &self.suite.platform.triplet)
    }

    /// Says in a comment that the platform ruled out a branch with checks in it.
    pub fn note_left_out(&mut self, test: &Arg, answer: &str, branch: &[Arg]) {
        let has_checks = branch.iter().any(|body| ["gdb_", "test", "fail "].iter().any(|word| body.contains(word)));
        if has_checks && !self.in_library {
            let test = test
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
                .replace(crate::import::eval::holes::is_mark, "...");
            let note = format!("# A branch is left out: {{{test}}} is {answer} on this platform.");
            if !self.comments.contains(&note) {
                self.comment(&[note]);
            }
        }
    }
}
