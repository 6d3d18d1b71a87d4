//! The procs of `rocm.exp`. The runner leases the devices, and the target answers questions about them.

use super::context::{Commands, Interp};
use crate::import::eval::holes::Kind;
use crate::import::eval::{Outcome, optional, wrong_arguments};
use crate::import::formula::{self, variable};
use crate::scenario::format::file::Gpu;

pub const COMMANDS: Commands = &[
    ("with_rocm_gpu_lock", |interp, args| {
        let Some(body) = args.last() else { return wrong_arguments() };
        interp.scenario.gpu.get_or_insert(Gpu::Exclusive);
        // Older libraries pass a `return` in the body on to its proc. In newer ones it only leaves the body.
        let passes_return = interp.state.procs.body("with_rocm_gpu_lock").is_some_and(|it| it.contains("return -code"));
        let wanted = interp.wanted;
        let mut run = |interp: &mut Interp| interp.body_for_value(body, wanted);
        interp.finally(&mut |interp| if passes_return { run(interp) } else { interp.as_own_proc(&mut run) }, |state| {
            state.session.end_debugger();
        })
    }),
    ("hip_devices_support_debug_multi_process", |interp, _| has_feature(interp, "multi-process")),
    ("hip_device_supports_debug_multi_process", |interp, _| has_feature(interp, "multi-process")),
    ("hip_devices_support_cooperative_groups", |interp, _| has_feature(interp, "cooperative-groups")),
    ("supports_cooperative_groups", |interp, _| has_feature(interp, "cooperative-groups")),
    ("hcc_amdgpu_target", |interp, _| interp.holes.reply(variable("target.arch"), Kind::Text)),
    ("hcc_amdgpu_targets", |interp, _| interp.holes.reply(formula::list([variable("target.arch")]), Kind::List)),
    ("find_amdgpu_devices", |interp, _| {
        // A script that looks at the devices must get those that it is told of.
        if !interp.in_library {
            interp.scenario.gpu = Some(Gpu::All);
        }
        let devices = formula::list([variable("target.arch")]).op("*", variable("target.devices"));
        interp.holes.reply(devices.filter("list", []), Kind::List)
    }),
    ("hip_device_is_less_than", |interp, args| {
        // Of two architectures, the one with the shorter name is the older.
        let [own, other] = [variable("target.arch"), interp.holes.as_text(optional(args, 0))?]
            .map(|name| formula::list([name.clone().filter("length", []), name]));
        interp.when(own.op("<", other))
    }),
    ("no_optimized_code", |interp, _| lacks_flag(interp, r"-O([1-9gsz]|fast)?")),
    ("no_lto", |interp, _| lacks_flag(interp, r"-flto\S*")),
];

fn has_feature(interp: &mut Interp, feature: &str) -> Outcome {
    interp.when(formula::text(feature).op("in", variable("target.features")))
}

/// Whether the run builds without a flag that matches.
fn lacks_flag(interp: &mut Interp, regex: &str) -> Outcome {
    let flags = variable("target.flags").op("+", variable("compiler.flags")).filter("join", [formula::text(" ")]);
    interp.when(flags.test("matching", formula::text(&format!("(^| ){regex}( |$)"))).negated())
}

/// Follows the script's `rocm_gpu_concurrency`. A mode that is not known here gets the whole machine.
pub fn choose_devices(interp: &mut Interp) {
    let mode = interp.state.get("::rocm_gpu_concurrency").filter(|_| interp.scenario.gpu != Some(Gpu::All));
    interp.scenario.gpu = match mode.map(String::as_str) {
        Some("parallel" | "shared") => Some(Gpu::Shared),
        Some("exclusive") => Some(Gpu::Exclusive),
        Some(_) => Some(Gpu::All),
        None => interp.scenario.gpu,
    };
}
