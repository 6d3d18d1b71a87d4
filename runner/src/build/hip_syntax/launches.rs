//! `kernel<<<...>>>(...)`.

use std::ops::Range;

use super::declarations::Declarations;
use super::twins::Twins;
use super::unit::{GENERATED_FILE, Unit};

/// The tokens of a launch's parts, without the brackets around them.
struct Launch {
    kernel: Range<usize>,
    shape: Range<usize>,
    arguments: Range<usize>,
}

impl Unit<'_> {
    /// `kernel<<<shape>>>` becomes `launch(kernel, shape)`, which gives a function with the kernel's parameters.
    /// The arguments stay, so C++ converts them as in any call.
    pub(super) fn rewrite_launch(&mut self, open: usize, twins: &Twins, declarations: &Declarations) -> Option<()> {
        let close = self.launch_close(open)?;
        let launch = Launch {
            kernel: self.kernel_start(open)?..open,
            shape: open + 3..close,
            arguments: close + 4..self.after_group(close + 3)? - 1,
        };
        let Some(twin) = self.twin_of(launch.kernel.clone(), twins) else {
            self.insert_before(launch.kernel.start, b" ::hip_host::launch(");
            self.replace(open..open + 3, b",  ");
            self.replace(close..close + 3, b")");
            return Some(());
        };
        let is_local = declarations.bodies.iter().any(|body| body.contains(&open));
        let has_statements = |tokens: &Range<usize>| {
            declarations.lambdas.iter().any(|body| tokens.contains(&body.start))
                || tokens.clone().any(|at| self.text(at) == b"(" && self.text(at + 1) == b"{")
        };
        if has_statements(&launch.arguments) {
            let arguments = self.each_argument(launch.arguments.clone())?;
            let named = arguments.into_iter().map(|argument| (has_statements(&argument), argument)).collect();
            self.rewrite_with_named_arguments(&launch, &twin, named);
        } else {
            let start = self.start_by_name(&launch, &twin, &self.join(launch.arguments.clone()), is_local);
            self.replace(launch.kernel.start..launch.shape.start, &start);
            self.replace(close..close + 3, b")");
        }
        Some(())
    }

    /// The call of `launch_by_name`, up to its shape.
    fn start_by_name(&self, launch: &Launch, twin: &[u8], arguments: &[u8], is_local: bool) -> Vec<u8> {
        let kernel = self.join(launch.kernel.clone());
        let capture: &[u8] = if is_local { b"[&]" } else { b"[]" };
        let comma: &[u8] = if arguments.is_empty() { b"" } else { b", " };
        let parts: [&[u8]; _] = [
            &format!(" ::hip_host::launch_by_name<{}>(", twin.ends_with(b">")).into_bytes(),
            GENERATED_FILE,
            &[capture, b"(auto __use) -> decltype(__use(", &kernel, b")) { return __use(", &kernel, b"); }, "].concat(),
            // The empty pack puts off the call until it is needed. As in HIP, no argument adds a namespace to look in.
            &[
                capture,
                b"(auto... __none) -> decltype((",
                twin,
                b")(",
                arguments,
                comma,
                b"__none...)) { return {}; }, ",
            ]
            .concat(),
            &[capture, b"(auto... __question) { ", twin, b"(__question...); },"].concat(),
            &self.resume_at(launch.shape.start - 1),
        ];
        parts.concat()
    }

    /// A lambda may not stand in `decltype`, so each argument that is marked goes into a variable first.
    /// It keeps its place in the file, and the rest of the launch moves behind it.
    fn rewrite_with_named_arguments(&mut self, launch: &Launch, twin: &[u8], arguments: Vec<(bool, Range<usize>)>) {
        let (mut passed, mut moved_from, mut separator) = (Vec::new(), launch.kernel.start, " __extension__({");
        for (is_named, argument) in arguments {
            if !is_named {
                passed.push(self.join(argument));
                continue;
            }
            let name = format!("__argument{}", passed.len());
            let declaration =
                [format!("{separator} auto &&{name} =").as_bytes(), &self.resume_at(argument.start - 1)].concat();
            self.replace(moved_from..argument.start, &declaration);
            passed.push(format!("static_cast<decltype({name})>({name})").into_bytes());
            (moved_from, separator) = (argument.end, ";");
        }
        let passed = passed.join(b", ".as_slice());
        let (start, shape) = (self.start_by_name(launch, twin, &passed, true), self.join(launch.shape.clone()));
        let call = [b";", &*start, &shape, b")(", &passed, b"); })", &self.resume_at(launch.arguments.end)].concat();
        self.replace(moved_from..launch.arguments.end + 1, &call);
    }

    fn each_argument(&self, all: Range<usize>) -> Option<Vec<Range<usize>>> {
        let mut arguments = Vec::new();
        let (mut start, mut at) = (all.start, all.start);
        while at < all.end {
            if self.text(at) == b"," {
                arguments.push(start..at);
                start = at + 1;
            }
            at = self.after_template_arguments(at, all.end).or_else(|| self.after_group(at))?;
        }
        arguments.push(start..all.end);
        Some(arguments)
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
}
