//! `report.html` and `history.html`, in a real browser.

mod browser;
mod history;
mod links;
mod search;
mod timeline;

use crate::support::Suite;
use browser::Browser;
use serde_json::{Value, json};

const PASSES: &str = "steps = [{ print = '1', value = '1' }]";
const NAMES: &str = ".test > summary b";
const MARKUP: &str = "</pre></script><img src=x onerror=document.title=1><!--";
const REPORT: &str = "target/wavetest/report.html";
/// The names of the tests that are open.
const OPEN: &str = ".test[open] > summary b";

fn open(suite: &Suite) -> Browser {
    Browser::open(&suite.path(REPORT))
}

/// Writes the reports anew from the one shard in `shard`, after `change` has had its results.
fn rewrite(suite: &Suite, change: impl FnOnce(&mut Value)) {
    let mut results = serde_json::from_str(&suite.read("shard/results.json")).unwrap();
    change(&mut results);
    suite.write("shard/results.json", results.to_string());
    suite.wavetest(&["merge", "shard", "--out", "target/wavetest"]).exits(1);
}

#[test]
fn failures_come_first_and_filter_search_and_timeline_work() {
    let suite = Suite::new();
    let once = suite.script("once", &format!("mkdir '{}' && exit 1; exit 0", suite.path("tried").display()));
    suite.scenario("a-passes", &format!("tags = ['waves']\ngpu = 'exclusive'\nmatrix.n = [1, 2]\n{PASSES}"));
    suite.scenario("b-skips", &format!("requires = '1 > 2'\n{PASSES}"));
    suite.scenario("c-flaky", &format!("steps = [{{ shell = ['{once}'] }}]"));
    let steps = "{ command = 'shell seq 100', expect = '100' }, { print = '6 * 7', value = '41' }";
    suite.scenario("d-fails", &format!("tags = ['waves']\nsteps = [{steps}, {{ print = '2', value = '2' }}]"));
    suite.run(&["--retries", "1", "--devices", "5"]).exits(1);
    let mut page = open(&suite);
    assert_eq!(page.texts("h1"), ["Failed 5 tests: 1 failed, 1 flaky, 2 passed, 1 skipped"]);
    assert_eq!(page.texts(NAMES), ["d-fails", "c-flaky", "a-passes[n=1]", "a-passes[n=2]", "b-skips"]);

    // Only the failure is open, with its transcript scrolled to the failing step.
    let marked = ["> print 6 * 7", "| $1 = 42", "(gdb)", "FAIL: scenarios/d-fails.exp: print 6 * 7"];
    assert_eq!(page.texts(".marked"), marked);
    let (transcript, mark) = (page.place(".attempt[open] .transcript"), page.place(".attempt[open] .marked"));
    assert!(transcript("top") < mark("top") && mark("bottom") < transcript("bottom"));
    assert_eq!(page.texts(".sides pre"), ["41", "42"]);
    let (expected, actual) = (page.place(".attempt[open] .expected"), page.place(".attempt[open] .actual"));
    assert!(expected("top") == actual("top") && expected("right") < actual("left"));

    page.click("button.passed");
    assert_eq!(page.texts(NAMES), ["a-passes[n=1]", "a-passes[n=2]"]);
    page.click("button.failed");
    page.search("WAVES [n=2");
    assert_eq!(page.texts(NAMES), ["a-passes[n=2]"]);
    page.click("button.passed");
    assert_eq!(page.texts("#shown"), ["0 of 5 shown"]);
    page.click("button.failed");
    page.search("waves");
    assert_eq!(page.texts(NAMES), ["d-fails", "a-passes[n=1]", "a-passes[n=2]"]);
    page.search("seq");
    assert_eq!(page.texts(NAMES), ["d-fails"]);
    page.click("#deep");
    assert_eq!(page.texts(NAMES), [""; 0]);

    // A bar leads to its test, even one that the search hides.
    assert_eq!(page.texts(".device b"), ["device 5", "no device"]);
    page.click(".track .flaky");
    assert_eq!(page.texts("#test-c-flaky h3"), ["Attempt 1 of 2: failed", "Attempt 2 of 2: passed"]);
    let links = page.evaluate("[...document.querySelectorAll('.facts a')].map(link => link.pathname)");
    assert_eq!(links.as_array().unwrap().len(), 6 * 2, "none of them builds anything");
    links.as_array().unwrap().iter().for_each(|path| assert!(suite.path(path.as_str().unwrap()).exists(), "{path}"));
}

#[test]
fn users_text_stays_text() {
    let suite = Suite::new();
    let name = "\"'><img src=x onerror=document.title=1>";
    let scenario = format!(
        "description = '{MARKUP}'\ntags = ['{MARKUP}']\ngpu = 'exclusive'\nsteps = [
            {{ name = '{MARKUP}', command = 'echo {MARKUP}', expect = '{MARKUP} more' }}, {{ todo = '{MARKUP}!' }}]"
    );
    suite.scenario(name, &scenario).run(&["--devices", "<img>", "--label", &format!("{MARKUP}={MARKUP}")]).exits(1);
    let mut page = open(&suite);
    assert_eq!(page.evaluate("[document.images.length, document.scripts.length]"), json!([0, 1]));
    assert_eq!(page.texts(NAMES), [name]);
    assert_eq!(page.texts(".sides pre"), [format!("{MARKUP} more"), MARKUP.to_string()]);
    assert!(page.evaluate("document.querySelector('.track a').title").as_str().unwrap().starts_with(name));
    page.search("<img");
    assert_eq!(page.texts("#shown"), ["1 of 1 shown"]);
    assert_eq!(page.texts("dt")[0], MARKUP.split('=').next().unwrap());

    // The address is the user's text too.
    page.visit(&suite.path(REPORT), "?q=%3Cimg%20src%3Dx%3E#test-%3Cimg%20src%3Dx%3E");
    assert_eq!(page.texts("#not-found"), ["This page has no test called <img src=x>."]);
    assert_eq!(page.evaluate("document.images.length"), 0);
}

#[test]
fn what_did_not_run_and_why_is_on_the_page() {
    let suite = Suite::new();
    suite.scenario("a", "gpu = 'exclusive'\nsteps = [{ print = '1', value = '2' }]").scenario("b", PASSES);
    suite.run(&["--shard", "1/1", "--out", "shard", "--devices", "0"]).exits(1);
    rewrite(&suite, |results| {
        results["ending"] = "fail-fast".into();
        results["run"]["planned"]["late"] = "late".into();
        let attempts = results["tests"][0]["attempts"].as_array_mut().unwrap();
        attempts.push(attempts[0].clone());
        attempts[0]["broken_device"] = "0".into();
        let Value::Object(first) = attempts[0].clone() else { panic!() };
        let retired =
            json!({ "host": first["host"], "device": "0", "at": first["started"], "test": "a", "cause": "it hung" });
        results["retired_devices"] = json!([retired]);
    });
    let mut page = open(&suite);
    assert_eq!(page.texts(".test > summary .badge"), ["failed", "not run", "passed"]);
    assert_eq!(page.texts("#test-late .why"), ["the run stopped at the first failure"]);
    assert!(page.texts(".notice")[0].ends_with("left the pool after a: it hung"));
    assert!(page.texts("h3")[0].ends_with("does not count, since device 0 then failed its health probe"));
    assert_eq!(page.texts(".lane:has(.retired) .busy"), ["retired"]);

    suite.run(&["--replay", "shard", "--out", "replayed"]).exits(1);
    assert!(suite.read("replayed/report.html").contains("These results were replayed from transcripts"));
    suite.run(&["--build-only", "--out", "built"]).exits(4);
    let built = suite.read("built/report.html");
    assert!(built.contains("These results were built only") && built.contains("<strong>Nothing was checked"));
}

#[test]
fn ten_thousand_tests_and_a_huge_transcript_make_a_bounded_page_that_works() {
    let suite = Suite::new();
    // 50 MB: one enormous line, then many short ones.
    let flood = suite.script("flood", "head -c 45000000 /dev/zero | tr '\\0' x; echo; seq 750000");
    let steps = format!("{{ shell = ['{flood}'], timeout = 100 }}, {{ print = '6 * 7', value = '41' }}");
    suite.scenario("huge", &format!("steps = [{steps}]"));
    suite.scenario("small", "gpu = 'exclusive'\nsteps = [{ command = 'shell seq 100', expect = '100' }]");
    suite.run(&["--shard", "1/1", "--out", "shard", "--devices", "0"]).exits(1);
    assert!(suite.path("shard/logs/huge/transcript.log").metadata().unwrap().len() > 50_000_000);
    rewrite(&suite, |results| {
        let tests = results["tests"].as_array_mut().unwrap();
        // They share the one test's logs.
        for number in 2..10_000 {
            let mut test = tests[1].clone();
            test["name"] = format!("small[n={number}]").into();
            test["attempts"][0]["started"] =
                (test["attempts"][0]["started"].as_f64().unwrap() + number as f64 * 60.0).into();
            tests.push(test);
        }
    });
    assert!(suite.out("report.html").len() < 12_000_000, "{}", suite.out("report.html").len());

    let mut page = open(&suite);
    assert_eq!(page.texts(".marked.result"), ["FAIL: scenarios/huge.exp: print 6 * 7"]);
    assert!(page.texts("#test-huge .transcript div").iter().any(|line| line.ends_with("x [... 44999002 more bytes]")));
    assert!(page.texts("#test-huge .transcript p")[0].starts_with("Lines left out here: 7499"));
    assert!(page.texts("#abridged")[0].contains("leaves out the details of"));
    assert!(page.evaluate("document.querySelectorAll('.track a').length").as_u64().unwrap() < 1000);
    page.search("n=9998");
    assert_eq!(page.texts(NAMES), ["small[n=9998]"]);
    page.click(".test:not([hidden]) summary");
    assert_eq!(page.texts(".test a"), ["Link", "open its log"]);
}

#[test]
fn the_first_screen_names_every_failure_and_every_test_that_did_not_run() {
    let suite = Suite::new();
    suite.scenario("crash", "matrix.n = [1, 2]\nsteps = [{ command = 'maint internal-error boom' }]");
    suite.scenario("first", "steps = [{ print = '1', value = '2' }]").scenario("passes", PASSES);
    suite.scenario("second", "steps = [{ print = '3', value = '4' }]");
    suite.run(&["--shard", "1/1", "--out", "shard"]).exits(1);
    rewrite(&suite, |results| {
        results["ending"] = "fail-fast".into();
        ["late", "later"].into_iter().for_each(|name| results["run"]["planned"][name] = name.into());
    });
    for mut page in [open(&suite), Browser::open_on_phone(&suite.path(REPORT), "")] {
        assert_eq!(page.texts("#overview a"), ["crash[n=1]", "crash[n=2]", "first", "second", "late", "later"]);
        assert!(page.shows("#overview a"));
        let groups = page.texts("#overview p.brief");
        assert!(groups[0].starts_with("2 tests with one cause: the debugger had an internal error"), "{groups:?}");
        assert_eq!(groups[1], "2 tests did not run: the run stopped at the first failure");
    }
}

#[test]
fn a_test_that_passed_in_the_end_shows_what_went_wrong_before() {
    let suite = Suite::new();
    let once = suite.script("once", &format!("mkdir '{}' && exit 1; echo mended", suite.path("tried").display()));
    suite.scenario(
        "flaky",
        &format!("steps = [{{ print = '1', value = '1' }}, {{ name = 'once', shell = ['{once}'] }}]"),
    );
    let breaks =
        suite.script("breaks", &format!("test $WAVETEST_DEVICE = 1 || ! touch '{}'", suite.path("broken-0").display()));
    suite.write("wavetest.toml", "targets.host.health-check = ['sh', '-c', 'test ! -e broken-$WAVETEST_DEVICE']");
    suite.scenario("moved", &format!("gpu = 'exclusive'\nsteps = [{{ shell = ['{breaks}'] }}]"));
    suite.run(&["--retries", "1", "--devices", "0,1"]).exits(0);
    let mut page = open(&suite);

    page.click("#test-flaky > summary");
    page.click("[id='test-flaky~2'] > summary");
    assert_eq!(page.texts(".recovered h4"), ["PASS once scenarios/flaky.toml:1, which failed in attempt 1"]);
    assert!(page.texts("[id='test-flaky~2'] .marked").contains(&"| mended".to_string()));

    page.click("#test-moved > summary");
    assert_eq!(page.texts("#test-moved .why"), ["passed on attempt 2; attempt 1 does not count, since device 0 broke"]);
    assert!(page.texts("#test-moved > summary small")[0].ends_with(" device 1"));
    let attempts =
        ["Attempt 1 of 2: does not count, since device 0 then failed its health probe", "Attempt 2 of 2: passed"];
    assert_eq!(page.texts("#test-moved h3"), attempts);
}

#[test]
fn a_hang_shows_what_it_waited_for_and_where_it_was() {
    let suite =
        Suite::with("program = 'spins.c'\nsteps = [{ run-to = 'main' }, { continue-to = 'done', timeout = 0.5 }]");
    suite.write("programs/spins.c", "int main(void) { for (;;); }").run(&[]).exits(1);
    let mut page = open(&suite);
    assert_eq!(page.texts(".expected pre"), ["a breakpoint hit in done"]);
    assert!(page.texts(".evidence")[0].contains("main () at "));
}
