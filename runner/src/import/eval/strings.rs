//! `string`, `format`, `regexp` and `regsub`.

use regex::Regex;

use super::holes::{Kind, is_mark};
use super::{Arg, Commands, Interp, Outcome, check_size, flag, todo, within_limit, wrong_arguments};
use crate::import::{jinja, regex as tcl_regex};

pub const COMMANDS: Commands = &[("string", string), ("format", format), ("regexp", regexp), ("regsub", regsub)];

fn glob_regex(glob: &str) -> String {
    let mut regex = String::from(r"(?s)\A");
    let (mut chars, mut in_set) = (glob.chars(), false);
    while let Some(c) = chars.next() {
        match c {
            '*' if !in_set => regex += ".*",
            '?' if !in_set => regex += ".",
            '[' | ']' if in_set == (c == ']') => {
                in_set = !in_set;
                regex.push(c);
            }
            '-' if in_set => regex.push(c),
            '\\' => regex += &regex::escape(&chars.next().unwrap_or(c).to_string()),
            _ => regex += &regex::escape(&c.to_string()),
        }
    }
    regex + r"\z"
}

/// Tcl's `string match`.
pub fn glob_matches(glob: &str, text: &str) -> bool {
    if !glob.contains(['*', '?', '[', '\\']) {
        return glob == text;
    }
    Regex::new(&glob_regex(glob)).is_ok_and(|regex| regex.is_match(text))
}

fn string(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let words: Vec<&str> = args.iter().map(|arg| &**arg).collect();
    match words[..] {
        ["equal" | "eq", a, b] => return interp.binary("eq", a, b),
        ["cat", ref parts @ ..] => return Ok(parts.concat()),
        ["match", glob, text] if interp.holes.known(text).is_err() => {
            return interp.matching(text, &glob_regex(&interp.holes.known(glob)?));
        }
        ["length", text] if interp.holes.known(text).is_err() => {
            return interp.holes.reply(format!("{} | length", interp.holes.as_text(text)?), Kind::Integer);
        }
        ["compare", a, b] if interp.holes.known(a).is_err() || interp.holes.known(b).is_err() => {
            let (a, b) = (interp.holes.as_text(a)?, interp.holes.as_text(b)?);
            let order = interp.holes.choice(&format!("{a} < {b}"), "-1", "1")?;
            return interp.holes.choice(&format!("{a} == {b}"), "0", &order);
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
    let set = words.get(2).copied();
    let trimmed = |c: char| set.map_or(c.is_whitespace(), |set| set.contains(c));
    match words[..] {
        ["length", text] => Ok(text.chars().count().to_string()),
        ["compare", a, b] => Ok((a.cmp(b) as i8).to_string()),
        ["equal", "-nocase", a, b] => flag(a.eq_ignore_ascii_case(b)),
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
        ["is", "integer", text] => flag(text.is_empty() || crate::import::tcl::integer(text).is_some()),
        ["map", pairs, text] => map(&interp.holes.split(pairs)?, text),
        _ => todo(format!("`string {}` has no equivalent", words.first().unwrap_or(&""))),
    }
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

fn format(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let Some((template, values)) = args.split_first() else { return wrong_arguments() };
    let (mut rest, mut values, mut text) = (&**template, values.iter(), String::new());
    while let Some((before, after)) = rest.split_once('%') {
        text += before;
        let Some(end) = after.find(|c: char| !"-#0123456789l".contains(c)) else { return wrong_arguments() };
        let (options, kind) = (after[..end].trim_end_matches('l'), after[end..].chars().next().unwrap_or('%'));
        rest = &after[end + kind.len_utf8()..];
        if kind == '%' {
            text.push('%');
            continue;
        }
        let Some(value) = values.next() else { return wrong_arguments() };
        let width = options.trim_start_matches(['-', '#', '0']);
        let flags = &options[..options.len() - width.len()];
        let unsigned = || interp.integer(value).map(|n| n as u64);
        let field = match kind {
            's' if options.is_empty() => value.text.clone(),
            's' => interp.holes.known(value)?,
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

impl Interp<'_> {
    fn parse_regex(&mut self, pattern: &str, ignore_case: bool) -> Outcome<tcl_regex::Regex> {
        self.spend(20)?;
        let mut parsed = tcl_regex::parse(&self.holes.known(pattern)?, &|_| None).or_else(todo)?;
        parsed.ignore_case |= ignore_case;
        Ok(parsed)
    }

    pub(super) fn compile_regex(&mut self, pattern: &str, ignore_case: bool) -> Outcome<Regex> {
        self.parse_regex(pattern, ignore_case)?.compile().or_else(todo)
    }

    fn matching(&mut self, text: &str, regex: &str) -> Outcome {
        let mut text = self.holes.as_text(text)?;
        // Replies have LF line ends, and the script may have put CRLF between them.
        if regex.contains(r"\n") {
            text = format!(r"({text} | replace('\r', ''))");
        }
        self.when(&format!("{text} is matching({})", jinja::string(regex)))
    }
}

/// Splits the leading options from the other arguments, and refuses all but those `allowed`.
fn options<'r>(args: &'r [Arg], allowed: &[&str]) -> Outcome<(Vec<&'r str>, &'r [Arg])> {
    let mut options = Vec::new();
    for (at, arg) in args.iter().enumerate() {
        match &**arg {
            "--" => return Ok((options, &args[at + 1..])),
            option if allowed.contains(&option) => options.push(option),
            option if option.starts_with('-') => break,
            _ => return Ok((options, &args[at..])),
        }
    }
    wrong_arguments()
}

fn regexp(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let (options, [pattern, text, names @ ..]) = options(args, &["-nocase"])? else { return wrong_arguments() };
    let parsed = interp.parse_regex(pattern, !options.is_empty())?;
    let regex = parsed.compile().or_else(todo)?;
    if names.is_empty() && interp.holes.known(text).is_err() {
        return interp.matching(text, &parsed.for_lf_text());
    }
    let text = interp.holes.known(text)?;
    let Some(found) = regex.captures(&text) else { return flag(false) };
    for (group, name) in names.iter().enumerate() {
        interp.write(name, found.get(group).map_or("", |part| part.as_str()).into())?;
    }
    flag(true)
}

fn regsub(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let (options, [pattern, text, new, name @ ..]) = options(args, &["-all", "-nocase"])? else {
        return wrong_arguments();
    };
    let regex = interp.compile_regex(pattern, options.contains(&"-nocase"))?;
    let text = interp.holes.known(text)?;
    let (mut result, mut copied, mut count) = (String::new(), 0, 0);
    for found in regex.captures_iter(&text).take(if options.contains(&"-all") { usize::MAX } else { 1 }) {
        let whole = found.get_match();
        result += &text[copied..whole.start()];
        (copied, count) = (whole.end(), count + 1);
        let mut chars = new.chars().peekable();
        while let Some(c) = chars.next() {
            match (c, chars.next_if(|next| c == '\\' && matches!(next, '0'..='9' | '&' | '\\'))) {
                ('&', _) => result += whole.as_str(),
                (_, Some(digit @ '0'..='9')) => {
                    result += found.get(digit as usize - '0' as usize).map_or("", |part| part.as_str())
                }
                (_, escaped) => result.push(escaped.unwrap_or(c)),
            }
            check_size(result.len())?;
        }
    }
    result += &text[copied..];
    match name.first() {
        Some(name) => interp.write(name, result).map(|_| count.to_string()),
        None => Ok(result),
    }
}
