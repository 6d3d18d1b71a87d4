//! Gives each kernel a *twin*, from which a launch learns what C++ does not tell a library: which
//! overload or specialization its arguments pick, and the default arguments.
//!
//! ```cpp
//! template <class T> __global__ void k(T a, int b = f());
//! template <class T> void (*__hip_twin_k(T a, int b = f()))(T a, int b);
//! template <class T> void __hip_twin_k(DefaultArgument<1>, void (*)(T a, int b), Receiver<int> r) { r(f()); }
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::declarations::Function;
use super::unit::Unit;

const PREFIX: &[u8] = b"__hip_twin_";

/// Words before a kernel's name that are no part of its result's type.
const SPECIFIERS: &[&str] =
    &["__global__", "__noinline__", "static", "inline", "__inline", "__inline__", "extern", "\"C\"", "\"C++\""];
const ATTRIBUTES: &[&str] = &["__attribute__", "__attribute", "__launch_bounds__"];

/// The kernels' names that have twins, each with the names of the namespaces around them.
pub(super) type Twins<'a> = BTreeMap<&'a [u8], BTreeSet<&'a [u8]>>;

const GLOBAL_NAMESPACE: &[u8] = b"";
/// Any class may have inherited a member, so one name stands for all.
const ANY_CLASS: &[u8] = b"class";

struct Parameter {
    declaration: Range<usize>,
    default: Option<Range<usize>>,
}

impl<'a> Unit<'a> {
    pub(super) fn declare_twins(&mut self, functions: &[Function]) -> Twins<'a> {
        let mut twins = Twins::new();
        let mut not_understood = BTreeSet::new();
        for kernel in functions {
            if !self.has(kernel.head.clone(), &["__global__"]) || !self.introduces_name(kernel) {
                continue;
            }
            let Some(twin) = self.twin_declarations(kernel) else {
                not_understood.insert(self.text(kernel.name));
                continue;
            };
            self.declare_after(kernel.body.as_ref().map_or(kernel.head.end, |body| body.end - 1), &twin);
            let namespaces = twins.entry(self.text(kernel.name)).or_default();
            namespaces.extend(kernel.namespaces.iter().map(|&name| self.text(name)));
            if !kernel.is_at_namespace_scope {
                namespaces.insert(ANY_CLASS);
            } else if kernel.namespaces.is_empty() {
                namespaces.insert(GLOBAL_NAMESPACE);
            }
        }
        // Without one overload's twin, a launch could pick another overload.
        twins.retain(|name, _| !not_understood.contains(name));
        twins
    }

    /// The expression that names the twin, if these tokens name a kernel that has one.
    pub(super) fn twin_of(&self, mut kernel: Range<usize>, twins: &Twins) -> Option<Vec<u8>> {
        while self.text(kernel.start) == b"(" && self.after_group(kernel.start) == Some(kernel.end) {
            kernel = kernel.start + 1..kernel.end - 1;
        }
        let last = kernel.end - 1;
        let name = if self.text(last) == b">" { self.opening(last)?.checked_sub(1)? } else { last };
        if !twins.contains_key(self.text(name)) || !self.is_qualifier(kernel.start..name) {
            return None;
        }
        Some([&self.join(kernel.start..name), b" ".as_slice(), PREFIX, &self.join(name..kernel.end)].concat())
    }

    /// After `using space::kernel;` the twin must be in reach too.
    pub(super) fn use_twin_too(&mut self, using: usize, twins: &Twins) -> Option<()> {
        let end = self.next_outside_brackets(using, &[";"])?;
        let (name, qualifier) = (end - 1, using + 1..end - 1);
        let scopes = twins.get(self.text(name)).filter(|_| !self.tokens[using].in_system_header)?;
        let scope = if qualifier.len() > 2 { self.text(name - 3) } else { GLOBAL_NAMESPACE };
        let is_namespace = || (0..using).any(|at| self.text(at) == b"namespace" && self.text(at + 1) == scope);
        let is_kernel =
            scopes.contains(scope) || (scopes.contains(ANY_CLASS) && scope != GLOBAL_NAMESPACE && !is_namespace());
        if is_kernel && self.text(name - 1) == b":" && self.is_qualifier(qualifier) {
            self.declare_after(end, &[&self.join(using..name), PREFIX, self.text(name), b";"].concat());
        }
        Some(())
    }

    /// Whether the tokens are like `a::B<int>::`, or there are none.
    fn is_qualifier(&self, tokens: Range<usize>) -> bool {
        let mut at = tokens.start;
        while at < tokens.end {
            match self.text(at) {
                b"<" => at = self.closing_angle(at).unwrap_or(tokens.end),
                b":" => {}
                _ if self.is_name(at) => {}
                _ => return false,
            }
            at += 1;
        }
        true
    }

    /// False for what only repeats or specializes a declaration that stands elsewhere.
    fn introduces_name(&self, kernel: &Function) -> bool {
        let before_name = kernel.head.start..kernel.name;
        let is_specialized = before_name
            .clone()
            .any(|at| self.text(at) == b"template" && (self.text(at + 1) != b"<" || self.text(at + 2) == b">"));
        let is_qualified = self.text(kernel.name.wrapping_sub(1)) == b":";
        !is_specialized && !is_qualified && (kernel.is_at_namespace_scope || self.has(before_name, &["static"]))
    }

    fn twin_declarations(&self, kernel: &Function) -> Option<Vec<u8>> {
        let mut start = kernel.head.start;
        while self.is_one_of(start, &["public", "protected", "private"]) {
            start += 2;
        }
        // The head is cut short if its template parameters hold braces.
        let is_whole = self.is_name(start) || self.text(start) == b"[";
        if !is_whole || self.has(kernel.parameters.clone(), &["auto"]) {
            return None;
        }
        let after_template = self.after_template_head(start)?;
        let template = self.join(start..after_template);
        let name = [PREFIX, self.text(kernel.name)].concat();

        let tail = kernel.parameters.end..kernel.head.end;
        let find = |word| self.next_outside_brackets(tail.start, &[word, "{", ";"]).unwrap_or(tail.end);
        let constraint = self.join(find("requires")..tail.end);
        let trailing_result = self.join(find("-")..find("requires"));
        let mut result = self.result_type(after_template..kernel.name)?;
        if result == b"auto " && trailing_result.is_empty() {
            result = b"void ".to_vec();
        }
        let parameters = self.parameters(kernel.parameters.clone())?;
        let types: Vec<_> = parameters.iter().map(|parameter| self.join(parameter.declaration.clone())).collect();
        let types = types.join(b", ".as_slice());
        let pointer =
            |declared: &[u8]| [&result, b"(*".as_slice(), declared, b")(", &types, b") ", &trailing_result].concat();

        let storage: &[u8] = if kernel.is_at_namespace_scope { b" " } else { b" static " };
        let call = [name.clone(), self.join(kernel.parameters.clone())].concat();
        let mut twin = [&template, storage, &pointer(&call), b" ", &constraint, b";"].concat();
        for (index, parameter) in parameters.iter().enumerate() {
            let Some(default) = parameter.default.clone() else { continue };
            let which = format!("(::hip_host::DefaultArgument<{index}>, ");
            let receiver = format!(", ::hip_host::ReceiverOf<{index}, decltype(__kernel)> __receiver) ");
            twin.extend([&template, b" static inline void ".as_slice(), &name, which.as_bytes()].concat());
            twin.extend([&pointer(b"__kernel"), receiver.as_bytes(), &constraint].concat());
            twin.extend([b" { __receiver(", &*self.join(default), b"); }"].concat());
        }
        // Twins are overloads, which C linkage does not allow.
        Some(if kernel.is_at_namespace_scope { [b"extern \"C++\" { ", &*twin, b" }"].concat() } else { twin })
    }

    /// Past `template <...>` and its constraint, if the declaration starts with them.
    fn after_template_head(&self, start: usize) -> Option<usize> {
        if self.text(start) != b"template" {
            return Some(start);
        }
        let end = self.closing_angle(start + 1)? + 1;
        if self.text(end) == b"requires" { self.next_outside_brackets(end, SPECIFIERS) } else { Some(end) }
    }

    /// It is always `void`, but may be written as an `enable_if` that tells overloads apart.
    fn result_type(&self, before_name: Range<usize>) -> Option<Vec<u8>> {
        let mut result = Vec::new();
        let mut at = before_name.start;
        while at < before_name.end {
            let start = at;
            at = self.after_group(at + usize::from(self.is_one_of(at, ATTRIBUTES)))?;
            if !self.is_one_of(start, SPECIFIERS) && !self.is_one_of(start, ATTRIBUTES) && self.text(start) != b"[" {
                let is_spaced = self.tokens[at - 1].end() < self.tokens[at].start;
                result.extend(self.join(start..at));
                result.extend(is_spaced.then_some(b' '));
            }
        }
        Some(result)
    }

    fn parameters(&self, brackets: Range<usize>) -> Option<Vec<Parameter>> {
        let close = brackets.end - 1;
        let mut parameters = Vec::new();
        let mut at = brackets.start + 1;
        while at < close {
            let (start, mut equals) = (at, None);
            while at < close && self.text(at) != b"," {
                at = match self.text(at) {
                    // In a type every `<` opens template arguments. In a value it may compare.
                    b"<" if equals.is_none() => self.closing_angle(at)? + 1,
                    b"=" if equals.is_none() => *equals.insert(at) + 1,
                    _ => self.after_template_arguments(at, close).or_else(|| self.after_group(at))?,
                };
            }
            parameters
                .push(Parameter { declaration: start..equals.unwrap_or(at), default: equals.map(|sign| sign + 1..at) });
            at += 1;
        }
        Some(parameters)
    }
}
