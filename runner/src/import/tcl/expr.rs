//! The language of `expr`, `if` and `while`.

use super::script::{Parser, Piece, SyntaxError};

#[derive(Debug)]
pub enum Expr {
    Operand(Vec<Piece>),
    Unary(char, Box<Expr>),
    /// Operators of falling precedence, applied from the left.
    Chain(Box<Expr>, Vec<(&'static str, Expr)>),
    Conditional(Box<[Expr; 3]>),
    Function(String, Vec<Expr>),
}

/// With their precedence; an operator comes before any other that is its prefix.
#[rustfmt::skip]
const OPERATORS: [(&str, u8); 23] = [
    ("**", 12), ("*", 11), ("/", 11), ("%", 11), ("+", 10), ("-", 10), ("<<", 9), (">>", 9), ("<=", 8), (">=", 8),
    ("<", 8), (">", 8), ("==", 7), ("!=", 7), ("eq", 7), ("ne", 7), ("in", 7), ("ni", 7), ("&&", 2), ("||", 1),
    ("&", 5), ("^", 4), ("|", 3),
];

type Result<T> = std::result::Result<T, SyntaxError>;

pub fn parse(text: &str, line: usize) -> Result<Expr> {
    let mut parser = Parser::new(text, line);
    let expr = parser.conditional()?;
    if !parser.rest.is_empty() {
        return parser.error("extra text after an expression");
    }
    Ok(expr)
}

impl Parser<'_> {
    fn skip_space(&mut self) {
        while !self.take_while(char::is_whitespace).is_empty() || self.eat("\\\n") {}
    }

    fn conditional(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            let test = parser.chain(0)?;
            if !parser.eat("?") {
                return Ok(test);
            }
            let yes = parser.conditional()?;
            if !parser.eat(":") {
                return parser.error("missing : in an expression");
            }
            Ok(Expr::Conditional(Box::new([test, yes, parser.conditional()?])))
        })
    }

    fn chain(&mut self, above: u8) -> Result<Expr> {
        let first = self.unary()?;
        let mut rest = Vec::new();
        loop {
            self.skip_space();
            match OPERATORS.iter().find(|(operator, _)| self.rest.starts_with(operator)) {
                Some(&(operator, precedence)) if precedence > above => {
                    self.take(operator.len());
                    let right_associative = u8::from(operator == "**");
                    rest.push((operator, self.nested(|parser| parser.chain(precedence - right_associative))?));
                }
                _ if rest.is_empty() => return Ok(first),
                _ => return Ok(Expr::Chain(Box::new(first), rest)),
            }
        }
    }

    fn unary(&mut self) -> Result<Expr> {
        self.skip_space();
        match self.peek() {
            Some(operator @ ('!' | '-' | '+' | '~')) => {
                self.take(1);
                Ok(Expr::Unary(operator, Box::new(self.nested(Self::unary)?)))
            }
            Some('(') => {
                self.take(1);
                let inner = self.conditional()?;
                self.close(inner)
            }
            Some('"') => self.quoted().map(Expr::Operand),
            Some('{') => Ok(Expr::Operand(vec![Piece::Text(self.braced()?.into())])),
            Some('$' | '[') => Ok(Expr::Operand(vec![self.piece()?])),
            _ => self.bare_word(),
        }
    }

    fn bare_word(&mut self) -> Result<Expr> {
        let word = self.take_while(|c| c.is_ascii_alphanumeric() || c == '.' || c == '_' || !c.is_ascii());
        if word.is_empty() {
            return self.error("missing operand in an expression");
        }
        self.skip_space();
        if !self.eat("(") {
            return Ok(Expr::Operand(vec![Piece::Text(word.into())]));
        }
        let mut arguments = vec![self.conditional()?];
        while self.eat(",") {
            arguments.push(self.conditional()?);
        }
        self.close(Expr::Function(word.into(), arguments))
    }

    fn close(&mut self, expr: Expr) -> Result<Expr> {
        if self.eat(")") { Ok(expr) } else { self.error("missing ) in an expression") }
    }
}
