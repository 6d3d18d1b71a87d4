use proptest::prelude::*;

use super::{Context, parse};
use crate::matching::matcher::Matcher;
use crate::test_support::{joined, seeded};

fn wrapped(pattern: &str) -> String {
    format!(r"[\r\n]*(?:{pattern})[\r\n]+\(gdb\) $")
}

/// What `gdb_test COMMAND PATTERN` becomes.
fn translate(command: &str, pattern: &str) -> Result<String, String> {
    let context = Context { echo: format!("{command}\n"), ..Context::default() };
    Ok(parse(&wrapped(pattern), &|_| None)?.whole_reply(&context)?.pattern)
}

fn passes(command: &str, pattern: &str, reply: &str) -> bool {
    Matcher::new(translate(command, pattern).unwrap()).unwrap().find(reply).is_some()
}

#[test]
fn patterns_read_plainly() {
    for (tcl, rust) in [
        ("", ".*"),
        (".*", ".*"),
        ("Run till.*Value", r"(?s)Run till.*Value\n+\z"),
        (r"type = {\r\n  int a;\r\n}", r"type = \{\n  int a;\n\}\n+\z"),
        (r"\r\n#0 [^\r\n]*\(\).*", r"^#0 [^\r\n]*\(\)"),
        (r"= [[:xdigit:]]{2,}\M.*", r"= [[:xdigit:]]{2,}\b{end}.*"),
        (r"= []a-][&~]\033", r"= [\]a\-][\&\~]\x1b\n+\z"),
        (r"^go\r\nDone", r"\ADone\n+\z"),
    ] {
        assert_eq!(translate("go", tcl).unwrap(), rust, "{tcl}");
    }
}

#[test]
fn patterns_keep_their_meaning() {
    for (command, pattern, reply, expected) in [
        ("go", "= 1", "$1 = 1\n", true),
        ("go", "= 1", "$1 = 17\n", false),
        ("go", "= 1", "$1 = 1\nmore\n", false),
        ("go", "= 1.*", "$1 = 17\n", true),
        ("go", "5", "$1 = 0x15\n", true),
        ("go", "5", "$1 = -5\n", true),
        ("go", "a.*b", "a\n\nb\n", true),
        ("go", r"a[^\r]*b", "a\nb\n", false),
        // A dot can be the CR of a line end, and two can be all of it.
        ("go", "done.", "done\n", true),
        ("go", r"one.[\r\n]*two", "one\ntwo\n", true),
        ("go", "one..two", "one\ntwo\n", true),
        ("go", r"one[\r\n][\r\n]two", "one\ntwo\n", true),
        ("go", r"one\r\n\r\ntwo", "one\ntwo\n", false),
        ("go", r"one\r\n.*", "one\n", false),
        ("go", r"\r\n.*", "", false),
        ("go", r"(one\r\n)+.*", "one\n", false),
        ("go", r"one[\r\n]+.*", "one two\n", false),
        ("go", r"one[\r\n]+.*", "one\n", true),
        ("go", r"one\s+[\r\n]+", "one\n", false),
        ("go", r"one[\r\n]+[\r\n]+", "one\n", false),
        ("go", r"one\stwo", "one\ntwo\n", false),
        ("go", r"one[^x]two", "one\ntwo\n", false),
        ("go", r"one.*x...two", "one xy\nztwo\n", false),
        ("go", r"one.\ntwo", "one!\ntwo\n", false),
        ("go", r"one.\ntwo", "one\ntwo\n", true),
        ("go", r"one(\r|\n)+two", "one\n\ntwo\n", true),
        // The echo is part of what Expect matches.
        ("go", r"\r\nfirst", "first\n", true),
        ("go", r"\r\nfirst", "not first\n", false),
        ("print total", "total.* = 3", "$1 = 3\n", true),
        ("print other", "total.* = 3", "$1 = 3\n", false),
        ("set x", "set x", "", true),
        ("set x", "set x", "error\n", false),
    ] {
        assert_eq!(passes(command, pattern, reply), expected, "{pattern} on {reply:?}");
    }
}

#[test]
fn a_group_that_is_read_stands_once() {
    let context = Context { names: [(1, "said".to_owned())].into(), ..Context::default() };
    let translated = parse(r"(done.).*x\r\n\(gdb\) $", &|_| None).unwrap().whole_reply(&context).unwrap();
    assert_eq!(translated.pattern, r"(?s).*?(?<said>done[^\n]).*x\n\z");
}

#[test]
fn what_rust_cannot_say_is_refused() {
    for (pattern, reason) in [
        ("a(?!b)", "look-ahead"),
        (r"(a)\1", "back-reference"),
        (r"\q", "unknown escape"),
        ("a**", "nothing to repeat"),
        ("a(", "unbalanced"),
        (r"a\nb", "without the other"),
        (r"a[\r\n]b", "without the other"),
        ("[z-a]", "range"),
        (r"a\r\n\(gdb\) b", "more than one prompt"),
    ] {
        assert!(translate("go", pattern).unwrap_err().contains(reason), "{pattern}");
    }
}

const SYNTAX: &[&str] = &[
    "a",
    "1",
    " ",
    ".",
    "*",
    "+",
    "?",
    "{",
    "}",
    "{2}",
    "{1,3}",
    "(",
    "(?:",
    "(?=",
    ")",
    "|",
    "[",
    "[^",
    "]",
    "-",
    "^",
    "$",
    "\\",
    r"\r",
    r"\n",
    "\r\n",
    r"\s",
    r"\m",
    r"\x",
    r"\0",
    "[:alpha:]",
    "(?i)",
    "é",
    "&&",
    r"\(gdb\)",
];
#[rustfmt::skip]
const COMMON: &[&str] = &[
    "a", "b", "1", " ", r"\r\n", ".*", r"[^\r\n]*", r"[^\r\n]+", "(a|b1)", "[0-9]+", "b?", r"(a\r\n)+", "{a", r"\s+",
    r"[\r\n]+", r"[^\n]*", r"[^\r]+", ".+",
];
/// Each can take a CR or an LF by itself.
#[rustfmt::skip]
const HALVES: &[&str] = &[
    "a", "b", ".", ".?", ".+", ".{2}", r"\r", r"\n", r"\r?", r"\n+", r"\r\n", r"\s", r"\s*", r"\W", "[^a]", "[^a]+",
    r"[\r\n]", r"[\r\n]{2}", r"[^\n]*", r"[^\r]*", r"(\r|\n)+", r"(a.|\n)", r"(a[\r\n]+)*", r"(\n[^\r]*\r)+",
];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_pattern_is_refused_or_becomes_a_valid_one(pattern in joined(SYNTAX, 14), command in joined(SYNTAX, 4)) {
        if let Ok(translated) = translate(&command, &pattern) {
            prop_assert!(Matcher::new(translated.clone()).is_ok(), "{translated}");
        }
    }

    #[test]
    fn no_half_of_a_line_end_makes_a_pattern_laxer(pattern in joined(HALVES, 5), reply in "([ab ]{0,2}\n){0,3}") {
        let buffer = format!("go\n{reply}(gdb) ").replace('\n', "\r\n");
        let original = parse(&wrapped(&pattern), &|_| None).unwrap().compile().unwrap();
        let translated = translate("go", &pattern);
        if translated.is_ok() && passes("go", &pattern, &reply) {
            prop_assert!(original.is_match(&buffer), "{translated:?}");
        }
    }

    #[test]
    fn the_verdict_is_the_one_on_expects_buffer(
        pattern in joined(COMMON, 5),
        command in "[ab1 ]{1,4}",
        reply in "([ab1 ]{0,4}\n){0,3}",
    ) {
        let buffer = format!("{command}\n{reply}(gdb) ").replace('\n', "\r\n");
        let original = parse(&wrapped(&pattern), &|_| None).unwrap().compile().unwrap();
        prop_assert_eq!(passes(&command, &pattern, &reply), original.is_match(&buffer), "{:?}", translate(&command, &pattern));
    }
}
