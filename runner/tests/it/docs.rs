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
fn the_scenarios_pass() {
    for (page, count) in [
        ("README.md", 1),
        ("docs/language.md", 6),
        ("docs/mi.md", 1),
        ("docs/background.md", 2),
        ("docs/failures.md", 1),
        ("docs/targets.md", 1),
    ] {
        suite_of(page).run(&[]).exits(0).says(&format!(": {count} passed in "));
    }
}

#[test]
fn the_configurations_load() {
    let suite = Suite::with("steps = [{ assert = 'true' }]");
    // The globs in `[dejagnu]` must match a script.
    crate::scripts::testsuite::add_scripts(&suite, &[("gdb.rocm/a", "pass a"), ("gdb.dwarf2/b", "pass b")]);
    for page in ["docs/tools.md", "docs/migration.md", "docs/scripts.md"] {
        let examples: Vec<_> = blocks(page).into_iter().filter(|(language, _)| language == "toml").collect();
        assert!(!examples.is_empty(), "{page}");
        for (_, text) in examples {
            let text = text.replace("../gdb/testsuite", "testsuite");
            suite.write("wavetest.toml", text).wavetest(&["check"]).exits(0);
        }
    }
}

fn pages() -> Vec<String> {
    let names = std::fs::read_dir(project().join("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    let pages = names.map(|name| format!("docs/{}", name.display())).filter(|page| page.ends_with(".md"));
    pages.chain(["README.md", "CHANGELOG.md"].map(String::from)).collect()
}

/// Most need a GPU or a checkout of GDB, so they are only parsed. `--help` comes last, after any error.
#[test]
fn each_command_has_only_options_that_exist() {
    let (suite, command) = (Suite::new(), regex::Regex::new(r"(?m)^ *(?:\$ |- run: )?wavetest ([^#<|&\n]*)").unwrap());
    let expansion = regex::Regex::new(r"\$\{\{.*?\}\}|\$\(.*?\)|'$").unwrap();
    let mut count = 0;
    for (_, block) in pages().iter().flat_map(|page| blocks(page)).filter(|(language, _)| language != "text") {
        for found in command.captures_iter(&block.replace("\\\n", "")) {
            let line = &found[1];
            let words = shlex::split(line).filter(|_| !line.contains('$'));
            let words = words.or_else(|| shlex::split(&expansion.replace_all(line, "1"))).unwrap();
            let own = words.iter().map(String::as_str).take_while(|word| *word != "--");
            suite.wavetest(&own.chain(["--help"]).collect::<Vec<_>>()).exits(0).says("Usage");
            count += 1;
        }
    }
    assert!(count > 50, "{count}");
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let link = regex::Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap();
    let anchor_of = |heading: &str| {
        let kept =
            heading.trim_start_matches('#').trim().replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
        kept.to_lowercase().replace(' ', "-")
    };
    for page in pages().iter().map(|page| project().join(page)) {
        let text = std::fs::read_to_string(&page).unwrap();
        for found in link.captures_iter(&text) {
            let path = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            assert!(path.exists(), "{}: {}", page.display(), &found[0]);
            if let Some(anchor) = found.get(2) {
                let target = std::fs::read_to_string(path).unwrap();
                let mut headings = target.lines().filter(|line| line.starts_with('#'));
                assert!(headings.any(|it| anchor_of(it) == anchor.as_str()), "{}: {}", page.display(), &found[0]);
            }
        }
    }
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

#[test]
fn each_stage_is_in_the_design_and_uses_only_those_above_it() {
    let design = std::fs::read_to_string(project().join("docs/design.md")).unwrap();
    let table = design.split("\n## ").find(|section| section.starts_with("Stages")).unwrap();
    let first_cells = table.lines().filter_map(|row| row.strip_prefix("| ")?.split('|').next());
    let stages: Vec<&str> = first_cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    let rank = |stage: &str| stages.iter().position(|listed| *listed == stage);

    let (source, path_to_stage) = (project().join("runner/src"), regex::Regex::new(r"crate::(\w+)").unwrap());
    for entry in walkdir::WalkDir::new(&source) {
        let path = entry.unwrap().into_path();
        let name = path.strip_prefix(&source).unwrap().to_str().unwrap();
        let Some(module) = name.strip_suffix(".rs").filter(|module| !module.split('/').any(|part| part == "tests"))
        else {
            continue;
        };
        let stage = module.split('/').next().unwrap();
        if ["lib", "main", "test_support"].contains(&stage) {
            continue;
        }
        let own_rank = rank(stage).unwrap_or_else(|| panic!("docs/design.md lacks the stage `{stage}`"));
        let text = std::fs::read_to_string(&path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        for used in path_to_stage.captures_iter(code) {
            assert!(rank(&used[1]).is_some_and(|rank| rank <= own_rank), "{name} uses the later stage `{}`", &used[1]);
        }
    }
}

#[test]
fn each_guarantee_names_a_test_that_exists() {
    let files = walkdir::WalkDir::new(project().join("runner/tests/it")).into_iter().flatten();
    let sources: String = files.filter_map(|file| std::fs::read_to_string(file.path()).ok()).collect();
    let page = std::fs::read_to_string(project().join("docs/guarantees.md")).unwrap();
    let rows = page.lines().filter(|line| line.starts_with("| ") && !line.ends_with("| Test |"));
    for cell in rows.map(|row| row.trim_end_matches('|').rsplit('|').next().unwrap()) {
        for test in cell.split(',').map(|name| name.trim().trim_matches('`')) {
            assert!(sources.contains(&format!("fn {test}(")), "there is no test `{test}`");
        }
    }
}
