//! The parts of a debugger's output that differ from run to run or from machine to machine, and the
//! holes that stand for them. Both `--bless` and `record` write these holes.

use super::mi_strings::{self, STRING};
use super::wording::{Hole, Wording};
use crate::expr::{Vars, show};
use regex::Regex;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

const NUMBER: &str = "re.decimal";
const FOLDER: &str = "re.any";
const IN_RECORD: &str = "re.unquoted";
const PADDING: &str = "re.spaces";

/// A shorter one could as well be a value.
static PID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\b(?:process |LWP |pid=")(\d{3,})\b"#).expect("a valid regex"));
/// A result, an asynchronous record or a stream record.
static MI_RECORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^(?:\d*\^|[*=+])[a-z-]+,[\w-]+=|^[~&@]".*"$"#).expect("a valid regex"));
static NUMBERS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\w.]*\d").expect("a valid regex"));

#[derive(Debug, Clone, PartialEq)]
pub struct Piece<'a> {
    pub text: &'a str,
    /// The expression that stands for the text, if that is volatile.
    pub hole: Option<String>,
}

pub struct Masker<'w> {
    pub wording: &'w Wording,
    /// The test's own paths, longest first, each with the variable that holds it.
    paths: Vec<(String, String)>,
    pids: HashSet<String>,
}

impl<'w> Masker<'w> {
    /// The pids that the debugger names in `output` are known wherever else they appear.
    pub fn new<'a>(wording: &'w Wording, vars: &Vars, output: impl IntoIterator<Item = &'a str>) -> Self {
        let own = ["binary", "scratch", "programs"].into_iter();
        let mut paths: Vec<_> = own.filter_map(|name| Some((show(vars.get(name)?), name.to_string()))).collect();
        if let Some(builds) = vars.get("builds") {
            for name in builds.try_iter().into_iter().flatten() {
                let is_word = show(&name).chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
                let variable = if is_word { format!("builds.{name}") } else { format!("builds[{name:?}]") };
                paths.extend(builds.get_item(&name).map(|path| (show(&path), variable)));
            }
        }
        paths.sort_by_key(|(path, _)| std::cmp::Reverse(path.len()));
        let pids = output.into_iter().flat_map(|text| PID.captures_iter(text)).map(|found| found[1].to_string());
        Self { wording, paths, pids: pids.collect() }
    }

    /// The line in pieces. `given` are holes that the caller has chosen already.
    pub fn mask<'a>(&self, line: &'a str, given: Vec<Hole>) -> Vec<Piece<'a>> {
        let mut holes = Holes { taken: vec![false; line.len()], found: Vec::new() };
        given.into_iter().for_each(|hole| holes.add(vec![hole]));
        for (path, variable) in &self.paths {
            line.match_indices(path).for_each(|(at, _)| holes.add(vec![Hole::new(at..at + path.len(), variable)]));
        }
        for pid in NUMBERS.find_iter(line).filter(|number| self.pids.contains(number.as_str())) {
            holes.add(vec![Hole::new(pid.range(), NUMBER)]);
        }
        if MI_RECORD.is_match(line) {
            self.wording.masked_fields(line).into_iter().for_each(|parts| holes.add(parts));
            for inner in mi_strings::lines_in(line) {
                self.mask_text(&inner.text, |range| inner.in_record(range), &mut holes);
            }
            // A record is one line, so `re.any` would run over whole items of a list.
            let folders = holes.found.iter_mut().filter(|hole| hole.expression == FOLDER);
            folders.for_each(|hole| hole.expression = IN_RECORD.to_string());
        } else {
            self.mask_text(line, |range| range, &mut holes);
        }
        holes.cut(line)
    }

    /// `place` gives the range in the line for one in `text`.
    fn mask_text(&self, text: &str, place: impl Fn(Range<usize>) -> Range<usize>, holes: &mut Holes) {
        // What a string holds is a value, whatever it looks like.
        STRING.find_iter(text).for_each(|string| holes.taken[place(string.range())].fill(true));
        for parts in self.wording.masked_parts(text) {
            holes.add(parts.into_iter().map(|hole| Hole::new(place(hole.range), hole.expression)).collect());
        }
    }
}

struct Holes {
    /// By byte.
    taken: Vec<bool>,
    found: Vec<Hole>,
}

impl Holes {
    /// All of them, or none if any overlaps an earlier one.
    fn add(&mut self, holes: Vec<Hole>) {
        if holes.iter().all(|hole| !self.taken[hole.range.clone()].contains(&true)) {
            holes.iter().for_each(|hole| self.taken[hole.range.clone()].fill(true));
            self.found.extend(holes);
        }
    }

    fn cut(mut self, line: &str) -> Vec<Piece<'_>> {
        self.found.sort_by_key(|hole| (hole.range.start, hole.range.end));
        let (mut pieces, mut done) = (Vec::new(), 0);
        for Hole { range, expression } in self.found {
            pieces.push(Piece { text: &line[done..range.start], hole: None });
            done = range.end;
            pieces.push(Piece { text: &line[range], hole: Some(expression) });
        }
        pieces.push(Piece { text: &line[done..], hole: None });
        pieces.retain(|piece| piece.hole.is_some() || !piece.text.is_empty());
        pieces
    }
}

/// The pieces as literal text with holes: a command, a `value` or a line of an expected file.
pub fn as_text(pieces: &[Piece]) -> String {
    let mut text = String::new();
    for piece in pieces {
        let Some(hole) = &piece.hole else {
            text += &piece.text.replace("${", "$${");
            continue;
        };
        // A `$` just before a hole would escape it.
        let dollars = text.split_off(text.trim_end_matches('$').len());
        if !dollars.is_empty() {
            text += &format!("${{'{dollars}'}}");
        }
        text += &format!("${{{hole}}}");
    }
    text
}

/// The pieces as a pattern, with no more backslashes than it needs.
pub fn as_pattern(pieces: &[Piece]) -> String {
    let escape = |c: char| match c {
        // `\$` just before a hole would escape it.
        '$' => "[$]".to_string(),
        '\t' => r"\t".to_string(),
        _ if r"\.+*?()|[]{}^".contains(c) => format!(r"\{c}"),
        _ if c.is_control() => format!(r"\x{:02x}", u32::from(c)),
        _ => c.to_string(),
    };
    let piece = |piece: &Piece| match piece.hole.as_deref() {
        Some(PADDING) => " +".to_string(),
        Some(FOLDER) => ".*".to_string(),
        Some(hole) => format!("${{{hole}}}"),
        None => piece.text.chars().map(escape).collect(),
    };
    pieces.iter().map(piece).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(line: &str) -> String {
        let vars = Vars::from([("scratch".to_string(), "/tmp/c++ (x)/scratch".into())]);
        let config = crate::target::config::Config::load(None).unwrap();
        as_text(&Masker::new(&config.targets["rocm"].spec.wording, &vars, ["(LWP 4711)"]).mask(line, Vec::new()))
    }

    #[test]
    fn masks_what_differs_between_runs() {
        for (line, expected) in [
            ("$12 = (int *) 0x4028 <counter>", "${re.history} = (int *) ${re.nonnull} <counter>"),
            ("Breakpoint 1 at 0x1151: file a.c, line 3.", "Breakpoint 1 at ${re.nonnull}: file a.c, line 3."),
            (
                "#1  0x00005555555551d0 in f (p=0x7ffe3a4b5c6d) at a.c:3",
                "#1  ${re.nonnull} in f (p=${re.nonnull}) at a.c:3",
            ),
            ("[Inferior 1 (process 77) exited normally]", "[Inferior 1 (process ${re.decimal}) exited normally]"),
            (r#"Thread 2.5 "a" hit Breakpoint 1"#, r#"Thread ${re.id} "a" hit Breakpoint 1"#),
            ("#2  f () at ./nptl/create.c:442", "#2  f () at ${re.any}/create.c:${re.decimal}"),
            ("in f () from /lib/x86_64/libc.so.6", "in f () from ${re.any}/libc.so.6"),
            (r#"name = "/tmp/c++ (x)/scratch/core""#, r#"name = "${scratch}/core""#),
            (
                r#"* 6    AMDGPU Wave 1:1:1:1 (0,0,0)/0 "k" k ()"#,
                r#"* ${re.id}${re.spaces}AMDGPU Wave ${re.id} (0,0,0)/0 "k"${re.spaces}k ()"#,
            ),
            ("I am 4711. Not 47110 or 0.4711", "I am ${re.decimal}. Not 47110 or 0.4711"),
            ("costs $0x7ffe3a4b5c6d or ${x}", "costs ${'$'}${re.nonnull} or $${x}"),
        ] {
            assert_eq!(masked(line), expected);
        }
    }

    #[test]
    fn masks_the_fields_and_the_text_of_mi_records() {
        for (line, expected) in [
            (r#"^done,frame={addr="0x1151",line="3"}"#, r#"^done,frame={addr="${re.nonnull}",line="3"}"#),
            (r#"=thread-group-started,id="i1",pid="77""#, r#"=thread-group-started,id="i1",pid="${re.decimal}""#),
            (
                r#"*stopped,thread-id="2",stopped-threads=["2"],core="1""#,
                r#"*stopped,thread-id="${re.id}",stopped-threads=["${re.id}"],core="${re.decimal}""#,
            ),
            (
                r#"^done,threads=[{id="1",target-id="Thread 0x7ffff7dd0740 (LWP 52)"}]"#,
                r#"^done,threads=[{id="${re.id}",target-id="Thread ${re.nonnull} (LWP ${re.decimal})"}]"#,
            ),
            (
                r#"^done,groups=[{executable="/usr/bin/cat",cores=["0","3"]}]"#,
                r#"^done,groups=[{executable="${re.unquoted}/cat",cores=[${re.quoted_numbers}]}]"#,
            ),
            (r#"^done,value="0x4028 <counter>""#, r#"^done,value="${re.nonnull} <counter>""#),
            (r#"~"é\t$1 = 0x4028 \"at 0x4028\"\n""#, r#"~"é\t${re.history} = ${re.nonnull} \"at 0x4028\"\n""#),
            (r#"^done,value="0xdeadbeef",addr="0x0",number="2""#, r#"^done,value="0xdeadbeef",addr="0x0",number="2""#),
        ] {
            assert_eq!(masked(line), expected);
        }
    }

    #[test]
    fn values_stay_exact() {
        for line in [
            "{mask = 0xdeadbeef, wide = 0x1122334455667788, next = 0x0, pid = 42}",
            "(int *) 0x0",
            "#0  0x0000000000000000 in ?? ()",
            "= {0xdeadbeef <repeats 64 times>}",
            "  0x0000000000000005,",
            "= {0x0000000000000005, 0x0000000000000006}",
            r#"= "process 12 at 0x7ffe3a4b5c6d in /etc/passwd""#,
            "thread 3 wrote 1/2/3",
            "f (a=1) at gdb.base/a.c:12",
        ] {
            assert_eq!(masked(line), line);
        }
    }
}
