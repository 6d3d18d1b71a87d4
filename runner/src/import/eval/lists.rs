//! List commands.

use super::holes::{Hole, Kind};
use super::{Arg, Commands, Interp, Outcome, check_size, glob_matches, optional, todo, wrong_arguments};
use crate::import::jinja;
use crate::import::tcl::integer;

pub const COMMANDS: Commands = &[
    ("list", |interp, args| Ok(interp.holes.list(args))),
    ("concat", |_, args| Ok(concat(args))),
    ("llength", |interp, args| match interp.holes.collected(optional(args, 0)) {
        Some(list) => interp.holes.reply(format!("{list} | length"), Kind::Integer),
        None => Ok(interp.holes.split(optional(args, 0))?.len().to_string()),
    }),
    ("lindex", |interp, args| {
        if let (Some(list), [_, index]) = (interp.holes.collected(optional(args, 0)), args) {
            let index = if &**index == "end" { "-1".into() } else { interp.as_integer(index)? };
            return interp.holes.reply(format!("{}[{index}] | default('')", jinja::term(&list)), Kind::Text);
        }
        if let (Some(Hole::Choice { condition, yes, no }), [_, index]) =
            (interp.holes.whole(optional(args, 0)).cloned(), args)
        {
            let (yes, no) =
                (interp.invoke_with("lindex", &[&yes, index])?, interp.invoke_with("lindex", &[&no, index])?);
            return interp.holes.choice(&condition, &yes, &no);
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
            Some(list) => {
                interp.holes.reply(format!("({list} + {}) | list", interp.holes.as_list(&more)?), Kind::List)?
            }
            None => concat(&[old, more]),
        };
        interp.write(name, value)
    }),
    ("lrange", |interp, args| {
        let [list, first, last] = args else { return wrong_arguments() };
        let items = interp.holes.split(list)?;
        Ok(interp.holes.list(&items[interp.range(first, last, items.len())?]))
    }),
    ("lreplace", |interp, args| {
        let [list, first, last, new @ ..] = args else { return wrong_arguments() };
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
        let mut items = interp.holes.split(optional(args, 0))?.into_iter();
        for name in args.iter().skip(1) {
            interp.write(name, items.next().unwrap_or_default())?;
        }
        Ok(interp.holes.list(items.as_slice()))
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
        let (items, separator) = (interp.holes.split(optional(args, 0))?, args.get(1).map_or(" ", |arg| arg));
        check_size(items.len().saturating_mul(separator.len()))?;
        Ok(items.join(separator))
    }),
    ("split", |interp, args| {
        let text = interp.holes.known(optional(args, 0))?;
        let items: Vec<String> = match args.get(1).map_or(" \t\n\r", |arg| arg) {
            "" => text.chars().map(String::from).collect(),
            _ if text.is_empty() => Vec::new(),
            separators => text.split(|c| separators.contains(c)).map(String::from).collect(),
        };
        Ok(interp.holes.list(&items))
    }),
];

pub fn concat(parts: &[impl AsRef<str>]) -> String {
    fn trim(part: &str) -> &str {
        let trimmed = part.trim_ascii();
        // An escaped space belongs to the last element.
        let escaped = (trimmed.len() - trimmed.trim_end_matches('\\').len()) % 2;
        part.trim_ascii_start().get(..trimmed.len() + escaped).unwrap_or(trimmed)
    }
    parts.iter().map(|part| trim(part.as_ref())).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

impl Interp<'_> {
    /// Reads `3`, `end`, `end-1` or `2+1`.
    pub(super) fn index(&self, text: &str, len: usize) -> Outcome<i128> {
        let text = self.holes.known(text)?.replacen("end", &(len as i128 - 1).to_string(), 1);
        let sum = || {
            let (a, b) = text.split_at(text.rfind(['+', '-'])?);
            integer(a)?.checked_add(integer(b)?)
        };
        integer(&text).or_else(sum).map_or_else(|| todo("an index is not an integer"), Ok)
    }

    pub(super) fn range(&self, first: &str, last: &str, len: usize) -> Outcome<std::ops::Range<usize>> {
        let start = self.index(first, len)?.clamp(0, len as i128);
        let end = self.index(last, len)?.saturating_add(1).clamp(start, len as i128);
        Ok(start as usize..end as usize)
    }
}

fn search(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let [options @ .., list, pattern] = args else { return wrong_arguments() };
    let is_exact = concat(options) == "-exact" || (options.is_empty() && interp.holes.is_literal(pattern));
    if is_exact && (interp.holes.collected(list).is_some() || interp.holes.known(pattern).is_err()) {
        let is_there = format!("{} in {}", interp.holes.as_text(pattern)?, jinja::term(&interp.holes.as_list(list)?));
        let found = interp.holes.mark(Hole::Found)?;
        return interp.holes.choice(&is_there, &found, "-1");
    }
    let pattern = interp.holes.known(pattern)?;
    let matches: Box<dyn Fn(&str) -> bool> = match concat(options).as_str() {
        "" | "-glob" => Box::new(|item| glob_matches(&pattern, item)),
        "-exact" => Box::new(|item| item == pattern),
        "-regexp" => {
            let regex = interp.compile_regex(&pattern, false)?;
            Box::new(move |item| regex.is_match(item))
        }
        _ => return wrong_arguments(),
    };
    let found = interp.holes.split(&interp.holes.known(list)?)?.iter().position(|item| matches(item));
    Ok(found.map_or("-1".into(), |at| at.to_string()))
}

fn sort(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let [options @ .., list] = args else { return wrong_arguments() };
    let mut items = interp.holes.split(&interp.holes.known(list)?)?;
    items.sort();
    match concat(options).as_str() {
        "" | "-ascii" => {}
        "-unique" => items.dedup(),
        "-integer" => items.sort_by_key(|item| integer(item)),
        _ => return wrong_arguments(),
    }
    Ok(interp.holes.list(&items))
}
