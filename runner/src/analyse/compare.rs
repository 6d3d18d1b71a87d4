//! What changed between two runs, check by check.

use super::sum::{Check, Said};
use crate::results::Status;
use crate::text::{counted, visible};
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

/// More remarks than this at the end of a name are part of the name.
const MAX_REMARKS: usize = 4;

/// In the order in which they are shown: the worst last, where a terminal leaves them in view.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Other,
    FailureGone,
    Fixed,
    UnexpectedPass,
    Vanished,
    Skipped,
    NewFailure,
}

impl Change {
    pub fn is_regression(self) -> bool {
        self > Change::Fixed
    }

    fn heading(self) -> &'static str {
        match self {
            Change::Other => "Other changes",
            Change::FailureGone => "Failed before, now vanished or skipped",
            Change::Fixed => "Fixed",
            Change::UnexpectedPass => "New unexpected passes",
            Change::Vanished => "Passed before, now vanished",
            Change::Skipped => "Passed before, now skipped",
            Change::NewFailure => "New failures",
        }
    }
}

/// One check in the old run and in the new; at least one has it.
type Pair<'a> = (Option<&'a Check>, Option<&'a Check>);

#[derive(Debug, Default)]
pub struct Comparison<'a> {
    pub changes: BTreeMap<Change, Vec<Pair<'a>>>,
    pub unchanged: usize,
    pub new_passes: usize,
}

impl<'a> Comparison<'a> {
    pub fn new(old: &'a [Check], new: &'a [Check]) -> Self {
        let skipped_files = wholly_skipped(new);
        let mut comparison = Self::default();
        for (old, new) in pair_up(old, new) {
            // A file that is skipped gives one result in place of all its checks.
            let new = new.or_else(|| skipped_files.get(old?.file()).copied());
            match (old.map(Check::status), new.map(Check::status)) {
                (before, after) if before == after => comparison.unchanged += 1,
                (None, Some(Some(Status::Pass))) => comparison.new_passes += 1,
                _ => comparison.changes.entry(classify(old, new)).or_default().push((old, new)),
            }
        }
        comparison
    }

    pub fn regressions(&self) -> usize {
        self.changes.iter().filter(|(change, _)| change.is_regression()).map(|(_, pairs)| pairs.len()).sum()
    }

    /// Each kind of change under its heading, then the counts of what is not listed.
    pub fn describe(&self) -> String {
        let mut text = String::new();
        for (change, pairs) in &self.changes {
            let color = if change.is_regression() { Some(anstyle::AnsiColor::Red.into()) } else { None };
            let style = anstyle::Style::new().bold().fg_color(color);
            text += &format!("{style}{} ({}){style:#}\n", change.heading(), pairs.len());
            text.extend(pairs.iter().map(|pair| format!("  {}\n", visible(&line(*pair)))));
            text += "\n";
        }
        text + &format!("{} unchanged, {} new and passing", counted(self.unchanged, "check"), self.new_passes)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Absent,
    Passes,
    Fails,
    FailsAsExpected,
    PassesUnexpectedly,
    Skipped,
}

fn standing(check: Option<&Check>) -> Standing {
    match check.map(Check::status) {
        None => Standing::Absent,
        Some(Some(Status::Pass)) => Standing::Passes,
        Some(None | Some(Status::Fail | Status::Unresolved)) => Standing::Fails,
        Some(Some(Status::Xfail | Status::Kfail)) => Standing::FailsAsExpected,
        Some(Some(Status::Xpass | Status::Kpass)) => Standing::PassesUnexpectedly,
        Some(Some(Status::Untested | Status::Unsupported)) => Standing::Skipped,
    }
}

fn classify(old: Option<&Check>, new: Option<&Check>) -> Change {
    use Standing::*;
    match (standing(old), standing(new)) {
        (Fails | PassesUnexpectedly, PassesUnexpectedly) | (Fails, Fails) => Change::Other,
        (_, Fails) | (Passes, FailsAsExpected) => Change::NewFailure,
        (_, PassesUnexpectedly) => Change::UnexpectedPass,
        (Passes, Absent) => Change::Vanished,
        (Passes, Skipped) => Change::Skipped,
        (Fails | FailsAsExpected | PassesUnexpectedly, Passes) => Change::Fixed,
        // Many results, such as a failed build's, exist only when they fail.
        (Fails | FailsAsExpected, Absent | Skipped) => Change::FailureGone,
        _ => Change::Other,
    }
}

fn line((old, new): Pair) -> String {
    let word =
        |check: Option<&Check>, absent| check.map_or(absent, |check| check.status().map_or("ERROR", Status::word));
    // The new name has the remark, as in "(timeout)", unless it is that of a whole file's skip.
    let named = if standing(new) == Standing::Skipped { old.or(new) } else { new.or(old) };
    let name = match named {
        Some(Check { said: Said::Error(text), name }) => format!("{name}: {text}"),
        Some(Check { name, .. }) => name.clone(),
        None => String::new(),
    };
    format!("{} -> {}: {name}", word(old, "new"), word(new, "gone"))
}

/// The first result of each file that has nothing but skips.
fn wholly_skipped(checks: &[Check]) -> HashMap<&str, &Check> {
    let (skips, others): (Vec<_>, Vec<_>) = checks.iter().partition(|check| standing(Some(check)) == Standing::Skipped);
    let mut files: HashMap<_, _> = skips.into_iter().rev().map(|check| (check.file(), check)).collect();
    others.iter().for_each(|check| _ = files.remove(check.file()));
    files
}

/// A check goes by the longest form of its name that the other run knows, so `f (1)` and `f (2)`
/// stay apart while `f (timeout)` meets `f`. The nth of a name meets the nth.
fn pair_up<'a>(old: &'a [Check], new: &'a [Check]) -> Vec<Pair<'a>> {
    let all_forms = |checks: &'a [Check]| checks.iter().flat_map(forms).collect::<HashSet<_>>();
    let (in_old, in_new) = (all_forms(old), all_forms(new));
    let mut waiting: HashMap<_, VecDeque<usize>> = HashMap::new();
    for (index, check) in new.iter().enumerate() {
        if let Some(form) = forms(check).find(|form| in_old.contains(form)) {
            waiting.entry(form).or_default().push_back(index);
        }
    }
    let mut unpaired: Vec<_> = new.iter().map(Some).collect();
    let mut partner_of = |check| {
        let form = forms(check).find(|form| in_new.contains(form))?;
        unpaired[waiting.get_mut(&form)?.pop_front()?].take()
    };
    let mut pairs: Vec<Pair> = old.iter().map(|check| (Some(check), partner_of(check))).collect();
    pairs.extend(unpaired.into_iter().flatten().map(|check| (None, Some(check))));
    pairs
}

/// Its name with fewer and fewer remarks. An error never meets a result.
fn forms(check: &Check) -> impl Iterator<Item = (&str, bool)> {
    let names = std::iter::successors(Some(without_bug(&check.name)), |name| without_remark(name));
    names.take(1 + MAX_REMARKS).map(|name| (name, check.status().is_none()))
}

/// DejaGnu's own citation of a bug, which is never part of the name.
fn without_bug(name: &str) -> &str {
    let citation = ["(PRMS: ", "(PRMS ", "(BUG "].iter().filter_map(|start| name.find(start)).min();
    let before = citation.map(|at| &name[..at]).filter(|before| name.ends_with(')') && before.ends_with([' ', '\t']));
    before.map_or(name, str::trim_end)
}

/// In GDB's suite a final ` (...)` is a remark. wavetest adds ` #2` where DejaGnu repeats a name.
fn without_remark(name: &str) -> Option<&str> {
    if let Some((before, number)) = name.rsplit_once(" #")
        && number.parse::<u32>().is_ok_and(|number| number > 1)
    {
        return Some(before);
    }
    let mut depth = 1;
    for (at, bracket) in name.strip_suffix(')')?.rmatch_indices(['(', ')']) {
        depth += if bracket == ")" { 1 } else { -1 };
        if depth == 0 {
            return name[..at].ends_with([' ', '\t']).then(|| name[..at].trim_end());
        }
    }
    None
}
