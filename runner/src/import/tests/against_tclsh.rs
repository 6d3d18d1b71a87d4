//! The parsers against the real Tcl, on seeded random input.
//! `PROPTEST_CASES=100000 cargo test --lib against_tclsh -- --ignored` is a longer search.

use std::io::Write;
use std::process::Command;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::import::regex::{self, Context};
use crate::import::tcl::list;
use crate::import::tcl::script::{self, Piece};
use crate::matching::matcher::Matcher;
use crate::test_support::{joined, seeded};

#[rustfmt::skip]
const REGEX: &[&str] = &[
    "a", "b", "1", " ", "a", "b", "1", " ", ".", ".*", ".+", "*", "+", "?", "{", "}", "{2}", "{1,3}", "(", "(?:", ")", "|",
    "(a|b1)", "[", "[^", "]", "-", "\\", r"\r\n", "\r\n", r"[\r\n]+", r"[^\r\n]*", r"\s+", r"\d", r"\y", "[[:alpha:]]",
];
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "a", "1", " ", " ", "\t", "#", "{", "}", "{a b}", "]", "\"", "\"a b\"", "\\", "\\\n", r"\n", r"\x4", r"\u41", r"\10",
];

fn samples<S: Strategy>(strategy: S) -> Vec<S::Value> {
    let mut runner = TestRunner::new(seeded());
    (0..seeded().cases).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

fn hex(text: &str) -> String {
    text.bytes().map(|byte| format!("{byte:02x}")).collect()
}

/// What `body` returns for each pair `a` and `b`; nothing where it raises an error.
fn tclsh(body: &str, pairs: impl Iterator<Item = (String, String)>) -> Vec<Option<String>> {
    let mut script = tempfile::NamedTempFile::new().unwrap();
    writeln!(script, "proc one {{a b}} {{ set a [binary decode hex $a]; set b [binary decode hex $b]; {body} }}")
        .unwrap();
    writeln!(script, r#"proc show {{words}} {{ lmap word $words {{ string cat x [binary encode hex [encoding convertto utf-8 $word]] }} }}"#)
        .unwrap();
    for (a, b) in pairs {
        writeln!(script, "puts [expr {{[catch {{one {{{}}} {{{}}}}} r] ? {{error}} : \"=$r\"}}]", hex(&a), hex(&b))
            .unwrap();
    }
    let output = Command::new("tclsh").arg(script.path()).output().expect("tclsh is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).lines().map(|line| line.strip_prefix('=').map(String::from)).collect()
}

fn show(words: Vec<String>) -> String {
    words.iter().map(|word| format!("x{}", hex(word))).collect::<Vec<_>>().join(" ")
}

#[test]
#[ignore = "needs tclsh"]
fn a_pattern_gives_the_verdict_that_tcl_gives_on_expects_buffer() {
    let wrapped = |pattern: &str| format!(r"[\r\n]*(?:{pattern})[\r\n]+\(gdb\) $");
    let cases = samples((joined(REGEX, 6), "[ab1 ]{1,4}", "([ab1 {]{0,4}\n){0,3}"));
    let buffer = |command, reply| format!("{command}\n{reply}(gdb) ").replace('\n', "\r\n");
    let theirs =
        tclsh("regexp -- $a $b", cases.iter().map(|(text, command, reply)| (wrapped(text), buffer(command, reply))));
    let mut differences = Vec::new();
    for ((pattern, command, reply), theirs) in cases.iter().zip(theirs) {
        let context = Context { echo: format!("{command}\n"), ..Context::default() };
        let translated = regex::parse(&wrapped(pattern), &|_| None).and_then(|parsed| parsed.whole_reply(&context));
        let (Ok(translated), Some(theirs)) = (translated, theirs) else { continue };
        if Matcher::new(translated.pattern.clone()).unwrap().find(reply).is_some() != (theirs == "1") {
            differences
                .push(format!("Tcl {theirs}: {pattern:?} as {} after {command:?} on {reply:?}", translated.pattern));
        }
    }
    assert!(
        differences.is_empty(),
        "{} differ:\n{}",
        differences.len(),
        differences[..differences.len().min(30)].join("\n")
    );
}

#[test]
#[ignore = "needs tclsh"]
fn lists_and_commands_have_the_words_that_tcl_finds() {
    let texts = samples(joined(WORDS, 8));
    let pairs = || texts.iter().map(|text| (text.clone(), String::new()));
    for (text, theirs) in texts.iter().zip(tclsh("show $a", pairs())) {
        let ours =
            list::split(text).ok().map(|elements| show(elements.into_iter().map(|element| element.text).collect()));
        assert_eq!(ours, theirs, "the list {text:?}");
    }
    let text_of = |piece: &Piece| if let Piece::Text(text) = piece { text.clone() } else { String::new() };
    for (text, theirs) in texts.iter().zip(tclsh(r#"show [eval "list $a"]"#, pairs())) {
        let source = format!("list {text}");
        if script::parse(&source, 1).is_ok_and(|script| script.commands.len() > 1) {
            continue;
        }
        let words = script::words(&source, 1).ok();
        let ours =
            words.map(|words| show(words[1..].iter().map(|word| word.pieces.iter().map(text_of).collect()).collect()));
        assert_eq!(ours, theirs, "the command {text:?}");
    }
}
