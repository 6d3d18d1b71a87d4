//! One piece of work, written three ways: as a scenario, as a DejaGnu script and as gdb commands.

use super::measure::run;
use std::fs;
use std::io::Result;
use std::path::{Path, PathBuf};

/// Debian's gdb-source has the library that DejaGnu tests are written against.
const GDB_SOURCE: &str = "/usr/src/gdb.tar.xz";

pub struct Work {
    pub folder: PathBuf,
}

impl Work {
    pub fn new(name: &str) -> Result<Self> {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cost").join(name);
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        Ok(Self { folder })
    }

    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        let path = self.folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&self.folder))?;
        fs::write(path, text)
    }

    pub fn scenario(&self, name: &str, top: &str, steps: &str) -> Result<()> {
        self.write(&format!("scenarios/{name}.toml"), &format!("{top}\nsteps = [\n{steps}]\n"))
    }

    pub fn set_up_dejagnu(&self) -> Result<()> {
        let unpack =
            format!("tar -xf {GDB_SOURCE} --strip-components=2 gdb/gdb/testsuite/lib gdb/gdb/testsuite/config");
        let site = r#"for name in host_triplet build_triplet target_triplet target_alias; do
                        echo "set $name $(uname -m)-pc-linux-gnu"; done
                      echo "set srcdir {$PWD/testsuite}; set tool gdb; set GDB $(command -v gdb)""#;
        run(&self.folder, &format!("{unpack}; ({site}) >site.exp")).map(drop)
    }

    /// A test that may stop in `add` first, and then prints `prints` values.
    pub fn test(&self, name: &str, start: usize, stops: bool, prints: usize) -> Result<()> {
        let source = include_str!("../../tests/fixtures/sample.c").replace("START 17", &format!("START {start}"));
        let (mut steps, mut script, mut commands) = (String::new(), String::new(), String::new());
        if stops {
            steps += "{ run-to = 'main' },\n{ break = 'add' },\n{ continue-to = 'add' },\n";
            script += "if {![runto_main]} { return }\ngdb_breakpoint add\ngdb_continue_to_breakpoint add\n";
            commands += "tbreak main\nrun\nbreak add\ncontinue\n";
        }
        for (offset, value) in (start..start + prints).enumerate() {
            steps += &format!("{{ print = 'counter + {offset}', value = '{value}' }},\n");
            script += &format!("gdb_test {{print counter + {offset}}} {{ = {value}}}\n");
            commands += &format!("print counter + {offset}\n");
        }
        let prepare = "standard_testfile\nif {[prepare_for_testing prepare $testfile $srcfile]} { return }";
        self.scenario(name, &format!("program = '{name}.c'"), &steps)?;
        self.write(&format!("programs/{name}.c"), &source)?;
        self.write(&format!("testsuite/gdb.cost/{name}.c"), &source)?;
        self.write(&format!("testsuite/gdb.cost/{name}.exp"), &format!("{prepare}\n{script}"))?;
        self.write(&format!("{name}.gdb"), &commands)
    }
}
