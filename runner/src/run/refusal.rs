//! After a run that was refused, the results folder must not look like its pass.

use super::options::results_folder;
use crate::nextest;
use crate::report::store::note_refusal;
use crate::results::OptionWords;
use std::path::PathBuf;

/// `words` has the options as far as they could be read. The variables give the rest.
pub fn note(words: &OptionWords, cause: &str) {
    let path = |name: &str| {
        let given = words.0.get(name).and_then(|values| values.last()).map(PathBuf::from);
        given.or_else(|| std::env::var_os(format!("WAVETEST_{}", name.to_uppercase())).map(PathBuf::from))
    };
    let replay = path("replay");
    let Ok(out) = results_folder(path("out").as_deref(), path("suite").as_deref(), replay.is_some()) else { return };
    // Recordings are never written to, even when that is why the run was refused.
    let real = |path: &PathBuf| path.canonicalize().ok();
    if replay.as_ref().and_then(real).zip(real(&out)).is_none_or(|(replay, out)| !replay.starts_with(out)) {
        note_refusal(&out, cause, nextest::run_id().as_deref());
    }
}

/// The options that say where the results are, picked out of a command line that does not parse.
pub fn places_in(arguments: &[String]) -> OptionWords {
    let mut words = OptionWords::default();
    for (index, argument) in arguments.iter().enumerate() {
        let Some(option) = argument.strip_prefix("--") else { continue };
        match option.split_once('=') {
            Some((name, value)) => words.set(name, [value.to_string()]),
            None => words.set(option, arguments.get(index + 1).cloned()),
        }
    }
    words
}
