//! From steps to files: made plain (`tidy`), spelt as TOML (`text`), put in the suite (`suite`).

pub mod suite;
pub mod text;
pub mod tidy;
