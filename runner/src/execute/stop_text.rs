//! A stop reads the same whatever the debugger's width and style. Pure.

use regex::Regex;
use std::sync::LazyLock;

static STYLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m").expect("a valid regex"));

/// `reply` without colours, and with each breakpoint hit on one line.
pub fn plain(reply: &str) -> String {
    let mut plain = String::new();
    let mut is_in_hit = false;
    for line in STYLE.replace_all(reply, "").lines() {
        // The debugger indents what it wraps.
        if is_in_hit && line.starts_with("   ") {
            plain.truncate(plain.trim_end().len());
            plain.push(' ');
            plain.push_str(line.trim_start());
        } else {
            is_in_hit = line.contains("reakpoint ");
            plain.push_str(line);
        }
        plain.push('\n');
    }
    plain
}
