//! This test binary is its own keeper, although its `main` is libtest's.

use super::{Keeper, Streams};
use crate::process::cancel::wait_for;
use crate::process::{Exit, Invocation, inherited};
use nix::poll::PollFlags;
use nix::sys::signal::{self, Signal};
use nix::unistd::Pid;
use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;
use std::time::{Duration, Instant};

const TERMINAL: Streams = Streams::Terminal { is_canonical: true };
const BOTH: [Streams; 2] = [Streams::Pipe, TERMINAL];

fn invocation(argv: &[&str]) -> Invocation {
    let argv = argv.iter().map(|word| word.to_string()).collect();
    Invocation { argv, env: inherited(&["PATH".to_string()]), folder: "/".into(), locks: Vec::new() }
}

fn shell(script: &str, streams: Streams) -> (Keeper, File) {
    Keeper::start(&invocation(&["sh", "-c", script]), streams).unwrap()
}

/// The next line, or what is left before the output ends.
fn read_line(output: &mut File) -> String {
    let mut line = String::new();
    loop {
        wait_for(&[(output.as_fd(), PollFlags::POLLIN)], Instant::now() + Duration::from_secs(120)).unwrap();
        let mut byte = [0];
        match output.read(&mut byte) {
            Ok(1) if byte != *b"\n" => line.push(byte[0].into()),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            _ => return line,
        }
    }
}

fn exists(pid: &str) -> bool {
    Path::new("/proc").join(pid).exists()
}

#[test]
fn a_command_gets_a_terminal_only_if_asked() {
    for (streams, code) in [(Streams::Pipe, 7), (TERMINAL, 0)] {
        let (mut keeper, _output) = shell("test -t 0 && test -t 1 && test -t 2 || exit 7", streams);
        assert_eq!(keeper.wait_for_exit(), Exit::Code(code));
    }
}

#[test]
fn the_keepers_name_and_command_line_are_its_own() {
    for streams in BOTH {
        let (_keeper, mut output) = shell("echo $PPID; exec sleep 1000", streams);
        let pid = read_line(&mut output);
        assert_eq!(fs::read_to_string(format!("/proc/{pid}/comm")).unwrap(), "keeper\n");
        assert_eq!(fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap(), "keeper\0");
    }
}

#[test]
fn a_command_inherits_no_signal_state_descriptor_or_variable() {
    // Unlike the descriptors that std opens, this one stays open across exec.
    let _inheritable = nix::unistd::dup(File::open("/dev/null").unwrap()).unwrap();
    for streams in BOTH {
        let first_line = |argv: &[&str]| {
            let (_keeper, mut output) = Keeper::start(&invocation(argv), streams).unwrap();
            read_line(&mut output)
        };
        assert_eq!(first_line(&["grep", "-cE", "^Sig(Blk|Ign):.0+$", "/proc/self/status"]), "2");
        // The last is the one with which `ls` reads the folder.
        assert_eq!(first_line(&["ls", "-m", "/proc/self/fd"]), "0, 1, 2, 3");
        assert_eq!(first_line(&["printenv", super::MARKER]), "");
    }
}

#[test]
fn a_chosen_signal_reaches_the_command() {
    for streams in BOTH {
        let (mut keeper, _output) = shell("exec sleep 1000", streams);
        keeper.signal_group(Signal::SIGTERM);
        assert_eq!(keeper.wait_for_exit(), Exit::Signal(libc::SIGTERM));
    }
}

#[test]
fn killing_everything_keeps_the_exit_of_a_command_that_had_ended() {
    let (mut keeper, _output) = shell("sleep 1000 & exit 3", Streams::Pipe);
    wait_for(&[(keeper.socket(), PollFlags::POLLIN)], Instant::now() + Duration::from_secs(120)).unwrap();
    assert!(keeper.kill_all());
    assert_eq!(keeper.wait_for_exit(), Exit::Code(3));
}

#[test]
fn what_a_command_leaves_behind_lives_and_holds_the_lock_until_it_is_killed() {
    for streams in BOTH {
        let file = tempfile::NamedTempFile::new().unwrap();
        let lock = file.reopen().unwrap();
        lock.lock().unwrap();
        let script = "(trap 'echo alive' USR1; echo ready; while :; do sleep 0.01; done) & echo $! >&2";
        let invocation = Invocation { locks: vec![lock.as_raw_fd()], ..invocation(&["sh", "-c", script]) };
        let (mut keeper, mut output) = Keeper::start(&invocation, streams).unwrap();
        drop(lock);
        let mut lines = [read_line(&mut output), read_line(&mut output)];
        lines.sort();
        let [pid, _ready] = lines;
        assert_eq!(keeper.wait_for_exit(), Exit::Code(0));

        signal::kill(Pid::from_raw(pid.parse().unwrap()), Signal::SIGUSR1).unwrap();
        assert_eq!(read_line(&mut output), "alive");
        assert!(!keeper.all_have_ended());
        assert!(file.as_file().try_lock().is_err());

        assert!(keeper.kill_all());
        assert!(!exists(&pid));
        file.as_file().lock().unwrap();
    }
}

#[test]
fn a_command_that_cannot_be_executed_gives_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("script");
    let script = script.to_str().unwrap();
    // Written by another process, so that no parallel test's child inherits it open for writing.
    let (mut writer, _output) = shell(&format!("echo '#!/no/such/shell' >{script}; chmod +x {script}"), Streams::Pipe);
    assert_eq!(writer.wait_for_exit(), Exit::Code(0));
    let cases = [
        (invocation(&["no-such-program"]), "No such file or directory"),
        (invocation(&["/etc/passwd"]), "Permission denied"),
        (invocation(&[script]), "the interpreter or dynamic loader that it names does not exist"),
        (invocation(&["echo", "a\0b"]), "NUL byte"),
        (invocation(&[]), "the command is empty"),
        (Invocation { folder: "/no/such/folder".into(), ..invocation(&["true"]) }, "cannot enter /no/such/folder"),
    ];
    for streams in BOTH {
        for (invocation, wanted) in &cases {
            let cause = Keeper::start(invocation, streams).err().unwrap().to_string();
            assert!(cause.contains(wanted), "{cause}");
        }
    }
}
