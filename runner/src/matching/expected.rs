//! Expected-output files: literal lines with `${...}` holes, and `...` for any lines.

use super::line_pattern::LinePattern;
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Source;
use crate::expr::ExprError;
use crate::expr::fragment::Fragment;
use crate::expr::template::{Part, Template};
use crate::expr::{Vars, show};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The file that `expect-file = name` means: `x.TARGET.txt` for the first of `targets` that has one,
/// else `x.txt`.
pub fn locate(folder: &Path, name: &str, targets: &[String]) -> PathBuf {
    let mut variants = targets.iter().map(|target| variant(folder, name, target));
    // A dead link counts, so that it is reported and the common file does not stand in for it.
    variants.find(|path| path.symlink_metadata().is_ok()).unwrap_or_else(|| folder.join(name))
}

pub fn variant(folder: &Path, name: &str, target: &str) -> PathBuf {
    let path = folder.join(name);
    match path.extension() {
        Some(extension) => path.with_extension(format!("{target}.{}", extension.display())),
        None => path.with_extension(target),
    }
}

pub struct ExpectedFile {
    /// `None` is a `...` line.
    pub lines: Vec<Option<Template>>,
}

impl ExpectedFile {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let text = crate::files::read_text(path).map_err(Diagnostic::unplaced)?;
        Self::parse(&Source::new(crate::files::text_of(path), text))
    }

    pub fn parse(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        let mut start = 0;
        let mut lines = Vec::new();
        for line in source.text.split_terminator('\n') {
            let span = source.span(start..start + line.len());
            lines.push(match line {
                "..." => None,
                _ => Some(Template::parse(line, span)?),
            });
            start += line.len() + 1;
        }
        Ok(Self { lines })
    }

    pub fn compile(&self, vars: &Vars) -> Result<Expected, ExprError> {
        let (mut lines, mut origins) = (Vec::new(), Vec::new());
        for (index, line) in self.lines.iter().enumerate() {
            match line {
                None => lines.push(Line::AnyLines),
                Some(template) => compile_line(template, vars, &mut lines)?,
            }
            origins.resize(lines.len(), index);
        }
        Ok(Expected { lines, origins })
    }
}

fn compile_line(template: &Template, vars: &Vars, lines: &mut Vec<Line>) -> Result<(), ExprError> {
    let (mut literal, mut regex) = (String::new(), String::new());
    let (mut earlier_literals, mut groups) = (Vec::new(), Vec::new());
    for part in &template.parts {
        let text = match part {
            Part::Text(text) => text.clone(),
            Part::EscapedOpening => "${".to_string(),
            Part::Hole(expr) => {
                let value = expr.eval(vars)?;
                if let Some(fragment) = value.downcast_object_ref::<Fragment>() {
                    regex += &fragment.embedded(&mut groups);
                    earlier_literals.push(std::mem::take(&mut literal));
                    continue;
                }
                show(&value)
            }
        };
        regex += &regex::escape(&text);
        literal += &text;
    }
    if earlier_literals.is_empty() {
        lines.extend(literal.split('\n').map(|line| Line::Literal(line.to_string())));
    } else {
        earlier_literals.push(literal);
        lines.push(Line::Pattern(LinePattern::new(&regex, earlier_literals, template.written()).map_err(ExprError)?));
    }
    Ok(())
}

#[derive(Debug)]
pub enum Line {
    AnyLines,
    Literal(String),
    Pattern(LinePattern),
}

impl Line {
    pub fn accepts(&self, line: &str) -> bool {
        match self {
            Line::AnyLines => false,
            Line::Literal(text) => text == line,
            Line::Pattern(pattern) => pattern.accepts(line),
        }
    }

    pub fn written(&self) -> &str {
        match self {
            Line::AnyLines => "...",
            Line::Literal(text) => text,
            Line::Pattern(pattern) => &pattern.written,
        }
    }
}

#[derive(Debug)]
pub struct Expected {
    pub lines: Vec<Line>,
    /// Which of the file's lines each came from: a hole's value may have several.
    pub origins: Vec<usize>,
}

impl Expected {
    pub fn written(&self) -> String {
        self.lines.iter().flat_map(|line| [line.written(), "\n"]).collect()
    }

    pub fn matches(&self, reply: &str) -> bool {
        let actual: Vec<&str> = reply.lines().collect();
        let (mut wanted, mut seen) = (0, 0);
        // Where to try again if the latest `...` has to take one more line.
        let mut retry = None;
        while seen < actual.len() {
            match (self.lines.get(wanted), retry) {
                (Some(Line::AnyLines), _) => {
                    wanted += 1;
                    retry = Some((wanted, seen + 1));
                }
                (Some(line), _) if line.accepts(actual[seen]) => (wanted, seen) = (wanted + 1, seen + 1),
                (_, Some(place)) => {
                    (wanted, seen) = place;
                    retry = Some((wanted, seen + 1));
                }
                (_, None) => return false,
            }
        }
        self.lines[wanted..].iter().all(|line| matches!(line, Line::AnyLines))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use minijinja::Value;

    #[test]
    fn lines_match_whole_and_dots_take_any_number() {
        let hex = Value::from_object(Fragment("0x[0-9a-f]+".to_string()));
        let vars = Vars::from([("re".to_string(), Value::from_pairs([("hex", hex)]))]);
        for (file, reply, matches) in [
            ("a\nb\n", "a\nb\n", true),
            ("a\n", "a\nb\n", false),
            ("a.\n", "ab\n", false),
            ("a\n...\nb\n", "a\nb\n", true),
            ("...\na\nb\n", "a\na\nb\n", true),
            ("a\n...\nb\n", "a\nb\nc\n", false),
            ("(${re.hex}) ${re.hex}\n", "(0x1f) 0x2\n", true),
            ("${re.hex}\n", "0x1f and more\n", false),
            ("${'...'}\n", "other\n", false),
            ("", "", true),
        ] {
            let expected = ExpectedFile::parse(&Source::new("x", file)).unwrap().compile(&vars).unwrap();
            assert_eq!(expected.matches(reply), matches, "{file:?} against {reply:?}");
        }
    }
}
