//! The parts of a fingerprint that all tests of a run share.

use super::options::Options;
use crate::files;
use crate::fingerprint::{Fingerprint, Part};
use crate::plan::suite::Suite;
use crate::target::{Target, support};

/// They differ between hosts, and only find the tools and libraries that other parts identify.
const SEARCH_PATHS: [&str; 2] = ["PATH", "LD_LIBRARY_PATH"];

/// `target` is absent in a replay, which uses no tool.
pub fn fingerprint(options: &Options, suite: &Suite, target: Option<&Target>) -> Fingerprint {
    let mut fingerprint = Fingerprint::default();
    fingerprint.add(Part::Wavetest, &[env!("CARGO_PKG_VERSION"), &support::digest()]);
    fingerprint.add(Part::Scenario, &suite.config_text);
    if options.bless {
        // The expected files change under the tests.
        fingerprint.add_unknown(Part::Scenario);
    }
    fingerprint.add(Part::KnownFailures, &options.known_failures.as_deref().map(files::hash_of));

    let Options { timeout_factor, retries, repeat, read_size, build_only, .. } = options;
    let defines: Vec<String> = options.selection.defines().map(ToString::to_string).collect();
    fingerprint.add(Part::Options, &(timeout_factor, retries, repeat, read_size, build_only, defines));
    fingerprint.add(Part::Options, &options.max_test_time);

    if let Some(flags) = &options.runtest_flags {
        fingerprint.add(Part::Options, flags);
    }

    let Some(target) = target else {
        fingerprint.add(Part::Debugger, &options.replay.as_deref().map(files::hash_of_tree));
        return fingerprint;
    };
    fingerprint.include(&target.tools.fingerprint);
    // The suite's own text salts the hash, so that a value cannot be looked up in a table.
    fingerprint.add(Part::Environment, &suite.config_text);
    for (name, value) in &target.env {
        let part = if SEARCH_PATHS.contains(&name.as_str()) { Part::Machine } else { Part::Environment };
        // Each host may have the suite in another folder.
        fingerprint.add(part, &[name, &value.replace(&files::text_of(&suite.root), "${suite}")]);
    }
    // Scenarios can ask for these.
    fingerprint.add(Part::Machine, &(&target.facts.arch, &target.facts.features, target.facts.devices));
    fingerprint
}
