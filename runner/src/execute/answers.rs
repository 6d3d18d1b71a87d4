//! Choosing the answer to each question that a command asks.

use crate::expr::{ExprError, Vars};
use crate::matching::matcher::Matcher;
use crate::scenario::format::tables::Answer;
use crate::text::one_line;

/// A step's answers that have not been used yet, in order, with their holes filled.
pub struct Answers(Vec<Unused>);

struct Unused {
    text: String,
    question: Option<Matcher>,
    optional: bool,
}

impl Unused {
    fn fits(&self, asked: &str) -> bool {
        self.question.as_ref().is_none_or(|question| question.find(asked).is_some())
    }
}

impl Answers {
    pub fn new(answers: &[Answer], vars: &Vars) -> Result<Self, ExprError> {
        let mut unused = Vec::new();
        for answer in answers {
            let question = answer.question.as_ref().map(|pattern| pattern.compile(vars)).transpose()?;
            unused.push(Unused { text: one_line(&answer.text.render(vars)?), question, optional: answer.optional });
        }
        Ok(Self(unused))
    }

    /// The next answer that fits. Only optional ones may be passed over, and they are used up too.
    pub fn take_for(&mut self, asked: &str) -> Option<String> {
        let next = self.0.iter().position(|answer| answer.fits(asked) || !answer.optional)?;
        if !self.0[next].fits(asked) {
            return None;
        }
        self.0.drain(..next);
        Some(self.0.remove(0).text)
    }

    pub fn awaits_a_question(&self) -> bool {
        self.0.iter().any(|answer| !answer.optional)
    }
}
