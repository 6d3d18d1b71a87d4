//! List commands.

use super::holes::Kind;
use super::{Application, Arg, Commands, Interp, Outcome, check_size, glob_matches, optional, todo, wrong_arguments};
use crate::import::formula::{self, Formula};
use crate::import::tcl::integer;

impl<A: Application> Interp<A> {
    pub(super) const LISTS: Commands<A> = &[
        ("list", |interp, args| Ok(interp.holes.list(args))),
        ("concat", |_, args| Ok(concat(args))),
        ("llength", |interp, args| match interp.holes.collected(optional(args, 0)) {
            Some(list) => interp.holes.reply(list.filter("length", []), Kind::Integer),
            None => Ok(interp.holes.split(optional(args, 0))?.len().to_string()),
        }),
        ("lindex", |interp, args| {
            if let (Some(list), [_, index]) = (interp.holes.collected(optional(args, 0)), args) {
                let item = interp.slice(list, index, index)?.filter("join", []);
                return interp.holes.reply(item, Kind::Text);
            }
            args.iter().skip(1).try_fold(optional(args, 0).to_owned(), |list, index| {
                let items = interp.holes.split(&list)?;
                let index = usize::try_from(interp.index(index, items.len())?).ok();
                Ok(index.and_then(|index| items.into_iter().nth(index)).unwrap_or_default())
            })
        }),
        ("lappend", |interp, args| {
            let Some((name, more)) = args.split_first() else { return wrong_arguments() };
            let (old, more) = (interp.read_or(name, "")?, interp.holes.list(more));
            interp.loops.lists.insert(interp.state.locate(name));
            let value = match interp.holes.collected(&old) {
                Some(list) => interp.holes.reply(list.op("+", interp.holes.as_list(&more)?), Kind::List)?,
                None => concat(&[old, more]),
            };
            interp.write(name, value)
        }),
        ("lrange", |interp, args| {
            let [list, first, last] = args else { return wrong_arguments() };
            if let Some(list) = interp.holes.collected(list) {
                return interp.holes.reply(interp.slice(list, first, last)?.filter("list", []), Kind::List);
            }
            let items = interp.holes.split(list)?;
            Ok(interp.holes.list(&items[interp.range(first, last, items.len())?]))
        }),
        ("lreplace", |interp, args| {
            let [list, first, last, new @ ..] = args else { return wrong_arguments() };
            if let Some(list) = interp.holes.collected(list).filter(|_| new.is_empty() && first.text == last.text) {
                let at = interp.as_integer(first)?;
                let before = list.clone().slice(Formula::Integer(0), Some(at.clone())).filter("list", []);
                let after = list.clone().slice(at.clone().op("+", Formula::Integer(1)), None).filter("list", []);
                return interp
                    .holes
                    .reply(at.op("<", Formula::Integer(0)).choose(list, before.op("+", after)), Kind::List);
            }
            let mut items = interp.holes.split(list)?;
            items.splice(interp.range(first, last, items.len())?, new.iter().map(|item| item.text.clone()));
            Ok(interp.holes.list(&items))
        }),
        ("linsert", |interp, args| {
            let [list, index, new @ ..] = args else { return wrong_arguments() };
            let mut items = interp.holes.split(list)?;
            let at = interp.index(index, items.len() + 1)?.clamp(0, items.len() as i128) as usize;
            items.splice(at..at, new.iter().map(|item| item.text.clone()));
            Ok(interp.holes.list(&items))
        }),
        ("lassign", |interp, args| {
            if interp.holes.collected(optional(args, 0)).is_some() {
                for (at, name) in args.iter().skip(1).enumerate() {
                    let item = interp.invoke_with("lindex", &[&args[0], &at.to_string()])?;
                    interp.write(name, item)?;
                }
                return interp.invoke_with("lrange", &[&args[0], &(args.len() - 1).to_string(), "end"]);
            }
            let mut items = interp.holes.split(optional(args, 0))?.into_iter();
            for name in args.iter().skip(1) {
                interp.write(name, items.next().unwrap_or_default())?;
            }
            Ok(interp.holes.list(items.as_slice()))
        }),
        ("lset", |interp, args| {
            let [name, index, value] = args else { return wrong_arguments() };
            let old = interp.read(name)?;
            let mut items = interp.holes.split(&old)?;
            let at = usize::try_from(interp.index(index, items.len())?).ok();
            let Some(item) = at.and_then(|at| items.get_mut(at)) else { return wrong_arguments() };
            *item = value.text.clone();
            interp.write(name, interp.holes.list(&items))
        }),
        ("lreverse", |interp, args| {
            Ok(interp.holes.list(&interp.holes.split(optional(args, 0))?.iter().rev().collect::<Vec<_>>()))
        }),
        ("lrepeat", |interp, args| {
            let count = usize::try_from(interp.integer(optional(args, 0))?).or_else(|_| wrong_arguments())?;
            let items = interp.holes.list(&args[1..]) + " ";
            check_size(count.saturating_mul(items.len()))?;
            Ok(items.repeat(count).trim_end().into())
        }),
        ("lsearch", search),
        ("lsort", sort),
        ("join", |interp, args| {
            if let Some(list) = interp.holes.collected(optional(args, 0)) {
                let separator = interp.holes.as_text(args.get(1).map_or(" ", |arg| arg))?;
                return interp.holes.reply(list.filter("join", [separator]), Kind::Text);
            }
            let (items, separator) = (interp.holes.split(optional(args, 0))?, args.get(1).map_or(" ", |arg| arg));
            check_size(items.len().saturating_mul(separator.len()))?;
            Ok(items.join(separator))
        }),
        ("split", |interp, args| {
            let separators = interp.holes.known(args.get(1).map_or(" \t\n\r", |arg| arg))?;
            if !interp.holes.is_known(optional(args, 0)) && !separators.is_empty() {
                let (text, first) =
                    (interp.holes.as_text(optional(args, 0))?, String::from_iter(separators.chars().take(1)));
                let unify = |text: Formula, other: char| {
                    text.filter("replace", [other.to_string(), first.clone()].map(Formula::Text))
                };
                let items =
                    separators.chars().skip(1).fold(text.clone(), unify).filter("split", [formula::text(&first)]);
                let items = text.op("==", formula::text("")).choose(formula::list([]), items.filter("list", []));
                return interp.holes.reply(items, Kind::List);
            }
            let text = interp.holes.known(optional(args, 0))?;
            let items: Vec<String> = match separators.as_str() {
                "" => text.chars().map(String::from).collect(),
                _ if text.is_empty() => Vec::new(),
                separators => text.split(|c| separators.contains(c)).map(String::from).collect(),
            };
            Ok(interp.holes.list(&items))
        }),
    ];
}

pub fn concat(parts: &[impl AsRef<str>]) -> String {
    fn trim(part: &str) -> &str {
        let trimmed = part.trim_ascii();
        // An escaped space belongs to the last element.
        let escaped = (trimmed.len() - trimmed.trim_end_matches('\\').len()) % 2;
        part.trim_ascii_start().get(..trimmed.len() + escaped).unwrap_or(trimmed)
    }
    parts.iter().map(|part| trim(part.as_ref())).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

impl<A: Application> Interp<A> {
    /// Reads `3`, `end`, `end-1` or `2+1`.
    pub(super) fn index(&self, text: &str, len: usize) -> Outcome<i128> {
        let text = self.holes.known(text)?.replacen("end", &(len as i128 - 1).to_string(), 1);
        let sum = || {
            let (a, b) = text.split_at(text.rfind(['+', '-'])?);
            integer(a)?.checked_add(integer(b)?)
        };
        integer(&text).or_else(sum).map_or_else(|| todo("an index is not an integer"), Ok)
    }

    /// Tcl's range of a text or a list that only the run knows.
    pub(super) fn slice(&self, of: Formula, first: &str, last: &str) -> Outcome<Formula> {
        // Tcl clamps an index below 0, where a scenario would count from the end.
        let at_least_zero = |index: Formula| match index {
            Formula::Integer(number) => Formula::Integer(number.max(0)),
            index => formula::list([index, Formula::Integer(0)]).filter("max", []),
        };
        let bound = |index: &str, past: i128| match index.strip_prefix("end") {
            Some("") => Ok(Some(Formula::Integer(-1)).filter(|_| past == 0)),
            Some(back) => match self.integer(back)? {
                back @ ..0 => Ok(Some(Formula::Integer(back.saturating_add(past - 1)))),
                _ => wrong_arguments(),
            },
            None => Ok(Some(at_least_zero(match self.as_integer(index)? {
                Formula::Integer(number) => Formula::Integer(number.saturating_add(past)),
                index => index.op("+", Formula::Integer(past)),
            }))),
        };
        Ok(of.slice(bound(first, 0)?.unwrap_or(Formula::Integer(0)), bound(last, 1)?))
    }

    pub(super) fn range(&self, first: &str, last: &str, len: usize) -> Outcome<std::ops::Range<usize>> {
        let start = self.index(first, len)?.clamp(0, len as i128);
        let end = self.index(last, len)?.saturating_add(1).clamp(start, len as i128);
        Ok(start as usize..end as usize)
    }
}

fn search<A: Application>(interp: &mut Interp<A>, args: &[Arg]) -> Outcome {
    let [options @ .., list, pattern] = args else { return wrong_arguments() };
    let is_exact = concat(options) == "-exact" || (options.is_empty() && interp.holes.is_literal(pattern));
    let mut pattern = pattern.text.clone();
    if is_exact
        && options.is_empty()
        && !interp.holes.is_known_on_each_way(&pattern)
        && interp.holes.kind_of(&pattern) > Some(Kind::Digits)
    {
        // Tcl would take it for a glob. Text with a wildcard finds no item here, which is an error.
        let text = interp.holes.as_text(&pattern)?;
        let is_glob = text.clone().test("matching", formula::text(r"[*?\[\\]"));
        let position = is_glob.choose(Formula::Integer(1), Formula::Integer(0));
        pattern = interp.holes.reply(formula::list([text]).item(position), Kind::Text)?;
    }
    let pattern = &pattern;
    if is_exact && let Some(list) = interp.holes.collected(list) {
        return interp.holes.reply(list.filter("index", [interp.holes.as_text(pattern)?]), Kind::Integer);
    } else if is_exact && !(interp.holes.is_known(pattern) && interp.holes.is_known(list)) {
        let mut found = "-1".to_owned();
        for (at, item) in interp.holes.split(list)?.iter().enumerate().rev() {
            let is_it = interp.binary("eq", item, pattern)?;
            found = interp.holes.choice(&interp.truth(&is_it)?.into(), &at.to_string(), &found)?;
        }
        return Ok(found);
    }
    if let Some(list) = interp.holes.collected(list).filter(|_| concat(options) == "-regexp") {
        let test = [formula::text("matching"), interp.raw_regex(pattern, false)?];
        let matching = list.clone().filter("select", test).filter("list", []);
        let first = list.filter("index", [matching.clone().item(Formula::Integer(0))]);
        let found = matching.op("==", formula::list([])).choose(Formula::Integer(-1), first);
        return interp.holes.reply(found, Kind::Integer);
    }
    let pattern = interp.holes.known(pattern)?;
    let matches: Box<dyn Fn(&str) -> bool> = match concat(options).as_str() {
        "" | "-glob" => Box::new(|item| glob_matches(&pattern, item)),
        "-exact" => Box::new(|item| item == pattern),
        "-regexp" => {
            let regex = interp.compile_regex(&pattern)?;
            Box::new(move |item| regex.is_match(item))
        }
        _ => return wrong_arguments(),
    };
    let found = interp.holes.split(&interp.holes.known(list)?)?.iter().position(|item| matches(item));
    Ok(found.map_or("-1".into(), |at| at.to_string()))
}

fn sort<A: Application>(interp: &mut Interp<A>, args: &[Arg]) -> Outcome {
    let [options @ .., list] = args else { return wrong_arguments() };
    let has = |option: &str| options.iter().any(|own| &**own == option);
    if options.iter().any(|own| !["-ascii", "-unique", "-integer", "-increasing", "-decreasing"].contains(&&**own)) {
        return wrong_arguments();
    }
    if has("-integer") && !interp.holes.is_known(list) {
        let mut sorted = interp.holes.as_list(list)?.filter("map", [formula::text("tclint")]).filter("sort", []);
        for (option, filter) in [("-unique", "unique"), ("-decreasing", "reverse")] {
            if has(option) {
                sorted = sorted.filter(filter, []);
            }
        }
        return interp.holes.reply(sorted.filter("map", [formula::text("string")]).filter("list", []), Kind::List);
    }
    let mut items = interp.holes.split(&interp.holes.known(list)?)?;
    if has("-integer") {
        items.sort_by_key(|item| integer(item));
    } else {
        items.sort();
    }
    if has("-unique") {
        items.dedup();
    }
    if has("-decreasing") {
        items.reverse();
    }
    Ok(interp.holes.list(&items))
}
