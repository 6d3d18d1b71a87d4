//! A field whose value could not be found out.

use minijinja::value::{Object, ObjectRepr};
use std::sync::Arc;

/// Reading it is an error with this message. Unlike a missing field, `default` and `is defined` do not hide that.
#[derive(Debug)]
pub struct Unanswered(pub String);

impl Object for Unanswered {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }
}
