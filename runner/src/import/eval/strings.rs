//! `string`, `format` and `scan`.

use regex::Regex;

use super::holes::{Kind, is_mark};
use super::{Application, Arg, Commands, Interp, Outcome, check_size, flag, todo, within_limit, wrong_arguments};
use crate::import::formula::{self, Formula};

/// What `string is integer` takes in Tcl 8.
const INTEGER: &str = r"\A\s*[-+]?(0[xX][[:xdigit:]]+|0[oO]?[0-7]+|0[bB][01]+|0|[1-9][0-9]*)\s*\z";
const MAX_INTEGER: i128 = 0xFFFF_FFFF;

impl<A: Application> Interp<A> {
    pub(super) const STRINGS: Commands<A> = &[
        ("string", string),
        ("format", |interp, args| interp.computed(&mut |interp| format(interp, args))),
        ("scan", scan),
    ];
}

/// The regex for the texts that `glob` matches as a whole.
pub fn glob_regex(glob: &str) -> String {
    format!(r"(?s)\A{}\z", glob_as_part(glob))
}

pub fn glob_as_part(glob: &str) -> String {
    let mut regex = String::new();
    let (mut chars, mut in_set) = (glob.chars(), false);
    while let Some(c) = chars.next() {
        match c {
            '*' if !in_set => regex += ".*",
            '?' if !in_set => regex += ".",
            '[' | ']' if in_set == (c == ']') => {
                in_set = !in_set;
                regex.push(c);
            }
            '-' => regex.push(c),
            '\\' => regex += &regex::escape(&chars.next().unwrap_or(c).to_string()),
            _ => regex += &regex::escape(&c.to_string()),
        }
    }
    regex
}

/// Tcl's `string match`.
pub fn glob_matches(glob: &str, text: &str) -> bool {
    if !glob.contains(['*', '?', '[', '\\']) {
        return glob == text;
    }
    Regex::new(&glob_regex(glob)).is_ok_and(|regex| regex.is_match(text))
}

fn string<A: Application>(interp: &mut Interp<A>, args: &[Arg]) -> Outcome {
    let words: Vec<&str> = args.iter().map(|arg| &**arg).collect();
    match words[..] {
        ["equal" | "eq", a, b] => return interp.binary("eq", a, b),
        ["cat", ref parts @ ..] => return Ok(parts.concat()),
        // Scripts look into their own patterns with this, and a pattern must not become text.
        ["first", part, text] if interp.holes.is_known(part) && interp.holes.is_known_on_each_way(text) => {}
        [action, ref rest @ ..] if !rest.iter().all(|word| interp.holes.is_known(word)) => {
            return string_at_run_time(interp, action, rest);
        }
        _ => {}
    }
    let known = words.iter().map(|word| interp.holes.known(word)).collect::<Outcome<Vec<_>>>()?;
    let words: Vec<&str> = known.iter().map(String::as_str).collect();
    if matches!(words[..], ["length" | "range" | "index", text, ..] if text.contains(is_mark)) {
        return todo("Tcl takes apart the path of a folder");
    }
    let position =
        |text: &str, at: Option<usize>| Ok(at.map_or("-1".into(), |at| text[..at].chars().count().to_string()));
    let is_integer = |text| crate::import::tcl::integer(text).is_some_and(|number| number.abs() <= MAX_INTEGER);
    let set = words.get(2).copied();
    let trimmed = |c: char| set.map_or(c.is_whitespace(), |set| set.contains(c));
    match words[..] {
        ["length", text] => Ok(text.chars().count().to_string()),
        ["compare", a, b] => Ok((a.cmp(b) as i8).to_string()),
        ["compare", "-nocase", a, b] => Ok((a.to_lowercase().cmp(&b.to_lowercase()) as i8).to_string()),
        ["equal", "-nocase", a, b] => flag(a.eq_ignore_ascii_case(b)),
        ["match", "-nocase", glob, text] => flag(glob_matches(&glob.to_lowercase(), &text.to_lowercase())),
        ["reverse", text] => Ok(text.chars().rev().collect()),
        ["is", "digit", text] => flag(text.chars().all(|c| c.is_ascii_digit())),
        ["is", "integer", "-strict", text] => flag(is_integer(text)),
        ["match", glob, text] => interp.spend(10).and_then(|()| flag(glob_matches(glob, text))),
        ["first", needle, text] => position(text, text.find(needle).filter(|_| !needle.is_empty())),
        ["last", needle, text] => position(text, text.rfind(needle).filter(|_| !needle.is_empty())),
        ["index", text, first @ last] | ["range", text, first, last] => {
            let chars: Vec<char> = text.chars().collect();
            Ok(chars[interp.range(first, last, chars.len())?].iter().collect())
        }
        ["repeat", text, count] => {
            let count = usize::try_from(interp.integer(count)?).unwrap_or(0);
            check_size(text.len().saturating_mul(count)).map(|()| text.repeat(count))
        }
        ["tolower", text] => Ok(text.to_lowercase()),
        ["toupper", text] => Ok(text.to_uppercase()),
        ["trim", text, ..] => Ok(text.trim_matches(trimmed).into()),
        ["trimleft", text, ..] => Ok(text.trim_start_matches(trimmed).into()),
        ["trimright", text, ..] => Ok(text.trim_end_matches(trimmed).into()),
        ["is", "integer", text] => flag(text.is_empty() || is_integer(text)),
        ["map", pairs, text] => map(&interp.holes.split(pairs)?, text),
        _ => todo(format!("`string {}` has no equivalent", words.first().unwrap_or(&""))),
    }
}

/// `string`, where only the run knows one of the words.
fn string_at_run_time<A: Application>(interp: &mut Interp<A>, action: &str, words: &[&str]) -> Outcome {
    let text = |word: &str| interp.holes.as_text(&A::with_paths(interp, word));
    let lower = |word: &str| Ok(text(word)?.filter("lower", []));
    let without = |word: &str, regex: &str| Ok(text(word)?.filter("sub", [regex, ""].map(formula::text)));
    let set = |set: &str| interp.holes.known(set).map(|set| format!("[{}]", regex::escape(&set)));
    let (formula, kind) = match (action, words) {
        ("match", [glob, word]) => {
            let (text, regex) = interp.text_and_regex(word, &glob_regex(&interp.holes.known(glob)?))?;
            return interp.when(text.test("matching", regex));
        }
        ("equal", ["-nocase", a, b]) => return interp.when(lower(a)?.op("==", lower(b)?)),
        ("is", ["integer", word]) => {
            let text = text(word)?;
            let is_small = text.clone().filter("tclint", []).filter("abs", []).op("<=", Formula::Integer(MAX_INTEGER));
            let is_integer = formula::all([text.clone().test("matching", formula::text(INTEGER)), is_small]);
            return interp.when(formula::any([text.op("==", formula::text("")), is_integer]));
        }
        ("compare", [a, b]) => {
            words.iter().try_for_each(|word| interp.holes.check_comparable(word))?;
            let (a, b) = (text(a)?, text(b)?);
            // Numbers are not to be ordered as text by accident, so each gets a letter.
            let [first, second] = [a.clone(), b.clone()].map(|it| formula::text("a").op("~", it));
            let order = interp.holes.choice(&first.op("<", second), "-1", "1")?;
            return interp.holes.choice(&a.op("==", b), "0", &order);
        }
        ("length", [word]) => (text(word)?.filter("length", []), Kind::Integer),
        ("first", [part, word]) => {
            // Tcl finds an empty text nowhere.
            let is_empty = text(part)?.op("==", formula::text(""));
            (is_empty.choose(Formula::Integer(-1), text(word)?.filter("index", [text(part)?])), Kind::Integer)
        }
        ("tolower", [word]) => (lower(word)?, Kind::Text),
        ("toupper", [word]) => (text(word)?.filter("upper", []), Kind::Text),
        ("trim", [word]) => (text(word)?.filter("trim", []), Kind::Text),
        ("trim", [word, own]) => (without(word, &format!(r"\A{0}+|{0}+\z", set(own)?))?, Kind::Text),
        ("trimleft", [word]) => (without(word, r"\A\s+")?, Kind::Text),
        ("trimleft", [word, own]) => (without(word, &format!(r"\A{}+", set(own)?))?, Kind::Text),
        ("trimright", [word]) => (without(word, r"\s+\z")?, Kind::Text),
        ("trimright", [word, own]) => (without(word, &format!(r"{}+\z", set(own)?))?, Kind::Text),
        ("index", [word, first @ last]) | ("range", [word, first, last]) => {
            (interp.slice(text(word)?, first, last)?, Kind::Text)
        }
        ("map", [pairs, word]) => match &interp.holes.split(pairs)?[..] {
            [old, new] if !old.is_empty() => (text(word)?.filter("replace", [text(old)?, text(new)?]), Kind::Text),
            _ => return interp.holes.known(&words.concat()),
        },
        _ => return interp.holes.known(&words.concat()),
    };
    interp.holes.reply(formula, kind)
}

/// Only one number, which is all that scripts read with it.
fn scan<A: Application>(interp: &mut Interp<A>, args: &[Arg]) -> Outcome {
    let [text, layout, name] = args else { return wrong_arguments() };
    let layout = interp.holes.known(layout)?;
    let (before, digits, base) = match (layout.split_once("%d"), layout.split_once("%x")) {
        (Some((before, _)), None) => (before, "(-?)0*([0-9]+)", ""),
        (None, Some((before, _))) => (before, "()(?:0x)?([0-9a-fA-F]+)", "0x"),
        _ => return wrong_arguments(),
    };
    if layout.matches('%').count() > 1 {
        return wrong_arguments();
    }
    let pattern = format!(r"^{}\s*{digits}", interp.holes.quote_regex(before)?.replace(' ', r"\s*"));
    let found =
        interp.invoke_with("regexp", &["--", &pattern, text, "::scanned all", "::scanned sign", "::scanned digits"])?;
    let mut store = |interp: &mut Interp<A>| {
        let number = format!("{}{base}{}", interp.read("::scanned sign")?, interp.read("::scanned digits")?);
        let number = interp.binary("+", &number, "0")?;
        interp.write(name, number).and_then(|_| flag(true))
    };
    let value = interp.branch(interp.truth(&found)?, &mut store, &mut |_| flag(false));
    ["all", "sign", "digits"].iter().for_each(|part| interp.state.unset(&format!("::scanned {part}")));
    value
}

fn map(pairs: &[String], mut text: &str) -> Outcome {
    let mut mapped = String::new();
    while let Some(c) = text.chars().next() {
        let found = pairs.chunks_exact(2).find(|pair| !pair[0].is_empty() && text.starts_with(&pair[0]));
        let (used, new) = found.map_or((c.len_utf8(), &text[..c.len_utf8()]), |pair| (pair[0].len(), &pair[1]));
        mapped = within_limit(mapped + new)?;
        text = &text[used..];
    }
    Ok(mapped)
}

fn format<A: Application>(interp: &mut Interp<A>, args: &[Arg]) -> Outcome {
    let Some((template, values)) = args.split_first() else { return wrong_arguments() };
    let (mut rest, mut values, mut text) = (&**template, values.iter(), String::new());
    while let Some((before, after)) = rest.split_once('%') {
        text += before;
        let Some(end) = after.find(|c: char| !"-#0123456789l".contains(c)) else { return wrong_arguments() };
        let (options, kind) = (after[..end].trim_end_matches('l'), after[end..].chars().next().unwrap_or('%'));
        let wraps = !after[..end].ends_with("ll");
        rest = &after[end + kind.len_utf8()..];
        if kind == '%' {
            text.push('%');
            continue;
        }
        let Some(value) = values.next() else { return wrong_arguments() };
        let width = options.trim_start_matches(['-', '#', '0']);
        let flags = &options[..options.len() - width.len()];
        if !interp.holes.is_known(value) && kind != 's' {
            interp.needs_number(value);
            let number = interp.as_integer(value)?;
            // Tcl formats 64 bits.
            let hex = || number.clone().op("%", Formula::Integer(1 << 64)).filter("hex", []);
            text += &match (kind, options) {
                ('d', "") => interp.holes.reply(if wraps { number.in_64_bits() } else { number }, Kind::Integer)?,
                ('x', "#") => interp.holes.reply(hex(), Kind::Digits)?,
                ('x', "") => interp.holes.reply(hex().slice(Formula::Integer(2), None), Kind::Text)?,
                _ => interp.holes.known(value)?,
            };
            continue;
        }
        let unsigned = || interp.integer(value).map(|n| n as u64);
        let field = match kind {
            's' if options.is_empty() => value.text.clone(),
            's' => interp.holes.known(value)?,
            'd' | 'i' if wraps => (interp.integer(value)? as i64).to_string(),
            'd' | 'i' => interp.integer(value)?.to_string(),
            'x' if flags == "#" => format!("{:#x}", unsigned()?),
            _ if flags.contains('#') => return wrong_arguments(),
            'x' => format!("{:x}", unsigned()?),
            'X' => format!("{:X}", unsigned()?),
            'o' => format!("{:o}", unsigned()?),
            'c' => char::from(unsigned()? as u8).into(),
            _ => return wrong_arguments(),
        };
        let width =
            usize::from(width.parse::<u8>().or_else(|_| if width.is_empty() { Ok(0) } else { wrong_arguments() })?);
        text += &match field.strip_prefix('-') {
            _ if flags.contains('-') => format!("{field:<width$}"),
            Some(digits) if flags.contains('0') => format!("-{digits:0>0$}", width.saturating_sub(1)),
            _ if flags.contains('0') => format!("{field:0>width$}"),
            _ => format!("{field:>width$}"),
        };
    }
    Ok(text + rest)
}
