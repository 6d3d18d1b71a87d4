//! A person at the keyboard, for `record` and `--debug`.

pub mod hand_over;
pub mod keyboard;
