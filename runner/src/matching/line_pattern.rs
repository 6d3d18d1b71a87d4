//! A line of an expected file that has a regex in it.
//!
//! A compiled regex takes tens of kilobytes, and a file can have tens of thousands of such lines.
//! So a line keeps only its regex's text, and its literal parts rule out most replies first.

use aho_corasick::AhoCorasick;
use regex::Regex;
use std::cell::RefCell;
use std::collections::HashMap;

const MAX_COMPILED: usize = 128;

thread_local! {
    /// `None` is a regex that is too large to compile. It accepts nothing.
    static COMPILED: RefCell<HashMap<String, Option<Regex>>> = RefCell::default();
}

#[derive(Debug)]
pub struct LinePattern {
    regex: String,
    /// The text between the regex parts, in order. None is empty.
    literals: Vec<String>,
    pub written: String,
}

impl LinePattern {
    pub fn new(regex: &str, mut literals: Vec<String>, written: String) -> Result<Self, String> {
        let regex = format!(r"\A{regex}\z");
        regex_syntax::ast::parse::Parser::new().parse(&regex).map_err(|error| error.to_string())?;
        literals.retain(|literal| !literal.is_empty());
        Ok(Self { regex, literals, written })
    }

    pub fn accepts(&self, line: &str) -> bool {
        let mut rest = line;
        for literal in &self.literals {
            let Some((_, after)) = rest.split_once(literal.as_str()) else { return false };
            rest = after;
        }
        COMPILED.with_borrow_mut(|compiled| {
            if !compiled.contains_key(&self.regex) {
                if compiled.len() == MAX_COMPILED {
                    compiled.clear();
                }
                compiled.insert(self.regex.clone(), Regex::new(&self.regex).ok());
            }
            compiled[&self.regex].as_ref().is_some_and(|regex| regex.is_match(line))
        })
    }
}

/// Finds the pattern that accepts a line without trying them all. Each is filed under the literal
/// part that it shares with the fewest others.
pub struct PatternIndex<'a> {
    patterns: Vec<&'a LinePattern>,
    /// `None` if there are too many literals to search for.
    literals: Option<AhoCorasick>,
    /// For each of `literals`, the positions of its patterns.
    filed: Vec<Vec<usize>>,
}

impl<'a> PatternIndex<'a> {
    pub fn new(patterns: Vec<&'a LinePattern>) -> Self {
        let mut uses: HashMap<&str, usize> = HashMap::new();
        for literal in patterns.iter().flat_map(|pattern| &pattern.literals) {
            *uses.entry(literal).or_default() += 1;
        }
        let mut filed: HashMap<&str, Vec<usize>> = HashMap::new();
        for (position, pattern) in patterns.iter().enumerate() {
            let rarest = pattern.literals.iter().map(String::as_str).min_by_key(|literal| uses[literal]);
            filed.entry(rarest.unwrap_or_default()).or_default().push(position);
        }
        let (literals, filed): (Vec<&str>, Vec<Vec<usize>>) = filed.into_iter().unzip();
        Self { patterns, literals: AhoCorasick::new(literals).ok(), filed }
    }

    pub fn first_accepting(&self, line: &str) -> Option<&'a LinePattern> {
        let mut found: Vec<usize> =
            self.literals.as_ref()?.find_overlapping_iter(line).map(|found| found.pattern().as_usize()).collect();
        found.sort_unstable();
        found.dedup();
        let mut positions: Vec<usize> = found.into_iter().flat_map(|literal| &self.filed[literal]).copied().collect();
        positions.sort_unstable();
        positions.into_iter().map(|position| self.patterns[position]).find(|pattern| pattern.accepts(line))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(regex: &str, literals: &[&str]) -> LinePattern {
        LinePattern::new(regex, literals.iter().map(|text| text.to_string()).collect(), regex.to_string()).unwrap()
    }

    #[test]
    fn the_index_finds_the_first_pattern_that_accepts_a_line() {
        let mut patterns: Vec<_> =
            (0..300).map(|row| pattern(&format!(r"\w+: row {row} \d"), &[&format!(": row {row} ")])).collect();
        patterns.extend([pattern(r"\d*", &[]), pattern(r"x.*", &["x"])]);
        let index = PatternIndex::new(patterns.iter().collect());
        let found = |line: &str| index.first_accepting(line).map(|pattern| pattern.written.as_str());
        for (row, pattern) in patterns.iter().enumerate().take(300) {
            assert_eq!(found(&format!("x: row {row} 5")), Some(pattern.written.as_str()));
        }
        assert_eq!(["", "12", "x: row 7 z", "y: row 7 z"].map(found), [Some(r"\d*"), Some(r"\d*"), Some("x.*"), None]);
    }
}
