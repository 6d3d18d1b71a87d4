//! `--define NAME=VALUE`.

use minijinja::Value;
use std::str::FromStr;

#[derive(Debug, Clone)]
pub struct Define {
    pub name: String,
    pub text: String,
    pub value: Value,
}

impl std::fmt::Display for Define {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}={}", self.name, self.text)
    }
}

/// `A=1,B=2`. A comma that no `NAME=` follows is part of the value.
#[derive(Debug, Clone)]
pub struct Defines(pub Vec<Define>);

impl FromStr for Defines {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let mut pairs: Vec<(&str, String)> = Vec::new();
        for piece in text.split(',') {
            match (piece.split_once('=').filter(|(name, _)| is_name(name)), pairs.last_mut()) {
                (Some((name, text)), _) => pairs.push((name, text.to_string())),
                (None, Some((_, text))) => text.extend([",", piece]),
                (None, None) => return Err("expected NAME=VALUE".to_string()),
            }
        }
        let define = |(name, text): (&str, String)| {
            let number = text.parse::<i64>().map(Value::from);
            let value =
                number.or_else(|_| text.parse::<bool>().map(Value::from)).unwrap_or_else(|_| text.as_str().into());
            Define { name: name.to_string(), text, value }
        };
        Ok(Self(pairs.into_iter().map(define).collect()))
    }
}
