//! Which scripts are run.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Result;

pub fn sample() -> Vec<String> {
    include_str!("sample.txt").lines().map(String::from).collect()
}

pub fn scripts(testsuite: &Path, names: &[String]) -> Result<Vec<String>> {
    let mut scripts = Vec::new();
    for name in names {
        if name.ends_with(".exp") {
            scripts.push(name.clone());
            continue;
        }
        for entry in fs::read_dir(testsuite.join(name)).map_err(|cause| format!("{name}: {cause}"))? {
            let file = entry?.file_name().to_string_lossy().into_owned();
            scripts.extend(file.ends_with(".exp").then(|| format!("{}/{file}", name.trim_end_matches('/'))));
        }
    }
    scripts.sort();
    scripts.dedup();
    Ok(scripts)
}

/// Whether the script, outside its comments, or a file of the same name beside it, may open a
/// socket, start a server or kill processes by name.
pub fn is_unsafe(testsuite: &Path, script: &str) -> bool {
    static SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
        let words =
            r"socket|gdbserver|gdbreplay|debuginfod|vgdb|valgrind|tar(get)? +(ext|rem)|localhost|killall|pkill|pidof";
        Regex::new(&format!(r"(?m-u)^[ \t]*([^#\s].*)?({words})")).expect("a valid regex")
    });
    static SOURCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\bsocket *\(|killall|pkill").expect("a valid regex"));
    let holds = |extension, regex: &Regex| {
        fs::read(testsuite.join(script).with_extension(extension)).is_ok_and(|text| regex.is_match(&text))
    };
    holds("exp", &SCRIPT) || ["c", "cc", "cpp", "py"].into_iter().any(|extension| holds(extension, &SOURCE))
}

/// Whether the migration page gives a cause for the script's differences, in a row of its table.
pub fn is_listed(script: &str) -> bool {
    let page = include_str!("../../../docs/migration.md");
    let causes = page.split_once("### Files that differ\n").map_or("", |(_, rest)| rest);
    causes.split("\n#").next().is_some_and(|section| section.contains(&format!("`{script}`")))
}
