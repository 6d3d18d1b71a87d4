//! A parameter that most calls give one value has that as its default.

use indexmap::IndexMap;

use crate::import::steps::{Proc, Value};

/// Fewer calls take less than the default does.
const FEWEST_CALLS: usize = 3;

/// Moves those values from the arguments of the calls into the proc.
pub fn take_defaults(proc: &mut Proc, calls: &mut [Vec<(String, Value)>]) {
    for param in proc.params.clone() {
        let mut counts = IndexMap::<&Value, usize>::new();
        let given = calls.iter().flatten().filter(|(name, _)| *name == param).map(|(_, value)| value);
        given.filter(|value| is_plain(value)).for_each(|value| *counts.entry(value).or_default() += 1);
        let commonest = counts.into_iter().rev().max_by_key(|(_, count)| *count);
        let Some((value, _)) = commonest.filter(|(_, count)| *count >= FEWEST_CALLS && count * 2 >= calls.len()) else {
            continue;
        };
        let default = (param, value.clone());
        calls.iter_mut().for_each(|with| with.retain(|argument| *argument != default));
        proc.params.retain(|own| *own != default.0);
        proc.defaults.push(default);
    }
}

/// A default has no holes.
fn is_plain(value: &Value) -> bool {
    !matches!(value, Value::List(_) | Value::Table(_)) && value.texts().iter().all(|text| !text.contains("${"))
}
