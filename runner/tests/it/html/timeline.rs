//! The timeline of `report.html`.

use super::{open, rewrite};
use crate::support::Suite;
use serde_json::json;

/// Three quick attempts at each of three tests, all on one device. `start` gives each test's first.
fn night(start: impl Fn(usize) -> f64, last_seconds: f64) -> Suite {
    let suite = Suite::with("gpu = 'exclusive'\nmatrix.n = [0, 1, 2]\nsteps = [{ assert = 'false' }]");
    suite.run(&["--shard", "1/1", "--out", "shard", "--devices", "0", "--retries", "2"]).exits(1);
    rewrite(&suite, |results| {
        for (test, attempt) in (0..3).flat_map(|test| (0..3).map(move |attempt| (test, attempt))) {
            let stored = &mut results["tests"][test]["attempts"][attempt];
            (stored["started"], stored["seconds"]) = (json!(start(test) + attempt as f64), json!(1.0));
        }
        results["tests"][2]["attempts"][2]["seconds"] = json!(last_seconds);
    });
    suite
}

#[test]
fn each_bar_opens_its_own_attempt_however_short_that_was() {
    let suite = night(|test| 3.0 * test as f64, 10_000.0);
    let mut page = open(&suite);
    for bar in 0..9 {
        page.click(&format!(".track a:nth-child({})", bar + 1));
        let attempt = format!("[id='test-t[n={}]~{}'][open] > summary", bar / 3, bar % 3 + 1);
        assert!(page.has_focus(&attempt) && page.shows(&attempt), "bar {bar}");
    }
}

#[test]
fn the_hours_before_a_rerun_do_not_take_up_the_scale() {
    let suite = night(|test| if test == 2 { 6.0 + 8.0 * 3600.0 } else { 3.0 * test as f64 }, 1.0);
    let mut page = open(&suite);
    let whole = page.place(".track")("width");
    for bar in 1..=9 {
        assert!(page.place(&format!(".track a:nth-child({bar})"))("width") > whole / 10.0, "bar {bar}");
    }
    assert!(page.texts("#paused")[0].contains("8 h 0 min in which no test ran"));
}
