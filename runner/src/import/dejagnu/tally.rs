//! Arms that count or collect parts of a reply and go on with `exp_continue`.
//!
//! They become one `collect`. Expect gives each part to the first arm that matches whatever has
//! arrived; scripts are written so that this comes to reading the reply from its start.

use super::arms::Arm;
use crate::import::eval::holes::Kind;
use crate::import::eval::state::Sent;
use crate::import::eval::{Interp, Outcome, todo};
use crate::import::steps::Collect;
use crate::import::tcl::script::{Command, Piece};

const REASON: &str = "a reply is matched piece by piece with `exp_continue`";

/// The check that collects for `arms`. The variables that they set become expressions over it.
pub fn tally(interp: &mut Interp, arms: &[Arm], sent: &Sent) -> Outcome<Option<Collect>> {
    let list = interp.fresh_name(None, "matches");
    let (mut patterns, mut has_effect) = (Vec::new(), false);
    let mut changed = std::collections::HashMap::new();
    for (index, arm) in arms.iter().enumerate() {
        let script = interp.parse(&arm.body)?;
        let commands: Vec<_> =
            script.commands.iter().filter(|command| !command.source.starts_with("verbose ")).collect();
        // An anchored arm also forbids whatever no arm matches.
        let Some((_, effects)) =
            commands.split_last().filter(|(last, _)| last.source == "exp_continue" && !arm.regex.is_anchored())
        else {
            return todo(REASON);
        };
        let marker = format!("arm_{}", index + 1);
        let rows = if arms.len() == 1 { list.clone() } else { format!("({list} | selectattr('{marker}') | list)") };
        let mut context = interp.context(sent);
        for effect in effects {
            let group = captured_group(effect).filter(|number| (1..=arm.regex.groups).contains(number));
            let field = group.map(|number| {
                (context.names.entry(number).or_insert(format!("{marker}_group_{number}")).clone(), arm.kind(number))
            });
            let variable = apply(interp, effect, &rows, field)?;
            // Which arm came last is not kept, so only counting may be shared.
            if changed.insert(variable, index).is_some_and(|other| other != index)
                && !effect.source.starts_with("incr ")
            {
                return todo(REASON);
            }
            has_effect = true;
        }
        let pattern = interp.pattern(arm.regex.fragment(&context))?;
        patterns.push(if arms.len() == 1 { pattern } else { format!("(?<{marker}>{pattern})") });
    }
    Ok(has_effect.then(|| Collect { pattern: patterns.join("|"), list }))
}

/// The N of `set x $expect_out(N,string)`.
fn captured_group(effect: &Command) -> Option<usize> {
    let [Piece::Variable { name, index: Some(index) }] = &effect.words.get(2)?.pieces[..] else { return None };
    let [Piece::Text(index)] = &index[..] else { return None };
    index.strip_suffix(",string").filter(|_| name == "expect_out")?.parse().ok()
}

/// Does `effect` once for each of `rows`, and returns the variable that it changes.
fn apply(interp: &mut Interp, effect: &Command, rows: &str, field: Option<(String, Kind)>) -> Outcome {
    let words: Vec<_> = effect.source.split_whitespace().collect();
    let ([verb, name] | [verb, name, _]) = words[..] else { return todo(REASON) };
    let seen = format!("{rows} | length > 0");
    let old = interp.state.get(name).cloned();
    let value = match (verb, words.get(2), field) {
        _ if name.contains(['$', '[']) => return todo(REASON),
        ("incr", None | Some(&"1"), _) => {
            let count = interp.holes.reply(format!("{rows} | length"), Kind::Integer)?;
            match old.as_deref() {
                None | Some("0") => count,
                Some(old) => interp.binary("+", old, &count)?,
            }
        }
        ("lappend", _, Some((field, _))) if old.as_deref().unwrap_or("").is_empty() => {
            interp.holes.reply(format!("{rows} | map(attribute='{field}') | list"), Kind::List)?
        }
        ("set", _, Some((field, kind))) => {
            let last = interp.holes.reply(format!("({rows} | last).{field}"), kind)?;
            interp.holes.choice(&seen, &last, old.as_deref().unwrap_or(""))?
        }
        ("set", Some(word), None) if word.chars().all(|c| c.is_ascii_alphanumeric()) => match old {
            Some(old) => interp.holes.choice(&seen, word, &old)?,
            None => return todo(REASON),
        },
        _ => return todo(REASON),
    };
    interp.write(name, value).map(|_| name.to_owned())
}
