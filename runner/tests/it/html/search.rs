//! The search of `report.html`.

use super::{NAMES, open};
use crate::support::Suite;

fn printing(text: &str) -> String {
    format!(r#"steps = [{{ shell = ['printf', '{text}'], expect = '\w+' }}]"#)
}

#[test]
fn a_phrase_finds_the_tests_that_hold_it_and_is_marked() {
    let suite = Suite::new();
    suite.scenario("holds", &printing("it got a lost wave (3)"));
    suite.scenario("over-two-lines", &printing(r"a lost\nwave (3)"));
    suite.scenario("words-apart", &printing("wave (3) is not a thing that is lost"));
    suite.run(&[]).exits(0);
    let mut page = open(&suite);
    page.search("A lost wave (3");
    assert_eq!(page.texts(NAMES), ["holds", "over-two-lines"]);
    assert_eq!(page.texts("#test-holds .snippet mark"), ["a lost wave (3"]);
    page.click("#test-holds > summary");
    assert!(page.shows("#test-holds .transcript mark"));
    assert_eq!(page.texts("#unsearched"), [""; 0]);
    page.search("no such phrase");
    assert_eq!(page.evaluate("document.querySelectorAll('.found').length"), 0);
}

#[test]
fn the_page_says_which_logs_its_search_does_not_reach() {
    let suite = Suite::new();
    suite.scenario("long", "steps = [{ shell = ['seq', '100000'], expect = '100000' }]");
    suite.scenario("short", &printing("little"));
    suite.run(&[]).exits(0);
    let mut page = open(&suite);
    assert_eq!(page.texts("#unsearched"), [""; 0]);
    page.search("| 54321");
    assert_eq!([page.texts(NAMES), page.texts("#unsearched a")], [vec![], vec!["long"]]);
    assert!(page.shows("#unsearched a"));
}
