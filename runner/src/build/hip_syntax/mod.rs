//! Turns preprocessed HIP into C++ for the `host` target.
//!
//! The user's text keeps its file and line. Generated functions are placed in a file of their own
//! by line markers, so a breakpoint on a launch has one location. What cannot be understood is
//! left as it is, for the compiler to report. The other half is `host_launch.h` and
//! `host_loops.h`, in `targets/host/include/hip`.

mod declarations;
mod kernels;
mod launches;
mod loops;
mod statements;
#[cfg(test)]
mod tests;
mod tokens;
mod twins;
mod unit;
mod variables;

use unit::Unit;

/// Rewrites the output of `c++ -E`.
pub fn rewrite(preprocessed: &[u8]) -> Vec<u8> {
    let mut unit = Unit::new(preprocessed);
    let declarations = unit.declarations();
    unit.rewrite_kernels(&declarations.functions);
    let twins = unit.declare_twins(&declarations.functions);
    // Before the launches, since a launch may be the whole body of a loop.
    unit.rewrite_device_code(&declarations);
    unit.rewrite_variables(&declarations.variables);

    for index in 0..unit.tokens.len() {
        match unit.text(index) {
            b"<" if unit.is_triple(index, b"<") => _ = unit.rewrite_launch(index, &twins, &declarations),
            b"using" => _ = unit.use_twin_too(index, &twins),
            b"__global__" | b"__device__" => unit.erase(index..index + 1),
            b"__launch_bounds__" => unit.erase(index..unit.after_group(index + 1).unwrap_or(index)),
            // A block is a thread, so its shared memory is thread-local.
            b"__shared__" => unit.replace(index..index + 1, b"thread_local"),
            // No macro can do this, as the C++ library has the same word inside its attributes.
            b"__noinline__" if !unit.is_attribute_name(index) => {
                unit.replace(index..index + 1, b"__attribute__((noinline))");
            }
            _ => {}
        }
    }
    unit.edited()
}
