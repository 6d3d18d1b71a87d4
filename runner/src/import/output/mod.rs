//! From steps to files: made plain (`tidy`), turned into the format's types (`text`), put in the suite (`suite`).

pub mod suite;
pub mod text;
pub mod tidy;
