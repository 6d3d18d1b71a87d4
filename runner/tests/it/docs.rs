//! The examples in the docs work.

use crate::support::{Suite, project};

/// A page's fenced blocks, each with its language.
fn blocks(page: &str) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(project().join(page)).unwrap();
    let fenced = text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    fenced.map(|(language, body)| (language.to_string(), body.to_string())).collect()
}

/// A block that starts with `# PATH` is that file; any other TOML block is a scenario.
fn suite_of(page: &str) -> Suite {
    let suite = Suite::copy_of_project("suite");
    std::fs::remove_dir_all(suite.path("scenarios")).unwrap();
    for (index, (language, body)) in blocks(page).iter().enumerate().filter(|(_, (language, _))| language != "sh") {
        if let Some((path, contents)) = body.strip_prefix("# ").and_then(|rest| rest.split_once('\n')) {
            suite.write(path, contents);
        } else if language == "toml" {
            suite.scenario(&format!("example-{index}"), body);
        }
    }
    suite
}

#[test]
fn the_language_pages_examples_pass() {
    suite_of("docs/language.md").run(&[]).exits(0).says("5 tests: 5 passed");
}

#[test]
fn the_readmes_example_passes() {
    suite_of("README.md").run(&[]).exits(0).says("1 test: 1 passed");
}

#[test]
fn the_known_failures_examples_are_read() {
    let suite = Suite::new();
    suite.scenario("gdb.rocm/finish", "steps = [{ name = 'size=3: finish', assert = 'false' }]");
    let lists: Vec<_> =
        blocks("docs/running.md").into_iter().filter(|(language, _)| ["toml", "json"].contains(&&**language)).collect();
    assert_eq!(lists.len(), 2);
    for (_, list) in lists {
        suite.write("known", list).run(&["--arch", "gfx1100", "--known-failures", "known"]).exits(0);
    }
}
