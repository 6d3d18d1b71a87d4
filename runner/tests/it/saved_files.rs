//! Files as people and their editors really save them.

use crate::support::{SAMPLE_C, Suite};
use std::os::unix::fs::symlink;

const SCENARIO: &str = r#"program = "données/mon programme.c"
[[steps]]
call = "start"
[[steps]]
command = """
echo one\\n
echo two\\n
"""
expect-file = "résultat 1.txt"
[[steps]]
command = "frame"
expect = '''
${at('in add')}
\d+'''
[[steps]]
print = "1"
value = "2"
"#;

#[test]
fn a_bom_and_crlf_change_nothing() {
    let sums = [("", "\n"), ("\u{feff}", "\r\n")].map(|(mark, line_end)| {
        let suite = Suite::new();
        for (path, text) in [
            ("scenarios/été 1.toml", SCENARIO),
            ("programs/données/mon programme.c", SAMPLE_C),
            ("expected/résultat 1.txt", "one\ntwo\n"),
            ("wavetest.toml", "[procs.start]\nsteps = [{ run-to = 'add' }]\n"),
            ("known.toml", "[[failures]]\ntest = 'été 1'\nreason = 'x'\nsteps = ['print 1']\n"),
            ("known.json", "{\n\"Generic\": [\"scenarios/été 1.exp\"]\n}\n"),
        ] {
            suite.write(path, format!("{mark}{}", text.replace('\n', line_end)));
        }
        suite.run(&["--known-failures", "known.json"]).exits(0);
        suite.run(&["--known-failures", "known.toml"]).exits(0);
        assert_eq!(suite.statuses(), "PASS PASS PASS FAIL");
        suite.sum()
    });
    assert_eq!(sums[0], sums[1]);
}

#[test]
fn backups_and_loops_beside_scenarios_are_passed_over() {
    let suite = Suite::with("steps = [{ print = '1' }]");
    for name in ["t.toml~", "#t.toml#", ".t.toml.swp", "t.toml.orig", "._t.toml", ".git/x.toml", "README.md"] {
        suite.write(&format!("scenarios/{name}"), "not TOML");
    }
    for (target, link) in [("me@host.1", ".#t.toml"), (".", "again"), ("knot", "knot")] {
        symlink(target, suite.path("scenarios").join(link)).unwrap();
    }
    assert_eq!(suite.wavetest(&["list"]).exits(0).stdout, "t\n");
    symlink("gone", suite.path("scenarios/dangling.toml")).unwrap();
    suite.wavetest(&["list"]).exits(2).says("dangling.toml");
}

#[test]
fn another_encoding_is_named_as_the_cause() {
    let suite = Suite::new();
    suite.write("scenarios/t.toml", b"# caf\xe9\nsteps = [{ print = '1' }]");
    suite.run(&[]).exits(2).says("t.toml").says("UTF-8");
}

#[test]
fn white_space_that_an_editor_added_is_named_as_the_cause() {
    let suite = Suite::with(r"steps = [{ command = 'echo one\n', expect-file = 'e.txt' }]");
    for text in ["one \n", "one\n\n"] {
        suite.write("expected/e.txt", text).run(&[]).exits(1).says("only white space differs");
    }
    suite.write("expected/e.txt", "two\n").run(&[]).exits(1).omits("white space");
}
