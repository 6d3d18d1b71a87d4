//! An error or warning about a file: a place, a cause and a hint.

pub mod source;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use source::Span;

#[derive(Debug, Clone)]
pub struct Diagnostic {
    pub is_error: bool,
    pub message: String,
    pub span: Option<Span>,
    pub hint: Option<String>,
}

impl Diagnostic {
    pub fn error(span: &Span, message: impl ToString) -> Self {
        Self { span: Some(span.clone()), ..Self::unplaced(message) }
    }

    pub fn warning(span: &Span, message: impl ToString) -> Self {
        Self { is_error: false, ..Self::error(span, message) }
    }

    /// An error about a whole file, which the message names.
    pub fn unplaced(message: impl ToString) -> Self {
        Self { is_error: true, message: message.to_string(), span: None, hint: None }
    }

    pub fn hint(mut self, hint: impl Into<Option<String>>) -> Self {
        self.hint = hint.into();
        self
    }

    /// With ANSI styles, which the output stream strips where they are unwanted.
    pub fn render(&self) -> String {
        let level = if self.is_error { Level::ERROR } else { Level::WARNING };
        let mut group = Group::with_title(level.primary_title(&self.message));
        if let Some(span) = &self.span {
            let (lines, range) = span.lines();
            let snippet = Snippet::source(lines)
                .path(&span.source.path)
                .line_start(span.line())
                .annotation(AnnotationKind::Primary.span(range));
            group = group.element(snippet);
        }
        if let Some(hint) = &self.hint {
            group = group.element(Level::HELP.message(hint));
        }
        Renderer::styled().render(&[group])
    }
}

pub fn render_all(diagnostics: &[Diagnostic]) -> String {
    let each = diagnostics.iter().map(|found| found.render() + "\n\n");
    each.collect()
}

/// "did you mean `x`?", when one of the known names is near.
pub fn suggest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> Option<String> {
    let lower = name.to_lowercase();
    let scored = known.into_iter().map(|candidate| {
        let candidate = candidate.as_ref().to_string();
        let distance = strsim::damerau_levenshtein(&lower, &candidate.to_lowercase());
        (distance, candidate)
    });
    let (distance, nearest) = scored.min()?;
    (distance <= name.len().div_ceil(3)).then(|| format!("did you mean `{nearest}`?"))
}

/// For a name that does not exist: the nearest, and those that do.
pub fn names_here<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: Vec<S> = known.into_iter().collect();
    let list = list_names(&known);
    suggest(name, &known).map_or(list.clone(), |nearest| format!("{nearest} {list}"))
}

/// Very many are cut short.
pub fn list_names<S: AsRef<str>>(known: impl IntoIterator<Item = S>) -> String {
    const MOST_LISTED: usize = 40;
    let known: std::collections::BTreeSet<String> = known.into_iter().map(|it| it.as_ref().to_string()).collect();
    let listed: Vec<_> = known.iter().take(MOST_LISTED).map(String::as_str).collect();
    match known.len() {
        0 => "no name is defined here".to_string(),
        1..=MOST_LISTED => format!("the names here are {}", listed.join(", ")),
        count => format!("the names here are {} and {} more", listed.join(", "), count - MOST_LISTED),
    }
}

/// A message with its suggestion on one line, for errors found at run time.
pub fn with_suggestion<S: AsRef<str>>(message: String, name: &str, known: impl IntoIterator<Item = S>) -> String {
    match suggest(name, known) {
        Some(hint) => format!("{message}; {hint}"),
        None => message,
    }
}
