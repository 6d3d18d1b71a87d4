//! Splits preprocessed C++ into tokens that know their file and line.

/// A word, number or literal, or one byte of punctuation.
pub(super) struct Token<'a> {
    pub text: &'a [u8],
    pub start: usize,
    pub line: usize,
    /// The file's quoted name, as its line marker has it.
    pub file: &'a [u8],
    pub in_system_header: bool,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_word(&self) -> bool {
        is_word_byte(self.text[0]) && !self.text[0].is_ascii_digit()
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'\\' | 0x80..)
}

pub(super) fn tokenize(source: &[u8]) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let (mut at, mut line) = (0, 1);
    let (mut file, mut in_system_header) = (&b"\"<source>\""[..], false);
    while let Some(&byte) = source.get(at) {
        let rest = &source[at..];
        let length = if byte.is_ascii_whitespace() {
            line += usize::from(byte == b'\n');
            1
        } else if byte == b'#' && (at == 0 || source[at - 1] == b'\n') {
            let directive = &rest[..length_while(rest, |byte| byte != b'\n')];
            let has_newline = directive.len() < rest.len();
            line += 1;
            if let Some(marker) = line_marker(directive) {
                (line, file, in_system_header) = marker;
            }
            directive.len() + usize::from(has_newline)
        } else {
            let text = &rest[..token_length(rest)];
            tokens.push(Token { text, start: at, line, file, in_system_header });
            line += text.iter().filter(|&&byte| byte == b'\n').count();
            text.len()
        };
        at += length;
    }
    tokens
}

/// Reads `# 12 "file" 1 3`, where flag 3 marks a system header.
fn line_marker(directive: &[u8]) -> Option<(usize, &[u8], bool)> {
    let rest = directive.strip_prefix(b"# ")?;
    let (number, rest) = rest.split_at(length_while(rest, |byte| byte.is_ascii_digit()));
    let line = str::from_utf8(number).ok()?.parse().ok()?;
    let rest = rest.strip_prefix(b" ").filter(|r| r.starts_with(b"\""))?;
    let (file, flags) = rest.split_at(quoted_length(rest));
    Some((line, file, flags.contains(&b'3')))
}

fn length_while(text: &[u8], keep: impl Fn(u8) -> bool) -> usize {
    text.iter().take_while(|&&byte| keep(byte)).count()
}

fn token_length(text: &[u8]) -> usize {
    match text[0] {
        b'"' | b'\'' => quoted_length(text),
        // A quote inside a number separates digits.
        b'0'..=b'9' => length_while(text, |b| is_word_byte(b) || matches!(b, b'\'' | b'.')),
        byte if is_word_byte(byte) => {
            let (word, rest) = text.split_at(length_while(text, is_word_byte));
            let raw = matches!(word, b"R" | b"LR" | b"uR" | b"UR" | b"u8R");
            if raw && rest.starts_with(b"\"") { word.len() + raw_string_length(rest) } else { word.len() }
        }
        _ => 1,
    }
}

/// An unclosed literal ends with its line; the compiler reports it.
fn quoted_length(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at) {
        match byte {
            b'\\' => at += 2,
            b'\n' => return at,
            _ if byte == text[0] => return at + 1,
            _ => at += 1,
        }
    }
    text.len()
}

fn raw_string_length(text: &[u8]) -> usize {
    let delimiter = &text[1..length_while(text, |byte| byte != b'(')];
    let closing = [b")", delimiter, b"\""].concat();
    text.windows(closing.len()).position(|window| window == closing).map_or(text.len(), |start| start + closing.len())
}
