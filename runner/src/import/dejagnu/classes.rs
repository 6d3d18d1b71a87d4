//! `cp_test_ptype_class`. The library parses a class line by line; here its table becomes one pattern.

use super::context::{Commands, Interp};
use crate::import::eval::{Arg, Outcome, optional, todo, wrong_arguments};
use crate::import::steps::Check;

pub const COMMANDS: Commands = &[("cp_test_ptype_class", ptype_class)];

/// The kinds of member, in the order in which the debugger prints them.
const MEMBERS: [&str; 3] = ["field", "method", "typedef"];
const NEXT_LINE: &str = r"\n\s*";

fn ptype_class(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let [expression, name, key, tag, table, rest @ ..] = args else { return wrong_arguments() };
    let (history, wanted) = (format!("::class tables({},{})", key.text, tag.text), interp.wanted);
    let table = if &**table == "ibid" { interp.read(&history)? } else { interp.write(&history, table.text.clone())? };
    let mut rows = Vec::new();
    for row in interp.holes.split(&interp.holes.known(&table)?)? {
        rows.push(interp.holes.split(&row)?);
    }
    let pattern = class_pattern(&interp.holes.known(tag)?, &rows, &interp.holes.known(optional(rest, 0))?)?;

    let sent = interp.send(&format!("ptype{} {}", rest.get(2).map_or("/r", |flags| flags), expression.text))?;
    let name = if name.is_empty() { format!("ptype {}", expression.text) } else { name.text.clone() };
    let failed = interp.check(&sent, &name, Check::expect(&pattern))?;
    if wanted { interp.binary("==", &failed, "0") } else { Ok(failed) }
}

fn class_pattern(tag: &str, rows: &[Vec<String>], tail: &str) -> Outcome {
    let (mut bases, mut members) = (Vec::new(), Vec::new());
    for row in rows {
        let place = MEMBERS.iter().position(|kind| row.first().is_some_and(|own| own == kind));
        match (&row[..], place) {
            ([_, access, declaration], Some(place)) => members.push((place, access.as_str(), declaration.as_str())),
            ([kind, base], _) if kind == "base" => bases.push(escaped(base)),
            // Only gcc 2 shows a pointer for a virtual base.
            ([kind, _], _) if kind == "vbase" => {}
            _ => return todo("a class table has a nested type"),
        }
    }
    members.sort_by_key(|(place, ..)| *place);

    let bases = if bases.is_empty() { String::new() } else { format!(" : {}", bases.join(", ")) };
    let head = format!(r"{}( \[with .*\])?{bases} \{{{NEXT_LINE}", escaped(tag));
    // The library takes either key, and the key decides the first member's access.
    let mut access = members.first().map_or("", |(_, access, _)| access);
    let opening = |key: &str, default: &str| match access {
        "" => format!("{key} {head}"),
        _ => format!("{key} {head}({access}:{NEXT_LINE}){}", if access == default { "?" } else { "" }),
    };
    let mut pattern = format!("^type = ({}|{})", opening("struct", "public"), opening("class", "private"));
    for same_kind in members.chunk_by(|a, b| a.0 == b.0) {
        let (are_methods, mut lines) = (MEMBERS[same_kind[0].0] == "method", String::new());
        for (_, own_access, declaration) in same_kind {
            if std::mem::replace(&mut access, own_access) != *own_access {
                let text = if lines.is_empty() { &mut pattern } else { &mut lines };
                *text += &format!("{}:{NEXT_LINE}", escaped(own_access));
            }
            let declaration = escaped(declaration);
            lines += &if are_methods { declaration.replace(r"\(\)", r"\((void)?\)") } else { declaration };
            lines += NEXT_LINE;
        }
        // The library lets one public constructor or destructor pass that the table lacks.
        let unlisted = format!(r"(~?{}\((int|void)?\);{NEXT_LINE})", escaped(tag));
        let are_public = same_kind.iter().all(|(_, access, _)| *access == "public");
        pattern += &if are_methods && are_public { format!("({unlisted}{lines}|{lines}{unlisted}?)") } else { lines };
    }
    Ok(format!(r"{pattern}\}} *{}\n+\z", escaped(tail)))
}

fn escaped(text: &str) -> String {
    fixed!(r"[\\.+*?()|\[\]{}^$]").replace_all(text, r"\$0").into()
}
