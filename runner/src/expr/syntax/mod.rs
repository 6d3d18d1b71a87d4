//! From an expression's text to its tree. minijinja's own parser is not part of its stable interface.

mod lexer;
pub mod parser;
pub mod tree;
