//! Which of the suite's files and folders a command leads to, also through the scripts that it names.
//!
//! This goes by the text alone. A word that happens to be a file's name counts too, which at worst
//! has a test run again.

use crate::files::{self, text_of};
use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

/// What ends a file's name in a command or a script.
const DELIMITERS: &[char] =
    &[' ', '\t', '\n', '\r', '"', '\'', '`', '\\', '=', ',', ';', ':', '(', ')', '<', '>', '|', '&'];
/// A larger file is data, and is not searched for names.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

/// What `commands` lead to through the path `programs`. A folder stands for all that is in and below it.
pub fn in_commands(commands: &BTreeSet<&str>, programs: &Path) -> BTreeSet<PathBuf> {
    let mut search = Search::new(programs);
    commands.iter().for_each(|command| search.add_full_paths(command));
    // One of them may have become the working folder.
    let folders: Vec<PathBuf> = search.found.iter().filter(|path| path.is_dir()).cloned().collect();
    for folder in folders {
        commands.iter().for_each(|command| search.add_upward_paths(command, &folder));
    }
    search.finish()
}

/// `programs` itself, and what its files lead to.
pub fn from_programs(programs: &Path) -> BTreeSet<PathBuf> {
    let mut search = Search::new(programs);
    search.add(programs);
    search.finish()
}

/// What the paths with `../` in `texts` lead to, if they start at `programs`.
pub fn above_programs(texts: &[&str], programs: &Path) -> BTreeSet<PathBuf> {
    let mut search = Search::new(programs);
    texts.iter().for_each(|text| search.add_upward_paths(text, programs));
    search.finish()
}

struct Search<'a> {
    programs: &'a Path,
    suite: &'a Path,
    found: BTreeSet<PathBuf>,
    /// Those that have not been searched for further names.
    unread: Vec<PathBuf>,
}

impl<'a> Search<'a> {
    fn new(programs: &'a Path) -> Self {
        Self { programs, suite: programs.parent().unwrap_or(programs), found: BTreeSet::new(), unread: Vec::new() }
    }

    /// The suite as a whole is never taken: it holds the checks and the results, which do change.
    fn add(&mut self, path: &Path) {
        let path = without_dots(path);
        if path.starts_with(self.suite) && path != self.suite && self.found.insert(path.clone()) {
            self.unread.push(path);
        }
    }

    fn add_full_paths(&mut self, text: &str) {
        let prefix = text_of(self.programs);
        for rest in text.lines().flat_map(|line| line.split(&prefix).skip(1)) {
            let path_to = |end: usize| PathBuf::from(format!("{prefix}{}", &rest[..end]));
            let ends: Vec<_> = rest.match_indices(DELIMITERS).map(|(at, _)| at).chain([rest.len()]).collect();
            let word = rest.split(DELIMITERS).next().unwrap_or_default();
            // A name may hold a delimiter, so the longest that exists is the one meant.
            let existing = ends.into_iter().rev().map(path_to).find(|path| path.exists());
            // A wildcard or a variable may stand for anything in the folder before it.
            let before_wildcard = word.find(['*', '?', '[', '{', '$', '%']).and_then(|at| word[..at].rfind('/'));
            // A file that is absent counts too: a later one of that name would change the reply.
            self.add(&existing.unwrap_or_else(|| path_to(before_wildcard.unwrap_or(word.len()))));
        }
    }

    fn add_upward_paths(&mut self, text: &str, folder: &Path) {
        for word in text.split(DELIMITERS).filter(|word| word.contains("../")) {
            self.add_relative(word, folder);
        }
    }

    fn add_relative(&mut self, word: &str, folder: &Path) {
        // A script may join its own folder and "/name".
        let name = word.trim_start_matches('/');
        if name.trim_matches(['.', '/']).is_empty() {
            return;
        }
        let module = format!("{}.py", name.replace('.', "/"));
        // At the top of the suite, a word such as `target` means no folder.
        let may_be_folder = folder != self.suite || name.contains('/');
        for path in [folder.join(name), folder.join(module)] {
            if path.is_file() || may_be_folder && path.is_dir() {
                self.add(&path);
            }
        }
    }

    fn finish(mut self) -> BTreeSet<PathBuf> {
        while let Some(path) = self.unread.pop() {
            let is_folder = path.is_dir();
            for file in files::files_below(&path) {
                let (Some(text), Some(folder)) = (read_script(&file), file.parent()) else { continue };
                self.add_full_paths(&text);
                self.add_upward_paths(&text, self.programs);
                if is_folder {
                    // Any other name in it is of a file that this folder stands for already.
                    self.add_upward_paths(&text, folder);
                } else {
                    for name in names_in(&text) {
                        self.add_relative(name, folder);
                        self.add_relative(name, self.programs);
                    }
                }
            }
        }
        self.found
    }
}

/// Each word, and each quoted text and line's argument, since a name may hold spaces.
fn names_in(script: &str) -> BTreeSet<&str> {
    let arguments = script.lines().filter_map(|line| Some(line.trim().split_once(' ')?.1));
    script.split(DELIMITERS).chain(script.split(['"', '\''])).chain(arguments).collect()
}

fn read_script(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|file| file.len() <= MAX_SCRIPT_BYTES)?;
    let bytes = std::fs::read(path).ok().filter(|bytes| !bytes.contains(&0))?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// So that a file has one name, and scripts that name each other end the search.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            _ => plain.push(part),
        }
    }
    plain
}
