//! The tokenizer for Tcl's advanced regular expressions.

use super::{Item, Node, POSIX_CLASSES, Repeat};

const MAX_NESTING: usize = 40;
const MAX_LENGTH: usize = 100_000;

/// What a placeholder character in a pattern stands for.
pub struct Insert {
    /// The scenario expression that gives it, unless only its text will do.
    pub expr: Option<String>,
    /// Its text as a Tcl regex, where that is known when importing.
    pub regex: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Regex {
    pub(super) nodes: Vec<Node>,
    pub ignore_case: bool,
    pub groups: usize,
}

type Result<T> = std::result::Result<T, String>;

pub fn parse(pattern: &str, inserts: &dyn Fn(char) -> Option<Insert>) -> Result<Regex> {
    if pattern.len() > MAX_LENGTH {
        return Err("a pattern is too long".into());
    }
    let body = pattern.strip_prefix("(?i)");
    let mut parser = Parser { rest: body.unwrap_or(pattern).chars().rev().collect(), inserts, groups: 0 };
    let mut branches = parser.branches(0)?;
    if !parser.rest.is_empty() {
        return Err("a pattern has unbalanced parentheses".into());
    }
    let nodes = if branches.len() == 1 { branches.remove(0) } else { vec![Node::either(branches)] };
    Ok(Regex { nodes, ignore_case: body.is_some(), groups: parser.groups })
}

struct Parser<'a> {
    /// Reversed, so that a placeholder's text can be pushed in its place.
    rest: Vec<char>,
    inserts: &'a dyn Fn(char) -> Option<Insert>,
    groups: usize,
}

impl Parser<'_> {
    fn peek(&self, ahead: usize) -> Option<char> {
        self.rest.iter().rev().nth(ahead).copied()
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = text.chars().enumerate().all(|(i, c)| self.peek(i) == Some(c));
        if found {
            self.rest.truncate(self.rest.len() - text.len());
        }
        found
    }

    /// The next character, where no `${...}` could stand: a placeholder gives way to its text.
    fn next_plain(&mut self) -> Result<char> {
        loop {
            let c = self.rest.pop().ok_or("a pattern ends inside a bracket or an escape")?;
            match (self.inserts)(c) {
                Some(insert) => self.spell_out(insert)?,
                None => return Ok(c),
            }
        }
    }

    fn spell_out(&mut self, insert: Insert) -> Result<()> {
        let text = insert.regex.ok_or("a value from a reply is used as regex syntax")?;
        self.rest.extend(text.chars().rev());
        Ok(())
    }

    fn branches(&mut self, depth: usize) -> Result<Vec<Vec<Node>>> {
        if depth > MAX_NESTING {
            return Err("a pattern is nested too deeply".into());
        }
        let (mut branches, mut nodes) = (Vec::new(), Vec::new());
        while let Some(c) = self.rest.pop_if(|c| *c != ')') {
            if c == '|' {
                branches.push(std::mem::take(&mut nodes));
            } else if let Some(repeat) = self.quantifier(c)? {
                match nodes.pop() {
                    Some(node @ (Node::Char(_) | Node::Any | Node::Set { .. } | Node::Group { .. })) => {
                        nodes.push(Node::Repeat(Box::new(Repeat { node, ..repeat })));
                    }
                    _ => return Err("a pattern has a quantifier with nothing to repeat".into()),
                }
            } else {
                nodes.extend(self.atom(c, depth)?);
            }
        }
        branches.push(nodes);
        Ok(branches)
    }

    /// A brace opens a bound only before a digit; elsewhere Tcl takes it literally.
    fn opens_bound(&self, next: Option<char>) -> bool {
        next.is_some_and(|c| match (self.inserts)(c) {
            Some(insert) => insert.regex.is_some_and(|text| text.starts_with(|c: char| c.is_ascii_digit())),
            None => c.is_ascii_digit(),
        })
    }

    fn quantifier(&mut self, c: char) -> Result<Option<Repeat>> {
        let mut count = None;
        let (min, max) = match c {
            '*' => (0, None),
            '+' => (1, None),
            '?' => (0, Some(1)),
            '{' if self.opens_bound(self.peek(0)) => {
                if self.peek(1) == Some('}') {
                    count = self.peek(0).and_then(self.inserts).and_then(|insert| insert.expr);
                }
                self.bound()?
            }
            _ => return Ok(None),
        };
        Ok(Some(Repeat { node: Node::Any, min, max, lazy: self.eat("?"), count }))
    }

    fn bound(&mut self) -> Result<(u32, Option<u32>)> {
        let mut text = String::new();
        while !self.eat("}") {
            text.push(self.next_plain()?);
        }
        let number = |text: &str| text.parse::<u8>().map(u32::from).map_err(|_| "a pattern has a bad {m,n} bound");
        let (low, high) = text.split_once(',').unwrap_or((&text, &text));
        let (min, max) = (number(low)?, if high.is_empty() { None } else { Some(number(high)?) });
        if max.is_some_and(|max| max < min) {
            return Err("a pattern has a bad {m,n} bound".into());
        }
        Ok((min, max))
    }

    fn atom(&mut self, c: char, depth: usize) -> Result<Option<Node>> {
        Ok(Some(match c {
            '.' => Node::Any,
            '^' => Node::Start,
            '$' => Node::End,
            '[' if self.eat("[:<:]]") => Node::Boundary(r"\b{start}"),
            '[' if self.eat("[:>:]]") => Node::Boundary(r"\b{end}"),
            '[' => self.set()?,
            '(' => self.group(depth)?,
            '\\' => self.escape()?,
            _ => match (self.inserts)(c) {
                Some(insert) => return self.hole(c, insert),
                None => Node::Char(c),
            },
        }))
    }

    fn hole(&mut self, mark: char, insert: Insert) -> Result<Option<Node>> {
        // Tcl pastes the text in, so a quantifier after it binds to its last atom alone.
        let quantified = matches!(self.peek(0), Some('*' | '+' | '?'))
            || (self.peek(0) == Some('{') && self.opens_bound(self.peek(1)));
        match insert {
            Insert { expr: Some(expr), regex } if !quantified => {
                let nodes = regex.map(|text| parse(&text, &|_| None)).transpose()?.map(|regex| regex.nodes);
                Ok(Some(Node::Hole { expr, mark, nodes }))
            }
            insert => self.spell_out(insert).map(|()| None),
        }
    }

    fn group(&mut self, depth: usize) -> Result<Node> {
        if self.eat("?=\r\n)") || self.eat("?=\\r\\n)") {
            return Ok(Node::LineEnd);
        }
        if self.eat("?=") || self.eat("?!") {
            return Err("a pattern uses look-ahead".into());
        }
        let capture = (!self.eat("?:")).then(|| {
            self.groups += 1;
            self.groups
        });
        let branches = self.branches(depth + 1)?;
        if !self.eat(")") {
            return Err("a pattern has unbalanced parentheses".into());
        }
        Ok(Node::Group { capture, branches })
    }

    fn escape(&mut self) -> Result<Node> {
        let c = self.next_plain()?;
        Ok(match c {
            'd' | 's' | 'w' | 'D' | 'S' | 'W' => {
                Node::Set { negated: c.is_ascii_uppercase(), items: vec![Item::Shorthand(c.to_ascii_lowercase())] }
            }
            'A' => Node::Start,
            'Z' => Node::End,
            'm' => Node::Boundary(r"\b{start}"),
            'M' => Node::Boundary(r"\b{end}"),
            'y' => Node::Boundary(r"\b"),
            'Y' => Node::Boundary(r"\B"),
            'a' => Node::Char('\x07'),
            'b' => Node::Char('\x08'),
            'B' => Node::Char('\\'),
            'e' => Node::Char('\x1b'),
            'f' => Node::Char('\x0c'),
            'n' => Node::Char('\n'),
            'r' => Node::Char('\r'),
            't' => Node::Char('\t'),
            'v' => Node::Char('\x0b'),
            'x' => self.code(16, 2)?,
            'u' => self.code(16, 4)?,
            '1'..='9' if !self.peek(0).is_some_and(|next| next.is_digit(8)) => {
                return Err("a pattern uses a back-reference".into());
            }
            '0'..='7' => {
                self.rest.push(c);
                self.code(8, 3)?
            }
            _ if c.is_ascii_alphanumeric() => return Err(format!("a pattern has the unknown escape \\{c}")),
            _ => Node::Char(c),
        })
    }

    fn code(&mut self, radix: u32, most: usize) -> Result<Node> {
        let digits: String = (0..most).map_while(|_| self.rest.pop_if(|c| c.is_digit(radix))).collect();
        let c = u32::from_str_radix(&digits, radix).ok().and_then(char::from_u32);
        Ok(Node::Char(c.ok_or("a pattern has a bad character code")?))
    }

    fn set(&mut self) -> Result<Node> {
        let negated = self.eat("^");
        let mut items = Vec::new();
        while items.is_empty() || !self.eat("]") {
            let mut item = self.set_item()?;
            if self.peek(1) != Some(']') && self.eat("-") {
                item = match (item, self.set_item()?) {
                    (Item::Range(low, _), Item::Range(high, _)) if low <= high => Item::Range(low, high),
                    _ => return Err("a pattern has a bad character range".into()),
                };
            }
            items.push(item);
        }
        Ok(match items[..] {
            // Scripts escape parentheses in this way too, as in MI's prompt.
            [Item::Range(only @ ('(' | ')' | ' '), high)] if only == high && !negated => Node::Char(only),
            _ => Node::Set { negated, items },
        })
    }

    fn set_item(&mut self) -> Result<Item> {
        match self.next_plain()? {
            '[' if matches!(self.peek(0), Some(':' | '.' | '=')) => POSIX_CLASSES
                .iter()
                .find(|(name, _)| self.eat(&format!(":{name}:]")))
                .map(|(name, _)| Item::Posix(name))
                .ok_or_else(|| "a pattern has an unknown character class".into()),
            '\\' => match self.escape()? {
                Node::Char(c) => Ok(Item::Range(c, c)),
                Node::Set { negated: false, items } => Ok(items[0]),
                _ => Err("a pattern has a bad escape inside brackets".into()),
            },
            c => Ok(Item::Range(c, c)),
        }
    }
}
