//! Throwaway suites, and running the binary on them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub const WAVETEST: &str = env!("CARGO_BIN_EXE_wavetest");

/// A small C program that most tests debug.
pub const SAMPLE_C: &str = include_str!("../fixtures/sample.c");

/// The project's own suite.
pub fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().to_path_buf()
}

pub struct Suite {
    pub root: PathBuf,
    /// Holds the suite, and has room for what must be outside it.
    pub folder: tempfile::TempDir,
}

/// A finished command.
#[derive(Debug)]
pub struct Output {
    /// -1 after a signal.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Suite {
    /// It has `programs/sample.c` and no scenario.
    pub fn new() -> Self {
        Self::named("suite")
    }

    pub fn named(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let suite = Self { root: folder.path().canonicalize().unwrap().join(name), folder };
        fs::create_dir_all(suite.path("scenarios")).unwrap();
        suite.write("programs/sample.c", SAMPLE_C);
        suite
    }

    /// A suite whose one scenario is named `t`.
    pub fn with(scenario: &str) -> Self {
        let suite = Self::new();
        suite.scenario("t", scenario);
        suite
    }

    /// A copy of the project's own suite, in a folder of this name.
    pub fn copy_of_project(name: &str) -> Self {
        let suite = Self::named(name);
        fs::remove_file(suite.path("programs/sample.c")).unwrap();
        let parts = ["scenarios", "programs", "expected", "wavetest.toml"].map(|part| project().join(part));
        assert!(Command::new("cp").arg("-r").args(parts).arg(&suite.root).status().unwrap().success());
        suite
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_else(|cause| panic!("{relative}: {cause}"))
    }

    /// Replaces text that must be there.
    pub fn edit(&self, relative: &str, old: &str, new: &str) -> &Self {
        let text = self.read(relative);
        assert!(text.contains(old), "{relative} has no {old:?}");
        self.write(relative, text.replace(old, new))
    }

    pub fn scenario(&self, name: &str, text: &str) -> &Self {
        self.write(&format!("scenarios/{name}.toml"), text)
    }

    /// An executable shell script; gives its full path.
    pub fn script(&self, relative: &str, body: &str) -> String {
        // Written by another process: a file that this one has open for writing may be inherited
        // by a parallel test's fork, and then cannot be executed.
        self.write(&format!("{relative}.text"), format!("#!/bin/sh\n{body}\n"));
        let (text, path) = (self.path(&format!("{relative}.text")), self.path(relative));
        assert!(Command::new("cp").args([&text, &path]).status().unwrap().success());
        fs::remove_file(text).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path.to_str().unwrap().to_string()
    }

    /// `program`, in the suite, on `host`, with locks of its own and none of the caller's settings.
    /// All tests share one cache, so that the HIP runtime is built once.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars() {
            let is_setting = ["WAVETEST_", "NEXTEST", "SLURM", "CLICOLOR"].iter().any(|start| name.starts_with(start));
            if is_setting && name != "WAVETEST_DEBUGGER" {
                command.env_remove(name);
            }
        }
        command.current_dir(&self.root).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.env("WAVETEST_TARGET", "host").env("WAVETEST_LOCK_DIR", self.path("locks"));
        command.env("WAVETEST_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        command.env("WAVETEST_CACHE_SIZE", "300M");
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(WAVETEST);
        command.args(arguments);
        command
    }

    pub fn wavetest(&self, arguments: &[&str]) -> Output {
        Output::of(&mut self.command(arguments))
    }

    /// `wavetest run`.
    pub fn run(&self, arguments: &[&str]) -> Output {
        self.wavetest(&[&["run"], arguments].concat())
    }

    pub fn spawn(&self, arguments: &[&str]) -> Child {
        self.command(arguments).spawn().unwrap()
    }

    /// A file in the default results folder.
    pub fn out(&self, relative: &str) -> String {
        self.read(&format!("target/wavetest/{relative}"))
    }

    pub fn results(&self) -> serde_json::Value {
        serde_json::from_str(&self.out("results.json")).unwrap()
    }

    /// One test's entry in `results.json`.
    pub fn result(&self, name: &str) -> serde_json::Value {
        let results = self.results();
        let found = results["tests"].as_array().unwrap().iter().find(|test| test["name"] == name);
        found.unwrap_or_else(|| panic!("no result for {name}")).clone()
    }

    /// The results in `gdb.sum` without their file names, as in "PASS: print 1".
    pub fn sum(&self) -> Vec<String> {
        let result = |line: &str| {
            let (status, rest) = line.split_once(": ")?;
            (status != "WARNING").then_some(format!("{status}: {}", rest.split_once(".exp: ")?.1))
        };
        self.out("gdb.sum").lines().filter_map(result).collect()
    }

    /// Their first words, as in "PASS FAIL".
    pub fn statuses(&self) -> String {
        self.sum().iter().map(|line| line.split(':').next().unwrap()).collect::<Vec<_>>().join(" ")
    }
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        Self::wait(command.spawn().unwrap())
    }

    pub fn wait(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "wrong exit code after:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.text().contains(text), "no {text:?} in:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn omits(self, text: &str) -> Self {
        assert!(!self.text().contains(text), "{text:?} is in:\n{}", self.text());
        self
    }
}

/// Waits for something that is sure to happen. The limit only turns a hang into a failure.
#[track_caller]
pub fn eventually(what: &str, mut happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !happened() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// For a test that needs one timeout both to be met and to run out. `passes` gets that timeout in
/// seconds, and a longer one each time it fails. A slow machine needs that, and a fault fails them all.
#[track_caller]
pub fn with_long_enough_timeout(passes: impl FnMut(u64) -> bool) {
    assert!([2, 10, 60].into_iter().any(passes), "it failed with every timeout");
}

pub fn signal(pid: u32, signal: i32) {
    // SAFETY: a plain system call.
    assert_eq!(unsafe { libc::kill(pid as i32, signal) }, 0);
}

/// The living processes whose working folder is in `folder`, which all that a test starts are.
pub fn processes_in(folder: &Path) -> Vec<u32> {
    let pids = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    pids.filter(|pid: &u32| fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|cwd| cwd.starts_with(folder)))
        .collect()
}

/// Sets one of the command's resource limits.
pub fn limit(command: &mut Command, resource: libc::__rlimit_resource_t, most: u64) {
    let set = move || {
        // SAFETY: a plain system call.
        match unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }) } {
            0 => Ok(()),
            _ => Err(std::io::Error::last_os_error()),
        }
    };
    // SAFETY: `set` allocates nothing and takes no lock.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, set) };
}

/// A program that a test cannot do without. Daemons are outside an ordinary user's PATH.
#[track_caller]
pub fn needed(program: &str, debian_package: &str) -> PathBuf {
    let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap_or_default());
    let found = which::which_in(program, Some(path), "/");
    found.unwrap_or_else(|_| panic!("this test needs `{program}`: install Debian's package {debian_package}"))
}
