//! Tcl regexes, rewritten in Rust's syntax with their meaning kept.
//!
//! Expect matches `COMMAND\r\nREPLY(gdb) `; a scenario's pattern sees the reply alone, with LF
//! line ends. So a pattern is parsed (`parse`), moved to LF (`newlines`), relieved of what the
//! echoed command would have matched (`echo`), fitted to a reply (`reply`) and printed (`render`).

mod echo;
mod groups;
mod inclusion;
mod longest;
mod newlines;
mod parse;
mod plain;
mod render;
mod reply;
mod union;

pub use parse::{Insert, Regex, parse};
pub use reply::{Context, Translation};

#[derive(Clone, Debug, PartialEq)]
enum Node {
    Char(char),
    Any,
    /// Any character but LF.
    Dot,
    Set {
        negated: bool,
        items: Vec<Item>,
    },
    /// `${expr}`, with the nodes it stands for where they are known.
    Hole {
        expr: String,
        mark: char,
        nodes: Option<Vec<Node>>,
    },
    Group {
        capture: Option<usize>,
        branches: Vec<Vec<Node>>,
    },
    Repeat(Box<Repeat>),
    Start,
    End,
    LineStart,
    LineEnd,
    /// A word boundary, in Rust's spelling.
    Boundary(&'static str),
}

#[derive(Clone, Debug, PartialEq)]
struct Repeat {
    node: Node,
    min: u32,
    max: Option<u32>,
    lazy: bool,
    /// The expression that gave an exact count.
    count: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Item {
    Range(char, char),
    /// `\d`, `\s` or `\w`.
    Shorthand(char),
    Posix(&'static str),
}

const CR: Item = Item::Range('\r', '\r');
const LF: Item = Item::Range('\n', '\n');

type Class = (&'static str, fn(&char) -> bool);

const POSIX_CLASSES: [Class; 12] = [
    ("alnum", char::is_ascii_alphanumeric),
    ("alpha", char::is_ascii_alphabetic),
    ("blank", |c| matches!(c, ' ' | '\t')),
    ("cntrl", char::is_ascii_control),
    ("digit", char::is_ascii_digit),
    ("graph", char::is_ascii_graphic),
    ("lower", char::is_ascii_lowercase),
    ("print", |c| matches!(c, ' '..='~')),
    ("punct", char::is_ascii_punctuation),
    ("space", char::is_ascii_whitespace),
    ("upper", char::is_ascii_uppercase),
    ("xdigit", char::is_ascii_hexdigit),
];

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

impl Item {
    fn contains(self, c: char) -> bool {
        match self {
            Item::Range(low, high) => (low..=high).contains(&c),
            Item::Shorthand('d') => c.is_ascii_digit(),
            Item::Shorthand('s') => c.is_whitespace(),
            Item::Shorthand(_) => is_word(c),
            Item::Posix(name) => POSIX_CLASSES.iter().any(|(class, has)| *class == name && has(&c)),
        }
    }
}

impl Node {
    fn repeat(self, min: u32, max: Option<u32>) -> Node {
        Node::Repeat(Box::new(Repeat { node: self, min, max, lazy: false, count: None }))
    }

    fn either(branches: Vec<Vec<Node>>) -> Node {
        Node::Group { capture: None, branches }
    }

    /// Whether this is a single-character node that matches `c`.
    fn accepts(&self, c: char) -> bool {
        match self {
            Node::Char(own) => *own == c,
            Node::Any => true,
            Node::Dot => c != '\n',
            Node::Set { negated, items } => items.iter().any(|item| item.contains(c)) != *negated,
            _ => false,
        }
    }

    /// The node under a quantifier, or the node itself.
    fn atom(&self) -> &Node {
        match self {
            Node::Repeat(repeat) => &repeat.node,
            other => other,
        }
    }

    fn is_optional(&self) -> bool {
        match self {
            Node::Repeat(repeat) => repeat.min == 0 || repeat.node.is_optional(),
            Node::Group { branches, .. } => branches.iter().any(|nodes| nodes.iter().all(Node::is_optional)),
            _ => false,
        }
    }

    /// `.*`
    fn is_anything(&self) -> bool {
        matches!(self, Node::Repeat(r) if r.node == Node::Any && r.min == 0 && r.max.is_none())
    }

    /// Whether this matches line-end characters and nothing else.
    fn is_newline(&self) -> bool {
        match self {
            Node::Char(c) => matches!(c, '\r' | '\n'),
            Node::Set { negated: false, items } => items.iter().all(|item| [CR, LF].contains(item)),
            _ => false,
        }
    }

    fn visit<'a>(&'a self, see: &mut impl FnMut(&'a Node)) {
        see(self);
        match self {
            Node::Repeat(repeat) => repeat.node.visit(see),
            Node::Group { branches, .. } => branches.iter().flatten().for_each(|node| node.visit(see)),
            _ => {}
        }
    }
}

fn any_part(node: &Node, is_it: &dyn Fn(&Node) -> bool) -> bool {
    let mut found = false;
    node.visit(&mut |part| found |= is_it(part));
    found
}

fn capture_numbers(nodes: &[Node]) -> Vec<usize> {
    let mut numbers = Vec::new();
    for node in nodes {
        node.visit(&mut |node| {
            if let Node::Group { capture, .. } = node {
                numbers.extend(capture);
            }
        });
    }
    numbers
}

#[cfg(test)]
mod tests;
