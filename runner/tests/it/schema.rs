//! `wavetest schema`. Its vocabulary is tested beside it.

use crate::support::Suite;

#[test]
fn the_checked_in_schema_is_current() {
    let is_current = Suite::new().wavetest(&["schema"]).exits(0).stdout == include_str!("../../scenario.schema.json");
    assert!(is_current, "run: cargo run -- schema > runner/scenario.schema.json");
}

#[test]
fn init_points_editors_at_it() {
    let suite = Suite::new();
    suite.wavetest(&["init"]).exits(0);
    let settings: toml::Table = suite.read(".taplo.toml").parse().unwrap();
    let path = settings["rule"][0]["schema"]["path"].as_str().unwrap();
    assert_eq!(suite.read(path), suite.wavetest(&["schema"]).stdout);
}
