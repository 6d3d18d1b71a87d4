//! Which damages a reply gets. Pure.
//!
//! A step may ignore most of a reply on purpose, so one accepted damage does not make it weak.
//! Damages come in trials, and a step is weak if it notices none of those in some trial.

use super::damage::{self, Damage, DamageKind};
use super::{purpose, reported};
use crate::execute::judge::{self, Judgement, Origin};
use crate::execute::observer::PassedReply;
use crate::execute::refusals;
use crate::expr::{Vars, show};
use crate::matching::volatile::Masker;
use crate::matching::wording::Wording;
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

/// The most words, and the most lines, that one trial damages.
const MAX_PLACES: usize = 64;
/// The whole reply is judged again for each, so a huge reply is damaged in fewer places.
const MAX_JUDGED_BYTES: usize = 1 << 20;
const MIN_PLACES: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Trial {
    Error,
    Nothing,
    /// The numbers and names in the value that the reply shows, if the step looks at that.
    Value,
    /// Other values of the same length, for a value that is one digit or a truth.
    Digit,
    /// The numbers and names in the type, setting or line that the command asks for.
    Answer,
    /// The numbers and names in the data of MI's records.
    Fields,
    /// The numbers that the step asks for in the program's output, a stop, variables or memory.
    Numbers,
    /// The numbers and names that the step captures under a name of its own.
    Captures,
    /// Any number, name or line.
    Content,
}

pub struct Subject<'a> {
    pub passed: &'a PassedReply<'a>,
    /// Of the real reply.
    pub judgement: &'a Judgement,
    pub wording: &'a Wording,
}

impl Trial {
    pub const ALL: [Trial; 9] = [
        Trial::Error,
        Trial::Nothing,
        Trial::Value,
        Trial::Digit,
        Trial::Answer,
        Trial::Fields,
        Trial::Numbers,
        Trial::Captures,
        Trial::Content,
    ];
}

impl Subject<'_> {
    /// Empty if the trial does not apply to this step.
    pub fn damages(&self, trial: Trial) -> Vec<Damage> {
        let PassedReply { wanted, reply, .. } = *self.passed;
        match trial {
            Trial::Error if refusals::has_complaint(self.wording, wanted, reply) => Vec::new(),
            Trial::Error => damage::errors(reply, matches!(wanted.origin, Origin::Records(_))),
            Trial::Nothing if reply.trim().is_empty() => Vec::new(),
            Trial::Nothing => vec![damage::nothing(reply)],
            Trial::Value => self.changed(self.words_of_value()),
            Trial::Digit => self.other_digits(),
            Trial::Answer => match &wanted.origin {
                // `forbid` and a count check the answer in their own way.
                Origin::Console(command) if wanted.forbid.is_empty() && wanted.count.is_none() => {
                    self.changed(reported::in_answer(command, reply))
                }
                _ => Vec::new(),
            },
            Trial::Fields => self.changed_fields(),
            Trial::Numbers => self.changed(self.numbers_asked_for()),
            Trial::Captures => match self.captured_words() {
                words if words.is_empty() => Vec::new(),
                words if wanted.collects => [self.changed(words), self.sample(damage::missing_lines(reply))].concat(),
                words => self.changed(words),
            },
            Trial::Content => {
                let lines = self.sample(damage::missing_lines(reply));
                [self.changed(damage::words(reply)), self.changed_everywhere(), lines].concat()
            }
        }
    }

    /// Whether the damage is to an address, a pid or the like, which no test can know.
    pub fn hits_volatile_text(&self, damage: &Damage, vars: &Vars) -> bool {
        let reply = self.passed.reply;
        if damage.range.len() == reply.len() || damage.text.is_empty() {
            return false;
        }
        let mut start = reply[..damage.range.start].rfind('\n').map_or(0, |at| at + 1);
        let line = reply[start..].lines().next().unwrap_or_default();
        Masker::new(self.wording, vars, [line]).mask(line, Vec::new()).iter().any(|piece| {
            let range = start..start + piece.text.len();
            start = range.end;
            piece.hole.is_some() && range.contains(&damage.range.start)
        })
    }

    fn changed(&self, mut words: Vec<Range<usize>>) -> Vec<Damage> {
        let PassedReply { wanted, reply, .. } = *self.passed;
        // The words that a pattern spells out are the likeliest to be noticed, which ends the trial.
        let patterns: Vec<_> = wanted.positive_patterns(self.judgement.case).collect();
        let (mut chosen, others): (Vec<_>, Vec<_>) =
            words.drain(..).partition(|word| patterns.iter().any(|it| it.regex.contains(&reply[word.clone()])));
        chosen.sort_by_key(|word| std::cmp::Reverse(word.len()));
        let chosen = self.sample(chosen).into_iter().chain(self.sample(others));
        chosen.flat_map(|word| damage::changed_word(reply, &word)).collect()
    }

    /// For the words that a pattern spells out and the reply has more than once.
    fn changed_everywhere(&self) -> Vec<Damage> {
        let PassedReply { wanted, reply, .. } = *self.passed;
        let patterns: Vec<_> = wanted.positive_patterns(self.judgement.case).collect();
        let words: BTreeSet<&str> = damage::words(reply).into_iter().map(|word| &reply[word]).collect();
        let spelt = words.into_iter().filter(|word| patterns.iter().any(|it| it.regex.contains(word)));
        self.sample(spelt.collect()).into_iter().filter_map(|word| damage::changed_everywhere(reply, word)).collect()
    }

    /// Leaves out the names of fields: that `a` is in `{a = 1}` says nothing of its value.
    fn words_of_value(&self) -> Vec<Range<usize>> {
        let PassedReply { wanted, reply, .. } = *self.passed;
        let value = judge::shown_value(reply).ok().filter(|_| matches!(wanted.origin, Origin::Console(_)));
        let Some((start, value)) = value.and_then(|value| Some((reply.rfind(value)?, value))) else {
            return Vec::new();
        };
        let line_start = reply[..start].rfind('\n').map_or(0, |at| at + 1);
        let mut patterns = wanted.positive_patterns(self.judgement.case);
        if !wanted.needs_value && !patterns.any(|it| it.find_at(reply, line_start).is_some()) {
            return Vec::new();
        }
        let words = damage::words(value).into_iter().filter(|word| !value[word.end..].starts_with(" = "));
        words.map(|word| start + word.start..start + word.end).collect()
    }

    /// `= \d` rejects a huge number and `= [01]` rejects 2, but the one takes any digit and the other either truth.
    fn other_digits(&self) -> Vec<Damage> {
        let PassedReply { wanted, reply, .. } = *self.passed;
        let words = self.words_of_value();
        let ([word], Origin::Console(command)) = (words.as_slice(), &wanted.origin) else { return Vec::new() };
        let value = &reply[word.clone()];
        let others = match value {
            "true" => vec!["false".to_string()],
            "false" => vec!["true".to_string()],
            "0" if purpose::prints_a_truth(command) => vec!["1".to_string()],
            "1" if purpose::prints_a_truth(command) => vec!["0".to_string()],
            // A later step may check a captured number against a wide range.
            _ if value.len() == 1 && value.parse::<u8>().is_ok() && self.judgement.captures.is_empty() => {
                (0..10).map(|digit| digit.to_string()).filter(|digit| digit != value).collect()
            }
            _ => Vec::new(),
        };
        others.into_iter().map(|text| Damage { kind: DamageKind::Number, range: word.clone(), text }).collect()
    }

    /// A command that is sent for its data should check some of it. An event may be awaited for itself,
    /// and `forbid` or a count checks data in its own way: there only the values that are asked for count.
    fn changed_fields(&self) -> Vec<Damage> {
        let PassedReply { wanted, reply, .. } = *self.passed;
        let (values, must_check_data) = match &wanted.origin {
            Origin::Records(command) if !purpose::is_acting_command(command) => {
                (reported::in_result(reply), wanted.forbid.is_empty() && wanted.count.is_none())
            }
            Origin::Events => (reported::in_events(reply), false),
            _ => return Vec::new(),
        };
        if values.is_empty() || !must_check_data {
            return self.changed(self.asked_for(values));
        }
        [self.changed(values), self.sample(damage::filled_lists(reply))].concat()
    }

    fn numbers_asked_for(&self) -> Vec<Range<usize>> {
        let PassedReply { wanted, reply, .. } = *self.passed;
        match &wanted.origin {
            Origin::Console(command) if purpose::resumes_program(command) => {
                self.asked_for(reported::numbers_of_run(self.wording, reply))
            }
            Origin::Console(command) if purpose::shows_data(command) => {
                self.asked_for(reported::numbers_of_data(reply))
            }
            _ => Vec::new(),
        }
    }

    /// The words in whose place the checks want a word, as `\d+` does and `.*` does not.
    fn asked_for(&self, words: Vec<Range<usize>>) -> Vec<Range<usize>> {
        let PassedReply { wanted, reply, .. } = *self.passed;
        let is_asked_for = |word: &Range<usize>| {
            let without = [&reply[..word.start], "?", &reply[word.end..]].concat();
            judge::judge_quietly(wanted, &without).is_none_or(|judgement| judgement.case != self.judgement.case)
        };
        self.sample(words).into_iter().filter(is_asked_for).collect()
    }

    /// The groups inside `re.*` come with the pattern, whether or not the step wants them.
    fn captured_words(&self) -> Vec<Range<usize>> {
        let PassedReply { step, reply, .. } = *self.passed;
        let is_own = |name: &String| step.capturing_patterns().any(|pattern| pattern.groups.contains(name));
        let own = self.judgement.captures.iter().filter(|(name, _)| is_own(name)).map(|(_, text)| text.clone());
        let texts: Vec<String> = own.chain(self.judgement.collected.iter().map(show)).collect();
        let captured: HashSet<&str> =
            texts.iter().flat_map(|text| damage::words(text).into_iter().map(|word| &text[word])).collect();
        damage::words(reply).into_iter().filter(|word| captured.contains(&reply[word.clone()])).collect()
    }

    /// The first and the last, if there are too many.
    fn sample<T>(&self, mut places: Vec<T>) -> Vec<T> {
        let affordable = MAX_JUDGED_BYTES / self.passed.reply.len().max(1);
        let half = affordable.clamp(MIN_PLACES, MAX_PLACES) / 2;
        if places.len() > 2 * half {
            places.drain(half..places.len() - half);
        }
        places
    }
}
