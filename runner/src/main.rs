fn main() -> std::process::ExitCode {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    look_up_users_in_files_only();
    wavetest::command_line()
}

/// A `~` in PATH with no HOME leads to a lookup of the user. For that a static glibc would load the
/// machine's NSS modules, which are made for another glibc and can crash it.
#[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
fn look_up_users_in_files_only() {
    use std::ffi::{c_char, c_int};
    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    // SAFETY: both are C strings that last for ever, and no other thread has started.
    unsafe { __nss_configure_lookup(c"passwd".as_ptr(), c"files".as_ptr()) };
}
