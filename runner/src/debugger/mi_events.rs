//! The asynchronous MI records that no step has claimed yet, for as long as their debugger lives.

use super::mi_record::event_class;
use std::collections::{BTreeMap, HashMap, VecDeque};

/// The records that tell of the program going and stopping.
const RESUME_AND_STOP: [&str; 2] = ["running", "stopped"];

#[derive(Default)]
pub struct Events {
    by_class: BTreeMap<String, VecDeque<Queued>>,
    /// How many of the queued records have each text.
    counts: HashMap<String, usize>,
    /// Counts the commands.
    reply: usize,
}

struct Queued {
    /// With its line end.
    line: String,
    /// The latest command when it came.
    reply: usize,
    /// A step has judged it, so it lasts only until the next command.
    is_judged: bool,
}

/// A record that has left the queue.
pub struct Claimed {
    pub line: String,
    /// How many records with the same text came after it.
    pub later_twins: usize,
}

impl Events {
    /// Takes in one line of output.
    pub fn observe(&mut self, line: &str) {
        let Some(class) = event_class(line) else { return };
        // These tell of the target's own start-up commands, such as `set height 0`.
        if self.reply == 0 && class == "cmd-param-changed" {
            return;
        }
        let queued = Queued { line: line.to_string(), reply: self.reply, is_judged: false };
        self.by_class.entry(class.to_string()).or_default().push_back(queued);
        *self.counts.entry(line.to_string()).or_default() += 1;
    }

    pub fn count(&self, class: &str) -> usize {
        self.by_class.get(class).map_or(0, VecDeque::len)
    }

    /// The classes that have an unclaimed record.
    pub fn classes(&self) -> Vec<&str> {
        self.by_class.iter().filter(|(_, queue)| !queue.is_empty()).map(|(class, _)| class.as_str()).collect()
    }

    pub fn claim_next(&mut self, class: &str) -> Option<Claimed> {
        let Queued { line, .. } = self.by_class.get_mut(class)?.pop_front()?;
        Some(Claimed { later_twins: count_one_less(&mut self.counts, &line), line })
    }

    /// For a line that a `wait` has matched.
    pub fn claim_line(&mut self, line: &str) {
        if let Some(queue) = event_class(line).and_then(|class| self.by_class.get_mut(class))
            && let Some(index) = queue.iter().position(|queued| queued.line == line)
        {
            queue.remove(index);
            count_one_less(&mut self.counts, line);
        }
    }

    /// The latest command's step has judged where the program stopped.
    pub fn note_stop_judged(&mut self) {
        for (_, queue) in self.by_class.iter_mut().filter(|(class, _)| RESUME_AND_STOP.contains(&class.as_str())) {
            queue.iter_mut().rev().take_while(|queued| queued.reply == self.reply).for_each(|it| it.is_judged = true);
        }
    }

    pub fn begin_reply(&mut self) {
        self.reply += 1;
        for queue in self.by_class.values_mut() {
            // Only a gap's few records can have come after a judged one.
            if queue.iter().rev().take_while(|queued| queued.reply + 1 == self.reply).any(|queued| queued.is_judged) {
                for judged in queue.iter().filter(|queued| queued.is_judged) {
                    count_one_less(&mut self.counts, &judged.line);
                }
                queue.retain(|queued| !queued.is_judged);
            }
        }
    }
}

/// Gives how many are left.
fn count_one_less(counts: &mut HashMap<String, usize>, line: &str) -> usize {
    let Some((line, count @ 2..)) = counts.remove_entry(line) else { return 0 };
    counts.insert(line, count - 1);
    count - 1
}
