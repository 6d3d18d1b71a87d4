//! A comparison of two runs, for the console.

use super::replies::Replies;
use crate::results::compare::{Change, Comparison, Difference};
use crate::results::sum::Sum;
use crate::text::{counted, visible};
use std::path::Path;

/// How many new failures get their replies shown.
const MAX_WITH_REPLIES: usize = 100;

/// One of the two runs, and where it was read from.
pub struct Side<'a> {
    pub path: &'a Path,
    pub sum: &'a Sum,
}

/// Each kind of change under its heading, then the counts of what is not listed.
pub fn describe(comparison: &Comparison, old: &Side, new: &Side) -> String {
    let failures = comparison.changes.get(&Change::NewFailure).map_or(&[][..], Vec::as_slice);
    let with_replies = || failures.iter().take(MAX_WITH_REPLIES);
    let old_replies = Replies::find(old.path, &old.sum.checks, with_replies().filter_map(|it| it.old));
    let new_replies = Replies::find(new.path, &new.sum.checks, with_replies().filter_map(|it| it.new));

    let mut text = String::new();
    for (change, differences) in &comparison.changes {
        let color = if change.is_regression() { Some(anstyle::AnsiColor::Red.into()) } else { None };
        let style = anstyle::Style::new().bold().fg_color(color);
        text += &format!("{style}{} ({}){style:#}\n", heading(*change), differences.len());
        for (index, difference) in differences.iter().enumerate() {
            text += &format!("  {}\n", visible(&difference.line()));
            if *change == Change::NewFailure && index < MAX_WITH_REPLIES {
                text += &replies(difference, &old_replies, &new_replies);
            }
        }
        text += "\n";
    }
    if failures.len() > MAX_WITH_REPLIES {
        text += &format!("Replies are shown for the first {MAX_WITH_REPLIES} new failures only.\n");
    }
    text + &format!("{} unchanged, {} new and passing", counted(comparison.unchanged, "check"), comparison.new_passes)
}

fn heading(change: Change) -> &'static str {
    match change {
        Change::Other => "Other changes",
        Change::FailureGone => "Failed before, now vanished or skipped",
        Change::Fixed => "Fixed",
        Change::UnexpectedPass => "New unexpected passes",
        Change::Vanished => "Passed before, now vanished",
        Change::Skipped => "Passed before, now skipped",
        Change::NewFailure => "New failures",
    }
}

fn replies(difference: &Difference, old: &Replies, new: &Replies) -> String {
    let before = difference.old.and_then(|check| old.of(check));
    let now = difference.new.and_then(|check| new.of(check));
    let mut text = String::new();
    for (mut label, lines) in [("before", before), ("now", now)] {
        for line in lines.unwrap_or_default() {
            text += format!("    {label:>6} | {}", visible(line)).trim_end();
            text += "\n";
            label = "";
        }
    }
    text
}
