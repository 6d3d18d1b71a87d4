//! `kernel<<<...>>>(...)`.

use super::twins::Twins;
use super::unit::{GENERATED_FILE, Unit};

impl Unit<'_> {
    /// `kernel<<<shape>>>` becomes `launch(offer, type_of, default_of, shape)`; the arguments stay.
    pub(super) fn rewrite_launch(&mut self, open: usize, twins: &Twins) -> Option<()> {
        let first = self.kernel_start(open)?;
        let close = self.launch_close(open)?;
        let (parameters, arguments) = self.forwarding(close + 3)?;
        let twin_calls = match self.twin_of(first..open, twins) {
            Some(twin) => [
                format!("[=]({parameters}) -> decltype(").as_bytes(),
                &twin,
                format!("({arguments})) {{ return nullptr; }}, [=](auto __which, auto __kernel) {{ return ").as_bytes(),
                &twin,
                b"(__which, __kernel); },",
            ]
            .concat(),
            None => b"nullptr, nullptr,".to_vec(),
        };

        let before =
            [b" ::hip_host::launch(", GENERATED_FILE, b"[=](auto __use) -> decltype(__use(", &self.resume_at(first)];
        let between = [
            GENERATED_FILE,
            b")) { return __use(",
            &self.join(first..open),
            b"); }, ",
            &twin_calls,
            &self.resume_at(open),
        ];
        let (before, between) = (before.concat(), between.concat());
        self.insert_before(first, &before);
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

    /// Parameters and arguments of a lambda that is given, for each of the launch's arguments, a function
    /// that returns it. A null pointer constant is written out again, since a copy of it is only an integer.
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
            parameters += &format!("auto __argument{index}, ");
            arguments += &format!("{}, ", constant.unwrap_or(&format!("__argument{index}()")));
        }
        Some((parameters + "auto... __rest", arguments + "__rest()..."))
    }
}
