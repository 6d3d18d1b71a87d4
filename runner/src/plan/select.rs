//! Which tests a run takes.

use super::test::Test;
use minijinja::Value;
use serde::{Deserialize, Serialize};
use std::str::FromStr;

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Selection {
    /// Take only tests whose names hold one of these
    #[arg(value_name = "FILTER")]
    pub filters: Vec<String>,
    /// Filters and --skip must equal whole names
    #[arg(long)]
    pub exact: bool,
    /// Leave out tests whose names hold this
    #[arg(long, value_name = "TEXT")]
    pub skip: Vec<String>,
    /// Take only tests with one of these tags
    #[arg(long, value_name = "TAG", value_delimiter = ',', env = "WAVETEST_TAG")]
    pub tag: Vec<String>,
    /// Take the Kth of N parts, from 1; together they cover every test once
    #[arg(long, value_name = "K/N", env = "WAVETEST_SHARD")]
    pub shard: Option<Shard>,
    /// Override a define in the scenarios that have it
    #[arg(long, value_name = "K=V", env = "WAVETEST_DEFINE")]
    pub define: Vec<Defines>,
}

impl Selection {
    pub fn defines(&self) -> impl Iterator<Item = &Define> {
        self.define.iter().flat_map(|defines| &defines.0)
    }

    /// Whether no name or tag narrows it.
    pub fn is_everything(&self) -> bool {
        self.filters.is_empty() && self.skip.is_empty() && self.tag.is_empty()
    }

    /// Everything but the shard.
    pub fn takes(&self, test: &Test) -> bool {
        let names = |text: &String| match self.exact {
            true => test.name == *text,
            false => test.name.contains(text),
        };
        (self.filters.is_empty() || self.filters.iter().any(names))
            && !self.skip.iter().any(names)
            && (self.tag.is_empty() || self.tag.iter().any(|tag| test.scenario.tags.contains(tag)))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    /// Dealt in name order, not by timings, which differ between the machines that share a run.
    pub fn holds(self, position: usize) -> bool {
        position % self.count == self.index - 1
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        match numbers {
            Some((index, count)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err("expected K/N, with K from 1 to N".to_string()),
        }
    }
}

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
