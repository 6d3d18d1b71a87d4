//! Starting `runtest` on one script, with what `make check` would give it.

use super::hangs::Hangs;
use super::inputs;
use super::plain_paths::PlainPaths;
use super::settings::Settings;
use super::site::Site;
use crate::build::Builder;
use crate::files::text_of;
use crate::fingerprint::Fingerprint;
use crate::process::test_wrapper::RunningWrapper;
use crate::process::{self, Child, Environment, Finished, Invocation, Streams};
use crate::results::{Failure, FailureKind};
use crate::scenario::model::Language;
use crate::target::devices::Device;
use crate::target::{Target, tools};
use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// The bound on an attempt when there is no `--max-test-time`. A script can wait for ever.
const DEFAULT_MAX_SECONDS: f64 = 3600.0;
/// How long runtest gets after SIGTERM, to close the debugger and write its logs.
const CLEAN_UP: Duration = Duration::from_secs(5);
/// Those that DejaGnu, Expect and Tcl read.
const OWN_VARIABLES: [&str; 5] = ["DEJAGNU", "DEJAGNULIBS", "EXPECT", "TCL_LIBRARY", "TCLLIBPATH"];

pub struct Ran {
    pub finished: Finished,
    /// What went wrong around runtest.
    pub failures: Vec<Failure>,
    pub hangs: Hangs,
}

/// DejaGnu, set up for one target.
pub struct Runtest {
    pub builder: Arc<Builder>,
    program: PathBuf,
    flags: Vec<String>,
    /// The test suite, by a path that needs no quoting.
    pub srcdir: PathBuf,
    site: Site,
    env: Environment,
    pub limit: Duration,
    timeout_factor: f64,
    fingerprint: OnceLock<Fingerprint>,
    _plain_paths: PlainPaths,
}

impl Runtest {
    pub fn new(builder: Arc<Builder>, testsuite: &Path, settings: Settings) -> Result<Self> {
        let program = tools::find(&["runtest".to_string()], &[], Path::new("/"))
            .context("scripts need DejaGnu's `runtest`, which is not on PATH\n  help: install the package dejagnu")?;
        let target = &builder.target;
        if target.server.is_some() {
            bail!(
                "scripts cannot run on `{}`, whose debugger connects to a server\n  \
                 help: give them a board instead, as in --target host --runtest-flags=--target_board=native-gdbserver",
                target.facts.name
            );
        }
        let factor = settings.timeout_factor * target.spec().timeout_factor;
        // GDB's library would skip every script that builds a program.
        let empty = builder.empty_program(Language::C);
        if empty.failure.is_some() {
            bail!("the C compiler cannot build an empty program with this run's flags:\n{}", empty.log.trim_end());
        }
        let mut plain_paths = PlainPaths::new(&builder.cache.root);
        let srcdir = plain_paths.testsuite(testsuite)?;
        let site = Site::new(target, &srcdir, &settings, &mut plain_paths)?;
        let env = process::inherited(&OWN_VARIABLES.map(String::from));

        let seconds = settings.max_seconds.unwrap_or(DEFAULT_MAX_SECONDS * factor.max(1.0));
        // A deadline cannot lie arbitrarily far ahead.
        let limit = Duration::from_secs_f64(seconds.min(1e9));
        Ok(Self {
            program,
            flags: settings.flags,
            srcdir,
            site,
            env,
            limit,
            timeout_factor: settings.timeout_factor,
            fingerprint: OnceLock::new(),
            _plain_paths: plain_paths,
            builder,
        })
    }

    /// What it adds to the fingerprint of each script.
    pub fn fingerprint(&self) -> &Fingerprint {
        self.fingerprint.get_or_init(|| inputs::fingerprint(&self.builder, &self.site, &self.flags, &self.env))
    }

    pub fn target(&self) -> &Target {
        &self.builder.target
    }

    /// ROCgdb's board `hip` runs GDB's ordinary C tests as device code.
    pub fn builds_all_for_device(&self) -> bool {
        let words = || self.flags.iter().flat_map(|flag| flag.split(['=', ' ', '/', '{', ',', '}']));
        words().any(|word| word.ends_with("-target_board")) && words().any(|word| word == "hip")
    }

    /// Writes `site.exp` into `scratch`, which is where the command runs and leaves `gdb.sum` and `gdb.log`.
    pub fn prepare(&self, script: &str, scratch: &Path, devices: &[Device]) -> Result<Invocation> {
        self.site.write(scratch)?;
        // DejaGnu takes the name for a glob.
        let escaped = script.chars().flat_map(|c| r"*?[]{}\".contains(c).then_some('\\').into_iter().chain([c]));
        let own = [
            text_of(&self.program),
            "--status".to_string(),
            format!("--srcdir={}", self.srcdir.display()),
            format!("{}.exp", escaped.collect::<String>()),
        ];
        let argv = [&own[..], &self.flags].concat();
        Ok(Invocation {
            argv,
            env: self.environment(scratch, devices),
            folder: scratch.into(),
            ..Invocation::default()
        })
    }

    /// Runs it to its end or to the limit, inside the test wrapper if there is one, and leaves nothing running.
    pub fn run(&self, mut invocation: Invocation) -> Result<Ran> {
        let wrapper = self.target().test_wrapper_in(&invocation.folder, self.timeout_factor);
        let wrapper = wrapper.map(|wrapper| wrapper.start(&invocation)).transpose()?;
        if let Some(wrapper) = &wrapper {
            invocation.env = wrapper.environment().clone();
            // DejaGnu must find its configuration there.
            invocation.env.insert("HOME".to_string(), text_of(&invocation.folder));
        }
        let mut child = Child::start(&invocation, Streams::Pipe, wrapper.as_ref()).context("cannot start runtest")?;
        let mut hangs = Hangs::default();
        let finished = hangs.wait_for(&mut child, self.limit);
        if finished.exit.is_err() {
            child.ask_to_end(CLEAN_UP);
        }
        let mut failures = Vec::new();
        if !child.kill() {
            failures.push(FailureKind::Unkillable.failure("one of its processes survived SIGKILL"));
        }
        if let Some(Err(error)) = wrapper.map(RunningWrapper::finish) {
            let kind = if error.has_survivor { FailureKind::Unkillable } else { FailureKind::Environment };
            failures.push(kind.failure(error.message()).actual(&error.output));
        }
        Ok(Ran { finished, failures, hangs })
    }

    /// Built, not inherited, as for a scenario. GDB's library sets the locale and the sanitizers' options itself.
    fn environment(&self, scratch: &Path, devices: &[Device]) -> Environment {
        let (target, scratch, srcdir) = (self.target(), text_of(scratch), text_of(&self.srcdir));
        let basics = [
            ("TERM", "dumb"),
            // Some scripts count on what bash does, since that is what most people have.
            ("SHELL", if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" }),
            ("USER", "wavetest"),
            ("HOME", &scratch),
            ("TMPDIR", &scratch),
            ("GDB_LOCK_DIR", &scratch),
            ("rootme", &scratch),
            ("srcdir", &srcdir),
            ("EXEEXT", ""),
            ("CCACHE_DISABLE", "1"),
        ];
        let mut env: Environment = basics.map(|(name, value)| (name.to_string(), value.to_string())).into();
        env.extend(self.env.clone());
        env.extend(target.pinned_environment(devices));
        if let Some(variable) = &target.spec().arch_variable {
            env.insert(variable.clone(), target.facts_for(devices, &[]).arch.join(","));
        }
        env
    }
}
