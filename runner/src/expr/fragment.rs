//! The one kind of value that enters a pattern as a regex.

use super::error::{Result, invalid};
use crate::regex_slips;
use minijinja::value::{Object, ObjectRepr};
use regex::Regex;
use std::fmt;
use std::sync::{Arc, LazyLock};

static GROUP: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)\(\?P?<(\w+)>").expect("a valid regex"));

/// The value of `re.NAME` and of `regex(text)`.
#[derive(Debug)]
pub struct Fragment(pub String);

impl Fragment {
    /// Refuses what a pattern that is written out would be refused for.
    pub fn checked(regex: String) -> Result<Self> {
        let tree = regex_syntax::ParserBuilder::new().multi_line(true).nest_limit(90).build().parse(&regex);
        let tree = tree.map_err(|error| match error {
            regex_syntax::Error::Parse(error) => invalid(format!("invalid pattern `{regex}`: {}", error.kind())),
            other => invalid(format!("invalid pattern `{regex}`: {other}")),
        })?;
        let slip = regex_slips::empty_alternative(&regex)
            .or_else(|| regex_slips::array_read_as_repeat(&regex))
            .or_else(|| regex_slips::text_read_as_operator(&regex))
            .or_else(|| regex_slips::impossible_anchor(&tree))
            .or_else(|| regex_slips::needs_crlf(&tree));
        match slip {
            Some(slip) => Err(invalid(format!("invalid pattern `{regex}`: {}; {}", slip.message, slip.advice))),
            None => Ok(Self(regex)),
        }
    }

    /// As a part of a larger regex. A group whose name is already `taken` there stops capturing.
    pub fn embedded(&self, taken: &mut Vec<String>) -> String {
        // Left empty, it lets the caller see a pattern that has come out empty.
        if self.0.is_empty() {
            return String::new();
        }
        if !self.0.contains('<') {
            return format!("(?:{})", self.0);
        }
        let rename = |found: &regex::Captures| {
            if taken.iter().any(|name| *name == found[1]) {
                return "(?:".to_string();
            }
            taken.push(found[1].to_string());
            found[0].to_string()
        };
        format!("(?:{})", GROUP.replace_all(&self.0, rename))
    }
}

impl Object for Fragment {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub fn group_names(regex: &str) -> Vec<String> {
    if !regex.contains("(?") {
        return Vec::new();
    }
    GROUP.captures_iter(regex).map(|found| found[1].to_string()).collect()
}
