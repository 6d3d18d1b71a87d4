//! Patterns and expected files, and finding them in a reply. Pure.

pub mod alignment;
pub mod expected;
pub mod functions;
pub mod line_search;
pub mod matcher;
pub mod pattern;
pub mod volatile;
pub mod wording;
