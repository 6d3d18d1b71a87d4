//! One string with holes for the strings that several rows have in one place.
//!
//! They are read side by side. Where each goes on with its row's value of a column, that column is the hole.
//! Where they differ otherwise, what lies before their next common stretch becomes a new column.

use std::collections::HashMap;

use super::table::{Column, Tables, placeholder, typed};
use crate::import::formula::{Form, Formula};
use crate::import::template;
use crate::import::tokens::{self, Steady, Syntax, token_length};

/// How many bytes the strings must have in common for a difference to end there.
const COMMON_STRETCH: usize = 16;
/// After this many new columns, the next one takes all that still differs.
const MOST_NEW_COLUMNS: usize = 2;

#[derive(Default)]
pub struct Strings {
    /// Which pieces `regex()` can stand for.
    regexes: HashMap<String, bool>,
}

struct Row<'t> {
    number: usize,
    text: &'t str,
    /// For each byte, and for the end: whether a token starts there.
    is_cut: Vec<bool>,
}

/// How far the strings have been read, and how much has been written for that.
#[derive(Clone)]
struct Progress {
    read: Vec<usize>,
    written: String,
}

impl Strings {
    /// The strings must have the same fixed tokens. A new column is called `name`.
    pub fn unify(
        &mut self,
        tables: &mut Tables,
        texts: &[(usize, &str)],
        syntax: Syntax,
        steady: &Steady,
        name: &str,
    ) -> Option<String> {
        if texts.iter().all(|(_, text)| *text == texts[0].1) {
            return Some(texts[0].1.into());
        }
        let splits: Vec<_> = texts.iter().map(|(_, text)| tokens::split_at_fixed(text, syntax, steady)).collect();
        let fixed = &splits[0].0;
        let mut unified = String::new();
        for at in 0..=fixed.len() {
            let pieces =
                texts.iter().zip(&splits).map(|((number, _), (_, pieces))| Row::new(*number, pieces[at], syntax));
            let rows: Vec<_> = pieces.collect();
            let mut reader = Reader { strings: self, tables, rows: &rows, syntax, name, is_whole: fixed.is_empty() };
            unified += &reader.unify()?;
            unified += fixed.get(at).unwrap_or(&"");
        }
        Some(unified)
    }

    fn is_regex(&mut self, piece: &str) -> bool {
        match self.regexes.get(piece) {
            Some(known) => *known,
            None => *self.regexes.entry(piece.into()).or_insert(tokens::is_regex(piece, false)),
        }
    }
}

impl<'t> Row<'t> {
    fn new(number: usize, text: &'t str, syntax: Syntax) -> Self {
        let (mut is_cut, mut at) = (vec![false; text.len() + 1], 0);
        is_cut[0] = true;
        while at < text.len() {
            at += token_length(&text[at..], syntax);
            is_cut[at] = true;
        }
        Row { number, text, is_cut }
    }

    fn goes_on_with(&self, at: usize, piece: &str) -> bool {
        self.text.as_bytes()[at..].starts_with(piece.as_bytes()) && self.is_cut[at + piece.len()]
    }

    /// Whether a cut here leaves words and numbers whole.
    fn is_between_words(&self, at: usize) -> bool {
        let is_word = |at: usize| self.text.as_bytes().get(at).is_some_and(u8::is_ascii_alphanumeric);
        self.is_cut[at] && (at == 0 || !is_word(at) || !is_word(at - 1) || !self.is_cut[at - 1])
    }
}

struct Reader<'r> {
    strings: &'r mut Strings,
    tables: &'r mut Tables,
    rows: &'r [Row<'r>],
    syntax: Syntax,
    name: &'r str,
    /// The rows' texts are whole strings.
    is_whole: bool,
}

impl Reader<'_> {
    fn unify(&mut self) -> Option<String> {
        let rows = self.rows;
        if rows.iter().all(|row| row.text == rows[0].text) {
            return Some(rows[0].text.into());
        }
        let start = Progress { read: vec![0; rows.len()], written: String::new() };
        let (mut now, mut at_word, mut outside_groups) = (start.clone(), start.clone(), start.clone());
        let (mut depth, mut new_columns) = (0, 0);
        while rows.iter().zip(&now.read).any(|(row, at)| *at < row.text.len()) {
            let mut is_after_hole = true;
            if let Some((column, is_regex, ends)) = self.matching_column(&now.read) {
                self.push_hole(&mut now.written, column, is_regex);
                now.read = ends;
            } else if let Some(token) = self.common_token(&now.read) {
                now.written += token;
                now.read.iter_mut().for_each(|at| *at += token.len());
                depth += if self.syntax == Syntax::Pattern { tokens::depth_change(token) } else { 0 };
                is_after_hole = false;
            } else {
                new_columns += 1;
                let may_go_on = new_columns <= MOST_NEW_COLUMNS;
                if let Some(after) = self.new_column(&at_word, may_go_on) {
                    now = after;
                } else {
                    // Whatever is left after this piece is the same in all.
                    let end = self.new_column(&outside_groups, false).or_else(|| self.new_column(&start, false))?;
                    return Some(end.written + &rows[0].text[end.read[0]..]);
                }
            }
            if is_after_hole || rows.iter().zip(&now.read).all(|(row, at)| row.is_between_words(*at)) {
                at_word = now.clone();
                if depth == 0 && self.syntax == Syntax::Pattern {
                    outside_groups = now.clone();
                }
            }
        }
        Some(now.written)
    }

    fn common_token<'t>(&self, read: &[usize]) -> Option<&'t str>
    where
        Self: 't,
    {
        let rest = &self.rows[0].text[read[0]..];
        let token = &rest[..token_length(rest, self.syntax)];
        let is_next = |(row, at): (&Row, &usize)| {
            row.goes_on_with(*at, token) && token_length(&row.text[*at..], self.syntax) == token.len()
        };
        (!token.is_empty() && self.rows.iter().zip(read).all(is_next)).then_some(token)
    }

    /// Where each row's value of `column` ends, if every row goes on with it and they are not all the same.
    fn ends_of(&self, column: &Column, read: &[usize], is_escaped: bool) -> Option<Vec<usize>> {
        let (mut ends, mut first, mut differs) = (Vec::new(), None, false);
        for (row, at) in self.rows.iter().zip(read) {
            let cell = column.cells[row.number].as_ref()?;
            let piece = if is_escaped { &cell.escaped } else { &cell.text }.as_ref()?;
            if !row.goes_on_with(*at, piece) {
                return None;
            }
            differs |= *first.get_or_insert(piece) != piece;
            ends.push(at + piece.len());
        }
        differs.then_some(ends)
    }

    /// The column that accounts for the most, whether it enters as a regex, and where its values end.
    fn matching_column(&mut self, read: &[usize]) -> Option<(usize, bool, Vec<usize>)> {
        let is_pattern = self.syntax == Syntax::Pattern;
        let mut found = Vec::new();
        for column in self.tables.columns() {
            if let Some(ends) = self.ends_of(column, read, is_pattern) {
                found.push((column.number, false, ends));
            } else if is_pattern && let Some(ends) = self.ends_of(column, read, false) {
                found.push((column.number, true, ends));
            }
        }
        found.sort_by_key(|(_, _, ends)| std::cmp::Reverse(ends.iter().sum::<usize>()));
        found.into_iter().find(|(_, is_regex, ends)| {
            !is_regex || pieces(self.rows, read, ends).all(|(_, piece)| self.strings.is_regex(piece))
        })
    }

    /// Reads on from `from` with a new column. If it `may_go_on`, the strings may differ again after that.
    fn new_column(&mut self, from: &Progress, may_go_on: bool) -> Option<Progress> {
        let mut candidates = Vec::from_iter(may_go_on.then(|| self.next_common_stretch(&from.read)).flatten());
        candidates.extend(self.common_endings(&from.read));
        let (column, is_regex, read) = candidates.into_iter().find_map(|ends| {
            let (values, is_regex) = self.values(&from.read, &ends)?;
            Some((self.tables.column_for(self.name, typed(values)), is_regex, ends))
        })?;
        let mut written = from.written.clone();
        self.push_hole(&mut written, column, is_regex);
        Some(Progress { read, written })
    }

    /// What a column must hold to stand for these pieces, and whether it enters as a regex.
    fn values(&mut self, read: &[usize], ends: &[usize]) -> Option<(Vec<(usize, String)>, bool)> {
        let rows = self.rows;
        let as_they_are = || pieces(rows, read, ends).map(|(row, piece)| (row, piece.to_owned())).collect();
        if read == ends {
            return None;
        } else if self.syntax == Syntax::Text {
            return Some((as_they_are(), false));
        }
        let plain = pieces(rows, read, ends).map(|(row, piece)| Some((row, tokens::unescaped(piece)?)));
        if let Some(plain) = plain.collect() {
            return Some((plain, false));
        }
        let is_whole = self.is_whole && pieces(rows, read, ends).zip(rows).all(|((_, piece), row)| piece == row.text);
        let mut all = pieces(rows, read, ends);
        let fits =
            all.all(|(_, piece)| if is_whole { tokens::is_regex(piece, true) } else { self.strings.is_regex(piece) });
        fits.then(|| (as_they_are(), true))
    }

    fn next_common_stretch(&self, read: &[usize]) -> Option<Vec<usize>> {
        let first = &self.rows[0];
        (read[0]..first.text.len()).filter(|at| first.is_between_words(*at)).find_map(|at| {
            let stretch = first.text.get(at..at + COMMON_STRETCH)?;
            let place = |(row, from): (&Row, &usize)| {
                Some(from + row.text[*from..].find(stretch)?).filter(|at| row.is_between_words(*at))
            };
            self.rows.iter().zip(read).map(place).collect()
        })
    }

    /// The places from which the strings are the same to their ends, the earliest first.
    fn common_endings(&self, read: &[usize]) -> Vec<Vec<usize>> {
        let first = self.rows[0].text.as_bytes();
        let common = |(row, from): (&Row, &usize)| {
            row.text.as_bytes()[*from..].iter().rev().zip(first.iter().rev()).take_while(|(a, b)| a == b).count()
        };
        let longest = self.rows.iter().zip(read).map(common).min().unwrap_or(0);
        let is_cut = |length: &usize| self.rows.iter().all(|row| row.is_between_words(row.text.len() - length));
        let follows_group = |length: &usize| first[..first.len() - length].contains(&b')');
        let mut lengths = (0..=longest).rev().filter(is_cut);
        let earliest = lengths.next();
        let later = lengths.filter(follows_group).take(20);
        let lengths = earliest.into_iter().chain(later).chain([0]);
        lengths.map(|length| self.rows.iter().map(|row| row.text.len() - length).collect()).collect()
    }

    fn push_hole(&self, written: &mut String, column: usize, is_regex: bool) {
        if self.syntax == Syntax::Pattern && written.ends_with('$') {
            // `$${` would be a literal `${`.
            let last = tokens::tokens(written, Syntax::Pattern).last().unwrap_or_default().to_owned();
            written.truncate(written.len() - last.len());
            *written += if last == "$" { "(?:$)" } else { "[$]" };
        }
        let value = placeholder(column);
        template::push_hole(written, if is_regex { Formula::Apply(Form::Call("regex"), vec![value]) } else { value });
    }
}

fn pieces<'t>(rows: &'t [Row], from: &'t [usize], to: &'t [usize]) -> impl Iterator<Item = (usize, &'t str)> {
    rows.iter().zip(from.iter().zip(to)).map(|(row, (from, to))| (row.number, &row.text[*from..*to]))
}
