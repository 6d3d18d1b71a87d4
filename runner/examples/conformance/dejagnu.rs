//! Runs scripts under DejaGnu as GDB's `make check -j` does: one `runtest` a script, sharing the
//! answers of their probes. Results are kept, since neither they nor DejaGnu change with wavetest.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::{Result, Setup};

const LIMIT_SECONDS: &str = "600";

pub struct Dejagnu<'a> {
    setup: &'a Setup,
    folder: PathBuf,
}

impl<'a> Dejagnu<'a> {
    pub fn new(setup: &'a Setup, fresh: bool) -> Result<Self> {
        let Setup { work, testsuite, gdb, triplet, compiler, .. } = setup;
        let mut site = String::from("set tool gdb\nset enable_libctf yes\n");
        for name in ["host_triplet", "build_triplet", "target_triplet", "target_alias"] {
            site += &format!("set {name} {triplet}\n");
        }
        site += &format!("set srcdir {{{}}}\nset GDB {{{}}}\n", testsuite.display(), gdb.display());

        let mut inputs = blake3::Hasher::new();
        inputs.update(site.as_bytes()).update(compiler.as_bytes());
        inputs.update(&fs::read(gdb)?).update(&fs::read(testsuite.join("lib/gdb.exp"))?);
        let folder = work.join("dejagnu").join(&inputs.finalize().to_hex()[..12]);
        if fresh && folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("site.exp"), site)?;
        Ok(Dejagnu { setup, folder })
    }

    /// The script's `gdb.sum`.
    pub fn summary(&self, script: &str) -> Result<String> {
        let version = blake3::hash(&fs::read(self.setup.testsuite.join(script))?);
        let outputs = self.folder.join("outputs").join(script.trim_end_matches(".exp"));
        let finished = outputs.join(format!("{}.sum", &version.to_hex()[..12]));
        if !finished.exists() {
            fs::create_dir_all(&outputs)?;
            // A failing script may leave a program spinning; the limit on processor time ends it.
            let mut runtest = Command::new("prlimit");
            runtest.args([
                "--cpu=120",
                "timeout",
                "--kill-after=5",
                LIMIT_SECONDS,
                "runtest",
                "GDB_PARALLEL=yes",
                script,
            ]);
            runtest.arg("--outdir").arg(&outputs).current_dir(&self.folder);
            let status = runtest.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
            if !matches!(status.code(), Some(0..=2)) {
                return Err(format!("runtest {script} ended with {status}; see {}", outputs.display()).into());
            }
            fs::copy(outputs.join("gdb.sum"), &finished)?;
        }
        Ok(String::from_utf8_lossy(&fs::read(finished)?).into())
    }
}
