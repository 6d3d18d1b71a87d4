//! The addresses that the pages use: of a test, of an attempt and of a file.

/// The id of a test's row, which is the same in every run: `test-gdb.rocm/finish`.
pub fn of_test(test: &str) -> String {
    format!("test-{}", encoded(test, "/=,@[]"))
}

/// `number` counts from 1. No test's own id has a `~`.
pub fn of_attempt(test: &str, number: usize) -> String {
    format!("{}~{number}", of_test(test))
}

/// The id that version 0.1 gave the row, if it is another, so that old links still work.
pub fn former_of_test(test: &str) -> Option<String> {
    Some(crate::results::layout::test_folder(test).replace("logs/", "test-")).filter(|former| *former != of_test(test))
}

/// A link to a relative path. It begins with `./`, so that no name can pass for a scheme or a host.
pub fn of_file(path: &str) -> String {
    format!("./{}", encoded(path, "/~"))
}

fn encoded(text: &str, also_plain: &str) -> String {
    let is_plain =
        |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte) || also_plain.contains(byte as char);
    text.bytes().map(|byte| if is_plain(byte) { (byte as char).to_string() } else { format!("%{byte:02X}") }).collect()
}
