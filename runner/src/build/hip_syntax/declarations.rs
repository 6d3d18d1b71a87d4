//! Finds the functions and variables that HIP's keywords mark, and the lambdas.

use std::ops::Range;

use super::unit::Unit;

const KEYWORDS: &[&str] = &["__global__", "__device__", "__shared__"];

/// Words that brackets follow, but that are not the name of a function.
const SPECIFIERS: &[&str] =
    &["__attribute__", "__attribute", "__launch_bounds__", "alignas", "decltype", "__typeof__", "__typeof", "explicit"];

/// Every number in these types is the index of a token.
#[derive(Default)]
pub(super) struct Declarations {
    pub functions: Vec<Function>,
    pub variables: Vec<Variables>,
    /// The bodies of the user's lambdas. HIP lets a kernel call one that has no keyword.
    pub lambdas: Vec<Range<usize>>,
    /// The braces of each function, class or initializer at namespace scope.
    pub bodies: Vec<Range<usize>>,
}

pub(super) struct Function {
    /// From the first token to the body, or to the `;`.
    pub head: Range<usize>,
    pub name: usize,
    /// With the brackets.
    pub parameters: Range<usize>,
    pub body: Option<Range<usize>>,
    pub is_at_namespace_scope: bool,
    /// The names of the namespaces around it.
    pub namespaces: Vec<usize>,
}

/// One declaration, such as `__device__ int a, b[2];`.
pub(super) struct Variables {
    /// From the first token to the `;`.
    pub tokens: Range<usize>,
    /// Empty if they were not understood.
    pub names: Vec<usize>,
    pub is_at_namespace_scope: bool,
}

impl Unit<'_> {
    pub(super) fn declarations(&self) -> Declarations {
        let mut found = Declarations::default();
        // How many functions, classes and initializers are open.
        let mut depth = 0_usize;
        // The name, if any, of each open namespace or `extern "C"` block.
        let mut namespaces = Vec::new();
        let mut last_start = None;
        for index in 0..self.tokens.len() {
            match self.text(index) {
                b"{" if depth > 0 => depth += 1,
                b"{" if !self.opens_namespace(index) => {
                    found.bodies.extend(self.after_group(index).map(|end| index..end));
                    depth = 1;
                }
                b"{" => {
                    namespaces.push(Some(index - 1).filter(|&at| self.is_name(at) && self.text(at) != b"namespace"))
                }
                b"}" if depth == 0 => _ = namespaces.pop(),
                b"}" => depth -= 1,
                b"[" => found.lambdas.extend(self.lambda_body(index)),
                // One declaration may have several keywords.
                [b'_', ..] if self.is_one_of(index, KEYWORDS) && last_start != Some(self.statement_start(index)) => {
                    last_start = Some(self.statement_start(index));
                    self.read_declaration(index, depth == 0, &namespaces, &mut found);
                }
                _ => {}
            }
        }
        found
    }

    /// Whether the word stands inside `__attribute__((...))` or `[[...]]`.
    pub(super) fn is_attribute_name(&self, index: usize) -> bool {
        self.is_one_of(index + 1, &[")", ",", "]"])
    }

    fn opens_namespace(&self, brace: usize) -> bool {
        self.has(self.statement_start(brace)..brace, &["namespace"]) || self.text(brace.wrapping_sub(2)) == b"extern"
    }

    fn read_declaration(
        &self,
        keyword: usize,
        is_at_namespace_scope: bool,
        namespaces: &[Option<usize>],
        found: &mut Declarations,
    ) -> Option<()> {
        let start = self.statement_start(keyword);
        // A lambda's keyword has no name after it, or only that of the result: `-> int`.
        let (name, after_name) = self.declarator(keyword + 1).filter(|_| self.text(keyword + 1) != b"-")?;
        if self.opens_parameters(after_name) {
            let parameters = after_name..self.after_group(after_name)?;
            let head = start..self.end_of_head(parameters.end)?;
            let body = if self.text(head.end) == b"{" { Some(head.end..self.after_group(head.end)?) } else { None };
            let namespaces = namespaces.iter().flatten().copied().collect();
            found.functions.push(Function { head, name, parameters, body, is_at_namespace_scope, namespaces });
        } else {
            let end = self.next_outside_brackets(after_name, &[";"])?;
            let names = self.variable_names(name, after_name, end).unwrap_or_default();
            found.variables.push(Variables { tokens: start..end, names, is_at_namespace_scope });
        }
        Some(())
    }

    /// The name that is declared from `at` on, and the token that shows what kind of thing it is.
    fn declarator(&self, mut at: usize) -> Option<(usize, usize)> {
        let mut name = None;
        loop {
            match self.text(at) {
                b"" => return None,
                _ if self.is_one_of(at, SPECIFIERS) && self.text(at + 1) == b"(" => at += 1,
                b"operator" => {
                    let own_brackets = if self.text(at + 1) == b"(" { 3 } else { 1 };
                    return Some((at, (at + own_brackets..self.tokens.len()).find(|&at| self.text(at) == b"(")?));
                }
                b"<" => at = self.closing_angle(at)?,
                b"[" if self.text(at + 1) == b"[" => {}
                b"{" if self.has(at.saturating_sub(2)..at, &["struct", "class", "union", "enum"]) => {}
                // `int (*name)(int)`
                b"(" if self.is_one_of(at + 1, &["*", "&"]) => return Some((self.declarator(at + 1)?.0, at)),
                b"(" | b")" | b"[" | b"{" | b"=" | b"," | b";" => return Some((name?, at)),
                _ if self.is_one_of(at, KEYWORDS) || self.text(at) == b"mutable" => {}
                _ if self.is_name(at) => name = Some(at),
                _ => {}
            }
            at = self.after_group(at)?;
        }
    }

    /// Tells `f(int)` from `v(1)` and from `(*pointer)`.
    fn opens_parameters(&self, open: usize) -> bool {
        self.text(open) == b"(" && (self.is_name(open + 1) || self.is_one_of(open + 1, &[")", ":", ".", "["]))
    }

    /// The `{` of the body, or the `;`, after a function's parameters.
    fn end_of_head(&self, mut at: usize) -> Option<usize> {
        let mut has_initializers = false;
        loop {
            let before = self.text(at - 1);
            match self.text(at) {
                b"" | b")" | b"}" => return None,
                b":" if before != b":" && self.text(at + 1) != b":" => has_initializers = true,
                // `member{1}`
                b"{" if has_initializers && (self.is_name(at - 1) || before == b">") => {}
                b"{" | b";" => return Some(at),
                _ => {}
            }
            at = self.after_group(at)?;
        }
    }

    fn variable_names(&self, first: usize, mut at: usize, end: usize) -> Option<Vec<usize>> {
        let mut names = vec![first];
        while at < end {
            if self.text(at) == b"," {
                let name;
                (name, at) = self.declarator(at + 1)?;
                names.push(name);
            } else {
                at = self.after_template_arguments(at, end).or_else(|| self.after_group(at))?;
            }
        }
        Some(names)
    }

    fn lambda_body(&self, open: usize) -> Option<Range<usize>> {
        let starts_expression = self.is_one_of(open.wrapping_sub(1), &["(", ",", "=", "{", ";", "?", ":", "return"]);
        if self.tokens[open].in_system_header || !starts_expression || self.text(open + 1) == b"[" {
            return None;
        }
        let after_captures = self.after_group(open)?;
        if !self.is_one_of(after_captures, &["(", "{", "<", "-", "mutable", "__device__", "__attribute__"]) {
            return None;
        }
        let brace = self.end_of_head(after_captures).filter(|&end| self.text(end) == b"{")?;
        Some(brace..self.after_group(brace)?)
    }

    pub(super) fn closing_angle(&self, open: usize) -> Option<usize> {
        let (mut at, mut depth) = (open, 0);
        while !matches!(self.text(at), b"" | b";") {
            depth += i32::from(self.text(at) == b"<") - i32::from(self.text(at) == b">");
            if depth == 0 {
                return Some(at);
            }
            at = self.after_group(at)?;
        }
        None
    }
}
