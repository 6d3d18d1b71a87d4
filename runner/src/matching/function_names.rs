//! The function that a location names, and whether a frame shows that function. Pure.

/// How a frame's function compares with a name.
#[derive(Debug, Clone, PartialEq)]
pub enum Likeness {
    Same,
    /// The same but for parameters, which a frame does not show, or for template arguments, which have
    /// many spellings. It holds the name with the frame's scope, by which the debugger can look it up.
    SameButForTypes(String),
    Different,
}

/// One part of a name between `::`.
struct Part<'a> {
    base: &'a str,
    /// As in `<int>`, or empty.
    template_arguments: &'a str,
    /// As in `(int) const`, or empty.
    parameters: &'a str,
}

const ANONYMOUS: &str = "(anonymous namespace)";

/// The name in `f`, `'ns::f(int)'`, `file.c:f`, `f:label` or `-function f`, perhaps with a condition after it.
/// `None` for a line, an address and the like.
pub fn function_in(location: &str) -> Option<String> {
    let location = location.replace(['\'', '"'], "");
    let ends_place = |word: &str| {
        matches!(word, "if" | "thread" | "task" | "inferior" | "-force-condition") || word.starts_with("if(")
    };
    let mut words = location.split_whitespace();
    let first = words.next()?;
    let (mut option, mut name) = ("-function", Vec::new());
    for word in [first].into_iter().chain(words.take_while(|word| !ends_place(word))) {
        let is_option = word.strip_prefix('-').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
        match word {
            _ if is_option && "-qualified".starts_with(word) => {}
            _ if is_option && "-line".starts_with(word) => return None,
            _ if is_option => option = word,
            _ if "-function".starts_with(option) => name.push(word),
            _ => {}
        }
    }
    let place = name.join(" ");
    let fields = split_at_single_colons(&place);
    let name = match fields.as_slice() {
        [file, name, ..] if file.contains(['.', '/']) => name.trim(),
        [_, line] if line.trim().parse::<i64>().is_ok() => return None,
        [name, ..] => name.trim(),
        [] => return None,
    };
    let is_identifier = |text: &str| {
        text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    let is_name = |part: &Part| {
        part.base == ANONYMOUS || is_operator(part.base) || is_identifier(part.base.trim_start_matches('~'))
    };
    parts(name).iter().all(is_name).then(|| name.to_string())
}

/// The colon in an ABI tag, `f[abi:cxx11]`, does not count.
fn split_at_single_colons(place: &str) -> Vec<&str> {
    let (mut fields, mut start) = (Vec::new(), 0);
    for (at, _) in place.match_indices(':') {
        let (before, after) = (&place[..at], &place[at + 1..]);
        if !before.ends_with(':') && !after.starts_with(':') && !before.ends_with("[abi") {
            fields.push(&place[start..at]);
            start = at + 1;
        }
    }
    fields.push(&place[start..]);
    fields
}

/// `name` may leave out outer scopes, ABI tags, parameters, and the template arguments of any part.
pub fn compare(shown: &str, name: &str) -> Likeness {
    if shown == name {
        return Likeness::Same;
    }
    let (mut shown_parts, wanted) = (parts(without_return_type(shown)), parts(name));
    // The debugger finds a function without these scopes too.
    if wanted.iter().all(|part| part.base != ANONYMOUS) {
        shown_parts.retain(|part| part.base != ANONYMOUS);
    }
    let Some(left_out) = shown_parts.len().checked_sub(wanted.len()) else { return Likeness::Different };
    let (outer, inner) = shown_parts.split_at(left_out);
    let pairs = || inner.iter().zip(&wanted);
    if name.starts_with("::") && left_out > 0 || pairs().any(|(shown, wanted)| !is_same_text(shown.base, wanted.base)) {
        return Likeness::Different;
    }
    let has_same_types = |(shown, wanted): (&Part, &Part)| {
        wanted.template_arguments.is_empty() || is_same_text(shown.template_arguments, wanted.template_arguments)
    };
    let parameters = wanted.last().map_or("", |part| part.parameters);
    if parameters.is_empty() && pairs().all(has_same_types) {
        return Likeness::Same;
    }
    let filled = pairs().map(|(shown, wanted)| if wanted.template_arguments.is_empty() { shown } else { wanted });
    let full: Vec<_> = outer.iter().chain(filled).map(|part| [part.base, part.template_arguments].concat()).collect();
    Likeness::SameButForTypes(full.join("::") + parameters)
}

/// Without debug information, an instance of a template shows as `int add<int>`.
fn without_return_type(shown: &str) -> &str {
    let (mut start, mut depth) = (0, 0);
    for (at, character) in shown.char_indices() {
        let rest = &shown[at..];
        if depth == 0 && (is_operator(rest) || character == '(' && !rest.starts_with(ANONYMOUS)) {
            break;
        }
        depth += i32::from("<(".contains(character)) - i32::from(">)".contains(character));
        if depth == 0 && character == ' ' {
            start = at + 1;
        }
    }
    &shown[start..]
}

fn is_same_text(one: &str, other: &str) -> bool {
    one.replace(' ', "") == other.replace(' ', "")
}

fn is_operator(text: &str) -> bool {
    text.strip_prefix("operator").is_some_and(|rest| rest.starts_with(|c: char| !c.is_alphanumeric() && c != '_'))
}

fn parts(name: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    let mut rest = name.trim_start_matches("::");
    loop {
        let (base, mut after) = rest.split_at(base_length(rest));
        while after.starts_with('[') {
            after = &after[bracketed_length(after, '[', ']')..];
        }
        let (template_arguments, after) = after.split_at(bracketed_length(after, '<', '>'));
        let after = after.trim_start();
        let list_end = bracketed_length(after, '(', ')');
        let end = after[list_end..].find("::").map_or(after.len(), |at| list_end + at);
        parts.push(Part { base: base.trim(), template_arguments, parameters: &after[..end] });
        match after[end..].strip_prefix("::") {
            Some(next) => rest = next.trim_start(),
            None => return parts,
        }
    }
}

/// The brackets in `operator()` and `operator<` belong to the name.
fn base_length(text: &str) -> usize {
    if text.starts_with(ANONYMOUS) {
        return ANONYMOUS.len();
    }
    if !is_operator(text) {
        let end = text.find(['<', '(', '[']).unwrap_or(text.len());
        return text[..end].find("::").unwrap_or(end);
    }
    let sign = text["operator".len()..].trim_start();
    let length = match ["()", "<=>", "<<=", "<<", "<=", "<"].iter().find(|it| sign.starts_with(**it)) {
        Some(brackets) => brackets.len(),
        None => sign.find(['<', '(']).into_iter().chain(sign.find("[abi:")).min().unwrap_or(sign.len()),
    };
    let end = text.len() - sign.len() + length;
    text.len() - text[end..].trim_start().len()
}

/// Through the bracket that closes the one at the start of `text`. 0 if there is none at the start.
fn bracketed_length(text: &str, open: char, close: char) -> usize {
    if !text.starts_with(open) {
        return 0;
    }
    let mut depth = 0;
    let end = text.find(|c| {
        depth += i32::from(c == open) - i32::from(c == close);
        depth == 0
    });
    end.map_or(text.len(), |at| at + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_function_in_a_location() {
        for (location, name) in [
            ("a.cc:S::get() const if x > 1", Some("S::get() const")),
            ("'a.cc':'ns::f(int, char)' thread 1", Some("ns::f(int, char)")),
            ("-source a.cc -func S::operator() -qualified", Some("S::operator()")),
            ("-q (anonymous namespace)::f[abi:cxx11]", Some("(anonymous namespace)::f[abi:cxx11]")),
            ("main:done", Some("main")),
            ("S::~S", Some("S::~S")),
            ("a.c:12", None),
            ("-function f -line 3", None),
            ("*f + 4", None),
            ("-probe f", None),
            ("$place", None),
        ] {
            assert_eq!(function_in(location).as_deref(), name, "{location}");
        }
    }

    #[test]
    fn compares_names_part_by_part() {
        let but_for_types = |full: &str| Likeness::SameButForTypes(full.to_string());
        for (shown, name, likeness) in [
            ("add_one_more", "add_one", Likeness::Different),
            ("re_add_one", "add_one", Likeness::Different),
            ("ns::add<int>", "add", Likeness::Same),
            ("ns::add<int>", "add<int>", Likeness::Same),
            ("add<ns::one<int> >", "one", Likeness::Different),
            ("add<int>::inner", "add", Likeness::Different),
            ("label[abi:cxx11]", "label", Likeness::Same),
            ("a::(anonymous namespace)::add", "a::add", Likeness::Same),
            ("std::vector<int, std::allocator<int> >::push_back", "std::vector::push_back", Likeness::Same),
            ("S::operator<< <int>", "operator <<", Likeness::Same),
            ("S::operator<<", "operator<", Likeness::Different),
            ("std::pair<int, int> add<int>", "add<int>", Likeness::Same),
            ("S::operator bool", "operator bool", Likeness::Same),
            ("S::~S", "S", Likeness::Different),
            ("ns::f", "::f", Likeness::Different),
            ("ns::B<int>::get", "B::get() const", but_for_types("ns::B<int>::get() const")),
            ("ns::add<int>", "add<char>", but_for_types("ns::add<char>")),
        ] {
            assert_eq!(compare(shown, name), likeness, "{name} in {shown}");
        }
    }
}
