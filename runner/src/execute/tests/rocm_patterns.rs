//! The `rocm` target's patterns against ROCgdb's output.
//!
//! The samples are quoted from AMD's ROCgdb documentation, its test suite and public logs, or are
//! those lines changed into a variant that the same sources describe. They are not recordings
//! made by this project.

use crate::execute::judge;
use crate::matching::matcher::Matcher;
use crate::target::config::Config;
use crate::target::facts::{Facts, debugger_version};

/// The wanted groups of each match, joined by `|`. Real rows may end in spaces, so both forms
/// of the text must agree.
fn rows(pattern: &str, groups: &str, text: &str) -> Vec<String> {
    let config = Config::load(None).unwrap();
    let regex = config.targets["rocm"].patterns.get_attr(pattern).unwrap();
    let matcher = Matcher::new(regex.to_string()).unwrap();
    let read = |text: &str| -> Vec<String> {
        let row = |found: crate::matching::matcher::Found| {
            let cells = groups.split(' ').map(|name| found.group(name).expect(name));
            cells.collect::<Vec<_>>().join("|")
        };
        matcher.find_all(text).map(row).collect()
    };
    let padded: String = text.lines().map(|line| format!("{line}   \n")).collect();
    assert_eq!(read(text), read(&padded), "{text}");
    read(text)
}

#[test]
fn breakpoint_hits() {
    let hit = |text| rows("breakpoint_hit", "thread breakpoint hit_lanes function", text);
    let published = r#"[Switching to thread 6, lane 0 (AMDGPU Lane 1:1:1:1/0 (0,0,0)[0,0,0])]

Thread 6 "saxpy_kernel" hit Breakpoint 1, with lanes [0-63], saxpy_kernel (a=2, d_x=0x7fffe9c00000, d_y=0x7fffe9600000, size=1000000) at main.hip:39"#;
    assert_eq!(hit(published), ["6|1|0-63|saxpy_kernel"]);

    for (text, expected) in [
        (r#"Thread 6 "k" hit Breakpoint 1, with lanes [0-31], k (a=2) at main.hip:39"#, "6|1|0-31|k"),
        (r#"Thread 6 "k" hit Breakpoint 1, with lane 0, k (a=2) at main.hip:39"#, "6|1|0|k"),
        (r#"Thread 6 "k" hit Breakpoint 1, with lanes [0 2-4 10], k () at a.hip:3"#, "6|1|0 2-4 10|k"),
        ("Thread 68 hit Breakpoint 1, with lanes [0-63], store_vec () at", "68|1|0-63|store_vec"),
        ("Thread 6 hit Temporary breakpoint 2, with lanes [0-63], k () at a.hip:3", "6|2|0-63|k"),
        ("Thread 2.5 hit Breakpoint 1.2, with lanes [0-63], k () at a.hip:3", "2.5|1|0-63|k"),
        ("Thread 5 hit Breakpoint 2, with lane 0, 0x00007ffff5dd9000 in kern() () from a", "5|2|0|kern"),
        ("Thread 5 hit Breakpoint 2, with lane 0, NS::kern_ns () at a.hip:3", "5|2|0|NS::kern_ns"),
        (
            "Thread 5 hit Breakpoint 2, with lane 0, (anonymous namespace)::k () at a.hip:3",
            "5|2|0|(anonymous namespace)::k",
        ),
        ("Thread 5 hit Breakpoint 2, with lane 0, k<(E)0> () at a.hip:3", "5|2|0|k<(E)0>"),
        ("Thread 5 hit Breakpoint 2, with lane 0, k<int, long> (args=2) at a.hip:3", "5|2|0|k<int, long>"),
        ("Breakpoint 2, a::(anonymous namespace)::k () at c++ (x)/a.hip:3", "|2||a::(anonymous namespace)::k"),
        ("Breakpoint 2, S::operator< (s=<optimized out>) at c++ (x)/a.hip:3", "|2||S::operator<"),
        ("Temporary breakpoint 1, main () at main.hip:50", "|1||main"),
    ] {
        assert_eq!(hit(text), [expected], "{text}");
    }
}

#[test]
fn setting_a_breakpoint_is_no_hit() {
    let pending = r#"Function "saxpy_kernel" not defined.
No compiled code for line 39 in the current file.
Make breakpoint pending on future shared library load? (y or [n]) y
Breakpoint 1 (saxpy_kernel) pending."#;
    assert!(rows("breakpoint_hit", "function", pending).is_empty());
    assert_eq!(judge::new_breakpoint(pending).unwrap(), "1");
}

#[test]
fn waves() {
    let groups = "current id target_id block wave_in_block name function";
    let threads = r#"  Id   Target Id                                    Frame
  2    Thread 0x7fffeb3ff6c0 (LWP 3349954) "saxpy"  __GI___ioctl (fd=3, request=3222817548) at ../sysdeps/unix/sysv/linux/ioctl.c:36
* 6    AMDGPU Wave 1:1:1:1 (0,0,0)/0 "saxpy_kernel" saxpy_kernel (a=2, d_x=0x7fffe9c00000, d_y=0x7fffe9600000, size=1000000) at main.hip:39
  7    AMDGPU Wave 1:1:1:2 (0,0,0)/1 "saxpy_kernel" __hip_get_block_dim_x () at /opt/rocm/include/hip/amd_detail/amd_hip_runtime.h:255"#;
    assert_eq!(
        rows("wave_row", groups, threads),
        ["*|6|1:1:1:1|0,0,0|0|saxpy_kernel|saxpy_kernel", "|7|1:1:1:2|0,0,0|1|saxpy_kernel|__hip_get_block_dim_x"]
    );

    let variants = r#"  5    AMDGPU Wave 1:1:?:1 (?,?,?)/?  0x00007ffff5dd9000 in kern () at a.hip:3
  2.5  AMDGPU Thread 1:1:1:1 (0,0,0)/0 "kern" kern () at a.hip:3
  8    AMDGPU Wave 1:1:1:3 (1,0,0)/0 "kern" (running)"#;
    assert_eq!(
        rows("wave_row", groups, variants),
        ["|5|1:1:?:1|?,?,?|?||kern", "|2.5|1:1:1:1|0,0,0|0|kern|kern", "|8|1:1:1:3|1,0,0|0|kern|"]
    );
}

#[test]
fn dispatches() {
    let groups = "current id target_id pkid grid cluster workgroup fence shared function";
    let rocm_7_1 = "  Id   Target Id                      Grid    Workgroup Fence   Kernel Function
* 1    AMDGPU Dispatch 1:2:1 (PKID 0) [1,1,1] [1,1,1]   B|Aa|Ra kern()";
    let with_cluster = "  Id   Target Id                      Grid          Cluster Workgroup Fence   Kernel Function
* 1    AMDGPU Dispatch 1:1:1 (PKID 1) [1000192,1,1] -       [256,1,1] B|As|Rs saxpy_kernel(float, float const*, float*, unsigned int)";
    let full = "  Id   Target Id                      Grid    Workgroup Fence   Address Spaces        Kernel Descriptor  Kernel Args        Completion Signal  Kernel Function
* 1    AMDGPU Dispatch 1:1:1 (PKID 0) [1,1,1] [1,1,1]   B|Aa|Ra Shared(0), Private(0) 0x00007ffff5dd8740 0x00007ffee0c00000 (nil)              single_wave_kernel1()";
    let short = "  Id   Target Id                      Grid   Workgroup Fence   Kernel Function
  2    AMDGPU Dispatch 1:3:2 (PKID 0) [1024] [256]     B|Aa|Ra c_kern";
    for (text, expected) in [
        (rocm_7_1, "*|1|1:2:1|0|1,1,1||1,1,1|B|Aa|Ra||kern"),
        (with_cluster, "*|1|1:1:1|1|1000192,1,1|-|256,1,1|B|As|Rs||saxpy_kernel"),
        (full, "*|1|1:1:1|0|1,1,1||1,1,1|B|Aa|Ra|0|single_wave_kernel1"),
        (short, "|2|1:3:2|0|1024||256|B|Aa|Ra||c_kern"),
    ] {
        assert_eq!(rows("dispatch_row", groups, text), [expected]);
        let headers = rows("dispatch_header", "full", text);
        assert_eq!(headers.len(), 1);
        assert_eq!(headers[0].is_empty(), text != full);
    }

    let config = Config::load(None).unwrap();
    let none = config.targets["rocm"].patterns.get_attr("no_dispatches").unwrap();
    let none = Matcher::new(none.to_string()).unwrap();
    assert!(none.find("No dispatches are currently active.").is_some());
    assert!(none.find("No dispatches match 'x'").is_none());
}

#[test]
fn agents_queues_and_lanes() {
    let tables = "  Id State Target Id                  Architecture Device Name        Cores Threads Location
* 1  A     AMDGPU Agent (GPUID 35090) gfx90a       AMD Instinct MI210 416   3328    0000:4a:00.0

  Id   Target Id                Type         Read   Write  Size     Address
  1    AMDGPU Queue 1:1 (QID 0) HSA          2      2      4096     0x00007ffff626e000
* 2    AMDGPU Queue 1:2 (QID 1) HSA          0      2      1048576  0x00007fffe5800000

  Id   State Target Id                              Frame
* 0    A     AMDGPU Lane 1:1:1:1/0 (0,0,0)[0,0,0]   saxpy_kernel (a=2, d_x=0x7fffe9c00000, d_y=0x7fffe9600000, size=1000000) at main.hip:39
  1    I     AMDGPU Lane 1:1:1:1/1 (0,0,0)[1,0,0]   (inactive)";
    assert_eq!(
        rows("agent_row", "current id state gpuid arch name cores threads location", tables),
        ["*|1|A|35090|gfx90a|AMD Instinct MI210|416|3328|0000:4a:00.0"]
    );
    assert_eq!(
        rows("queue_row", "current id target_id qid type read write size address", tables),
        ["|1|1:1|0|HSA|2|2|4096|0x00007ffff626e000", "*|2|1:2|1|HSA|0|2|1048576|0x00007fffe5800000"]
    );
    assert_eq!(
        rows("lane_row", "current id state active block work_item", tables),
        ["*|0|A|A|0,0,0|0,0,0", "|1|I||0,0,0|1,0,0"]
    );
}

#[test]
fn architecture_and_hidden_return_values() {
    let shown = r#"The target architecture is set to "auto" (currently "amdgcn:gfx942")."#;
    assert_eq!(rows("architecture", "arch", shown), ["gfx942"]);
    let returned = "Value returned is $1 = {a = 3.1400001, b = {4, 7}}
Value returned is $2 = {<No data fields>}
Value returned has type: Custom<char, 64ul>. Cannot determine contents";
    assert_eq!(rows("hidden_return", "returned_type", returned), ["Custom<char, 64ul>"]);
    let values: Vec<_> = returned.lines().map(|line| judge::shown_value(line).ok()).collect();
    assert_eq!(values, [Some("{a = 3.1400001, b = {4, 7}}"), Some("{<No data fields>}"), None]);
}

#[test]
fn banners() {
    assert_eq!(debugger_version("GNU gdb (rocm-rel-5.1-36) 11.2").1, [11, 2]);
    assert_eq!(debugger_version("GNU gdb (rocm-rel-7.1-38) 16.3").1, [16, 3]);
}

#[test]
fn features_and_wave_size_follow_the_architecture() {
    let config = Config::load(None).unwrap();
    for (architectures, wave_size, multi_process, cooperative_groups) in [
        ("gfx906", 64, false, true),
        ("gfx90a", 64, true, true),
        ("gfx942:sramecc+", 64, true, true),
        ("gfx1030", 32, false, true),
        ("gfx1100", 32, true, false),
        ("gfx90a,gfx908", 64, false, true),
    ] {
        let list = architectures.split(',').map(String::from).collect();
        let facts = Facts::new(&config.targets["rocm"], list).unwrap();
        let has = |wanted: &str| facts.features.iter().any(|feature| feature == wanted);
        assert_eq!(
            (facts.wave_size, has("multi-process"), has("cooperative-groups")),
            (wave_size, multi_process, cooperative_groups),
            "{architectures}"
        );
    }
}
