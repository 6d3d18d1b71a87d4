//! Where a C++ statement ends.

use super::unit::Unit;

impl Unit<'_> {
    /// The token after the statement that starts at `at`.
    pub(super) fn after_statement(&self, mut at: usize) -> Option<usize> {
        // Whatever ends in another statement goes round again.
        loop {
            at = match self.text(at) {
                b"{" => return self.after_group(at),
                b"[" if self.text(at + 1) == b"[" => self.after_group(at)?,
                b"for" | b"while" | b"switch" => self.after_group(at + 1)?,
                b"if" => {
                    let condition = at + 1 + usize::from(self.text(at + 1) == b"constexpr");
                    let end = self.after_statement(self.after_group(condition)?)?;
                    if self.text(end) != b"else" {
                        return Some(end);
                    }
                    end + 1
                }
                b"do" => return Some(self.next_outside_brackets(self.after_statement(at + 1)?, &[";"])? + 1),
                b"try" => {
                    let mut end = self.after_group(at + 1)?;
                    while self.text(end) == b"catch" {
                        end = self.after_group(self.after_group(end + 1)?)?;
                    }
                    return Some(end);
                }
                _ if self.is_label(at) => at + 2,
                _ => return Some(self.next_outside_brackets(at, &[";"])? + 1),
            };
        }
    }

    /// Whether a statement that starts at `at` starts with a label.
    pub(super) fn is_label(&self, at: usize) -> bool {
        self.is_name(at) && self.text(at + 1) == b":" && self.text(at + 2) != b":"
    }
}
