//! Prints nodes in Rust's regex syntax.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::{Item, Node, Repeat};

/// The variable for each capture group whose text is wanted.
pub type Names = BTreeMap<usize, String>;

pub fn render(nodes: &[Node], names: &Names) -> String {
    let mut out = String::new();
    nodes.iter().for_each(|node| write_node(&mut out, node, names));
    out
}

fn write_node(out: &mut String, node: &Node, names: &Names) {
    match node {
        Node::Char(c) => write_char(out, *c, r"\.+*?()|[]{}^$"),
        Node::Any | Node::Dot => out.push('.'),
        Node::Set { negated, items } => write_set(out, *negated, items),
        Node::Hole { expr, .. } => {
            // `$${` would be a literal `${`.
            if out.ends_with('$') {
                out.pop();
                let escaped = (out.len() - out.trim_end_matches('\\').len()) % 2 == 1;
                out.truncate(out.len() - usize::from(escaped));
                out.push_str(if escaped { "[$]" } else { "(?:$)" });
            }
            let _ = write!(out, "${{{expr}}}");
        }
        Node::Group { capture, branches } => {
            match capture.map(|number| names.get(&number)) {
                Some(Some(name)) => drop(write!(out, "(?<{name}>")),
                Some(None) => out.push('('),
                None => out.push_str("(?:"),
            }
            let branches: Vec<_> = branches.iter().map(|nodes| render(nodes, names)).collect();
            let _ = write!(out, "{})", branches.join("|"));
        }
        Node::Repeat(repeat) => {
            write_node(out, &repeat.node, names);
            write_quantifier(out, repeat);
        }
        Node::Start => out.push_str(r"\A"),
        Node::End => out.push_str(r"\z"),
        Node::LineStart => out.push('^'),
        Node::LineEnd => out.push('$'),
        Node::Boundary(text) => out.push_str(text),
    }
}

fn write_quantifier(out: &mut String, repeat: &Repeat) {
    out.push_str(&match (&repeat.count, repeat.min, repeat.max) {
        (Some(expr), ..) => format!("{{${{{expr}}}}}"),
        (_, 0, None) => "*".into(),
        (_, 1, None) => "+".into(),
        (_, 0, Some(1)) => "?".into(),
        (_, min, None) => format!("{{{min},}}"),
        (_, min, Some(max)) if min == max => format!("{{{min}}}"),
        (_, min, Some(max)) => format!("{{{min},{max}}}"),
    });
    if repeat.lazy {
        out.push('?');
    }
}

fn write_set(out: &mut String, negated: bool, items: &[Item]) {
    const SPECIAL: &str = r"\[]^-&~{";
    if let [Item::Shorthand(c)] = items {
        out.extend(['\\', if negated { c.to_ascii_uppercase() } else { *c }]);
        return;
    }
    out.push_str(if negated { "[^" } else { "[" });
    for item in items {
        match *item {
            Item::Range(low, high) => {
                write_char(out, low, SPECIAL);
                if low != high {
                    out.push('-');
                    write_char(out, high, SPECIAL);
                }
            }
            Item::Shorthand(c) => out.extend(['\\', c]),
            Item::Posix(name) => drop(write!(out, "[:{name}:]")),
        }
    }
    out.push(']');
}

fn write_char(out: &mut String, c: char, special: &str) {
    match c {
        '\n' | '\r' | '\t' => out.extend(c.escape_default()),
        _ if c.is_control() => drop(write!(out, r"\x{:02x}", u32::from(c))),
        _ if special.contains(c) => out.extend(['\\', c]),
        _ => out.push(c),
    }
}
