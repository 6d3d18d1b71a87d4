//! One piece of work, written three ways: as a scenario, as a DejaGnu script and as gdb commands.

use super::measure::run;
use std::fs;
use std::io::Result;
use std::path::{Path, PathBuf};

/// Debian's gdb-source has the library that DejaGnu tests are written against.
const GDB_SOURCE: &str = "/usr/src/gdb.tar.xz";
const SAMPLE: &str = include_str!("../../tests/fixtures/sample.c");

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

    /// A folder inside this one.
    pub fn part(&self, name: &str) -> Result<Self> {
        let folder = self.folder.join(name);
        fs::create_dir_all(&folder)?;
        Ok(Self { folder })
    }

    pub fn results(&self) -> Result<serde_json::Value> {
        Ok(serde_json::from_slice(&fs::read(self.folder.join("target/wavetest/results.json"))?)?)
    }

    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        let path = self.folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&self.folder))?;
        fs::write(path, text)
    }

    pub fn scenario(&self, name: &str, top: &str, steps: &str) -> Result<()> {
        self.write(&format!("scenarios/{name}.toml"), &format!("{top}\nsteps = [\n{steps}]\n"))
    }

    /// Tests that start a debugger and give it one command.
    pub fn trivial_tests(&self, count: usize) -> Result<()> {
        (0..count).try_for_each(|n| self.scenario(&format!("t{n}"), "", &format!("{{ print = '{n}', value = '{n}' }}")))
    }

    /// Scenarios of a usual length, in 100 folders.
    pub fn many_scenarios(&self, count: usize) -> Result<()> {
        let steps = r#"{ run-to = 'main' }, { break = "${at('in add')}" }, { continue-to = 'add' },
            { print = 'counter', value = '${START}' },
            { command = 'backtrace', expect = ['#0 +add \(amount=\d+\)', 'main'] }"#;
        self.write("programs/sample.c", SAMPLE)?;
        for index in 0..count {
            let top = format!("program = 'sample.c'\ndefines.START = {index}");
            self.scenario(&format!("g{}/t{index}", index % 100), &top, steps)?;
        }
        Ok(())
    }

    /// A debugger command whose reply is this file.
    pub fn command_that_shows(&self, file: &str) -> String {
        format!("shell cat \"{}\"", self.folder.join(file).display())
    }

    /// A scenario with one command, which it returns.
    pub fn large_reply(&self, megabytes: usize) -> Result<String> {
        let lines = format!("yes {} | head -n {}", "x".repeat(79), megabytes * 12_500);
        run(&self.folder, &format!("(echo first; {lines}; echo last) >reply"))?;
        let command = self.command_that_shows("reply");
        self.scenario("reply", "", &format!("{{ command = '{command}', expect = ['first', 'last'] }}"))?;
        Ok(command)
    }

    pub fn build_bare_loop(&self) -> Result<()> {
        self.write("bare_loop.c", include_str!("bare_loop.c"))?;
        run(&self.folder, "gcc -O2 bare_loop.c -o bare_loop -lutil").map(drop)
    }

    pub fn set_up_dejagnu(&self) -> Result<()> {
        let parts = "gdb/gdb/testsuite/lib gdb/gdb/testsuite/config";
        run(&self.folder, &format!("tar -xf {GDB_SOURCE} --strip-components=2 {parts}"))?;
        self.write_site("testsuite")
    }

    /// Sets up GDB's own test suite, and gives the scripts in these folders that open no socket.
    pub fn unpack_scripts(&self, folders: &[&str]) -> Result<Vec<String>> {
        run(&self.folder, &format!("tar -xf {GDB_SOURCE} --strip-components=1 gdb/gdb/testsuite gdb/include"))?;
        self.write_site("gdb/testsuite")?;
        let globs: Vec<String> = folders.iter().map(|folder| format!("{folder}/*.exp")).collect();
        run(&self.folder, &format!("cd gdb/testsuite; grep -L gdbserver-support {} >../../all", globs.join(" ")))?;
        Ok(fs::read_to_string(self.folder.join("all"))?.lines().map(str::to_string).collect())
    }

    fn write_site(&self, testsuite: &str) -> Result<()> {
        let site = format!(
            r#"for name in host_triplet build_triplet target_triplet target_alias; do
                 echo "set $name $(uname -m)-pc-linux-gnu"; done
               echo "set srcdir {{$PWD/{testsuite}}}; set tool gdb; set GDB $(command -v gdb)""#
        );
        run(&self.folder, &format!("({site}) >site.exp")).map(drop)
    }

    /// A test that may stop in `add` first, and then prints `prints` values.
    pub fn test(&self, name: &str, start: usize, stops: bool, prints: usize) -> Result<()> {
        let source = SAMPLE.replace("START 17", &format!("START {start}"));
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
