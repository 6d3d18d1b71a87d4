//! Where things are in a results folder.

/// Holds a folder for each test.
pub const LOGS: &str = "logs";
/// Holds the built-in targets' headers, for `repro.sh`.
pub const SUPPORT: &str = "logs/.support";
pub const BUILD_LOG: &str = "build.log";

/// A name that needs no quoting in a shell, a debugger command or a CI artifact.
pub fn test_folder(test: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let plain: String = test.chars().take(100).map(|c| if is_plain(c) { c } else { '_' }).collect();
    match plain == test {
        true => format!("{LOGS}/{plain}"),
        false => format!("{LOGS}/{}-{}", plain.trim_end_matches('_'), &blake3::hash(test.as_bytes()).to_hex()[..10]),
    }
}
