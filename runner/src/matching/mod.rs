//! Patterns and expected files, and finding them in a reply. Pure.

pub mod alignment;
mod escapes;
pub mod expected;
pub mod fields;
pub mod function_names;
pub mod functions;
mod line_pattern;
pub mod line_search;
pub mod matcher;
mod mi_strings;
pub mod named;
pub mod pattern;
pub mod side_effects;
pub mod volatile;
pub mod wording;
