//! Variables in device memory and in a block's shared memory.

use std::collections::BTreeSet;

use super::declarations::Variables;
use super::unit::Unit;

impl Unit<'_> {
    pub(super) fn rewrite_variables(&mut self, declarations: &[Variables]) {
        let mut is_list_complete = true;
        let mut shared: Vec<&Variables> = Vec::new();
        for variables in declarations {
            let has = |words| self.has(variables.tokens.clone(), words);
            match (has(&["__shared__"]), has(&["extern"]) && !has(&["=", "{"])) {
                (true, true) => _ = self.rewrite_dynamic_shared(variables),
                // A template has no size yet, and after the others no second statement may follow.
                (true, false) if has(&["template", "for", "if", "else", "while", "do"]) => {}
                (true, false) if self.is_initialized(variables) => {
                    self.refuse(variables.tokens.end, "a __shared__ variable cannot have an initializer");
                }
                (true, false) => {
                    shared.retain(|earlier| self.is_local_in_scope(earlier, variables.tokens.start));
                    shared.push(variables);
                    self.check_shared_size(&shared, variables.tokens.end);
                }
                // It is listed where it is defined.
                (false, true) => {}
                (false, false) => is_list_complete &= self.list_device_variables(variables),
            }
        }
        if !is_list_complete {
            self.declare_after(self.tokens.len() - 1, &variable_entry(0, b"nullptr, 0"));
        }
    }

    /// Gives the runtime the address and size of each, for calls such as `hipMemcpyToSymbol`.
    /// Returns false for those that have no plain name outside their class, function or template.
    fn list_device_variables(&mut self, variables: &Variables) -> bool {
        let can_list = variables.is_at_namespace_scope
            && !variables.names.is_empty()
            && !self.has(variables.tokens.clone(), &["template"])
            && variables.names.iter().all(|name| self.text(name - 1) != b":");
        for &name in variables.names.iter().filter(|_| can_list) {
            let fields = [b"__builtin_addressof(", self.text(name), b"), sizeof ", self.text(name)].concat();
            self.declare_after(variables.tokens.end, &variable_entry(name, &fields));
        }
        can_list
    }

    /// `extern __shared__ T name[]` becomes a pointer to the memory that the launch asked for.
    fn rewrite_dynamic_shared(&mut self, variables: &Variables) -> Option<()> {
        let keyword = variables.tokens.clone().find(|&at| self.text(at) == b"extern")?;
        let &[name] = &variables.names[..] else { return None };
        if (self.text(name + 1), self.text(name + 2)) != (b"[", b"]") {
            return None;
        }
        let mut pointer = [b"*const ", self.text(name)].concat();
        if self.text(name + 3) == b"[" {
            pointer = [b"(", &*pointer, b")"].concat();
        }
        self.replace(keyword..keyword + 1, b"static");
        self.replace(name..name + 1, &pointer);
        self.erase(name + 1..name + 3);
        self.insert_before(variables.tokens.end, b" = ::hip_host::DynamicShared()");
        Some(())
    }

    fn is_initialized(&self, variables: &Variables) -> bool {
        let after_bounds = |mut at: usize| {
            while self.text(at) == b"[" {
                at = self.after_group(at)?;
            }
            Some(at)
        };
        variables.names.iter().filter_map(|name| after_bounds(name + 1)).any(|at| self.text(at) == b"=")
    }

    /// Whether these are variables of a function, whose block is still open at the token `at`.
    fn is_local_in_scope(&self, variables: &Variables, at: usize) -> bool {
        !variables.is_at_namespace_scope
            && self.next_outside_brackets(variables.tokens.end, &["}"]).is_some_and(|end_of_block| at < end_of_block)
    }

    /// HIP's compiler refuses variables that cannot fit together. The check adds no code to the
    /// function, so a debugger stops on the same lines.
    fn check_shared_size(&mut self, in_scope: &[&Variables], semicolon: usize) {
        let names = in_scope.iter().flat_map(|variables| &variables.names);
        // A name that hides an earlier one counts once.
        let sizes: BTreeSet<_> = names.map(|&name| [b"sizeof ", self.text(name)].concat()).collect();
        if sizes.is_empty() {
            return;
        }
        let sum = Vec::from_iter(sizes).join(&b" + "[..]);
        let limit = b" <= ::hip_host::max_shared_bytes, \"a block has 64 KiB of __shared__ memory\");";
        self.insert_after(semicolon, &[b" static_assert(", &*sum, limit].concat());
    }
}

fn variable_entry(number: usize, fields: &[u8]) -> Vec<u8> {
    let attributes = "__attribute__((used, section(\"hip_variables\"), aligned(8)))";
    let head = format!("static ::hip_host::VariableEntry __hip_variable_{number} {attributes} = {{");
    [head.as_bytes(), fields, b"};"].concat()
}
