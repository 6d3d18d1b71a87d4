//! Fits a parsed pattern to the text that a scenario's check sees.

use super::newlines::to_lf;
use super::render::{Names, render};
use super::{Item, LF, Node, Regex, any_part, capture_numbers, echo, is_word};

const PROMPT: &str = "(gdb)";
/// Fewer characters at the start of a pattern may be like the command by chance.
const SHORTEST_COMMAND: usize = 4;

/// What came before the reply in Expect's buffer.
#[derive(Default)]
pub struct Context {
    /// The echoed input, ending in a newline.
    pub echo: String,
    /// The same with a number for each value that only the run knows.
    pub likely_echo: String,
    /// The reply holds a question, which had already left Expect's buffer.
    pub answered: bool,
    /// The command has several lines. What the debugger says after the first comes before the echo of the others.
    pub is_block: bool,
    /// The pattern is that of a case, for which `exact-replies` does not ask for the reply's last line end.
    pub keeps_line_end: bool,
    /// The command always prints something.
    pub never_empty: bool,
    pub names: Names,
}

#[derive(Debug, PartialEq)]
pub struct Translation {
    pub pattern: String,
    /// Part of the original is gone, because the echoed command always satisfied it.
    pub used_echo: bool,
}

type Result<T> = std::result::Result<T, String>;

impl Regex {
    /// What it most likely becomes inside a larger pattern.
    pub fn as_part(&self) -> Option<String> {
        Some(render(&to_lf(&self.nodes, &[]).ok()?, &Names::new()))
    }

    /// The regex with MI's prompt, which has a line end after it, made the command line's.
    pub fn with_plain_prompt(self) -> Regex {
        let mut nodes = self.nodes;
        cut_line_end_after_prompt(&mut nodes);
        Regex { nodes, ..self }
    }

    /// Whether text must follow a prompt in it.
    pub fn passes_a_prompt(&self) -> bool {
        let nodes = cut_prompt(&self.nodes).unwrap_or_else(|| self.nodes.clone());
        render(&nodes, &Names::new()).contains(r"\(gdb\) ")
    }

    /// Whether this asks for the prompt and for no text before it.
    pub fn is_bare_prompt(&self) -> bool {
        let is_blank = |node: &Node| matches!(node, Node::Start | Node::End) || node.atom().is_newline();
        cut_prompt(&self.nodes).is_some_and(|nodes| flatten(&nodes, &Names::new()).iter().all(is_blank))
    }

    /// Whether this needs something before the prompt that a match of `piece` may have taken.
    pub fn may_lose_text_to(&self, piece: &Regex) -> bool {
        let nodes = flatten(&cut_prompt(&self.nodes).unwrap_or_default(), &Names::new());
        let mut needed = nodes.iter().filter(|node| !node.is_optional() && !matches!(node, Node::Start | Node::End));
        needed.any(|node| !node.atom().is_newline() || ends_line(&piece.nodes))
    }

    pub fn ends_at_prompt(&self) -> bool {
        cut_prompt(&self.nodes).is_some()
    }

    pub fn is_anchored(&self) -> bool {
        flatten(&self.nodes, &Names::new()).first() == Some(&Node::Start)
    }

    /// Whether a match always ends with its line.
    pub fn keeps_to_lines(&self) -> bool {
        ends_line(&self.nodes) || self.nodes.last() == Some(&Node::LineEnd)
    }

    /// Whether a match takes both the line end before its line and the one after it.
    pub fn takes_both_line_ends(&self) -> bool {
        let nodes = flatten(&self.nodes, &Names::new());
        nodes.first().is_some_and(|first| first.atom().is_newline() && !first.is_optional())
            && nodes.iter().any(|node| !node.atom().is_newline())
            && ends_line(&nodes)
            && nodes.last().is_some_and(|last| !last.is_optional())
    }

    /// Translates a pattern that ends at the prompt.
    pub fn whole_reply(&self, context: &Context) -> Result<Translation> {
        let nodes = cut_prompt(&self.nodes).ok_or("a pattern does not end at the prompt")?;
        self.translate(nodes, context, false)
    }

    /// Translates a pattern that matches part of a reply, and leaves the rest to later patterns.
    pub fn fragment(&self, context: &Context) -> Result<Translation> {
        let mut nodes = self.nodes.clone();
        for node in &mut nodes {
            if let Node::Repeat(repeat) = node {
                repeat.lazy |= repeat.node == Node::Any;
            }
        }
        self.translate(nodes, context, true)
    }

    /// Translates a pattern that takes one piece of a reply after another.
    ///
    /// An anchored one takes whole lines, each with the line end either before or after it.
    pub fn piece(&self, names: Names) -> Result<String> {
        let crlf = [Node::Char('\r'), Node::Char('\n')];
        let mut nodes = flatten(&self.nodes, &names);
        let ends_line = ends_line(&nodes);
        let looks_ahead = nodes.pop_if(|node| *node == Node::LineEnd).is_some();
        if nodes.first() == Some(&Node::Start) {
            nodes.remove(0);
            let starts_line = nodes.starts_with(&crlf);
            if !(ends_line || looks_ahead || starts_line) {
                return Err("a pattern is anchored in the middle of a line".into());
            }
            if ends_line || !starts_line {
                nodes.splice(..0, crlf.clone());
            }
            if !ends_line && !looks_ahead {
                nodes.push(Node::Set { negated: true, items: vec![LF] }.repeat(0, None));
                nodes.push(Node::Char('\n'));
            }
        }
        if looks_ahead {
            nodes.extend(crlf);
        }
        // The echo stands for the end of the line that came before.
        let context = Context { echo: "\n".into(), names, ..Context::default() };
        Ok(Regex { nodes, ..*self }.fragment(&context)?.pattern)
    }

    /// Translates a pattern for a question, which ends where the debugger waits.
    pub fn question(&self, context: &Context) -> Result<String> {
        let mut nodes = flatten(&self.nodes, &context.names);
        while nodes.pop_if(|node| matches!(node, Node::End | Node::Char(' ')) || node.is_anything()).is_some() {}
        let pattern = self.translate(nodes, context, true)?.pattern;
        Ok(fixed!(r"(?:\.|\[\^\\n\])\.\*\?\z").replace(&pattern, ".").into())
    }

    /// The value, if this pattern only asks that `print` shows one literal value.
    pub fn printed_value(&self) -> Option<String> {
        let nodes = to_lf(&flatten(&cut_prompt(&self.nodes)?, &Names::new()), &[]).ok()?;
        let [body @ .., newline, Node::End] = &nodes[..] else { return None };
        let equals = body.windows(2).position(|pair| pair == [Node::Char('='), Node::Char(' ')])?;
        let lead = render(&body[..equals], &Names::new());
        let lead = lead.trim_start_matches(".*").trim_end();
        let history = [r"\$[0-9]*", r"\$[0-9]+", ".[0-9]*", ".[0-9]+", "[$]${re.decimal}", ".${re.decimal}", ""];
        if *newline.atom() != Node::Char('\n') || !history.contains(&lead) || self.ignore_case {
            return None;
        }
        let literal = |node: &Node| match node {
            Node::Char(c) if !c.is_control() => Some(*c),
            Node::Hole { expr, mark, .. } if !expr.starts_with("re.") && !expr.starts_with("regex(") => Some(*mark),
            _ => None,
        };
        let value: String = body[equals + 2..].iter().map(literal).collect::<Option<_>>()?;
        // Unbalanced, it would be the tail of a larger value.
        let balanced = value.matches('{').count() == value.matches('}').count();
        (balanced && !value.is_empty() && value.trim() == value).then_some(value)
    }

    fn translate(&self, nodes: Vec<Node>, context: &Context, fragment: bool) -> Result<Translation> {
        let names = &context.names;
        let mut nodes = to_lf(&flatten(&nodes, names), &Vec::from_iter(names.keys().copied()))?;
        if render(&nodes, names).contains(r"\(gdb\) ") {
            return Err("a pattern spans more than one prompt".into());
        }
        let led_by_anything = nodes.first().is_some_and(Node::is_anything);
        if names.is_empty() {
            nodes = without_optional_start(&nodes).to_vec();
        }
        let (mut nodes, used_echo) = absorb_echo(nodes, context)?;
        let trailing_anything = cut_open_end(&mut nodes, context.keeps_line_end);
        if context.answered && nodes.first() == Some(&Node::Start) {
            nodes.splice(..1, after_question());
        }
        if context.is_block {
            nodes.iter_mut().for_each(start_after_instructions);
        }
        if matches!(&nodes[..], [] | [Node::End] | [Node::LineStart] | [Node::LineStart, Node::End]) {
            return Ok(Translation { pattern: ".*".into(), used_echo });
        }
        if crosses_lines(&nodes) {
            spell_out_dots(&mut nodes);
        }
        let mut flags = String::from(if crosses_lines(&nodes) { "s" } else { "" });
        flags += if self.ignore_case { "i" } else { "" };
        let flags = if flags.is_empty() { flags } else { format!("(?{flags})") };
        // A scenario's match never starts or ends inside a word, and Expect's may.
        let lazy = if fragment || !names.is_empty() { "?" } else { "" };
        let opens_word = may_cut_word(nodes.iter()) && (led_by_anything || used_echo || !starts_sentence(&nodes));
        let lead = if opens_word && !nodes[0].is_anything() { format!(".*{lazy}") } else { String::new() };
        let tail = match may_cut_word(nodes.iter().rev()) {
            true if fragment => ".*?",
            true if trailing_anything => ".*",
            _ => "",
        };
        Ok(Translation { pattern: format!("{flags}{lead}{}{tail}", render(&nodes, names)), used_echo })
    }
}

fn ends_line(nodes: &[Node]) -> bool {
    nodes.last().is_some_and(|last| match last.atom() {
        Node::Group { branches, .. } => branches.iter().all(|branch| ends_line(branch)),
        atom => atom.is_newline(),
    })
}

fn cut_line_end_after_prompt(nodes: &mut Vec<Node>) {
    let is_idle = |node: &&Node| **node == Node::End || (node.is_optional() && *node.atom() == Node::Char(' '));
    let length = nodes.len() - nodes.iter().rev().take_while(is_idle).count();
    let prompt: Vec<_> = PROMPT.chars().chain(" \r\n".chars()).map(Node::Char).collect();
    if nodes[..length].ends_with(&prompt) {
        nodes.truncate(length - "\r\n".len());
    } else if let Some(Node::Group { branches, .. }) = nodes[..length].last_mut() {
        branches.iter_mut().for_each(cut_line_end_after_prompt);
    }
}

/// Replaces a final `\(gdb\) $` with the end of the text.
fn cut_prompt(nodes: &[Node]) -> Option<Vec<Node>> {
    let mut nodes = nodes.to_vec();
    nodes.pop_if(|node| *node == Node::End);
    nodes.pop_if(|node| *node.atom() == Node::Char(' ') || node.is_anything());
    let prompt: Vec<_> = PROMPT.chars().map(Node::Char).collect();
    if let Some(before) = nodes.strip_suffix(&prompt[..]) {
        return Some([before, &[Node::End]].concat());
    }
    let Node::Group { branches, .. } = nodes.last_mut()? else { return None };
    *branches = branches.iter().map(|branch| cut_prompt(branch)).collect::<Option<_>>()?;
    Some(nodes)
}

/// Removes parentheses that neither choose, repeat nor capture anything wanted.
fn flatten(nodes: &[Node], names: &Names) -> Vec<Node> {
    let mut flat = Vec::new();
    for node in nodes {
        match node {
            Node::Group { capture, branches }
                if branches.len() == 1 && !capture.is_some_and(|n| names.contains_key(&n)) =>
            {
                flat.extend(flatten(&branches[0], names));
            }
            other => flat.push(other.clone()),
        }
    }
    flat
}

/// A search finds the same texts without what is optional at its start.
fn without_optional_start(nodes: &[Node]) -> &[Node] {
    &nodes[nodes.iter().take_while(|node| node.is_optional()).count()..]
}

/// Adds the matches that would have begun in the echo, in the plainest form that covers them all.
fn absorb_echo(mut nodes: Vec<Node>, context: &Context) -> Result<(Vec<Node>, bool)> {
    let anchored = nodes.first() == Some(&Node::Start);
    let mut remainders = echo::remainders(&nodes, &context.echo)?;
    if context.echo.is_empty() {
        return Ok((nodes, false));
    }
    if !anchored {
        absorb_echoed_newline(&mut nodes, &mut remainders);
    }
    if context.never_empty && !anchored {
        remainders.retain(
            |rest| !matches!(&rest[..], [blank, Node::End] if blank.is_optional() && blank.atom().is_newline()),
        );
    }
    let mut starts_in_echo = false;
    if !context.names.is_empty() {
        let is_only_for_no_reply = |rest: &[Node]| {
            rest.last() == Some(&Node::End) && rest.iter().all(|it| *it == Node::End || it.atom().is_newline())
        };
        let is_entered =
            |rest: &Vec<Node>| captures(rest, context) < captures(&nodes, context) && !is_only_for_no_reply(rest);
        if remainders.iter().chain(&echo::remainders(&nodes, &context.likely_echo)?).any(is_entered) {
            return Err("a group that the script reads may hold the echoed command".into());
        }
        // Captures come from the reply, so the echo may only supply what precedes them.
        remainders.retain(|rest| captures(rest, context) == captures(&nodes, context));
        let spelt = nodes.iter().take_while(|node| matches!(node, Node::Char(c) if *c != '\n')).count();
        if !anchored {
            // A name can be given only once. A pattern that spells out the command is meant to start in its echo.
            let is_command = spelt >= SHORTEST_COMMAND
                && nodes.iter().zip(context.echo.chars()).take(spelt).all(|(node, c)| node.accepts(c));
            remainders.retain(|rest| is_command && rest.len() + spelt <= nodes.len());
            starts_in_echo = !remainders.is_empty();
        }
        remainders.truncate(1);
    }
    let mut choices: Vec<Vec<Node>> = remainders
        .iter()
        .map(|rest| match rest.iter().take_while(|node| node.is_optional()).any(Node::is_anything) {
            true if context.names.is_empty() => without_optional_start(rest).to_vec(),
            _ => [&[Node::Start], &rest[..]].concat(),
        })
        .collect();
    if !anchored && !starts_in_echo {
        choices.insert(0, nodes.clone());
    }
    // A search for the tail of a choice finds all that the choice would.
    let mut kept: Vec<Vec<Node>> = Vec::new();
    choices.sort_by_key(Vec::len);
    for choice in choices {
        if !kept.iter().any(|shorter| choice.ends_with(shorter)) {
            kept.push(choice);
        }
    }
    let used_echo = !anchored && !kept.contains(&nodes);
    let Some(shortest) = kept.first() else {
        return Err("a pattern is anchored before the echoed command and does not match it".into());
    };
    if kept.len() == 1 {
        return Ok((kept.remove(0), used_echo));
    }
    let shared = (0..=shortest.len())
        .map(|at| &shortest[at..])
        .find(|tail| kept.iter().all(|c| c.ends_with(tail)))
        .unwrap_or(&[]);
    let heads = kept.iter().map(|choice| choice[..choice.len() - shared.len()].to_vec()).collect();
    Ok(([&[Node::either(heads)], shared].concat(), used_echo))
}

/// A pattern that starts with a line end may use the echo's, so it also matches on the first line.
fn absorb_echoed_newline(nodes: &mut [Node], remainders: &mut Vec<Vec<Node>>) {
    let Some((first, rest)) = nodes.split_first_mut() else { return };
    let repeats = matches!(first, Node::Repeat(r) if r.max.is_none());
    if !first.atom().accepts('\n')
        || (repeats && *first.atom() == Node::Any)
        || matches!(first, Node::Repeat(r) if r.min != 1)
    {
        return;
    }
    let again = [&[first.atom().clone().repeat(0, None)], &*rest].concat();
    remainders.retain(|remainder| remainder != rest && *remainder != again);
    match first.atom() {
        Node::Char(_) => *first = Node::LineStart,
        // Scripts write a dot for the `$` of `$1 = 2`.
        Node::Any if rest.first().is_some_and(is_number) => *first = Node::Dot,
        Node::Any => *first = Node::either(vec![vec![Node::LineStart], vec![Node::Dot]]),
        _ => *first = Node::either(vec![vec![Node::LineStart], vec![first.clone()]]),
    }
}

fn is_number(node: &Node) -> bool {
    matches!(node, Node::Hole { .. })
        || (matches!(node.atom(), Node::Set { .. }) && node.atom().accepts('1') && !node.atom().accepts('a'))
}

fn captures(nodes: &[Node], context: &Context) -> usize {
    capture_numbers(nodes).iter().filter(|number| context.names.contains_key(number)).count()
}

/// Whether a match of `nodes` may end at the start of a line.
fn may_end_line(nodes: &[Node]) -> bool {
    nodes.iter().rfind(|node| !node.is_optional()).is_some_and(|last| match last.atom() {
        Node::Group { branches, .. } => branches.iter().any(|branch| may_end_line(branch)),
        Node::Start | Node::LineStart => true,
        atom => *last != Node::Any && atom.accepts('\n'),
    })
}

/// Removes a final `.*` together with the end anchor that it makes idle.
fn cut_open_end(nodes: &mut Vec<Node>, keeps_line_end: bool) -> bool {
    let keep = match &nodes[..] {
        [rest @ .., any, Node::End] if any.is_anything() => rest.len(),
        [rest @ .., any, newline, Node::End] if any.is_anything() && *newline.atom() == Node::Char('\n') => {
            // After a line end, the final newline asks for one more line.
            if keeps_line_end || may_end_line(rest) {
                return false;
            }
            rest.len()
        }
        _ => return false,
    };
    nodes.truncate(keep);
    true
}

/// Where the reply goes on after `(y or n) ` was answered.
fn after_question() -> Vec<Node> {
    let answer = Node::Set { negated: true, items: vec![Item::Shorthand('s')] }.repeat(0, None);
    let answered = vec![Node::Char(')'), Node::Char(' '), answer, Node::Char('\n')];
    vec![Node::either(vec![vec![Node::Start], answered])]
}

/// Lets the reply's start also lie after `End with a line saying just "end".`
fn start_after_instructions(node: &mut Node) {
    match node {
        Node::Start => *node = Node::either(vec![vec![Node::Start], "\"end\".\n".chars().map(Node::Char).collect()]),
        Node::Group { branches, .. } => branches.iter_mut().flatten().for_each(start_after_instructions),
        _ => {}
    }
}

/// Whether some dot may have to match a newline.
fn crosses_lines(nodes: &[Node]) -> bool {
    nodes.iter().any(|node| any_part(node, &|part| *part == Node::Any))
}

/// Under `(?s)` a dot matches a newline too. That does no harm in `.?\n+`.
fn spell_out_dots(nodes: &mut [Node]) {
    let harmless = [Node::Dot.repeat(0, Some(1)), Node::Char('\n').repeat(1, None)];
    for at in 0..nodes.len() {
        let is_harmless = nodes[at..].starts_with(&harmless);
        match &mut nodes[at] {
            Node::Dot => nodes[at] = Node::Set { negated: true, items: vec![LF] },
            Node::Repeat(repeat) if !is_harmless => spell_out_dots(std::slice::from_mut(&mut repeat.node)),
            Node::Group { branches, .. } => branches.iter_mut().for_each(|branch| spell_out_dots(branch)),
            _ => {}
        }
    }
}

/// Whether the edge that `nodes` walks in from could lie inside a word or a number.
fn may_cut_word<'a>(mut nodes: impl Iterator<Item = &'a Node>) -> bool {
    match nodes.next() {
        None | Some(Node::Start | Node::End | Node::LineStart | Node::LineEnd) => false,
        Some(node) if node.is_optional() => true,
        Some(Node::Group { branches, .. })
            if branches.first().is_some_and(|b| *b == [Node::LineStart] || *b == [Node::Start]) =>
        {
            branches.iter().any(|branch| may_cut_word(branch.iter()) || branch.is_empty())
        }
        Some(node) => match node.atom() {
            atom @ (Node::Char(_) | Node::Set { .. }) => {
                ('!'..='z').any(|c| atom.accepts(c) && (is_word(c) || c == '.' || c == '-'))
            }
            _ => true,
        },
    }
}

/// GDB's messages start with a capitalised word or `type =`, and never in the middle of a word.
fn starts_sentence(nodes: &[Node]) -> bool {
    if let Some(Node::Group { branches, .. }) = nodes.first() {
        return branches.iter().all(|branch| starts_sentence(branch));
    }
    let text: String = nodes.iter().map_while(|node| if let Node::Char(c) = node { Some(*c) } else { None }).collect();
    let mut chars = text.chars();
    text.starts_with("type =")
        || (chars.next().is_some_and(|c| c.is_ascii_uppercase())
            && chars.next().is_some_and(|c| c.is_ascii_lowercase()))
}
