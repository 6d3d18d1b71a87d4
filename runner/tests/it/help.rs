//! `--help`, completions, the manual page and `NO_COLOR`.

use crate::support::{Output, Suite};
use std::process::Stdio;

fn commands(suite: &Suite) -> Vec<String> {
    let help = suite.wavetest(&["--help"]).exits(0).says("Examples:").stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names: Vec<_> = names.filter(|name| !["", "help"].contains(name)).map(String::from).collect();
    assert!(names.contains(&"record".to_string()), "{help}");
    names
}

#[test]
fn every_command_has_examples_that_use_its_own_options() {
    let suite = Suite::new();
    for command in commands(&suite) {
        let help = suite.wavetest(&[&command, "--help"]).exits(0).stdout;
        let (options, examples) = help.split_once("Examples:").unwrap_or_else(|| panic!("{command} has no examples"));
        let start = format!("wavetest {command}");
        assert!(examples.contains(&start), "{help}");
        for example in examples.lines().filter_map(|line| line.split_once(&start)?.1.split("  ").next()) {
            let own = example.split(' ').take_while(|word| !["--", "|", "&&"].contains(word));
            own.filter(|word| word.starts_with("--"))
                .for_each(|word| assert!(options.contains(word.split('=').next().unwrap()), "{command} has no {word}"));
        }
    }
}

#[test]
fn the_manual_page_covers_every_command() {
    let suite = Suite::new();
    let page = suite.wavetest(&["man"]).exits(0).says(".TH wavetest 1").says(r"\-\-bless").stdout;
    for command in commands(&suite) {
        assert!(page.contains(&format!(".SH \"WAVETEST {}\"", command.to_uppercase())), "{command}");
    }
}

#[test]
fn bash_completes_options() {
    let suite = Suite::new();
    suite.write("completions", suite.wavetest(&["completions", "bash"]).exits(0).stdout);
    let script = "source ./completions; COMP_WORDS=(wavetest run --ble) COMP_CWORD=2; \
                  _wavetest wavetest --ble run; echo \"${COMPREPLY[@]}\"";
    assert_eq!(Output::of(suite.program("bash").args(["-c", script])).stdout, "--bless\n");
}

#[test]
fn no_color_turns_colours_off_on_a_terminal() {
    let suite = Suite::with("steps = [{ print = '1', value = '2' }]");
    let colour = regex::Regex::new("\x1b\\[[0-9;]*m").unwrap();
    for arguments in [&["run"][..], &["check"], &["--help"], &["libtest"]] {
        let is_coloured = |no_color: &str| {
            let mut command = suite.command(arguments);
            command.env("TERM", "xterm").env("NO_COLOR", no_color);
            command.stdin(Stdio::inherit()).stdout(Stdio::inherit()).stderr(Stdio::inherit());
            colour.is_match(&rexpect::session::spawn_command(command, Some(120_000)).unwrap().exp_eof().unwrap())
        };
        assert!(is_coloured("") && !is_coloured("1"), "{arguments:?}");
    }
}
