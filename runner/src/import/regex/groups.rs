//! What a capture group of a pattern can hold.

use super::render::{Names, render};
use super::{Node, Regex, any_part};

impl Regex {
    /// Whether group `number` takes part in every match.
    pub fn always_captures(&self, number: usize) -> bool {
        fn has(node: &Node, number: usize) -> bool {
            match node {
                Node::Group { capture, .. } if *capture == Some(number) => true,
                Node::Group { branches, .. } => {
                    matches!(&branches[..], [only] if only.iter().any(|it| has(it, number)))
                }
                Node::Repeat(repeat) => repeat.min > 0 && has(&repeat.node, number),
                _ => false,
            }
        }
        self.nodes.iter().any(|node| has(node, number))
    }

    pub fn may_capture_line_end(&self, number: usize) -> bool {
        let is_it = |group: &Node| {
            matches!(group, Node::Group { capture, .. } if *capture == Some(number))
                && any_part(group, &|part| part.accepts('\n') && part.accepts('\r') || *part == Node::Char('\n'))
        };
        self.nodes.iter().any(|node| any_part(node, &is_it))
    }

    /// Whether capture group `number` can only match an integer.
    pub fn captures_integer(&self, number: usize) -> bool {
        let mut text = String::new();
        Node::either(vec![self.nodes.clone()]).visit(&mut |node| {
            if let Node::Group { capture, branches } = node
                && *capture == Some(number)
                && let [nodes] = &branches[..]
            {
                text = render(nodes, &Names::new());
            }
        });
        let digits = text.trim_start_matches("-?").trim_start_matches(r"[\-]*").trim_end_matches(['+', '*']);
        matches!(digits, "${re.hex}" | "${re.decimal}" | "[0-9]" | r"\d")
            || (digits.starts_with("0x[") && digits.ends_with(']'))
    }
}
