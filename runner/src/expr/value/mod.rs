//! Values: how they compare, how they read as text, and how large they may grow.

pub mod compare;
pub mod limits;
pub mod list;
pub mod text;
