//! Patterns for names, in which `*` stands for any text and `?` for any one character.

/// Brackets are plain text, since a matrix puts them in names. `*` also stands for a `/`.
pub fn matches(pattern: &str, text: &str) -> bool {
    let (pattern, text): (Vec<char>, Vec<char>) = (pattern.chars().collect(), text.chars().collect());
    let (mut in_pattern, mut in_text) = (0, 0);
    // Where to try again, with the latest `*` taking one more character.
    let mut retry = None;
    while in_text < text.len() {
        match pattern.get(in_pattern) {
            Some('*') => {
                in_pattern += 1;
                retry = Some((in_pattern, in_text + 1));
            }
            Some(&wanted) if wanted == '?' || wanted == text[in_text] => {
                in_pattern += 1;
                in_text += 1;
            }
            _ => {
                let Some(position) = retry else { return false };
                (in_pattern, in_text) = position;
                retry = Some((in_pattern, in_text + 1));
            }
        }
    }
    pattern[in_pattern..].iter().all(|rest| *rest == '*')
}

pub fn is_glob(text: &str) -> bool {
    text.contains(['*', '?'])
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_glob_covers_the_whole_text() {
        assert!(matches("gdb.rocm/*", "gdb.rocm/lanes[N=2]"));
        assert!(matches("*/dw2-*-?", "gdb.dwarf2/dw2-a-b-c"));
        assert!(matches("lanes[N=*]", "lanes[N=2]"));
        assert!(!matches("rocm/*", "gdb.rocm/lanes"));
        assert!(!matches("gdb.rocm/*s?", "gdb.rocm/lanes"));
        assert!(!matches("gdb.rocm/*", "gdbxrocm/lanes"));
    }
}
