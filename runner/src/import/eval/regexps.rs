//! `regexp` and `regsub`.

use regex::Regex;

use super::holes::{Kind, is_mark};
use super::{Application, Arg, Commands, Interp, Outcome, Truth, check_size, flag, todo, wrong_arguments};
use crate::import::formula::Formula;
use crate::import::regex as tcl_regex;

/// Tcl and Rust find other empty matches.
const EMPTY_MATCHES: &str = "`-all` with a pattern that may match no text";

#[derive(Default)]
struct Options {
    all: bool,
    inline: bool,
    ignore_case: bool,
    by_lines: bool,
}

/// Splits the leading options from the other arguments.
fn options(args: &[Arg]) -> Outcome<(Options, &[Arg])> {
    let mut options = Options::default();
    for (at, arg) in args.iter().enumerate() {
        match &**arg {
            "--" => return Ok((options, &args[at + 1..])),
            "-all" => options.all = true,
            "-inline" => options.inline = true,
            "-nocase" => options.ignore_case = true,
            "-line" => options.by_lines = true,
            option if option.starts_with('-') => break,
            _ => return Ok((options, &args[at..])),
        }
    }
    wrong_arguments()
}

impl<A: Application> Interp<A> {
    pub(super) const REGEXPS: Commands<A> = &[("regexp", Self::regexp), ("regsub", Self::regsub)];

    /// What only the run knows stays in it as marks.
    fn parse_regex(&mut self, pattern: &str, options: &Options) -> Outcome<tcl_regex::Regex> {
        self.spend(20)?;
        self.holes.check_pattern(pattern)?;
        let mut parsed = tcl_regex::parse(&self.holes.spelt(pattern), &|_| None).or_else(todo)?;
        parsed.ignore_case |= options.ignore_case;
        Ok(if options.by_lines { parsed.by_lines() } else { parsed })
    }

    pub(super) fn compile_regex(&mut self, pattern: &str) -> Outcome<Regex> {
        self.parse_regex(&self.holes.known(pattern)?, &Options::default())?.compile().or_else(todo)
    }

    /// An expression for a Tcl regex, for text with the line ends that Tcl would see.
    pub fn raw_regex(&mut self, pattern: &str, ignore_case: bool) -> Outcome<Formula> {
        let parsed = self.parse_regex(&A::with_paths(self, pattern), &Options { ignore_case, ..Options::default() })?;
        self.holes.as_regex(&parsed.for_raw_text())
    }

    /// Expressions for a text and a regex, of which only the run knows one.
    pub(super) fn text_and_regex(&self, text: &str, regex: &str) -> Outcome<(Formula, Formula)> {
        Ok((self.holes.as_text(&A::with_paths(self, text))?, self.holes.as_regex(&A::with_paths(self, regex))?))
    }

    /// A folder's path is one mark here, so a pattern would miss the slashes in it.
    fn refuse_look_into_path(&self, pattern: &str, text: &str) -> Outcome<()> {
        let has_path = self.holes.is_known(text) && self.holes.known(text)?.contains(is_mark);
        if has_path && pattern.contains('/') && !pattern.contains(is_mark) {
            todo("Tcl takes apart the path of a folder")
        } else {
            Ok(())
        }
    }

    fn regexp(&mut self, args: &[Arg]) -> Outcome {
        let (options, [pattern, text, names @ ..]) = options(args)? else { return wrong_arguments() };
        if (options.all || options.inline) && !names.is_empty() {
            return wrong_arguments();
        }
        let parsed = self.parse_regex(pattern, &options)?;
        self.refuse_look_into_path(pattern, text)?;
        if options.all && parsed.may_match_nothing() {
            return todo(EMPTY_MATCHES);
        }
        if options.all || options.inline || !names.is_empty() {
            parsed.check_captures(None).or_else(todo)?;
        }
        if !self.holes.is_known(text) || !self.holes.is_known(pattern) {
            let (text, regex) = self.text_and_regex(text, &parsed.for_raw_text())?;
            return self.regexp_at_run_time(text, regex, parsed.groups, &options, names);
        }
        let (regex, text) = (parsed.compile().or_else(todo)?, self.holes.known(text)?);
        let matches = regex.captures_iter(&text).take(if options.all { usize::MAX } else { 1 });
        let groups =
            |found: regex::Captures| Vec::from_iter(found.iter().map(|it| it.map_or("", |it| it.as_str()).to_owned()));
        let matches: Vec<Vec<String>> = matches.map(groups).collect();
        if options.inline {
            return Ok(self.holes.list(&matches.concat()));
        }
        for (group, name) in names.iter().enumerate().filter(|_| !matches.is_empty()) {
            self.write(name, matches[0].get(group).cloned().unwrap_or_default())?;
        }
        Ok(matches.len().to_string())
    }

    fn regexp_at_run_time(
        &mut self,
        text: Formula,
        regex: Formula,
        groups: usize,
        options: &Options,
        names: &[Arg],
    ) -> Outcome {
        match (options.all, options.inline) {
            (true, true) => return self.holes.reply(text.filter("findall", [regex]), Kind::List),
            (false, true) => return self.holes.reply(text.filter("search", [regex]).field("groups"), Kind::List),
            (true, false) => {
                let count = text.filter("findall", [regex]).filter("length", []);
                let count = if groups == 0 { count } else { count.op("//", Formula::Integer(groups as i128 + 1)) };
                return self.holes.reply(count, Kind::Integer);
            }
            _ if names.is_empty() => return self.when(text.test("matching", regex)),
            _ => {}
        }
        let found = self.stored("found", text.filter("search", [regex]))?;
        let mut set_groups = |interp: &mut Self| {
            for (group, name) in names.iter().enumerate() {
                let value = found.clone().field("groups").item(Formula::Integer(group as i128));
                let value = if group <= groups { interp.holes.reply(value, Kind::Text)? } else { String::new() };
                interp.write(name, value)?;
            }
            flag(true)
        };
        let is_found = found.clone().field("which").op("==", Formula::Integer(1));
        self.branch(Truth::When(is_found), &mut set_groups, &mut |_| flag(false))
    }

    fn regsub(&mut self, args: &[Arg]) -> Outcome {
        let (options, [pattern, text, new, name @ ..]) = options(args)? else { return wrong_arguments() };
        let parsed = self.parse_regex(pattern, &options)?;
        self.refuse_look_into_path(pattern, text)?;
        parsed.check_captures(None).or_else(todo)?;
        if options.all && parsed.may_match_nothing() && !(new.is_empty() && name.is_empty()) {
            return todo(EMPTY_MATCHES);
        }
        let (result, count) = if self.holes.is_known(text) && self.holes.is_known(pattern) {
            let (regex, text) = (parsed.compile().or_else(todo)?, self.holes.known(text)?);
            let (mut result, mut copied, mut count, new) = (String::new(), 0, 0, replacement(new));
            for found in regex.captures_iter(&text).take(if options.all { usize::MAX } else { 1 }) {
                result += &text[copied..found.get_match().start()];
                (copied, count) = (found.get_match().end(), count + 1);
                found.expand(&new, &mut result);
                check_size(result.len())?;
            }
            (result + &text[copied..], count.to_string())
        } else {
            let (text, regex) = self.text_and_regex(text, &parsed.for_raw_text())?;
            let is_found = self.when(text.clone().test("matching", regex.clone()))?;
            let count =
                if options.all { self.holes.unknown("Tcl counts what it replaced in a reply")? } else { is_found };
            let arguments = [regex, self.holes.as_text(&replacement(&self.holes.known(new)?))?];
            let result = text.filter("sub", arguments.into_iter().chain((!options.all).then_some(Formula::Integer(1))));
            (self.holes.reply(result, Kind::Text)?, count)
        };
        match name.first() {
            Some(name) => self.write(name, result).map(|_| count),
            None => Ok(result),
        }
    }
}

/// `regsub`'s replacement, as Rust's regexes spell it.
fn replacement(new: &str) -> String {
    let (mut chars, mut spelt) = (new.chars().peekable(), String::new());
    while let Some(c) = chars.next() {
        match (c, chars.next_if(|next| c == '\\' && matches!(next, '0'..='9' | '&' | '\\'))) {
            ('&', _) => spelt += "${0}",
            ('$', _) => spelt += "$$",
            (_, Some(digit @ '0'..='9')) => spelt += &format!("${{{digit}}}"),
            (_, escaped) => spelt.push(escaped.unwrap_or(c)),
        }
    }
    spelt
}
