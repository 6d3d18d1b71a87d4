//! Reads a step's checks.

use super::reader::{Node, Reader, Table};
use crate::scenario::keys;
use crate::scenario::model::{Case, Checks, Count};

impl Reader {
    pub(super) fn checks(&mut self, table: &Table, action: &str) -> Option<Box<Checks>> {
        if !keys::CHECKS.iter().any(|key| table.get(key).is_some()) {
            return None;
        }
        let patterns = table.get("expect").map_or(0, |node| node.get_ref().as_array().map_or(1, |list| list.len()));
        for entry in ["count", "collect"].into_iter().filter_map(|key| table.entry(key)) {
            if action != "wait" && patterns != 1 {
                self.error(&entry.key_span, format!("`{}` needs `expect` with one pattern", entry.key));
            }
            if action == "wait" && entry.node.get_ref().is_table() {
                let message = "a `wait` counts to one number; follow it with `quiet` and `forbid` to rule out more";
                self.error(&entry.key_span, message);
            }
        }
        Some(Box::new(Checks {
            expect: self.one_or_more(table.get("expect"), Self::pattern),
            value: table.get("value").and_then(|node| self.word(node)),
            forbid: self.one_or_more(table.get("forbid"), Self::pattern),
            count: table.get("count").and_then(|node| self.count(node)),
            collect: table.get("collect").and_then(|node| self.new_variable(node)),
            expect_file: table.get("expect-file").and_then(|node| self.template(node)),
            cases: self.one_or_more(table.get("cases"), Self::case),
        }))
    }

    fn count(&mut self, node: &Node) -> Option<Count> {
        if !node.get_ref().is_table() {
            let exactly = self.whole_number(node);
            return Some(Count { min: exactly.clone(), max: exactly });
        }
        let table = self.table(node, &[keys::COUNT])?;
        let mut bound = |key| table.get(key).and_then(|node| self.whole_number(node));
        let count = Count { min: bound("min"), max: bound("max") };
        let constant = |bound: &Option<crate::expr::data::Data>| bound.as_ref()?.whole_number(&Default::default()).ok();
        if table.0.is_empty() {
            self.error(&self.span(node), "give `min`, `max` or both");
        } else if constant(&count.min).zip(constant(&count.max)).is_some_and(|(min, max)| min > max) {
            self.error(&self.span(node), "`min` is above `max`");
        }
        Some(count)
    }

    fn case(&mut self, node: &Node) -> Option<Case> {
        let table = self.table(node, &[keys::CASE])?;
        let expect = self.required(&table, "expect", node);
        Some(Case {
            expect: self.one_or_more(expect, Self::pattern),
            result: self.optional(&table, "result").unwrap_or_default(),
            reason: table.get("reason").and_then(|node| self.template(node)),
            bindings: self.bindings(table.get("let"), Self::expression),
            end: self.optional(&table, "end").unwrap_or(false),
        })
    }
}
