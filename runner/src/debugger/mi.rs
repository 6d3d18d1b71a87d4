//! The console text inside GDB/MI records, so that short steps judge alike in both interpreters.

/// What the reply would have looked like on the command line.
pub fn console_text(records: &str) -> String {
    let mut bytes = Vec::new();
    for line in records.lines() {
        match line.as_bytes() {
            [b'~' | b'&' | b'@', b'"', quoted @ .., b'"'] => unquote(quoted, &mut bytes),
            [b'^' | b'*' | b'=' | b'+', b'a'..=b'z', ..] => {}
            program_output => bytes.extend(program_output.iter().chain(b"\n")),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A command-line command comes back in a log record; that is its echo.
pub fn without_echo(reply: &str, command: &str) -> String {
    let is_echo = |line: &&str| line.starts_with("&\"") && console_text(line).trim() == command.trim();
    match reply.split_inclusive('\n').find(is_echo) {
        Some(echo) => reply.replacen(echo, "", 1),
        None => reply.to_string(),
    }
}

fn unquote(mut quoted: &[u8], bytes: &mut Vec<u8>) {
    loop {
        let (byte, rest) = match quoted {
            [] => return,
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), rest)
            }
            [b'\\', b'n', rest @ ..] => (b'\n', rest),
            [b'\\', b't', rest @ ..] => (b'\t', rest),
            [b'\\', b'r', rest @ ..] => (b'\r', rest),
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
        quoted = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_console_records() {
        let reply = "&\"print s\\n\"\n~\"$1 = \\\"\\303\\251\\\"\"\n~\"\\n\"\nhello\n^done\n";
        assert_eq!(console_text(&without_echo(reply, "print s")), "$1 = \"é\"\nhello\n");
    }
}
