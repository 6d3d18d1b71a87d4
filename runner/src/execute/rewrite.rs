//! An expected file's text, made to fit a reply while keeping what its author wrote. Pure.

use crate::expr::ExprError;
use crate::expr::fragment::Fragment;
use crate::expr::template::{Part, Template};
use crate::expr::{Vars, show};
use crate::matching::alignment::Pair;
use crate::matching::expected::ExpectedFile;
use crate::matching::volatile::{self, Masker};
use crate::matching::wording::{Hole, Wording};
use regex::Regex;

const ANY_LINES: &str = "...";

pub fn fitted(old: &ExpectedFile, reply: &str, vars: &Vars, wording: &Wording) -> Result<String, ExprError> {
    let (expected, masker) = (old.compile(vars)?, Masker::new(wording, vars, [reply]));
    let reply: Vec<&str> = reply.lines().collect();
    // A hole whose value has several lines cannot be kept line by line.
    let template_of = |wanted: usize| {
        let origin = expected.origins[wanted];
        let neighbours = [wanted.wrapping_sub(1), wanted + 1].map(|index| expected.origins.get(index));
        old.lines[origin].as_ref().filter(|_| !neighbours.contains(&Some(&origin)))
    };
    let mut lines = Vec::new();
    let has_thread_events = reply.iter().any(|line| wording.has_thread_event(line) || wording.is_record_notice(line));
    for pair in expected.align(&reply) {
        if has_thread_events && !lines.is_empty() {
            lines.push(ANY_LINES.to_string());
        }
        lines.push(match pair {
            Pair::Holds { wanted, .. } if old.lines[expected.origins[wanted]].is_none() => ANY_LINES.to_string(),
            Pair::Holds { wanted, seen } => match template_of(wanted) {
                Some(template) => template.span.lines().0.to_string(),
                None => new_line(&masker, reply[seen.start], Vec::new()),
            },
            Pair::Changed { wanted, seen } => {
                let kept = template_of(wanted).map(|template| holes_that_hold(template, reply[seen], vars));
                new_line(&masker, reply[seen], kept.unwrap_or_default())
            }
            Pair::Added { seen } => new_line(&masker, reply[seen], Vec::new()),
        });
    }
    lines.dedup_by(|one, other| one == ANY_LINES && other == ANY_LINES);
    Ok(lines.into_iter().map(|line| line + "\n").collect())
}

fn new_line(masker: &Masker, line: &str, mut holes: Vec<Hole>) -> String {
    if masker.wording.is_notice(line) || masker.wording.is_record_notice(line) {
        return ANY_LINES.to_string();
    }
    // Written plainly, these would mean something else or be dropped when the file is read.
    for (text, hole) in [("\r", r"'\r'"), ("\u{feff}", r"'\ufeff'")] {
        holes.extend(line.match_indices(text).map(|(at, _)| Hole::new(at..at + text.len(), hole)));
    }
    if let Some(shared) = masker.wording.split_shared(line) {
        holes.insert(0, Hole::new(shared.output.len()..line.len(), "re.any"));
    }
    if line == ANY_LINES {
        holes = vec![Hole::new(0..line.len(), format!("'{line}'"))];
    }
    volatile::as_text(&masker.mask(line, holes))
}

/// The template's holes that match in `line` next to the word that they stood next to.
fn holes_that_hold(template: &Template, line: &str, vars: &Vars) -> Vec<Hole> {
    let (mut holes, mut from) = (Vec::new(), 0);
    for (index, part) in template.parts.iter().enumerate() {
        let Part::Hole(hole) = part else { continue };
        let Ok(value) = hole.eval(vars) else { continue };
        let inside = match value.downcast_object_ref::<Fragment>() {
            Some(fragment) => fragment.0.clone(),
            None => regex::escape(&show(&value)),
        };
        let [far_before, near_before] = context(index.checked_sub(1).map(|index| &template.parts[index]), true);
        let [far_after, near_after] = context(template.parts.get(index + 1), false);
        let found = [(far_before, near_after), (near_before, far_after)].into_iter().find_map(|(before, after)| {
            Regex::new(&format!("{before}({inside}){after}")).ok()?.captures_at(line, from)?.get(1)
        });
        if let Some(found) = found.filter(|found| !found.is_empty()) {
            from = found.end();
            holes.push(Hole::new(found.range(), &hole.text));
        }
    }
    holes
}

/// Regexes for what is on one side of a hole: as far as the nearest word, and one character.
fn context(neighbour: Option<&Part>, is_before: bool) -> [String; 2] {
    let text = match neighbour {
        Some(Part::Text(text)) => text,
        Some(_) => return Default::default(),
        None => return [(); 2].map(|()| if is_before { "^" } else { "$" }.to_string()),
    };
    let mut outward: Vec<char> = text.chars().collect();
    if is_before {
        outward.reverse();
    }
    let gap = outward.iter().take_while(|c| !c.is_alphanumeric()).count();
    let word = outward[gap..].iter().take_while(|c| c.is_alphanumeric()).count();
    [gap + word, 1].map(|length| {
        let part = outward[..length].iter();
        regex::escape(&if is_before { part.rev().collect::<String>() } else { part.collect() })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostics::source::Source;
    use crate::target::config::Config;
    use crate::test_support::{joined, seeded};
    use proptest::prelude::*;
    use std::sync::LazyLock;

    static CONFIG: LazyLock<Config> = LazyLock::new(|| Config::load(None).unwrap());
    static VARS: LazyLock<Vars> = LazyLock::new(|| {
        let patterns = CONFIG.targets["host"].patterns.clone();
        Vars::from([("re".to_string(), patterns), ("n".to_string(), 4.into()), ("two".to_string(), "a\nb".into())])
    });

    fn parse(text: &str) -> ExpectedFile {
        ExpectedFile::parse(&Source::new("x", text)).unwrap()
    }

    #[test]
    fn keeps_what_still_holds() {
        for (old, reply, new) in [
            ("n is ${ n }\nx = 1\n", "n is 4\nx = 2\n", "n is ${ n }\nx = 2\n"),
            ("n is ${n}\n", "n is 44\n", "n is 44\n"),
            ("{x = ${re.int}, y = 3}\n", "{x = 7, y = 4}\n", "{x = ${re.int}, y = 4}\n"),
            ("3 ${re.word} left\n", "4 apples left\n", "4 ${re.word} left\n"),
            ("a\n...\nx = 1\n", "a\nnoise\nx = 2\n", "a\n...\nx = 2\n"),
            ("...\nx = 1\n...\n", "noise\nx = 2\nmore\n", "...\nx = 2\n...\n"),
            ("1\n...\n", "2\nnoise\n", "2\n...\n"),
            ("...\n1\n", "noise\n2\n", "...\n2\n"),
            ("", "a\nb\n[New LWP 3]\nc\n", "a\n...\nb\n...\nc\n"),
            ("", "39[New LWP 3]\n", "39${re.any}\n"),
            ("$${a}\ngone\n", "${a}\n", "$${a}\n"),
            ("${two}\n", "a\nc\n", "a\nc\n"),
            ("", "...\n[New Thread 0x1 (LWP 2)]\n[New LWP 3]\n", "${'...'}\n...\n"),
        ] {
            assert_eq!(
                fitted(&parse(old), reply, &VARS, &CONFIG.targets["host"].spec.wording).unwrap(),
                new,
                "{old:?} to fit {reply:?}"
            );
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_new_file_matches_the_reply(
            old in joined(&["\n", "\n", "...", "a", " ", "é", "${n}", "${re.int}", "${re.any}", "${two}", "$${"], 12),
            reply in joined(&[
                "\n", "\n", "...", "a", " ", "é", "4", "$", "{", "}", "\r", "\u{feff}", "\"", "$1 = ", "0x7ffe3a4b5c6d",
                "/usr/lib", "LWP 3", "[New LWP 3]",
            ], 12),
        ) {
            let saved = fitted(&parse(&old), &reply, &VARS, &CONFIG.targets["host"].spec.wording).unwrap();
            let read = crate::files::without_bom_or_crlf(&saved);
            prop_assert!(parse(&read).compile(&VARS).unwrap().matches(&reply), "{saved:?}");
        }
    }
}
