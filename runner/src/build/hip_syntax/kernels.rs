//! Tells the runtime of each kernel: its parameters and its launch bounds.

use super::declarations::Function;
use super::unit::Unit;

impl Unit<'_> {
    pub(super) fn rewrite_kernels(&mut self, functions: &[Function]) {
        let kernels: Vec<_> =
            functions.iter().filter(|function| self.has(function.head.clone(), &["__global__"])).collect();
        for kernel in &kernels {
            let Some(body) = &kernel.body else { continue };
            let namesakes: Vec<_> =
                kernels.iter().filter(|other| self.text(other.name) == self.text(kernel.name)).collect();
            let is_overloaded = namesakes.iter().filter(|other| other.body.is_some()).count() > 1;
            // The bounds may stand on an earlier declaration alone.
            let bounds = match is_overloaded {
                true => self.launch_bounds(kernel),
                false => namesakes.iter().rev().find_map(|declaration| self.launch_bounds(declaration)),
            };

            let is_plain = self.is_plain(kernel);
            if is_plain {
                self.declare_after(body.end - 1, &self.kernel_entry(kernel, bounds.as_deref().unwrap_or(b"0")));
            }
            // A launch cannot find the entry of such a kernel, so the kernel checks for itself.
            if let Some(bounds) = bounds.filter(|_| !is_plain || is_overloaded) {
                self.insert_after(body.start, &[b" ::hip_host::check_launch_bounds(", &*bounds, b");"].concat());
            }
        }
    }

    /// Whether its name and its parameters are enough to take its address.
    fn is_plain(&self, kernel: &Function) -> bool {
        kernel.is_at_namespace_scope
            && self.text(kernel.name.wrapping_sub(1)) != b":"
            && !self.has(kernel.head.clone(), &["template", "auto", "="])
    }

    /// An expression for the most work-items that a block may have.
    fn launch_bounds(&self, kernel: &Function) -> Option<Vec<u8>> {
        let open = kernel.head.clone().find(|&at| self.text(at) == b"__launch_bounds__")? + 1;
        Some([b"::hip_host::launch_bounds", &*self.join(open..self.after_group(open)?)].concat())
    }

    /// What a launch by address needs, as with `hipModuleLaunchKernel`.
    fn kernel_entry(&self, kernel: &Function, bounds: &[u8]) -> Vec<u8> {
        let untyped = [b"::hip_host::Untyped<void", &*self.join(kernel.parameters.clone()), b">"].concat();
        [
            format!("static ::hip_host::KernelEntry __hip_kernel_{}", kernel.name).as_bytes(),
            b" __attribute__((used, section(\"hip_kernels\"), aligned(8))) = {(void *)(",
            &untyped,
            b"::Pointer)",
            self.text(kernel.name),
            b", ",
            &untyped,
            b"::count, ",
            &untyped,
            b"::bind, ",
            bounds,
            b"};",
        ]
        .concat()
    }
}
