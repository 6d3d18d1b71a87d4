//! Addresses, the back button, phones and the keyboard.

use super::browser::{Browser, PHONE_WIDTH};
use super::{NAMES, OPEN, PASSES, REPORT, open};
use crate::support::Suite;

const HANG: &str = "[id='test-gdb.rocm/hang']";

/// Has rows enough to scroll, with `gdb.rocm/hang` in their middle.
fn long_night() -> Suite {
    let suite = Suite::new();
    let many = format!("matrix.n = {:?}\nsteps = [{{ assert = 'true' }}]", Vec::from_iter(0..40));
    suite.scenario("a", &many).scenario("z", &many).scenario("fails", "steps = [{ print = '1', value = '2' }]");
    suite.scenario("gdb.rocm/hang", &format!("program = 'sample.c'\n{PASSES}"));
    suite.run(&[]).exits(1);
    suite
}

#[test]
fn a_test_has_an_address_that_survives_a_reload_on_a_desktop_and_a_phone() {
    let suite = long_night();
    let (report, summary) = (suite.path(REPORT), format!("{HANG} > summary"));
    let mut page = open(&suite);
    page.click(&summary);
    assert_eq!(page.evaluate("location.hash"), "#test-gdb.rocm/hang");
    page.evaluate("navigator.clipboard.writeText = async text => window.copied = text");
    page.click(&format!("{HANG} .copy"));
    assert_eq!(page.evaluate("window.copied"), format!("file://{}#test-gdb.rocm/hang", report.display()));

    // The last form is that of version 0.1.
    let former = page.evaluate(&format!("'#' + document.querySelector({HANG:?}).dataset.formerId"));
    for fragment in
        ["#test-gdb.rocm/hang", "#test-gdb.rocm%2Fhang", "#test-gdb.rocm/hang.exp", former.as_str().unwrap()]
    {
        page.visit(&report, fragment);
        assert_eq!(page.texts(OPEN), ["fails", "gdb.rocm/hang"], "{fragment}");
        assert!(page.has_focus(&summary) && page.shows(&summary), "{fragment}");
    }
    page.visit(&report, "#test-z[n=7]");
    assert_eq!(page.texts(OPEN), ["fails", "z[n=7]"]);

    for mut page in [page, Browser::open_on_phone(&report, "")] {
        page.visit(&report, "#test-gdb.rocm/hang");
        assert!(page.has_focus(&summary) && page.shows(&summary));
        page.reload();
        assert!(page.has_focus(&summary) && page.shows(&summary));
    }
}

#[test]
fn coming_back_from_a_log_shows_the_same_filter_and_the_same_test() {
    let suite = long_night();
    let mut page = open(&suite);
    page.click("button.passed");
    page.search("rocm");
    page.click(&format!("{HANG} > summary"));
    page.follow(&format!("{HANG} a[href$='build.log']"));
    let log = &page.texts("body")[0];
    assert!(log.starts_with("$ ") && log.contains("sample.c"), "a quiet build shows its command: {log}");
    page.back();
    // A browser may keep the page that it left, or load it again.
    for _ in 0..2 {
        assert_eq!([page.texts(NAMES), page.texts(OPEN)], [["gdb.rocm/hang"]; 2]);
        assert_eq!(page.texts("[aria-pressed=true]"), ["81 passed"]);
        assert_eq!(page.evaluate("document.getElementById('search').value"), "rocm");
        page.reload();
    }
}

#[test]
fn the_keyboard_alone_reaches_a_failure_the_filters_and_a_log() {
    let suite = long_night();
    let mut page = open(&suite);
    page.tab_to("#overview a");
    page.press_enter();
    assert!(page.has_focus("#test-fails > summary") && page.shows("#test-fails > summary"));
    page.visit(&suite.path(REPORT), "");
    page.tab_to("button.passed");
    page.press_enter();
    page.tab_to("#search");
    page.type_in("hang");
    page.tab_to(".test > summary");
    page.press_enter();
    assert_eq!([page.texts(NAMES), page.texts(OPEN)], [["gdb.rocm/hang"]; 2]);
    for selector in [".copy", "a[href$='transcript.log']", ".transcript"] {
        page.tab_to(selector);
        assert!(page.shows(":focus"), "{selector}");
    }
}

#[test]
fn long_names_wrap_on_a_phone() {
    let suite = Suite::new();
    let word = "Unbroken".repeat(12);
    let steps = format!("steps = [{{ name = '{word}', command = 'echo {word}', expect = '{word}{word}' }}]");
    suite.scenario(&format!("{word}/{word}"), &format!("gpu = 'exclusive'\nmatrix.v = ['{word}', 'b']\n{steps}"));
    suite.run(&["--devices", "0", "--label", &format!("{word}={word}")]).exits(1);
    let mut page = Browser::open_on_phone(&suite.path(REPORT), "");
    page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)");
    page.click(".test .facts");
    assert_eq!(page.width(), PHONE_WIDTH);
    let name = page.place(NAMES);
    assert!(name("right") <= PHONE_WIDTH.into() && name("height") > 40.0);
}
