//! Scripts: commands, words and the substitutions inside words.

use std::rc::Rc;

use super::{MAX_NESTING, unescape};

#[derive(Debug, Default)]
pub struct Script {
    pub commands: Vec<Command>,
    /// Comments after the last command.
    pub comments: Vec<String>,
}

#[derive(Debug)]
pub struct Command {
    /// The comment lines above the command; an empty one stands for a blank line.
    pub comments: Vec<String>,
    pub words: Vec<Word>,
    pub line: usize,
    pub source: String,
}

#[derive(Debug)]
pub struct Word {
    pub pieces: Vec<Piece>,
    /// The text between the braces of a braced word, with its line breaks as written.
    pub braced: Option<Rc<str>>,
    /// The word began with `{*}`.
    pub expand: bool,
    pub line: usize,
}

#[derive(Debug)]
pub enum Piece {
    Text(String),
    Variable { name: String, index: Option<Vec<Piece>> },
    Script(Script),
}

impl Word {
    /// Its text, if it has no substitution.
    pub fn plain(&self) -> Option<&str> {
        match &self.pieces[..] {
            [] => Some(""),
            [Piece::Text(text)] => Some(text),
            _ => None,
        }
    }
}

impl Command {
    /// Empty if the name is computed.
    pub fn name(&self) -> &str {
        self.words.first().and_then(Word::plain).unwrap_or_default()
    }
}

#[derive(Debug, PartialEq)]
pub struct SyntaxError {
    pub line: usize,
    pub message: &'static str,
}

type Result<T> = std::result::Result<T, SyntaxError>;

pub fn parse(text: &str, first_line: usize) -> Result<Script> {
    Parser::new(text, first_line).script(false)
}

/// Parses words with no command structure, as the arms of `expect` and `switch` are written.
pub fn words(text: &str, first_line: usize) -> Result<Vec<Word>> {
    let commands = parse(text, first_line)?.commands;
    Ok(commands.into_iter().flat_map(|command| command.words).collect())
}

/// Parses the argument of `subst`. The characters in `plain` start no substitution.
pub fn substitutions(text: &str, line: usize, plain: &str) -> Result<Vec<Piece>> {
    let (mut parser, mut pieces) = (Parser::new(text, line), Vec::new());
    while !parser.rest.is_empty() {
        pieces.extend(parser.pieces(|rest| rest.starts_with(|c| plain.contains(c)))?);
        pieces.push(Piece::Text(parser.take_while(|c| plain.contains(c)).into()));
    }
    Ok(pieces)
}

pub(super) struct Parser<'a> {
    pub rest: &'a str,
    line: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, line: usize) -> Self {
        Parser { rest: text, line, depth: 0 }
    }

    pub fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    pub fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.line += taken.bytes().filter(|&b| b == b'\n').count();
        self.rest = rest;
        taken
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        let found = self.rest.starts_with(prefix);
        if found {
            self.take(prefix.len());
        }
        found
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()))
    }

    pub fn error<T>(&self, message: &'static str) -> Result<T> {
        Err(SyntaxError { line: self.line, message })
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return self.error("nested too deeply");
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn skip_blanks(&mut self) {
        while !self.take_while(|c| c != '\n' && c.is_ascii_whitespace()).is_empty() || self.eat("\\\n") {}
    }

    fn script(&mut self, bracketed: bool) -> Result<Script> {
        let opened = self.line;
        let mut script = Script::default();
        loop {
            self.skip_blanks();
            match self.peek() {
                None if bracketed => return Err(SyntaxError { line: opened, message: "missing close-bracket" }),
                None => return Ok(script),
                Some(']') if bracketed => {
                    self.take(1);
                    return Ok(script);
                }
                Some('\n' | ';') => {
                    if self.take(1) == "\n" && script.comments.last().is_some_and(|last| !last.is_empty()) {
                        script.comments.push(String::new());
                    }
                }
                Some('#') => self.comment(&mut script.comments),
                Some(_) => {
                    let comments = std::mem::take(&mut script.comments);
                    script.commands.push(self.command(comments, bracketed)?);
                }
            }
        }
    }

    fn comment(&mut self, comments: &mut Vec<String>) {
        loop {
            let line = self.take_while(|c| c != '\n');
            let text = line.trim();
            comments.push(if text.starts_with('#') { text.to_owned() } else { format!("# {text}") });
            let backslashes = line.len() - line.trim_end_matches('\\').len();
            if !self.eat("\n") || backslashes.is_multiple_of(2) {
                return;
            }
        }
    }

    fn command(&mut self, comments: Vec<String>, bracketed: bool) -> Result<Command> {
        let (start, line) = (self.rest, self.line);
        let mut words = Vec::new();
        while self.peek().is_some_and(|c| !(c == '\n' || c == ';' || (bracketed && c == ']'))) {
            words.push(self.word(bracketed)?);
            self.skip_blanks();
        }
        let source = start[..start.len() - self.rest.len()].trim_end().to_owned();
        Ok(Command { comments, words, line, source })
    }

    fn word(&mut self, bracketed: bool) -> Result<Word> {
        let at_end = |rest: &str| {
            rest.is_empty()
                || rest.starts_with("\\\n")
                || rest.starts_with(|c: char| c.is_ascii_whitespace() || c == ';' || (bracketed && c == ']'))
        };
        let line = self.line;
        let expand = self.rest.strip_prefix("{*}").is_some_and(|rest| !at_end(rest)) && self.eat("{*}");
        let mut braced = None;
        let pieces = match self.peek() {
            Some('{') => {
                let text = self.braced()?;
                braced = Some(text.into());
                vec![Piece::Text(join_lines(text))]
            }
            Some('"') => self.quoted()?,
            _ => self.pieces(at_end)?,
        };
        if !at_end(self.rest) {
            return self.error("extra characters after a closing brace or quote");
        }
        Ok(Word { pieces, braced, expand, line })
    }

    pub fn braced(&mut self) -> Result<&'a str> {
        match closing_brace(self.rest) {
            Some(end) => Ok(&self.take(end + 1)[1..end]),
            None => self.error("missing close-brace"),
        }
    }

    pub fn quoted(&mut self) -> Result<Vec<Piece>> {
        let line = self.line;
        self.take(1);
        let pieces = self.pieces(|rest| rest.starts_with('"'))?;
        if !self.eat("\"") {
            return Err(SyntaxError { line, message: "missing close-quote" });
        }
        Ok(pieces)
    }

    fn pieces(&mut self, at_end: impl Fn(&str) -> bool) -> Result<Vec<Piece>> {
        let mut pieces = Vec::new();
        while !self.rest.is_empty() && !at_end(self.rest) {
            // Most text is plain, and no word ends inside a run of letters.
            let letters = self.rest.bytes().take_while(u8::is_ascii_alphanumeric).count();
            let piece = if letters > 0 { Piece::Text(self.take(letters).into()) } else { self.piece()? };
            match (piece, pieces.last_mut()) {
                (Piece::Text(more), Some(Piece::Text(text))) => text.push_str(&more),
                (piece, _) => pieces.push(piece),
            }
        }
        Ok(pieces)
    }

    /// One substitution, or one plain character.
    pub fn piece(&mut self) -> Result<Piece> {
        if self.eat("[") {
            self.nested(|parser| parser.script(true)).map(Piece::Script)
        } else if self.eat("$") {
            self.variable()
        } else if self.eat("\\") {
            let (c, used) = unescape(self.rest);
            self.take(used);
            Ok(Piece::Text(c.into()))
        } else {
            Ok(Piece::Text(self.take(self.peek().map_or(0, char::len_utf8)).into()))
        }
    }

    fn variable(&mut self) -> Result<Piece> {
        if self.eat("{") {
            let name = self.take_while(|c| c != '}').to_owned();
            if !self.eat("}") {
                return self.error("missing close-brace for a variable name");
            }
            return Ok(Piece::Variable { name, index: None });
        }
        let mut name = String::new();
        loop {
            name += self.take_while(|c| c.is_ascii_alphanumeric() || c == '_');
            if !self.eat("::") {
                break;
            }
            name += "::";
        }
        if name.is_empty() {
            return Ok(Piece::Text("$".into()));
        }
        let mut index = None;
        if self.eat("(") {
            index = Some(self.nested(|parser| parser.pieces(|rest| rest.starts_with(')')))?);
            if !self.eat(")") {
                return self.error("missing )");
            }
        }
        Ok(Piece::Variable { name, index })
    }
}

/// Where the brace that opens `text` is closed.
pub(super) fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 0usize;
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'{' => depth += 1,
            b'}' if depth <= 1 => return Some(at),
            b'}' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Backslash-newline is the one substitution that Tcl makes inside braces.
fn join_lines(mut text: &str) -> String {
    let mut joined = String::with_capacity(text.len());
    while let Some((before, after)) = text.split_once('\\') {
        joined += before;
        let (_, used) = unescape(after);
        if after.starts_with('\n') {
            joined.push(' ');
        } else {
            joined.push('\\');
            joined += &after[..used];
        }
        text = &after[used..];
    }
    joined + text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_know_their_lines_and_comments() {
        let script = parse("# one\n\n# two\na \\\n  {b\nc}; d\n# end", 1).unwrap();
        let [first, second] = &script.commands[..] else { panic!("{script:?}") };
        assert_eq!(first.comments, ["# one", "", "# two"]);
        assert_eq!((first.line, first.words[1].line, second.line), (4, 5, 6));
        assert_eq!(script.comments, ["# end"]);
    }

    #[test]
    fn an_unclosed_word_is_reported_where_it_opens() {
        for (text, message) in
            [("{", "missing close-brace"), ("\"", "missing close-quote"), ("[", "missing close-bracket")]
        {
            let error = parse(&format!("a\nb {text}c\n\nd"), 1).unwrap_err();
            assert_eq!(error, SyntaxError { line: 2, message });
        }
    }

    #[test]
    fn deep_nesting_is_refused() {
        assert_eq!(parse(&"[".repeat(100_000), 1).unwrap_err().message, "nested too deeply");
    }
}
