//! A pattern for text that has the line ends that Tcl sees, as `regexp` and `regsub` use it.

use super::render::{Names, render};
use super::{LF, Node, Regex};

impl Regex {
    /// The same regex for ordinary text, as `regexp` and `regsub` use it.
    pub fn compile(&self) -> Result<regex::Regex, String> {
        let built = regex::RegexBuilder::new(&self.for_raw_text()).multi_line(true).size_limit(1 << 20).build();
        built.map_err(|_| "a pattern is too intricate".into())
    }

    /// The same regex for text whose line ends are as Expect sees them.
    pub fn for_raw_text(&self) -> String {
        fn before_cr(node: &mut Node) {
            match node {
                Node::LineEnd => *node = Node::Boundary("(?R:$)"),
                Node::Repeat(repeat) => before_cr(&mut repeat.node),
                Node::Group { branches, .. } => branches.iter_mut().flatten().for_each(before_cr),
                _ => {}
            }
        }
        let mut nodes = self.nodes.clone();
        nodes.iter_mut().for_each(before_cr);
        format!("(?s{}){}", if self.ignore_case { "i" } else { "" }, render(&nodes, &Names::new()))
    }

    /// The regex as Tcl's `-line` takes it.
    pub fn by_lines(self) -> Regex {
        fn change(node: &mut Node) {
            match node {
                Node::Start => *node = Node::LineStart,
                Node::End => *node = Node::Boundary("$"),
                Node::Any => *node = Node::Set { negated: true, items: vec![LF] },
                Node::Set { negated: true, items } => items.push(LF),
                Node::Repeat(repeat) => change(&mut repeat.node),
                Node::Group { branches, .. } => branches.iter_mut().flatten().for_each(change),
                _ => {}
            }
        }
        let mut nodes = self.nodes;
        nodes.iter_mut().for_each(change);
        Regex { nodes, ..self }
    }

    pub fn may_match_nothing(&self) -> bool {
        self.nodes.iter().all(|node| node.is_optional() || matches!(node, Node::Boundary(_)))
    }
}
