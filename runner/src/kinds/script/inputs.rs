//! What a script's result comes from, beside the test suite and what all tests of a run share.

use super::site::Site;
use crate::build::Builder;
use crate::files;
use crate::fingerprint::{Fingerprint, Part};
use crate::process::Environment;
use crate::scenario::model::Language;
use crate::target::tools;
use std::io::Read;
use std::path::Path;

/// Scripts run these, beside the C and C++ compilers.
const OTHER_TOOLS: [&str; 4] = ["runtest", "expect", "gfortran", "objcopy"];

/// `env` has DejaGnu's own variables.
pub fn fingerprint(builder: &Builder, site: &Site, flags: &[String], env: &Environment) -> Fingerprint {
    let mut fingerprint = Fingerprint::default();
    // A script's own builds cannot be traced. These show the tools behind a compiler, and the files that flags name.
    for language in [Language::C, Language::Cxx] {
        fingerprint.include(&builder.empty_program(language).fingerprint);
    }
    fingerprint.add(Part::Options, &site.build_hash);
    fingerprint.add(Part::Environment, env);
    if let Some(config) = env.get("DEJAGNU").map(Path::new) {
        fingerprint
            .add(Part::Options, &(files::hash_of(config), files::hash_of_tree(&config.with_file_name("boards"))));
        // Then it leads to files elsewhere.
        let text = files::read_text(config).unwrap_or_default();
        if ["boards_dir", "source ", "load_"].iter().any(|word| text.contains(word)) {
            fingerprint.add_unknown(Part::Options);
        }
    }
    let on_path = |name: &str| tools::find(&[name.to_string()], &[], Path::new("/"));
    fingerprint.add(Part::Machine, &OTHER_TOOLS.map(|name| on_path(name).as_deref().map(tools::stamp)));
    // Any word of a flag may name a file or a program, and what a shell script runs cannot be known.
    for word in flags.iter().flat_map(|flag| flag.split([' ', '=', '@'])).filter(|word| !word.is_empty()) {
        let Some(path) = Some(word.into()).filter(|_| Path::new(word).is_file()).or_else(|| on_path(word)) else {
            continue;
        };
        match is_shell_script(&path) {
            true => fingerprint.add_unknown(Part::Toolchain),
            false => fingerprint.add(Part::Toolchain, &files::hash_of(&path)),
        }
    }
    fingerprint
}

fn is_shell_script(path: &Path) -> bool {
    let mut start = [0; 2];
    std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
}
