//! `history.html`.

use super::browser::{Browser, PHONE_WIDTH};
use super::{MARKUP, NAMES, OPEN};
use crate::support::Suite;

const PAGE: &str = "site/history.html";
const BROKEN: &str = "[id='test-gdb.rocm/broken']";

/// Four nights, of which `gdb.rocm/broken` and `also` fail in the last two.
fn nights(also: &str, label: &str) -> Suite {
    let suite = Suite::new();
    for night in 1..=4 {
        let steps = format!("steps = [{{ name = '{label}', assert = '{night} < 3' }}]");
        suite
            .scenario("gdb.rocm/broken", &steps)
            .scenario(also, &steps)
            .scenario("steady", "steps = [{ assert = 'true' }]");
        suite.run(&["--out", &format!("nights/night {night}"), "--label", &format!("commit={label}{night}")]);
    }
    suite.write("nights/lost/results.json", "{").wavetest(&["history", "nights", "--out", "site"]).exits(0);
    suite
}

#[test]
fn it_says_since_when_and_leads_to_that_nights_report_by_mouse_and_by_keyboard() {
    let suite = nights("other", "c");
    let mut page = Browser::open(&suite.path(PAGE));
    assert_eq!(page.texts("h1"), ["History 3 tests in 4 runs"]);
    assert!(page.texts(".unread")[0].starts_with("nights/lost is left out"));
    assert_eq!(page.texts("#overview a"), ["gdb.rocm/broken", "other"]);
    assert!(page.shows("#overview a"));
    let (passed, failed) = (page.place("summary .strip .passed"), page.place("summary .strip .failed"));
    assert!((passed("width") - failed("width")).abs() < 1.0 && passed("left") < failed("left"));

    page.click("button.failing");
    page.search("rocm");
    page.click(&format!("{BROKEN} > summary"));
    assert_eq!(
        page.texts(".finding")[..2],
        ["fails since night 3 (2 runs); last passed in night 2", "commit: c2 -> c3"]
    );
    page.follow(&format!("{BROKEN} .stretches .failed a"));
    assert_eq!(page.texts("dd")[0], "c3");
    assert!(page.has_focus(&format!("{BROKEN}[open] > summary")));
    page.back();
    assert_eq!([page.texts(NAMES), page.texts(OPEN)], [["gdb.rocm/broken"]; 2]);

    page.visit(&suite.path(PAGE), "");
    page.tab_to("button.steady");
    page.press_enter();
    page.tab_to(".test > summary");
    page.press_enter();
    assert_eq!([page.texts(NAMES), page.texts(OPEN)], [["steady"]; 2]);
    page.tab_to(".stretches a");
    assert_eq!(page.texts(":focus"), ["night 1"]);
}

#[test]
fn users_text_stays_text_and_wraps_on_a_phone() {
    let name = format!("\"'><img src=x>{}", "Unbroken".repeat(20));
    let suite = nights(&name, &format!("{MARKUP}{}", "Unbroken".repeat(20)));
    let mut page = Browser::open_on_phone(&suite.path(PAGE), "#test-gdb.rocm/broken");
    assert!(page.shows(&format!("{BROKEN}[open] > summary")));
    page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)");
    assert_eq!(page.evaluate("[document.images.length, document.scripts.length]"), serde_json::json!([0, 1]));
    assert_eq!(page.texts(NAMES)[0], name);
    assert!(page.texts(".finding")[1].starts_with(&format!("commit: {MARKUP}")));
    assert_eq!(page.width(), PHONE_WIDTH);
}
