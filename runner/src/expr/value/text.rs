//! Values as text, and text as numbers.

use minijinja::Value;
use minijinja::value::ValueKind;

/// A value as it appears in a command or a name.
pub fn show(value: &Value) -> String {
    match value.kind() {
        ValueKind::Bool => value.is_true().to_string(),
        _ => value.to_string(),
    }
}

/// A value as it appears in an error: always short.
pub fn mention(value: &Value) -> String {
    const MAX_CHARACTERS: usize = 60;
    if let Some(text) = value.as_str() {
        return match text.char_indices().nth(MAX_CHARACTERS) {
            Some((cut, _)) => format!("{:?}...", &text[..cut]),
            None => format!("{text:?}"),
        };
    }
    match value.kind() {
        _ if value.is_tuple() => "a tuple".to_string(),
        ValueKind::Seq | ValueKind::Iterable => "a list".to_string(),
        ValueKind::Map => "a table".to_string(),
        ValueKind::Undefined => "an undefined value".to_string(),
        _ => show(value),
    }
}

/// Decimal, or hexadecimal after `0x`.
pub fn parse_integer(text: &str) -> Option<i128> {
    let text = text.trim();
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let magnitude = match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        Some(hex) => u128::from_str_radix(hex, 16).ok()?,
        None => digits.parse().ok()?,
    };
    Some(sign * i128::try_from(magnitude).ok()?)
}

/// The number that `value` spells, if it is text such as `"10"`, `"0x1f"` or `"2.5"`.
pub fn spelt_number(value: &Value) -> Option<Value> {
    let text = value.as_str()?;
    if let Some(integer) = parse_integer(text) {
        return Some(Value::from(integer));
    }
    // Rust also reads the words "inf" and "nan".
    text.trim().parse::<f64>().ok().filter(|number| number.is_finite()).map(Value::from)
}
