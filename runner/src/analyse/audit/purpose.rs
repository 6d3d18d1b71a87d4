//! Tells the steps that are there to check something from those that only act. Pure.

use crate::execute::judge::{self, Origin, Wanted};
use crate::scenario::model::{Action, Step};

/// Commands that are sent for their effect. Their replies are not empty, so a step needs some check
/// to send them, and `.*` is how it says that the reply does not matter.
const ACTING_COMMANDS: &str = "\
    add-inferior add-symbol-file advance alias attach awatch b break c call catch cd checkpoint clear clone-inferior \
    commands condition cont continue core-file d define delete detach dir directory disable disconnect display \
    document down dprintf dump enable exec-file f file fin finish frame gcore generate-core-file handle hbreak \
    ignore inferior interrupt jump kill lane load maint n next nexti ni python queue-signal r record \
    remove-inferiors restart restore return reverse-continue reverse-next reverse-step run rwatch s save \
    select-frame set sharedlibrary shell si signal skip source start starti step stepi symbol-file target tbreak \
    tcatch thread u undisplay unset until up watch";
const ACTING_MI_COMMANDS: [&str; 9] = [
    "-exec-",
    "-break-insert",
    "-break-delete",
    "-gdb-set",
    "-file-exec",
    "-target-",
    "-thread-select",
    "-stack-select",
    "-environment-",
];

pub fn only_acts(step: &Step, wanted: &Wanted) -> bool {
    let command = match &wanted.origin {
        Origin::Console(command) | Origin::Records(command) => command.as_str(),
        Origin::Host | Origin::Events => "",
    };
    let mut patterns = wanted.positive_patterns(None).chain(wanted.cases.iter().flatten());
    let keeps_captures = wanted.collects || step.capturing_patterns().any(|pattern| !pattern.groups.is_empty());
    let says_something =
        wanted.value.is_some() || wanted.file.is_some() || keeps_captures || patterns.any(|it| !it.matches_anything());
    // Such a check only allows for the chatter that a command may or may not print.
    let allows_silence = || !keeps_captures && judge::judge_quietly(wanted, "").is_some();
    match &step.action {
        Action::Command(_) if is_acting_command(command) && allows_silence() => true,
        _ if says_something => false,
        Action::Command(_) => step.checks.is_none() || is_acting_command(command),
        Action::Print(_) => has_side_effect(command),
        Action::Shell(_) => step.checks.is_none(),
        Action::Wait(_) => false,
        // What the others check of their own, such as where the program stops, is exact.
        _ => true,
    }
}

fn is_acting_command(command: &str) -> bool {
    let mut words = command.split_whitespace();
    let word = words.next().unwrap_or_default();
    match word.split('/').next() {
        Some("print" | "p") => has_side_effect(command),
        Some("thread" | "frame" | "maint") if matches!(words.next(), Some("apply" | "info" | "print")) => false,
        _ => {
            ACTING_COMMANDS.split(' ').any(|acting| acting == word)
                || ACTING_MI_COMMANDS.iter().any(|start| word.starts_with(start))
        }
    }
}

/// An assignment, an increment or a call.
fn has_side_effect(expression: &str) -> bool {
    let without_comparisons =
        ["==", "!=", "<=", ">="].iter().fold(expression.to_string(), |text, it| text.replace(it, ""));
    let is_call = |(at, _): (usize, &str)| {
        let name = expression[..at].rsplit(|c: char| !c.is_alphanumeric() && !"_$".contains(c)).next();
        name.is_some_and(|name| !name.is_empty() && name != "sizeof" && !name.starts_with('$'))
    };
    ["=", "++", "--"].iter().any(|operator| without_comparisons.contains(operator))
        || expression.match_indices('(').any(is_call)
}
