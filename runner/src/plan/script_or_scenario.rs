//! Which of the two runs, where a script and a scenario have one name.

use super::import_lock::ImportLock;
use super::load::Loaded;
use super::plans::On;
use super::suite::Suite;
use super::testsuite::{ScriptTest, Testsuite};
use super::walk::ProcScope;
use crate::files::without_bom_or_crlf;
use crate::process;
use crate::results::TestKind;
use crate::scenario::format::file::ImportedFor;
use crate::scenario::model::{Action, Gpu, Scenario};
use crate::target::config::Definition;
use crate::target::facts::Facts;
use std::path::Path;
use std::sync::Arc;

/// The version of a file that `import` looked for in vain.
pub const ABSENT: &str = "absent";
/// As the `NAME` of a library: what happens when it is loaded.
pub const TOP_LEVEL: &str = "top level";
const DEFINERS: [&str; 3] = ["proc", "proc_with_prefix", "gdb_caching_proc"];

/// A short hash of what `import` read: a file of the test suite, or as `FILE:NAME` one proc in it.
/// It is the same for a checkout with CRLF line ends.
pub fn version_of(testsuite: &Path, input: &str) -> Option<String> {
    let (file, proc) = match input.split_once(".exp:") {
        Some((stem, proc)) => (format!("{stem}.exp"), Some(proc)),
        None => (input.to_string(), None),
    };
    let text = read(&testsuite.join(&file))?;
    if proc == Some(TOP_LEVEL) {
        return Some(version_of_text(&top_level_of(testsuite, &file, &text)));
    }
    let part = proc.and_then(|proc| definition_of(proc, &text)).unwrap_or(&text);
    Some(version_of_text(part))
}

fn read(path: &Path) -> Option<String> {
    Some(without_bom_or_crlf(&String::from_utf8_lossy(&std::fs::read(path).ok()?)))
}

/// Every script has `gdb.exp` and the libraries that it loads, so they count as one. Any other is loaded after
/// them, and may replace a proc merely by having its name.
fn top_level_of(testsuite: &Path, file: &str, text: &str) -> String {
    if file != "lib/gdb.exp" {
        return outline(text, true);
    }
    let own = outline(text, false);
    let loaded = own.lines().filter_map(|line| line.strip_prefix("load_lib "));
    let texts = loaded.filter_map(|name| read(&testsuite.join("lib").join(name.trim().trim_matches('"'))));
    texts.fold(own.clone(), |all, text| all + &outline(&text, false))
}

/// A library without its comments and its procs.
fn outline(library: &str, keeps_names: bool) -> String {
    let (mut kept, mut depth, mut is_in_proc) = (String::new(), 0, false);
    for line in library.lines() {
        let mut words = line.split_whitespace();
        let first = words.next();
        if depth == 0 && first.is_none_or(|word| word.starts_with('#')) {
            continue;
        } else if depth == 0 && first.is_some_and(|word| DEFINERS.contains(&word)) {
            is_in_proc = true;
            kept.extend(words.next().filter(|_| keeps_names).map(|name| format!("proc {name}\n")));
        } else if !is_in_proc {
            kept.extend([line, "\n"]);
        }
        let mut bytes = line.bytes();
        while let Some(byte) = bytes.next() {
            match byte {
                b'\\' => drop(bytes.next()),
                b'{' => depth += 1,
                b'}' => depth = usize::saturating_sub(depth, 1),
                _ => {}
            }
        }
        is_in_proc &= depth > 0 || line.ends_with('\\');
    }
    kept
}

pub fn version_of_text(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..12].to_string()
}

/// GDB's libraries change every week, so only the procs that were used count. A definition runs
/// from the left margin to the next one there.
fn definition_of<'t>(proc: &str, library: &'t str) -> Option<&'t str> {
    let start = DEFINERS.iter().filter_map(|kind| library.rfind(&format!("\n{kind} {proc} "))).max()? + 1;
    let rest = &library[start..];
    let end = DEFINERS.iter().filter_map(|kind| rest.find(&format!("\n{kind} "))).min().unwrap_or(rest.len());
    // The comments before the next definition are not this one's.
    Some(&rest[..rest[..end].rfind('}').map_or(end, |at| at + 1)])
}

/// Gives the scripts that run, and takes the scenarios whose places they take out of `scenarios`.
/// Both lists are sorted.
pub fn choose(
    suite: &Suite,
    testsuite: &Testsuite,
    on: &On,
    scripts: &[String],
    scenarios: &mut Vec<Loaded>,
) -> Vec<ScriptTest> {
    let mut chosen = Vec::new();
    for name in scripts {
        let Ok(index) = scenarios.binary_search_by(|file| file.id.cmp(name)) else {
            chosen.push(ScriptTest { name: name.clone(), tags: Vec::new(), why_not_scenario: None });
            continue;
        };
        // A scenario that does not load is an error of its own, and one written by hand always runs.
        let Some(scenario) = scenarios[index].scenario.as_mut().filter(|it| it.is_imported()) else { continue };
        if let Some(objection) = objection(suite, testsuite, on, name, scenario) {
            let why = format!("the script ran, not the scenario: {objection}");
            chosen.push(ScriptTest { name: name.clone(), tags: scenario.tags.clone(), why_not_scenario: Some(why) });
        } else {
            give_scripts_device(testsuite, name, scenario);
        }
    }
    scenarios.retain(|file| chosen.binary_search_by(|script| script.name.cmp(&file.id)).is_err());
    chosen
}

/// The same for `verify`, which takes only imported tests, and all of them as one kind.
pub fn choose_imported(testsuite: &Testsuite, kind: TestKind, scenarios: &mut Vec<Loaded>) -> Vec<ScriptTest> {
    // One that does not load stays, as an error.
    scenarios.retain(|file| file.scenario.as_ref().is_none_or(|scenario| is_imported(scenario, &file.id)));
    let mut scripts = Vec::new();
    for Loaded { id, scenario, .. } in scenarios.iter_mut() {
        let Some(scenario) = scenario else { continue };
        match kind {
            TestKind::Scenario => give_scripts_device(testsuite, id, scenario),
            TestKind::Script => {
                scripts.push(ScriptTest { name: id.clone(), tags: scenario.tags.clone(), why_not_scenario: None })
            }
        }
    }
    scenarios.retain(|file| kind == TestKind::Scenario || file.scenario.is_none());
    scripts
}

fn give_scripts_device(testsuite: &Testsuite, name: &str, scenario: &mut Arc<Scenario>) {
    if let Some(scenario) = Arc::get_mut(scenario)
        && scenario.gpu.is_none_or(|gpu| gpu == Gpu::None)
        && testsuite.needs_device(name)
    {
        scenario.gpu = Some(Gpu::Exclusive);
    }
}

/// Whether it was imported from the script of this name.
pub fn is_imported(scenario: &Scenario, name: &str) -> bool {
    scenario.imported_from() == Some(name)
}

/// Why an imported scenario cannot stand for its script.
fn objection(suite: &Suite, testsuite: &Testsuite, on: &On, name: &str, scenario: &Scenario) -> Option<String> {
    let procs = ProcScope::new(scenario, &suite.config.procs);
    if procs.any(&scenario.steps, |_| true, |step| matches!(step.action, Action::Todo(_))) {
        return Some("the scenario has a todo".to_string());
    }
    let change = change_since_import(&suite.root, &testsuite.root, name, scenario);
    let On::Target(definition, facts) = on else { return change };
    change.or_else(|| wrong_answer(&scenario.imported_for, definition, facts))
}

/// In words: what in the test suite is no longer as `import` read it.
pub fn change_since_import(suite: &Path, testsuite: &Path, name: &str, scenario: &Scenario) -> Option<String> {
    let (file, script) = (ImportLock::file_of(name), format!("{name}.exp"));
    let is_its_own =
        |lock: &ImportLock| lock.belongs_to(&scenario.span.source.text) && lock.inputs.contains_key(&script);
    let Some(lock) = ImportLock::read(&suite.join(&file)).ok().filter(is_its_own) else {
        let file = file.display();
        return Some(format!("{file} does not say which version of the script this scenario is from; import it again"));
    };
    let has_changed =
        |input: &&String| version_of(testsuite, input).as_deref().unwrap_or(ABSENT) != lock.inputs[*input];
    let input = std::iter::once(&script).chain(lock.inputs.keys()).find(has_changed)?;
    Some(format!("{input} has changed since the import"))
}

/// An answer that the script got from `import`, and would not get in this run.
pub fn wrong_answer(answers: &ImportedFor, definition: &Definition, facts: &Facts) -> Option<String> {
    let is_this_machine = |triplet: &&String| triplet.starts_with(std::env::consts::ARCH) && triplet.contains("-linux");
    if let Some(triplet) = answers.triplet.as_ref().filter(|triplet| !is_this_machine(triplet)) {
        return Some(format!("it was imported for {triplet}"));
    }
    let own = facts.compiler_id("c");
    if let Some(compiler) = answers.compiler.as_ref().filter(|compiler| **compiler != own) {
        return Some(format!("it was imported with --compiler-id {compiler}, and this run has {own}"));
    }
    let is_gfortran = facts.compilers.get("fortran").is_none_or(|it| it.version.starts_with("GNU Fortran"));
    if let Some(family) = answers.fortran.as_ref().filter(|family| (*family == "gfortran") != is_gfortran) {
        return Some(format!("it was imported for {family}"));
    }
    let passed = process::inherited(&definition.spec.pass_env);
    let is_set = |name: &&String| passed.contains_key(*name) || definition.spec.env.contains_key(*name);
    answers.unset.iter().find(is_set).map(|name| format!("it was imported as if the variable {name} were not set"))
}
