//! Times and texts as the page shows them.

use crate::text::visible;

/// "0.42 s", "3 min 5 s", "2 h 10 min".
pub fn duration(seconds: f64) -> String {
    match seconds as u64 {
        ..60 => format!("{seconds:.2} s"),
        whole @ ..3600 => format!("{} min {} s", whole / 60, whole % 60),
        whole => format!("{} h {} min", whole / 3600, whole % 3600 / 60),
    }
}

/// Several lines, with no control character in them.
pub fn shown(text: &str) -> String {
    text.lines().map(visible).collect::<Vec<_>>().join("\n")
}
