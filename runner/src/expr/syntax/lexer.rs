//! Splits an expression into tokens.

use crate::expr::error::{Result, describe, invalid};
use minijinja::{Environment, Value};

/// A symbol comes before any shorter one that it starts with.
const SYMBOLS: [&str; 25] = [
    "//", "**", "==", "!=", "<=", ">=", "+", "-", "*", "/", "%", "~", "<", ">", "=", "|", ".", ",", ":", "(", ")", "[",
    "]", "{", "}",
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TokenKind {
    /// A name or a keyword.
    Word,
    Number,
    String,
    Symbol,
    End,
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub kind: TokenKind,
    /// As written, so a string has its quotes.
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    /// The value of a number or a string. minijinja reads escapes, radixes and exponents.
    pub fn literal(&self) -> Result<Value> {
        if self.kind == TokenKind::String && !self.text.contains('\\') {
            return Ok(Value::from(&self.text[1..self.text.len() - 1]));
        }
        if let Ok(number) = self.text.parse::<u64>() {
            return Ok(Value::from(number));
        }
        let value = Environment::empty().compile_expression(self.text).and_then(|literal| literal.eval(()));
        value.map_err(|error| invalid(format!("cannot read `{}`: {}", self.text, describe(&error))))
    }
}

/// The last token is always `End`.
pub fn tokenize(text: &str) -> Result<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    let mut start = 0;
    loop {
        let rest = text[start..].trim_ascii_start();
        start = text.len() - rest.len();
        let token = |kind, length: usize| Token { kind, text: &rest[..length], start };
        let token = match rest.chars().next() {
            None => token(TokenKind::End, 0),
            Some('a'..='z' | 'A'..='Z' | '_') => token(TokenKind::Word, word_length(rest)),
            Some('0'..='9') => token(TokenKind::Number, number_length(rest, text[..start].ends_with('.'))),
            Some('\'' | '"') => token(TokenKind::String, string_length(rest)?),
            Some(_) => token(TokenKind::Symbol, symbol_length(rest)?),
        };
        tokens.push(token);
        if token.kind == TokenKind::End {
            return Ok(tokens);
        }
        start += token.text.len();
    }
}

fn word_length(text: &str) -> usize {
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

/// After a dot a number is an index and has no fraction: `rows.0.1` is `rows[0][1]`.
fn number_length(text: &str, after_dot: bool) -> usize {
    let digits_from =
        |start: usize, radix: u32| start + text[start..].chars().take_while(|c| c.is_digit(radix) || *c == '_').count();
    match text.get(..2) {
        Some("0x" | "0X") => return digits_from(2, 16),
        Some("0b" | "0B" | "0o" | "0O") => return digits_from(2, 10),
        _ => {}
    }
    let mut end = digits_from(0, 10);
    if let Some(fraction) = text[end..].strip_prefix('.') {
        let is_field = fraction.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && !is_exponent(fraction);
        if !after_dot && !is_field {
            end = digits_from(end + 1, 10);
        }
    }
    if is_exponent(&text[end..]) {
        end = digits_from(end + 2, 10);
    }
    end
}

fn is_exponent(text: &str) -> bool {
    matches!(text.as_bytes(), [b'e' | b'E', b'+' | b'-' | b'0'..=b'9', ..])
}

fn string_length(text: &str) -> Result<usize> {
    let bytes = text.as_bytes();
    let mut at = 1;
    while let Some(&byte) = bytes.get(at) {
        if byte == bytes[0] {
            return Ok(at + 1);
        }
        at += if byte == b'\\' { 2 } else { 1 };
    }
    Err(invalid("a string has no closing quote"))
}

fn symbol_length(text: &str) -> Result<usize> {
    if let Some(symbol) = SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)) {
        return Ok(symbol.len());
    }
    let character: String = text.chars().take(1).collect();
    let advice = match character.as_str() {
        "&" => "; write `and` for `&&`",
        "!" => "; write `not`",
        "?" => "; write `a if condition else b`",
        _ => "",
    };
    Err(invalid(format!("unexpected character `{character}`{advice}")))
}
