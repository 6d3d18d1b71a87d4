//! Text as a number in Tcl's way, for the importer and for the scenarios that it writes.

use std::cmp::Ordering;

/// Reads an integer as Tcl 8 does: decimal, `0x` hex, `0b` binary, or octal with a leading zero.
pub fn integer(text: &str) -> Option<i128> {
    let text = text.trim();
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (radix, digits) = match digits.get(..2) {
        Some("0x" | "0X") => (16, &digits[2..]),
        Some("0o" | "0O") => (8, &digits[2..]),
        Some("0b" | "0B") => (2, &digits[2..]),
        Some(_) if digits.starts_with('0') => (8, digits),
        _ => (10, digits),
    };
    if digits.starts_with(['-', '+']) {
        return None;
    }
    let value = i128::from_str_radix(digits, radix).ok()?;
    Some(if text.starts_with('-') { -value } else { value })
}

/// Any number. Digits alone are an integer or nothing, as in `09`.
pub fn real(text: &str) -> Option<f64> {
    let written = || text.trim().parse::<f64>().ok().filter(|it| it.is_finite() && text.contains(['.', 'e', 'E']));
    integer(text).map(|number| number as f64).or_else(written)
}

/// Numbers where both sides spell one, and text elsewhere.
pub fn compare(left: &str, right: &str) -> Ordering {
    let as_integers = integer(left).zip(integer(right)).map(|(a, b)| a.cmp(&b));
    as_integers.or_else(|| real(left)?.partial_cmp(&real(right)?)).unwrap_or_else(|| left.cmp(right))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_follow_tcl_8() {
        let read = ["10", "-0x10", "010", " 7 ", "0", "09", "--1", "0x-1", ""].map(integer);
        assert_eq!(read, [Some(10), Some(-16), Some(8), Some(7), Some(0), None, None, None, None]);
    }

    #[test]
    fn only_two_numbers_are_compared_as_numbers() {
        for (left, right) in [("1", "1.0"), ("1e2", "100"), ("+5", " 5"), ("010", "8.0"), ("-0.0", "0"), ("a", "a")] {
            assert!(compare(left, right).is_eq(), "{left} {right}");
        }
        for (left, right) in [("010", "10"), ("09", "9"), ("", "0"), ("1.5", "1"), ("a", " a")] {
            assert!(compare(left, right).is_ne(), "{left} {right}");
        }
    }
}
