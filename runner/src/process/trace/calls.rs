//! The system calls that the tracer stops at, and the seccomp filter that picks them.

use libc::{c_long, sock_filter};

/// The kernel's `AUDIT_ARCH_*` for this processor. On any other, builds are not traced.
pub const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xc000_003e)
} else if cfg!(target_arch = "aarch64") {
    Some(0xc000_00b7)
} else {
    None
};

/// Which arguments of a call give a path.
#[derive(Clone, Copy)]
pub enum PathArgument {
    /// This one, from the working folder.
    Plain(usize),
    /// This one, from the folder whose descriptor comes just before it.
    At(usize),
}

#[derive(Clone, Copy)]
pub enum Call {
    /// The flags come just after the path.
    Open(PathArgument),
    Seek(PathArgument),
    Execute(PathArgument),
    Create(PathArgument),
    /// A rename or a hard link, from the first to the second.
    Move(PathArgument, PathArgument),
    /// The first argument is a folder's descriptor.
    List,
    Connect,
    /// After it, paths may mean something else, or files may be opened unseen.
    Untraceable,
}

use Call::{Connect, Create, Execute, List, Move, Open, Seek, Untraceable};
use PathArgument::{At, Plain};

const CALLS: &[(c_long, Call)] = &[
    (libc::SYS_openat, Open(At(1))),
    (libc::SYS_readlinkat, Seek(At(1))),
    (libc::SYS_statx, Seek(At(1))),
    (libc::SYS_faccessat, Seek(At(1))),
    (libc::SYS_faccessat2, Seek(At(1))),
    (libc::SYS_chdir, Seek(Plain(0))),
    (libc::SYS_execve, Execute(Plain(0))),
    (libc::SYS_execveat, Execute(At(1))),
    (libc::SYS_mkdirat, Create(At(1))),
    (libc::SYS_symlinkat, Create(At(2))),
    (libc::SYS_renameat2, Move(At(1), At(3))),
    (libc::SYS_linkat, Move(At(1), At(3))),
    (libc::SYS_getdents64, List),
    (libc::SYS_connect, Connect),
    (libc::SYS_openat2, Untraceable),
    (libc::SYS_open_by_handle_at, Untraceable),
    (libc::SYS_io_uring_setup, Untraceable),
    (libc::SYS_ptrace, Untraceable),
    (libc::SYS_mount, Untraceable),
    (libc::SYS_move_mount, Untraceable),
    (libc::SYS_chroot, Untraceable),
    (libc::SYS_pivot_root, Untraceable),
    (libc::SYS_setns, Untraceable),
];

#[cfg(target_arch = "x86_64")]
const CALLS_OF_THIS_PROCESSOR: &[(c_long, Call)] = &[
    (libc::SYS_newfstatat, Seek(At(1))),
    (libc::SYS_open, Open(Plain(0))),
    (libc::SYS_stat, Seek(Plain(0))),
    (libc::SYS_lstat, Seek(Plain(0))),
    (libc::SYS_access, Seek(Plain(0))),
    (libc::SYS_readlink, Seek(Plain(0))),
    (libc::SYS_creat, Create(Plain(0))),
    (libc::SYS_mkdir, Create(Plain(0))),
    (libc::SYS_symlink, Create(Plain(1))),
    (libc::SYS_rename, Move(Plain(0), Plain(1))),
    (libc::SYS_renameat, Move(At(1), At(3))),
    (libc::SYS_link, Move(Plain(0), Plain(1))),
    (libc::SYS_getdents, List),
];

/// `newfstatat` and `renameat` on AArch64, which the libc crate does not name for every C library.
#[cfg(not(target_arch = "x86_64"))]
const CALLS_OF_THIS_PROCESSOR: &[(c_long, Call)] = &[(79, Seek(At(1))), (38, Move(At(1), At(3)))];

fn all() -> impl Iterator<Item = &'static (c_long, Call)> {
    CALLS_OF_THIS_PROCESSOR.iter().chain(CALLS)
}

pub fn find(architecture: u32, number: u64) -> Call {
    let known = all().find(|(known, _)| *known as u64 == number && Some(architecture) == ARCHITECTURE);
    known.map_or(Untraceable, |(_, call)| *call)
}

/// Has this process and its descendants stop for their tracer at each of the calls, and at every
/// call of another architecture, as from a 32-bit tool.
pub fn install_filter(architecture: u32) {
    // Offsets in the kernel's `struct seccomp_data`.
    const NUMBER: u32 = 0;
    const ARCH: u32 = 4;
    let instruction = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset| instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
    let skip_next_if = |value| instruction(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, value, 1, 0);
    let skip_next_unless = |value| instruction(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, value, 0, 1);
    let answer = |action| instruction(libc::BPF_RET | libc::BPF_K, action, 0, 0);

    let mut filter = vec![load(ARCH), skip_next_if(architecture), answer(libc::SECCOMP_RET_TRACE), load(NUMBER)];
    for (number, _) in all() {
        filter.extend([skip_next_unless(*number as u32), answer(libc::SECCOMP_RET_TRACE)]);
    }
    filter.push(answer(libc::SECCOMP_RET_ALLOW));
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    // If this fails the tracer sees no call, and says that its trace is incomplete.
    let _ = nix::sys::prctl::set_no_new_privs();
    // Without the flag, some kernels turn on a mitigation that slows the compiler down.
    let flags = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: `program` and `filter` outlive the call, and are only read.
    unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) };
}
