//! A preprocessed file as tokens: finding things in it, and editing it.

use std::ops::Range;

use super::tokens::{Token, tokenize};

/// A line marker for generated code that is to have no line of the user's.
pub(super) const GENERATED_FILE: &[u8] = b"\n# 1 \"<kernel launch>\" 3\n";

pub(super) struct Unit<'a> {
    source: &'a [u8],
    pub tokens: Vec<Token<'a>>,
    /// Byte ranges, and what replaces them. Insertions at one place keep their order.
    edits: Vec<(Range<usize>, Vec<u8>)>,
}

impl<'a> Unit<'a> {
    pub fn new(source: &'a [u8]) -> Self {
        Self { source, tokens: tokenize(source), edits: Vec::new() }
    }

    pub fn edited(mut self) -> Vec<u8> {
        self.edits.sort_by_key(|(range, _)| (range.start, range.end));
        let mut output = Vec::with_capacity(self.source.len());
        let mut copied = 0;
        for (range, replacement) in self.edits {
            output.extend(&self.source[copied..range.start.max(copied)]);
            output.extend(replacement);
            copied = range.end.max(copied);
        }
        output.extend(&self.source[copied..]);
        output
    }

    pub fn insert_before(&mut self, index: usize, text: &[u8]) {
        let start = self.tokens[index].start;
        self.edits.push((start..start, text.to_vec()));
    }

    pub fn insert_after(&mut self, index: usize, text: &[u8]) {
        let end = self.tokens[index].end();
        self.edits.push((end..end, text.to_vec()));
    }

    /// Puts a declaration after this token, on no line of the user's.
    pub fn declare_after(&mut self, index: usize, declaration: &[u8]) {
        self.insert_after(index, &[GENERATED_FILE, declaration, &self.resume_at(index)].concat());
    }

    /// Keeps the lines and columns of what follows.
    pub fn erase(&mut self, tokens: Range<usize>) {
        for index in tokens {
            self.replace(index..index + 1, &b" ".repeat(self.text(index).len()));
        }
    }

    /// Has the compiler report an error on this token's line.
    pub fn refuse(&mut self, index: usize, message: &str) {
        let error = [&self.resume_at(index), format!("static_assert(false, \"{message}\");\n").as_bytes()].concat();
        self.edits.push((self.source.len()..self.source.len(), error));
    }

    pub fn has(&self, mut tokens: Range<usize>, words: &[&str]) -> bool {
        tokens.any(|index| self.is_one_of(index, words))
    }

    pub fn is_one_of(&self, index: usize, words: &[&str]) -> bool {
        words.iter().any(|word| word.as_bytes() == self.text(index))
    }

    /// Skips `<...>` at `open` if what follows it shows that it was no pair of comparisons.
    pub fn after_template_arguments(&self, open: usize, limit: usize) -> Option<usize> {
        if self.text(open) != b"<" {
            return None;
        }
        let (mut at, mut depth) = (open, 0);
        while at < limit {
            depth += i32::from(self.text(at) == b"<") - i32::from(self.text(at) == b">");
            at = self.after_group(at)?;
            if depth == 0 {
                return matches!(self.text(at), b"(" | b"{" | b":" | b"," | b")").then_some(at);
            }
        }
        None
    }

    pub fn replace(&mut self, tokens: Range<usize>, text: &[u8]) {
        let bytes = self.tokens[tokens.start].start..self.tokens[tokens.end - 1].end();
        self.edits.push((bytes, text.to_vec()));
    }

    /// A line marker that returns to the place of this token.
    pub fn resume_at(&self, index: usize) -> Vec<u8> {
        let token = &self.tokens[index];
        let flags: &[u8] = if token.in_system_header { b" 3" } else { b"" };
        let line = format!("\n# {} ", token.line);
        [line.as_bytes(), token.file, flags, b"\n"].concat()
    }

    /// These tokens on one line.
    pub fn join(&self, range: Range<usize>) -> Vec<u8> {
        let mut text = Vec::new();
        for at in range.clone() {
            if at > range.start && self.tokens[at - 1].end() < self.tokens[at].start {
                text.push(b' ');
            }
            text.extend(self.text(at));
        }
        text
    }

    /// Empty past either end.
    pub fn text(&self, index: usize) -> &'a [u8] {
        self.tokens.get(index).map_or(b"", |token| token.text)
    }

    pub fn is_name(&self, index: usize) -> bool {
        let keywords = ["operator", "if", "else", "for", "while", "do", "return", "constexpr"];
        self.tokens.get(index).is_some_and(Token::is_word) && !keywords.map(str::as_bytes).contains(&self.text(index))
    }

    pub fn is_triple(&self, index: usize, sign: &[u8]) -> bool {
        (index..index + 3).all(|at| self.text(at) == sign)
            && self.tokens[index + 2].start == self.tokens[index].start + 2
    }

    pub fn statement_start(&self, index: usize) -> usize {
        (0..index).rfind(|&at| matches!(self.text(at), b";" | b"{" | b"}")).map_or(0, |at| at + 1)
    }

    /// The first of these words from `at` on, without leaving the brackets that `at` is in.
    pub fn next_outside_brackets(&self, mut at: usize, words: &[&str]) -> Option<usize> {
        while !self.is_one_of(at, words) {
            if nesting(self.text(at)) < 0 {
                return None;
            }
            at = self.after_group(at)?;
        }
        Some(at)
    }

    /// The token after this one, or after the brackets that it opens.
    pub fn after_group(&self, start: usize) -> Option<usize> {
        let mut depth = 0;
        for at in start..self.tokens.len() {
            depth += nesting(self.text(at));
            if depth <= 0 {
                return Some(at + 1);
            }
        }
        None
    }

    /// The bracket that `close` matches. Angle brackets count only outside the other kinds.
    pub fn opening(&self, close: usize) -> Option<usize> {
        let (mut depth, mut angles) = (0, 0);
        for at in (0..=close).rev() {
            depth -= nesting(self.text(at));
            match (depth, self.text(at)) {
                (..0, _) | (0, b";") => return None,
                (0, b">") => angles += 1,
                (0, b"<") => angles -= 1,
                _ => {}
            }
            if depth == 0 && angles == 0 {
                return Some(at);
            }
        }
        None
    }
}

fn nesting(token: &[u8]) -> i32 {
    match token {
        b"(" | b"[" | b"{" => 1,
        b")" | b"]" | b"}" => -1,
        _ => 0,
    }
}
