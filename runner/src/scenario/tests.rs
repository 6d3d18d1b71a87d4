//! No text makes the scenario language's parsers panic, and what they accept means what it says.

use crate::diagnostics::source::Source;
use crate::expr::Vars;
use crate::expr::fragment::Fragment;
use crate::expr::template::Template;
use crate::matching::expected::ExpectedFile;
use crate::matching::matcher::Matcher;
use crate::matching::pattern::Pattern;
use crate::test_support::{joined, seeded};
use crate::toml_file::Partial;
use minijinja::Value;
use proptest::prelude::*;

const HOLES: &[&str] = &[
    "${",
    "${",
    "}",
    "}",
    "$",
    "{",
    "'",
    "\"",
    "\\",
    "\n",
    "...",
    " ",
    "é",
    "n",
    "s",
    "list",
    "re.hex",
    "1",
    "0",
    "-",
    "99999999999999999999",
    "+",
    "*",
    "**",
    "//",
    "%",
    "~",
    "==",
    "<",
    " in ",
    " if ",
    " not ",
    "(",
    ")",
    "[",
    "]",
    ",",
    ":",
    ".",
    "|",
    "|int",
    "|hex",
    "|first",
    "|list",
    "|map(",
    "range(",
    "line(",
    " is ",
    "defined",
    "(?<n>",
    "^",
    "?",
];
const TOML: &[&str] = &[
    "steps = [",
    "{",
    "{ print = '1'",
    "{ command = '${",
    "'",
    "}",
    "},",
    "]",
    "\n",
    ", expect = '('",
    ", count = ",
    ", for = { a = ",
    ", cases = [",
    "[[steps]]\n",
    "wait = 'é'",
    "let.a = ",
    "1",
    "-1",
    "1e400",
    "\"",
    "=",
    "é",
    "\r",
    "matrix.a = [",
    "procs.p.",
    "builds.b.program = ",
    "true",
    "1979-05-27",
    "\u{feff}",
];
const REGEX: &[&str] = &[
    "a",
    "1",
    "é",
    ".",
    r"\d",
    r"\w",
    r"\s",
    "[^a]",
    "[é§]",
    r"\b",
    "^",
    "$",
    "*",
    "+",
    "?",
    "{2}",
    "{0}",
    "|",
    "(",
    ")",
    "(?<g>b)",
    r"(?<h>\d*)",
    "(?:a?)",
    "(?i)A",
    "(?s)",
    "\n",
];
const TEXT: &[&str] = &["a", "b", "1", ".", "-", " ", "\n", "é", "${", "$", "}", "...", "0x1f", "(", "\\"];

fn vars(text: &str) -> Vars {
    let hex = Value::from_object(Fragment("0x[0-9a-f]+".to_string()));
    let values =
        [("n", 2.into()), ("s", text.into()), ("list", vec![1, 2].into()), ("re", Value::from_pairs([("hex", hex)]))];
    values.into_iter().map(|(name, value)| (name.to_string(), value)).collect()
}

fn template(text: &str) -> Option<Template> {
    Template::parse(text, Source::new("t", text).span(0..text.len())).inspect_err(|error| drop(error.render())).ok()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn holes_and_patterns(text in joined(HOLES, 12), wrap in any::<bool>(), reply in joined(TEXT, 12)) {
        if let Some(template) = template(&if wrap { format!("${{{text}}}") } else { text }) {
            let _ = template.render(&vars(&reply));
            if let Ok(Ok(matcher)) = Pattern::new(template).map(|pattern| pattern.compile(&vars(&reply))) {
                prop_assert!(matcher.find_all(&reply).count() <= reply.len() + 1);
            }
        }
    }

    #[test]
    fn short_ascii_text_matches_as_any_other(regex in joined(REGEX, 8), reply in joined(TEXT, 12)) {
        if let Ok(matcher) = Matcher::new(regex) {
            // The line in front only decides whether the quick path is taken.
            let reply = reply.replace('é', "");
            let [quick, slow] = ["%%\n", "§\n"].map(|line| matcher.find_at(&format!("{line}{reply}"), 3));
            prop_assert_eq!(quick, slow);
        }
    }

    #[test]
    fn a_value_in_a_pattern_matches_itself(value in joined(TEXT, 8)) {
        let regex = Pattern::new(template("<${s}>").unwrap()).unwrap().render(&vars(&value)).unwrap();
        let text = format!("<{value}>");
        prop_assert_eq!(Matcher::new(regex).unwrap().find(&text).map(|found| found.range), Some(0..text.len()));
    }

    #[test]
    fn expected_files(text in joined(HOLES, 16), reply in joined(TEXT, 16)) {
        if let Ok(Ok(expected)) = ExpectedFile::parse(&Source::new("x", text)).map(|file| file.compile(&vars(&reply))) {
            let _ = (expected.matches(&reply), expected.as_written(&reply.lines().collect::<Vec<_>>()));
        }
    }

    #[test]
    fn scenario_files(text in joined(TOML, 14)) {
        let Partial { value: scenario, errors } = super::load::scenario(&Source::new("t", text));
        prop_assert!(scenario.is_some() || !errors.is_empty());
        prop_assert_eq!(crate::diagnostics::render_all(&errors).is_empty(), errors.is_empty());
    }
}
