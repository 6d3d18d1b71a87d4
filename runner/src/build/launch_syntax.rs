//! Turns preprocessed HIP into C++ for the `host` target.
//!
//! Three things are translated: `kernel<<<...>>>(...)`, `__global__` and `__shared__`. The
//! user's text keeps its file and line. Generated functions are placed in a file of their own
//! by line markers, so a breakpoint on a launch has one location. What cannot be understood is
//! left as it is, for the compiler to report. `targets/host/include/hip/host_launch.h` is the
//! other half.

#[cfg(test)]
mod tests;
mod tokens;

use std::ops::Range;

use tokens::{Token, tokenize};

const GENERATED_FILE: &[u8] = b"\n# 1 \"<kernel launch>\" 3\n";

/// Rewrites the output of `c++ -E`.
pub fn rewrite(preprocessed: &[u8]) -> Vec<u8> {
    let mut unit = Unit { tokens: tokenize(preprocessed), edits: Vec::new() };
    for index in 0..unit.tokens.len() {
        match unit.text(index) {
            b"<" if unit.is_triple(index, b"<") => _ = unit.rewrite_launch(index),
            b"__global__" => unit.rewrite_global(index),
            b"__shared__" => unit.rewrite_shared(index),
            _ => {}
        }
    }

    unit.edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut output = Vec::with_capacity(preprocessed.len());
    let mut copied = 0;
    for (range, replacement) in unit.edits {
        output.extend(&preprocessed[copied..range.start.max(copied)]);
        output.extend(replacement);
        copied = range.end.max(copied);
    }
    output.extend(&preprocessed[copied..]);
    output
}

struct Unit<'a> {
    tokens: Vec<Token<'a>>,
    /// Byte ranges, and what replaces them.
    edits: Vec<(Range<usize>, Vec<u8>)>,
}

impl<'a> Unit<'a> {
    /// `kernel<<<shape>>>` becomes `launch(offer, by_name, shape)`; the arguments stay.
    fn rewrite_launch(&mut self, open: usize) -> Option<()> {
        let first = self.kernel_start(open)?;
        let close = self.launch_close(open)?;
        let kernel = self.join(first..open);
        let (parameters, arguments) = self.forwarding(close + 3)?;

        let before =
            [b" ::hip_host::launch(", GENERATED_FILE, b"[=](auto __use) -> decltype(__use(", &self.resume_at(first)];
        let between = [
            GENERATED_FILE,
            b")) { return __use(",
            &kernel,
            b"); }, [=](",
            parameters.as_bytes(),
            b") { ",
            &kernel,
            b"(",
            arguments.as_bytes(),
            b"); },",
            &self.resume_at(open),
        ];
        let (before, between) = (before.concat(), between.concat());
        let start = self.tokens[first].start;
        self.edits.push((start..start, before));
        self.replace(open..open + 3, &between);
        self.replace(close..close + 3, b")");
        Some(())
    }

    /// The first token of the postfix expression that ends before `end`.
    fn kernel_start(&self, end: usize) -> Option<usize> {
        let mut at = end;
        loop {
            let last = at.checked_sub(1)?;
            at = match self.text(last) {
                b")" | b"]" | b">" => self.opening(last)?,
                _ if self.is_name(last) => last,
                _ => return None,
            };
            let back = |count: usize| self.text(at.wrapping_sub(count));
            if !self.is_name(at) {
                let continues = self.is_name(at.wrapping_sub(1))
                    || (self.text(at) == b"[" && matches!(back(1), b"]" | b")"))
                    || (self.text(at) == b"(" && back(1) == b">");
                if !continues {
                    return Some(at);
                }
                continue;
            }
            let skip = usize::from(back(1) == b"template");
            match (back(skip + 2), back(skip + 1)) {
                (b"-", b">") => at -= skip + 2,
                (_, b".") => at -= skip + 1,
                (b":", b":") => {
                    at -= skip + 2;
                    let scope = at.wrapping_sub(1);
                    if !self.is_name(scope) && self.text(scope) != b">" {
                        return Some(at);
                    }
                }
                _ => return Some(at),
            }
        }
    }

    /// The `>>>` that closes a launch. Earlier ones in the statement close nested templates.
    fn launch_close(&self, open: usize) -> Option<usize> {
        let mut close = None;
        let mut at = open + 3;
        while !matches!(self.text(at), b"" | b";" | b")" | b"]" | b"}") && !self.is_triple(at, b"<") {
            if self.is_triple(at, b">") && self.text(at + 3) == b"(" {
                close = Some(at);
            }
            at = self.after_group(at)?;
        }
        close
    }

    /// Parameters and arguments of a lambda that passes the launch's arguments on. A null
    /// pointer constant is written out again, since a copy of it is only an integer.
    fn forwarding(&self, open: usize) -> Option<(String, String)> {
        let close = self.after_group(open)? - 1;
        let mut constants = Vec::new();
        let (mut start, mut at) = (open + 1, open + 1);
        while at <= close {
            if at < close && self.text(at) != b"," {
                at = self.after_template_arguments(at, close).or_else(|| self.after_group(at))?;
                continue;
            }
            constants.push(match (at - start, self.text(start)) {
                (1, b"0") => Some("0"),
                (1, b"__null") => Some("__null"),
                _ => None,
            });
            at += 1;
            start = at;
        }
        while constants.last() == Some(&None) {
            constants.pop();
        }

        let (mut parameters, mut arguments) = (String::new(), String::new());
        for (index, constant) in constants.into_iter().enumerate() {
            let name = format!("__argument{index}");
            parameters += &format!("auto &{name}, ");
            arguments += &format!("{}, ", constant.unwrap_or(&name));
        }
        Some((parameters + "auto &...__rest", arguments + "__rest..."))
    }

    /// Skips `<...>` at `open` if what follows it shows that it was no pair of comparisons.
    fn after_template_arguments(&self, open: usize, limit: usize) -> Option<usize> {
        if self.text(open) != b"<" {
            return None;
        }
        let (mut at, mut depth) = (open, 0);
        while at < limit {
            depth += i32::from(self.text(at) == b"<") - i32::from(self.text(at) == b">");
            at = self.after_group(at)?;
            if depth == 0 {
                return matches!(self.text(at), b"(" | b"{" | b":" | b"," | b")").then_some(at);
            }
        }
        None
    }

    fn rewrite_global(&mut self, index: usize) {
        self.replace(index..index + 1, b"          ");
        self.list_kernel(index);
    }

    /// Follows the definition of a plain kernel with the entry that `hipModuleLaunchKernel` needs.
    fn list_kernel(&mut self, index: usize) -> Option<()> {
        let mut open = index;
        while self.text(open) != b"(" || self.text(open - 1).starts_with(b"__attribute") {
            if matches!(self.text(open), b"" | b";" | b"{") {
                return None;
            }
            open = self.after_group(open)?;
        }
        let body = self.after_group(open)?;
        let is_plain = self.text(body) == b"{"
            && self.is_name(open - 1)
            && self.text(open.checked_sub(2)?) != b":"
            && !(self.statement_start(index)..body)
                .any(|at| matches!(self.text(at), b"template" | b"static" | b"friend" | b"auto" | b"="));
        if !is_plain {
            return None;
        }

        let last = self.after_group(body)? - 1;
        let untyped = [b"::hip_host::Untyped<void", &*self.join(open..body), b">"].concat();
        let name = format!("static ::hip_host::KernelEntry __hip_kernel_{index}");
        let entry = [
            GENERATED_FILE,
            name.as_bytes(),
            b" __attribute__((used, section(\"hip_kernels\"), aligned(8))) = {(void *)(",
            &untyped,
            b"::Pointer)",
            self.text(open - 1),
            b", ",
            &untyped,
            b"::count, ",
            &untyped,
            b"::bind};",
            &self.resume_at(last),
        ]
        .concat();
        let end = self.tokens[last].end();
        self.edits.push((end..end, entry));
        Some(())
    }

    /// A block is a thread, so its shared memory is thread-local. `extern __shared__ T name[]`
    /// becomes a pointer to the memory that the launch asked for.
    fn rewrite_shared(&mut self, index: usize) {
        self.replace(index..index + 1, b"thread_local");
        let end = (index..self.tokens.len()).find(|&at| self.text(at) == b";").unwrap_or(index);
        let keyword = (self.statement_start(index)..end).find(|&at| self.text(at) == b"extern");
        let bracket = (index + 2..end).find(|&at| self.text(at) == b"[" && self.text(at + 1) == b"]");
        if let (Some(keyword), Some(bracket)) = (keyword, bracket) {
            let mut pointer = [b"*const ", self.text(bracket - 1)].concat();
            if self.text(bracket + 2) == b"[" {
                pointer = [b"(", &*pointer, b")"].concat();
            }
            self.replace(keyword..keyword + 1, b"static");
            self.replace(bracket - 1..bracket, &pointer);
            self.replace(bracket..bracket + 1, b"");
            self.replace(bracket + 1..bracket + 2, b"");
            self.replace(end..end + 1, b" = ::hip_host::DynamicShared();");
        }
    }

    fn replace(&mut self, tokens: Range<usize>, text: &[u8]) {
        let bytes = self.tokens[tokens.start].start..self.tokens[tokens.end - 1].end();
        self.edits.push((bytes, text.to_vec()));
    }

    /// A line marker that returns to the place of this token.
    fn resume_at(&self, index: usize) -> Vec<u8> {
        let token = &self.tokens[index];
        let flags: &[u8] = if token.in_system_header { b" 3" } else { b"" };
        let line = format!("\n# {} ", token.line);
        [line.as_bytes(), token.file, flags, b"\n"].concat()
    }

    /// These tokens on one line.
    fn join(&self, range: Range<usize>) -> Vec<u8> {
        let mut text = Vec::new();
        for at in range.clone() {
            if at > range.start && self.tokens[at - 1].end() < self.tokens[at].start {
                text.push(b' ');
            }
            text.extend(self.text(at));
        }
        text
    }

    /// Empty past either end.
    fn text(&self, index: usize) -> &'a [u8] {
        self.tokens.get(index).map_or(b"", |token| token.text)
    }

    fn is_name(&self, index: usize) -> bool {
        let keywords = ["operator", "if", "else", "for", "while", "do", "return", "constexpr"];
        self.tokens.get(index).is_some_and(Token::is_word) && !keywords.map(str::as_bytes).contains(&self.text(index))
    }

    fn is_triple(&self, index: usize, sign: &[u8]) -> bool {
        (index..index + 3).all(|at| self.text(at) == sign)
            && self.tokens[index + 2].start == self.tokens[index].start + 2
    }

    fn statement_start(&self, index: usize) -> usize {
        (0..index).rfind(|&at| matches!(self.text(at), b";" | b"{" | b"}")).map_or(0, |at| at + 1)
    }

    /// The token after this one, or after the brackets that it opens.
    fn after_group(&self, start: usize) -> Option<usize> {
        let mut depth = 0;
        for at in start..self.tokens.len() {
            depth += nesting(self.text(at));
            if depth <= 0 {
                return Some(at + 1);
            }
        }
        None
    }

    /// The bracket that `close` matches. Angle brackets count only outside the other kinds.
    fn opening(&self, close: usize) -> Option<usize> {
        let (mut depth, mut angles) = (0, 0);
        for at in (0..=close).rev() {
            depth -= nesting(self.text(at));
            match (depth, self.text(at)) {
                (..0, _) | (0, b";") => return None,
                (0, b">") => angles += 1,
                (0, b"<") => angles -= 1,
                _ => {}
            }
            if depth == 0 && angles == 0 {
                return Some(at);
            }
        }
        None
    }
}

fn nesting(token: &[u8]) -> i32 {
    match token {
        b"(" | b"[" | b"{" => 1,
        b")" | b"]" | b"}" => -1,
        _ => 0,
    }
}
