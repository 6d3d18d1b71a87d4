//! The files that a finished build depended on.

use super::recipe::Recipe;
use super::request::Request;
use regex::bytes::Regex;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

static INCLUDE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?m-u)^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)""#).expect("a valid regex"));

/// Some may not exist: creating one of those changes the build too.
pub fn of(recipe: &Recipe, request: &Request, programs: &Path) -> BTreeSet<PathBuf> {
    let lists = recipe.steps.iter().filter_map(|step| std::fs::read_to_string(step.dependencies.as_ref()?).ok());
    let listed = lists.flat_map(|rule| prerequisites(&rule));
    let mut inputs: BTreeSet<PathBuf> = listed.map(|path| programs.join(path)).filter(|path| path.is_file()).collect();
    inputs.extend(request.sources.iter().map(|(source, _)| programs.join(source)));

    // Libraries, linker scripts and response files named in flags.
    let words = request.flags.iter().flat_map(|flag| flag.split([',', '=', '@']));
    inputs.extend(words.map(|word| programs.join(word)).filter(|path| path.is_file()));
    let after = |option: &'static str| request.flags.iter().filter_map(move |flag| flag.strip_prefix(option));
    for (folder, library) in after("-L").flat_map(|folder| after("-l").map(move |library| (folder, library))) {
        inputs.extend(["a", "so"].map(|kind| programs.join(folder).join(format!("lib{library}.{kind}"))));
    }

    // A GPU compiler lists only its host pass's headers, and no compiler lists a header that
    // would be found first if it existed. Quoted includes beside the suite's files cover both.
    let mut unread: Vec<_> = inputs.iter().filter(|path| path.starts_with(programs)).cloned().collect();
    while let Some(path) = unread.pop() {
        let text = std::fs::read(&path).unwrap_or_default();
        for name in INCLUDE.captures_iter(&text) {
            let header = path.with_file_name(&*String::from_utf8_lossy(&name[1]));
            let resolved = header.canonicalize().unwrap_or_else(|_| header.clone());
            if inputs.insert(resolved.clone()) {
                unread.push(resolved);
            }
            inputs.insert(header);
        }
    }
    inputs
}

/// The files after the colon of a make rule.
fn prerequisites(rule: &str) -> Vec<String> {
    let rule = rule.replace("\\\n", " ").replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
    let lists = rule.lines().filter_map(|line| line.split_once(": "));
    lists.flat_map(|(_, list)| list.split_whitespace()).map(|path| path.replace('\0', " ")).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_make_rules() {
        let found = super::prerequisites("a.o: a.c /c++\\ (x)/b.h \\\n c\\#$$.h\n");
        assert_eq!(found, ["a.c", "/c++ (x)/b.h", "c#$.h"]);
    }
}
