//! Which of the suite's files a scenario reads, other than through its builds.

use super::lint::Findings;
use super::suite::Suite;
use super::walk::ProcScope;
use crate::expr::template::Template;
use crate::files;
use crate::scenario::model::{Action, Scenario};
use regex::Regex;
use std::collections::BTreeSet;
use std::sync::LazyLock;

/// These go by the files' text, so they may take a comment for a use, but miss none.
static USES_PROGRAMS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\bprograms\b[^/]|\b(at|line)\(\s*([^\s'"\\]|[^)]*~)"#).expect("a valid regex"));
static EXPECTED_FILE_WITH_HOLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"expect-file['"]?\s*=[^,\n]*\$\{"#).expect("a valid regex"));

#[derive(Debug, Default)]
pub struct Reads {
    /// A hash of the scenario, and of the files that it includes or names outright.
    pub digest: String,
    /// It names an expected file through a hole, so any of them may be its own.
    pub any_expected_file: bool,
    /// It uses `${programs}` or a computed marker, so any file there may be its own.
    pub any_program_file: bool,
    /// It reaches outside `programs/` by way of `..`, so what it reads cannot be known.
    pub unknown_files: bool,
    /// The programs that its host commands name outright.
    pub host_programs: BTreeSet<String>,
    /// The probes that it asks about.
    pub probes: BTreeSet<String>,
}

impl Reads {
    pub fn new(suite: &Suite, scenario: &Scenario, findings: &Findings) -> Self {
        let mut hasher = blake3::Hasher::new();
        scenario.texts().for_each(|text| _ = hasher.update(text.as_bytes()));
        for path in findings.files.iter().collect::<BTreeSet<_>>() {
            hasher.update(files::hash_of(path).as_bytes());
        }
        let texts = || scenario.texts().chain([suite.config_text.as_str()]);
        let is_found = |regex: &Regex| texts().any(|text| regex.is_match(text));
        let mut host_programs = BTreeSet::new();
        ProcScope::new(scenario, &suite.config.procs).for_each(
            &scenario.steps,
            |_| true,
            |step| {
                if let Action::Shell(shell) = &step.action {
                    host_programs.extend(shell.argv.first().and_then(Template::constant));
                } else if let Action::Spawn(spawn) = &step.action {
                    host_programs.extend(spawn.argv.first().and_then(Template::constant));
                }
            },
        );
        Self {
            host_programs,
            probes: findings.probes.clone(),
            unknown_files: texts().any(|text| text.contains("programs}/..")),
            digest: hasher.finalize().to_hex()[..24].to_string(),
            any_expected_file: is_found(&EXPECTED_FILE_WITH_HOLE),
            any_program_file: is_found(&USES_PROGRAMS),
        }
    }
}
