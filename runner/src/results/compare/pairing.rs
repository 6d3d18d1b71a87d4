//! Which check of the old run is which of the new.

use crate::results::sum::Check;
use std::collections::{HashMap, HashSet, VecDeque};

/// More remarks than this at the end of a name are part of the name.
const MAX_REMARKS: usize = 4;

/// A check's positions in the old run and in the new.
pub type Pair = (Option<usize>, Option<usize>);

/// A check goes by the longest form of its name that the other run knows, so `f (1)` and `f (2)`
/// stay apart while `f (timeout)` meets `f`. The nth of a name meets the nth.
pub fn pair_up<'a>(old: &'a [Check], new: &'a [Check]) -> Vec<Pair> {
    let all_forms = |checks: &'a [Check]| checks.iter().flat_map(forms).collect::<HashSet<_>>();
    let (in_old, in_new) = (all_forms(old), all_forms(new));
    let mut waiting: HashMap<_, VecDeque<usize>> = HashMap::new();
    for (index, check) in new.iter().enumerate() {
        if let Some(form) = forms(check).find(|form| in_old.contains(form)) {
            waiting.entry(form).or_default().push_back(index);
        }
    }
    let mut unpaired: Vec<_> = (0..new.len()).map(Some).collect();
    let mut partner_of = |check| {
        let form = forms(check).find(|form| in_new.contains(form))?;
        unpaired[waiting.get_mut(&form)?.pop_front()?].take()
    };
    let mut pairs: Vec<Pair> = old.iter().enumerate().map(|(at, check)| (Some(at), partner_of(check))).collect();
    pairs.extend(unpaired.into_iter().flatten().map(|at| (None, Some(at))));
    pairs
}

/// An error never meets a result.
fn forms(check: &Check) -> impl Iterator<Item = (&str, bool)> {
    shorter_names(&check.name).map(|name| (name, check.status().is_none()))
}

/// The name, and then the same with fewer and fewer remarks.
pub fn shorter_names(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(without_bug(name)), |name| without_remark(name)).take(1 + MAX_REMARKS)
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
