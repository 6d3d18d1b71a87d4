//! A recursive descent parser for Jinja's expressions. The rules run from the loosest to the tightest.

use super::lexer::{Token, TokenKind, tokenize};
use super::tree::{
    Argument, ArgumentKind, Branch, Call, Comparison, Entry, Kind, Link, LinkKind, Node, Operand, Operator, Slice,
};
use crate::expr::error::{Result, invalid};
use minijinja::{Error, Value};

const MAX_LENGTH: usize = 4096;
/// As deep as minijinja lets brackets go.
pub const MAX_NESTING: usize = 75;

pub fn parse(text: &str) -> Result<Node> {
    if text.len() > MAX_LENGTH {
        return Err(invalid(format!("an expression may be at most {MAX_LENGTH} bytes long")));
    }
    let mut parser = Parser { tokens: tokenize(text)?, next: 0, end: 0, nesting: 0 };
    let tree = parser.expression()?;
    if parser.peek().kind != TokenKind::End {
        return Err(parser.unexpected("the end of the expression"));
    }
    Ok(tree)
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    /// Where the last token that was taken ends.
    end: usize,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn expression(&mut self) -> Result<Node> {
        self.nested(Self::conditional)
    }

    fn conditional(&mut self) -> Result<Node> {
        let start = self.peek().start;
        let first = self.or()?;
        self.branches(start, first)
    }

    /// Any `if ... else ...` after `value`.
    fn branches(&mut self, start: usize, mut value: Node) -> Result<Node> {
        let mut branches = Vec::new();
        while self.take("if") {
            let condition = self.or()?;
            if self.take("else") {
                branches.push(Branch { value, condition });
                value = self.or()?;
            } else {
                // Without an `else` it is complete, and may be the value of a further `if`.
                let start = value.span.start;
                let alone = self.node(start, Kind::If { branches: vec![Branch { value, condition }], otherwise: None });
                value = self.nested(|parser| parser.branches(start, alone))?;
            }
        }
        if branches.is_empty() {
            return Ok(value);
        }
        Ok(self.node(start, Kind::If { branches, otherwise: Some(Box::new(value)) }))
    }

    fn or(&mut self) -> Result<Node> {
        self.joined_by("or", Self::and, Kind::Or)
    }

    fn and(&mut self) -> Result<Node> {
        self.joined_by("and", Self::not, Kind::And)
    }

    fn joined_by(
        &mut self,
        word: &str,
        rule: fn(&mut Self) -> Result<Node>,
        kind: fn(Vec<Node>) -> Kind,
    ) -> Result<Node> {
        let start = self.peek().start;
        let first = rule(self)?;
        if self.peek().text != word {
            return Ok(first);
        }
        let mut operands = vec![first];
        while self.take(word) {
            operands.push(rule(self)?);
        }
        Ok(self.node(start, kind(operands)))
    }

    fn not(&mut self) -> Result<Node> {
        let start = self.peek().start;
        if !self.take("not") {
            return self.comparison();
        }
        let operand = self.nested(Self::not)?;
        Ok(self.node(start, Kind::Not(Box::new(operand))))
    }

    fn comparison(&mut self) -> Result<Node> {
        let start = self.peek().start;
        let first = self.arithmetic(0)?;
        let mut rest = Vec::new();
        while let Some(operator) = self.comparison_operator()? {
            rest.push(Operand { operator, node: self.arithmetic(0)? });
        }
        if rest.is_empty() {
            return Ok(first);
        }
        Ok(self.node(start, Kind::Compare { first: Box::new(first), rest }))
    }

    fn comparison_operator(&mut self) -> Result<Option<Comparison>> {
        if self.take("not") {
            self.expect("in")?;
            return Ok(Some(Comparison::NotIn));
        }
        let operator = Comparison::from_symbol(self.peek().text);
        if operator.is_some() {
            self.advance();
        }
        Ok(operator)
    }

    /// `level` is an index into `Operator::BY_PRECEDENCE`.
    fn arithmetic(&mut self, level: usize) -> Result<Node> {
        let Some(operators) = Operator::BY_PRECEDENCE.get(level) else {
            return self.filtered();
        };
        let start = self.peek().start;
        let first = self.arithmetic(level + 1)?;
        let mut rest = Vec::new();
        while let Some(&operator) = operators.iter().find(|operator| operator.symbol() == self.peek().text) {
            self.advance();
            rest.push(Operand { operator, node: self.arithmetic(level + 1)? });
        }
        if rest.is_empty() {
            return Ok(first);
        }
        Ok(self.node(start, Kind::Arithmetic { first: Box::new(first), rest }))
    }

    /// A term with its filters and tests.
    fn filtered(&mut self) -> Result<Node> {
        let start = self.peek().start;
        let subject = self.signed()?;
        let mut links = self.subscripts()?;
        loop {
            let kind = if self.take("|") {
                self.filter()?
            } else if self.take("is") {
                self.test()?
            } else {
                return Ok(self.chain(start, subject, links));
            };
            links.push(Link { kind, end: self.end });
        }
    }

    fn filter(&mut self) -> Result<LinkKind> {
        if self.peek().text == "|" {
            return Err(invalid("unexpected `||`; write `or`"));
        }
        let name = self.word("the name of a filter")?;
        let arguments = if self.take("(") { self.arguments()? } else { Vec::new() };
        Ok(LinkKind::Filter(Call { name, arguments }))
    }

    fn test(&mut self) -> Result<LinkKind> {
        let negated = self.take("not");
        let name = self.word("the name of a test")?;
        let arguments = if self.take("(") {
            self.arguments()?
        } else if starts_bare_argument(self.peek()) {
            vec![Argument { kind: ArgumentKind::Positional, node: self.term()? }]
        } else {
            Vec::new()
        };
        Ok(LinkKind::Test { call: Call { name, arguments }, negated })
    }

    /// A value with its sign and subscripts, but no filter: `-a.b | abs` is `(-(a.b)) | abs`.
    fn term(&mut self) -> Result<Node> {
        let start = self.peek().start;
        let subject = self.signed()?;
        let links = self.subscripts()?;
        Ok(self.chain(start, subject, links))
    }

    fn signed(&mut self) -> Result<Node> {
        let start = self.peek().start;
        if !self.take("-") {
            return self.primary();
        }
        let operand = self.nested(Self::term)?;
        Ok(self.node(start, Kind::Negative(Box::new(operand))))
    }

    fn subscripts(&mut self) -> Result<Vec<Link>> {
        let mut links = Vec::new();
        loop {
            let kind = if self.take(".") {
                self.field()?
            } else if self.take("[") {
                self.index_or_slice()?
            } else if self.peek().text == "(" {
                return Err(invalid("a value has no methods; write a filter or a test, as in `x | split(',')`"));
            } else {
                return Ok(links);
            };
            links.push(Link { kind, end: self.end });
        }
    }

    fn field(&mut self) -> Result<LinkKind> {
        let token = self.peek();
        let key = match token.kind {
            TokenKind::Word => Value::from(token.text),
            TokenKind::Number => token.literal()?,
            _ => return Err(self.unexpected("a field's name or an index")),
        };
        self.advance();
        Ok(LinkKind::Item(self.node(token.start, Kind::Literal(key))))
    }

    fn index_or_slice(&mut self) -> Result<LinkKind> {
        let mut start = None;
        if !self.take(":") {
            let index = self.expression()?;
            if !self.take(":") {
                self.expect("]")?;
                return Ok(LinkKind::Item(index));
            }
            start = Some(index);
        }
        let stop = self.slice_bound()?;
        let step = if self.take(":") { self.slice_bound()? } else { None };
        self.expect("]")?;
        Ok(LinkKind::Slice(Box::new(Slice { start, stop, step })))
    }

    fn slice_bound(&mut self) -> Result<Option<Node>> {
        if matches!(self.peek().text, ":" | "]") { Ok(None) } else { self.expression().map(Some) }
    }

    fn primary(&mut self) -> Result<Node> {
        let token = self.peek();
        let kind = match token.kind {
            TokenKind::Word => self.name()?,
            TokenKind::Number => Kind::Literal(self.advance().literal()?),
            TokenKind::String => self.adjacent_strings()?,
            _ if self.take("(") => self.parenthesized()?,
            _ if self.take("[") => Kind::List(self.separated("]", Self::expression)?),
            _ if self.take("{") => Kind::Table(self.separated("}", Self::entry)?),
            _ => return Err(self.unexpected("a value")),
        };
        Ok(self.node(token.start, kind))
    }

    fn name(&mut self) -> Result<Kind> {
        Ok(match self.advance().text {
            "true" | "True" => Kind::Literal(Value::from(true)),
            "false" | "False" => Kind::Literal(Value::from(false)),
            "none" | "None" => Kind::Literal(Value::from(())),
            name if self.take("(") => Kind::Function(Call { name: name.to_string(), arguments: self.arguments()? }),
            name => Kind::Variable(name.to_string()),
        })
    }

    /// `'a' 'b'` is `'ab'`.
    fn adjacent_strings(&mut self) -> Result<Kind> {
        let mut text = String::new();
        while self.peek().kind == TokenKind::String {
            text += self.advance().literal()?.as_str().unwrap_or_default();
        }
        Ok(Kind::Literal(Value::from(text)))
    }

    fn parenthesized(&mut self) -> Result<Kind> {
        if self.take(")") {
            return Ok(Kind::Tuple(Vec::new()));
        }
        let first = self.expression()?;
        if !self.take(",") {
            self.expect(")")?;
            return Ok(first.kind);
        }
        let mut items = self.separated(")", Self::expression)?;
        items.insert(0, first);
        Ok(Kind::Tuple(items))
    }

    fn entry(&mut self) -> Result<Entry> {
        let key = self.expression()?;
        self.expect(":")?;
        Ok(Entry { key, value: self.expression()? })
    }

    fn arguments(&mut self) -> Result<Vec<Argument>> {
        let arguments = self.separated(")", Self::argument)?;
        let mut after_named = false;
        for argument in &arguments {
            match argument.kind {
                ArgumentKind::Positional if after_named => {
                    return Err(invalid("an argument without a name must come before the named ones"));
                }
                ArgumentKind::Named(_) | ArgumentKind::SpreadTable => after_named = true,
                ArgumentKind::Positional | ArgumentKind::SpreadList => {}
            }
        }
        Ok(arguments)
    }

    fn argument(&mut self) -> Result<Argument> {
        let kind = if self.take("**") {
            ArgumentKind::SpreadTable
        } else if self.take("*") {
            ArgumentKind::SpreadList
        } else if self.peek().kind == TokenKind::Word && self.tokens[self.next + 1].text == "=" {
            let name = self.advance().text.to_string();
            self.advance();
            ArgumentKind::Named(name)
        } else {
            ArgumentKind::Positional
        };
        Ok(Argument { kind, node: self.expression()? })
    }

    /// Items with commas between them, up to and including `closer`. A last comma is allowed.
    fn separated<T>(&mut self, closer: &str, rule: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(closer) {
            items.push(rule(self)?);
            if !self.take(",") && self.peek().text != closer {
                return Err(self.unexpected(&format!("`,` or `{closer}`")));
            }
        }
        Ok(items)
    }

    /// Every recursion goes through here, which keeps both the parser and the tree shallow.
    fn nested(&mut self, rule: impl FnOnce(&mut Self) -> Result<Node>) -> Result<Node> {
        if self.nesting == MAX_NESTING {
            return Err(invalid(format!("an expression may be nested at most {MAX_NESTING} deep")));
        }
        self.nesting += 1;
        let node = rule(self);
        self.nesting -= 1;
        node
    }

    fn node(&self, start: usize, kind: Kind) -> Node {
        Node { kind, span: start..self.end }
    }

    fn chain(&self, start: usize, subject: Node, links: Vec<Link>) -> Node {
        if links.is_empty() { subject } else { self.node(start, Kind::Chain { subject: Box::new(subject), links }) }
    }

    fn peek(&self) -> Token<'a> {
        self.tokens[self.next]
    }

    fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        if token.kind != TokenKind::End {
            self.next += 1;
            self.end = token.start + token.text.len();
        }
        token
    }

    /// Takes the next token if it is this symbol or keyword.
    fn take(&mut self, text: &str) -> bool {
        let is_next = self.peek().text == text;
        if is_next {
            self.advance();
        }
        is_next
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.take(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }

    fn word(&mut self, expected: &str) -> Result<String> {
        if self.peek().kind != TokenKind::Word {
            return Err(self.unexpected(expected));
        }
        Ok(self.advance().text.to_string())
    }

    fn unexpected(&self, expected: &str) -> Error {
        match self.peek().text {
            "" => invalid(format!("unexpected end of input, expected {expected}")),
            "=" => invalid("unexpected `=`; write `==` to compare"),
            found => invalid(format!("unexpected `{found}`, expected {expected}")),
        }
    }
}

/// A test's one argument needs no parentheses, as in `n is divisibleby 3`.
fn starts_bare_argument(token: Token) -> bool {
    match token.kind {
        TokenKind::Word => !matches!(token.text, "and" | "or" | "if" | "else" | "is"),
        TokenKind::Number | TokenKind::String => true,
        TokenKind::Symbol => matches!(token.text, "-" | "[" | "{"),
        TokenKind::End => false,
    }
}
