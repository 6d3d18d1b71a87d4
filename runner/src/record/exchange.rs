//! What was typed and what came back, in a recorded session.

use std::time::Duration;

/// One command and all that came of it.
#[derive(Debug, Default)]
pub struct Exchange {
    /// The `#` lines typed before it.
    pub comments: Vec<String>,
    /// With all its lines.
    pub command: String,
    pub answers: Vec<String>,
    /// The last line of the last question.
    pub question: String,
    /// Without the questions.
    pub reply: String,
    /// What came after the prompt, before the next command.
    pub later: String,
    /// How much of the reply had come when Ctrl-C was pressed.
    pub interrupted_at: Option<usize>,
    pub took: Duration,
    pub in_non_stop: bool,
}

impl Exchange {
    pub fn typed_verb(&self) -> &str {
        self.command.split([' ', '\t', '\n', '&', '/']).next().unwrap_or_default()
    }

    /// The command's first word, spelt out if it is a common abbreviation, and the rest.
    pub fn words(&self) -> (&str, &str) {
        let rest = self.command[self.typed_verb().len()..].trim_end_matches('&');
        let verb = match self.typed_verb() {
            "b" | "br" | "bre" | "brea" => "break",
            "c" | "cont" | "fg" => "continue",
            "fin" => "finish",
            "n" => "next",
            "ni" => "nexti",
            "p" | "inspect" => "print",
            "q" | "exit" => "quit",
            "r" => "run",
            "s" => "step",
            "si" => "stepi",
            "tb" => "tbreak",
            "u" => "until",
            other => other,
        };
        (verb, rest.trim())
    }

    /// Whether it lets the program run on until something stops it.
    pub fn runs(&self) -> bool {
        match self.words() {
            ("thread", rest) => rest.starts_with("apply") && (rest.ends_with(" continue") || rest.ends_with(" c")),
            (verb, _) => matches!(verb, "run" | "start" | "continue" | "signal" | "jump"),
        }
    }

    pub fn steps(&self) -> bool {
        matches!(self.words().0, "next" | "nexti" | "step" | "stepi" | "finish" | "until" | "advance")
    }

    /// Whether the prompt comes back without waiting for the program.
    pub fn is_background(&self) -> bool {
        self.command.trim_end().ends_with('&') && (self.runs() || self.steps()) || self.words().0 == "interrupt"
    }

    /// Whether it may cause stops that come after its prompt.
    pub fn stops_later(&self) -> bool {
        self.is_background() || self.in_non_stop && self.runs()
    }
}

pub struct Session {
    /// The commands that were completed.
    pub exchanges: Vec<Exchange>,
    /// The processes at the end, whose pids a program may have printed in words of its own.
    pub inferiors: String,
    /// The trouble that ended the session, if any.
    pub cut_short: Option<String>,
}
