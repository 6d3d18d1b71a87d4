//! Tells the steps that are there to check something from those that only act. Pure.

use crate::execute::judge::{self, Origin, Wanted};
use crate::matching::side_effects::has_side_effect;
use crate::scenario::model::{Action, CaseResult, Step};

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
/// How the names of such MI commands begin.
const ACTING_MI_COMMANDS: &str = "\
    -add-inferior -break-insert -break-delete -break-watch -catch- -data-write- -dprintf-insert -environment- -exec- \
    -file-exec -file-symbol -gdb-set -stack-select -target- -thread-select -trace-find -trace-stop -var-assign \
    -var-create -var-delete -var-set-";
/// The command-line commands whose reply tells where the program went, and what it printed on the way.
const RESUMING_COMMANDS: &str = "advance c cont continue fin finish jump n next r run s signal start step u until";

pub fn only_acts(step: &Step, wanted: &Wanted) -> bool {
    let command = match &wanted.origin {
        Origin::Console(command) | Origin::Records(command) => command.as_str(),
        Origin::Host | Origin::Events | Origin::Gap => "",
    };
    let mut patterns = wanted.positive_patterns(None).chain(wanted.cases.iter().flatten());
    let keeps_captures = wanted.collects || step.capturing_patterns().any(|pattern| !pattern.groups.is_empty());
    let says_something = wanted.value.is_some()
        || wanted.file.is_some()
        || wanted.subject.is_some()
        || keeps_captures
        || patterns.any(|it| !it.matches_anything());
    // Such a check only allows for the chatter that a command may or may not print.
    let passes = |case: Option<usize>| case.is_none_or(|index| step.cases()[index].result == CaseResult::Pass);
    let allows_silence = || !keeps_captures && judge::judge_quietly(wanted, "").is_some_and(|it| passes(it.case));
    match &step.action {
        Action::Command(_) if is_acting_command(command) && allows_silence() => true,
        _ if says_something => false,
        Action::Command(_) => step.checks.is_none() || is_acting_command(command),
        Action::Print(_) => has_side_effect(command),
        Action::Shell(_) | Action::AwaitStop(_) => step.checks.is_none(),
        Action::Wait(_) => false,
        // What the others check of their own, such as where the program stops, is exact.
        _ => true,
    }
}

pub fn resumes_program(command: &str) -> bool {
    RESUMING_COMMANDS.split(' ').any(|resuming| command.split_whitespace().next() == Some(resuming))
}

/// Whether the command shows variables, or memory as numbers.
pub fn shows_data(command: &str) -> bool {
    match command.split_whitespace().collect::<Vec<_>>().as_slice() {
        ["info" | "i", "locals" | "args" | "display", ..] | ["x", ..] => true,
        [first, ..] => first.strip_prefix("x/").is_some_and(|format| !format.contains(['i', 's'])),
        [] => false,
    }
}

/// Whether the expression is a comparison as a whole, so that its value is 0 or 1.
pub fn prints_a_truth(command: &str) -> bool {
    let mut depth = 0;
    let mut outermost = command.to_string();
    outermost.retain(|c| {
        depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
        depth == 0
    });
    let compares = ["==", "!=", " < ", " > ", " <= ", " >= ", "&&", "||"].iter().any(|sign| outermost.contains(sign));
    compares && !outermost.contains('?')
}

pub fn is_acting_command(command: &str) -> bool {
    // An MI command may begin with a token.
    let command = command.trim_start_matches(|c: char| c.is_ascii_digit());
    let mut words = command.split_whitespace();
    let word = words.next().unwrap_or_default();
    match word.split('/').next() {
        Some("print" | "p") => has_side_effect(command),
        // Its options begin with `--`, which is no decrement.
        Some("-data-evaluate-expression") => words.any(|word| !word.starts_with("--") && has_side_effect(word)),
        Some("-interpreter-exec") => {
            command.split_once('"').is_some_and(|(_, inner)| is_acting_command(inner.trim_end_matches('"')))
        }
        Some("thread" | "frame" | "maint") if matches!(words.next(), Some("apply" | "info" | "print")) => false,
        _ => {
            ACTING_COMMANDS.split(' ').any(|acting| acting == word)
                || ACTING_MI_COMMANDS.split(' ').any(|start| word.starts_with(start))
        }
    }
}
