//! Does what docs/tutorial.md says, and sees what it shows.
//!
//! In a `console` block, `$` lines are run, `(gdb)` lines are typed into them, and all other lines
//! but `...` must come out, in order. A `toml` block is saved as the file that its first line names.

use crate::support::{Output, Suite, WAVETEST, project};
use crate::terminal::Terminal;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

#[test]
fn the_tutorial_is_true() {
    let suite = Suite::new();
    let mut folder = suite.root.clone();
    let page = fs::read_to_string(project().join("docs/tutorial.md")).unwrap();
    let blocks: Vec<_> = page.split("```").skip(1).step_by(2).collect();
    assert!(blocks.len() > 5);
    for block in blocks {
        match block.split_once('\n').unwrap() {
            ("toml", text) => fs::write(folder.join(&text.lines().next().unwrap()["# ".len()..]), text).unwrap(),
            ("console", text) => {
                format!("\n{text}").split("\n$ ").skip(1).for_each(|text| run(&suite, &mut folder, text))
            }
            (kind, _) => panic!("nothing checks a `{kind}` block"),
        }
    }
}

fn run(suite: &Suite, folder: &mut PathBuf, text: &str) {
    let (command, shown) = text.split_once('\n').unwrap_or((text, ""));
    if let Some(inner) = command.strip_prefix("cd ") {
        return folder.push(inner);
    }
    let typed = shown.lines().filter_map(|line| Some(format!("{}\n", line.strip_prefix("(gdb) ")?)));
    suite.write("typed", typed.collect::<String>());
    let path = format!("{}:{}", Path::new(WAVETEST).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut shell = suite.program("sh");
    shell
        .args(["-c", &format!("{command} 2>&1")])
        .current_dir(&folder)
        .env("PATH", path)
        .env_remove("CARGO_TARGET_DIR");
    let output = match command.contains("--debug") {
        true => on_a_terminal(&mut shell, &suite.read("typed")),
        false => Output::of(shell.stdin(File::open(suite.path("typed")).unwrap())),
    };
    let output = output.exits(shown.contains("FAIL").into());
    let mut rest = output.stdout.as_str();
    for piece in shown.lines().flat_map(|line| line.split("...")).map(str::trim).filter(|piece| *piece != "(gdb) quit")
    {
        rest = rest
            .split_once(piece)
            .unwrap_or_else(|| panic!("`{command}` did not show {piece:?}:\n{}", output.stdout))
            .1;
    }
}

fn on_a_terminal(shell: &mut Command, typed: &str) -> Output {
    // On such a terminal no line is drawn twice.
    let mut terminal = Terminal::start(shell.env("TERM", "dumb"));
    terminal.shows("The debugger is yours");
    typed.lines().for_each(|line| _ = terminal.shows("(gdb) ").types(&format!("{line}\n")));
    terminal.finish()
}
