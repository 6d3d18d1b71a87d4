//! Moves a pattern from CRLF text to LF text.
//!
//! In Expect's buffer one part of a pattern may take the CR and the next the LF, as in `done.\n`. So each part has
//! up to four forms: it starts outside or inside a line end, and it stops outside or inside one. Entering a line
//! end takes nothing of an LF text, and leaving it takes the LF. The translation is every chain of forms that fit.
//! Where a form is left out to keep the result short, the translation is stricter, never laxer.

use super::inclusion::includes;
use super::union::{Pattern, as_one, common_start, or, then};
use super::{CR, Item, LF, Node, Regex, Repeat, any_part, capture_numbers};

/// The work allowed for one pattern, in nodes written.
const BUDGET: usize = 2_000_000;
const SHARED: &str = "a group that the script reads may take half of a line end";
const EMPTY: Pattern = Some(Vec::new());

type Result<T> = std::result::Result<T, String>;

/// By where they stop: outside a line end, or between its CR and its LF.
#[derive(Clone, Default)]
struct Ends {
    outside: Pattern,
    inside: Pattern,
}

/// By where they start.
#[derive(Default)]
struct Forms {
    outside: Ends,
    inside: Ends,
}

/// Each of the capture groups in `wanted` stands at most once in the result.
pub fn to_lf(nodes: &[Node], wanted: &[usize]) -> Result<Vec<Node>> {
    let mut whole_groups = Vec::new();
    loop {
        let translated = translate(nodes, Translator { whole_groups: &whole_groups, budget: BUDGET })?;
        let numbers = capture_numbers(&translated);
        let is_repeated = |number: &&usize| numbers.iter().filter(|own| own == number).count() > 1;
        match wanted.iter().filter(is_repeated).find(|number| !whole_groups.contains(number)) {
            Some(number) => whole_groups.push(*number),
            None if wanted.iter().any(|number| is_repeated(&number)) => return Err(SHARED.into()),
            None => return Ok(translated),
        }
    }
}

impl Regex {
    /// Whether the translation leaves out forms. That makes it laxer as the pattern for a failure.
    pub fn may_lose_matches(&self) -> bool {
        let has_wildcards = |nodes: &Vec<Node>| {
            (1..nodes.len()).any(|at| nodes[at - 1..=at] == [Node::Any, Node::Any] && !may_be_crlf(nodes, at - 1))
        };
        any_part(&Node::either(vec![self.nodes.clone()]), &|node| match node {
            Node::Group { branches, .. } => branches.iter().any(has_wildcards),
            Node::Repeat(repeat) => repeat.max > Some(1) && repeat.node.accepts('\r') && repeat.node.accepts('\n'),
            _ => false,
        })
    }
}

fn translate(nodes: &[Node], mut translator: Translator) -> Result<Vec<Node>> {
    let forms = translator.forms_of_each(nodes)?;
    // A search may start anywhere.
    let Ends { outside, inside } = translator.chain(Ends { outside: EMPTY, inside: EMPTY }, &forms)?;
    let after_cr = match nodes.last() {
        _ if outside.is_none() || ends_in_cr(nodes) => Some(vec![Node::LineEnd]),
        Some(Node::Set { .. }) => Some(vec![Node::Char('\n')]),
        _ => None,
    };
    or(outside, then(&inside, &after_cr)).ok_or_else(|| "a pattern asks for a CR or an LF without the other".into())
}

fn ends_in_cr(nodes: &[Node]) -> bool {
    match nodes.last() {
        Some(Node::Group { branches, .. }) => branches.iter().any(|branch| ends_in_cr(branch)),
        last => last == Some(&Node::Char('\r')),
    }
}

struct Translator<'g> {
    /// The capture groups that may neither start nor stop inside a line end.
    whole_groups: &'g [usize],
    budget: usize,
}

impl Translator<'_> {
    fn forms_of_each(&mut self, nodes: &[Node]) -> Result<Vec<Forms>> {
        let nodes = &with_dots_joined(nodes);
        let mut all = nodes.iter().map(|node| self.forms(node)).collect::<Result<Vec<_>>>()?;
        for at in 1..nodes.len() {
            if nodes[at - 1..=at] == [Node::Any, Node::Any] && !may_be_crlf(nodes, at - 1) {
                (all[at - 1].outside.inside, all[at].inside) = (None, Ends::default());
            }
        }
        Ok(all)
    }

    /// What gets from `start` through all of `forms`.
    fn chain(&mut self, start: Ends, forms: &[Forms]) -> Result<Ends> {
        // What all ways have in common is set aside, so that it is not copied again and again.
        let (mut settled, mut now) = (Vec::new(), start);
        for (at, Forms { outside, inside }) in forms.iter().enumerate() {
            let can_leave = |next: &Forms| next.inside.outside.is_some() || next.inside.inside.is_some();
            let join = |outside, inside| or(then(&now.outside, outside), then(&now.inside, inside));
            let may_stop_inside = forms.get(at + 1).is_none_or(can_leave);
            now = Ends {
                outside: join(&outside.outside, &inside.outside),
                inside: if may_stop_inside { join(&outside.inside, &inside.inside) } else { None },
            };
            let mut ways: Vec<_> = [&mut now.outside, &mut now.inside].into_iter().flatten().collect();
            ways.iter().try_for_each(|way| self.spend(way))?;
            let Some((first, last)) = ways.first().zip(ways.last()) else { break };
            // The last common node stays, as it may merge with the next.
            let length = common_start(first, last).saturating_sub(1);
            settled.extend_from_slice(&first[..length]);
            ways.iter_mut().for_each(|way| drop(way.drain(..length)));
        }
        let whole = |way: Pattern| way.map(|way| [&settled[..], &way].concat());
        Ok(Ends { outside: whole(now.outside), inside: whole(now.inside) })
    }

    fn spend(&mut self, nodes: &[Node]) -> Result<()> {
        let mut size = 0;
        nodes.iter().for_each(|node| node.visit(&mut |_| size += 1));
        self.budget = self.budget.checked_sub(size).ok_or("a pattern is too intricate")?;
        Ok(())
    }

    fn forms(&mut self, node: &Node) -> Result<Forms> {
        let mut forms = Forms::default();
        match node {
            Node::Group { capture, branches } => return self.group(*capture, branches),
            Node::Repeat(repeat) if matches!(repeat.node, Node::Group { .. }) => {
                return Ok(repeated_group(self.forms(&repeat.node)?, repeat));
            }
            Node::Repeat(repeat) => return Ok(self.repeated_atom(repeat)),
            Node::Any | Node::Set { .. } | Node::Char('\r' | '\n') => {
                let once = Repeat { node: node.clone(), min: 1, max: Some(1), lazy: false, count: None };
                return Ok(self.repeated_atom(&once));
            }
            _ => {}
        }
        forms.outside.outside = Some(vec![node.clone()]);
        Ok(forms)
    }

    fn group(&mut self, capture: Option<usize>, branches: &[Vec<Node>]) -> Result<Forms> {
        let (mut from_outside, mut from_inside) = (Vec::new(), Vec::new());
        for branch in branches {
            let forms = self.forms_of_each(branch)?;
            from_outside.push(self.chain(Ends { outside: EMPTY, inside: None }, &forms)?);
            from_inside.push(self.chain(Ends { outside: None, inside: EMPTY }, &forms)?);
        }
        let group = |branches: Vec<Pattern>| {
            let mut branches: Vec<_> = branches.into_iter().flatten().collect();
            branches.dedup();
            (!branches.is_empty()).then(|| vec![Node::Group { capture, branches }])
        };
        let ends = |all: Vec<Ends>| {
            let (outside, inside) = all.into_iter().map(|ends| (ends.outside, ends.inside)).unzip();
            Ends { outside: group(outside), inside: group(inside) }
        };
        let mut forms = Forms { outside: ends(from_outside), inside: ends(from_inside) };
        if capture.is_some_and(|number| self.whole_groups.contains(&number)) {
            (forms.outside.inside, forms.inside) = (None, Ends::default());
        }
        Ok(forms)
    }

    fn repeated_atom(&self, repeat: &Repeat) -> Forms {
        let atom = &repeat.node;
        let (takes_cr, takes_lf) = (atom.accepts('\r'), atom.accepts('\n'));
        let between = |halves: u32| match fewer(repeat, halves)? {
            rest if takes_cr && takes_lf && rest.max.is_none() && !atom.is_newline() => {
                repeated(Some(vec![without_cr(atom)]), rest)
            }
            // Two of its characters make a line end.
            rest if takes_cr && takes_lf && atom.is_newline() => {
                let (min, max) = (rest.min.div_ceil(2), rest.max.map(|max| max / 2));
                repeated(Some(vec![Node::Char('\n')]), Repeat { min, max, count: None, ..rest })
            }
            rest => repeated(within_line(atom).map(|atom| vec![atom]), rest),
        };
        let (enter, leave) = (takes_cr.then(Vec::new), takes_lf.then(|| vec![Node::Char('\n')]));
        let skipped = (repeat.min == 0).then(Vec::new);
        Forms {
            outside: Ends { outside: between(0), inside: then(&between(1), &enter) },
            inside: Ends {
                outside: then(&leave, &between(1)),
                inside: or(skipped, then(&then(&leave, &between(2)), &enter)),
            },
        }
    }
}

/// `..*` is `.+`, which has plainer forms.
fn with_dots_joined(nodes: &[Node]) -> Vec<Node> {
    let mut joined = Vec::new();
    for node in nodes {
        match node {
            Node::Repeat(star) if node.is_anything() && joined.pop_if(|last| *last == Node::Any).is_some() => {
                joined.push(Node::Repeat(Box::new(Repeat { min: 1, ..*star.clone() })));
            }
            other => joined.push(other.clone()),
        }
    }
    joined
}

/// Whether the two dots at `at` may be meant for a CRLF. After a space, or in a longer run, they are wildcards.
fn may_be_crlf(nodes: &[Node], at: usize) -> bool {
    let before = at.checked_sub(1).map(|before| &nodes[before]);
    !matches!(before, Some(Node::Any | Node::Char(' '))) && nodes.get(at + 2) != Some(&Node::Any)
}

fn repeated_group(Forms { outside, inside }: Forms, repeat: &Repeat) -> Forms {
    let (enter, leave) = (outside.inside, inside.outside);
    // Two turns may share a line end, as in `(\r|\n)+`.
    let turn = match then(&enter, &leave).filter(|_| repeat.max.is_none()) {
        Some(two) if !outside.outside.as_ref().is_some_and(|one| includes(&[as_one(one).repeat(1, None)], &two)) => {
            or(outside.outside, Some(two))
        }
        _ => outside.outside,
    };
    let between = |turns: u32| repeated(turn.clone(), fewer(repeat, turns)?);
    Forms {
        outside: Ends { outside: between(0), inside: then(&between(1), &enter) },
        inside: Ends {
            outside: then(&leave, &between(1)),
            inside: or(repeated(inside.inside, repeat.clone()), then(&then(&leave, &between(2)), &enter)),
        },
    }
}

/// What is left of the repeat after so many turns.
fn fewer(repeat: &Repeat, turns: u32) -> Option<Repeat> {
    let max = repeat.max.map_or(Some(None), |max| max.checked_sub(turns).map(Some))?;
    let count = repeat.count.clone().filter(|_| turns == 0);
    Some(Repeat { min: repeat.min.saturating_sub(turns), max, count, ..repeat.clone() })
}

/// `body`, as often as `times` says.
fn repeated(body: Pattern, times: Repeat) -> Pattern {
    match (body, times.min, times.max) {
        (_, min, Some(max)) if max < min => None,
        (Some(body), ..) if times.count.is_some() => {
            Some(vec![Node::Repeat(Box::new(Repeat { node: as_one(&body), ..times }))])
        }
        (None, 0, _) | (_, 0, Some(0)) => EMPTY,
        (body, 1, Some(1)) => body,
        (body, ..) => Some(vec![Node::Repeat(Box::new(Repeat { node: as_one(&body?), ..times }))]),
    }
}

fn without_cr(atom: &Node) -> Node {
    match atom {
        // A class that excludes CR still does, so that a stray one fails as it does under Expect.
        Node::Set { negated: false, items } => {
            Node::Set { negated: false, items: items.iter().copied().filter(|item| *item != CR).collect() }
        }
        other => other.clone(),
    }
}

/// The atom without CR and LF, if it has any other character.
fn within_line(atom: &Node) -> Option<Node> {
    match without_cr(atom) {
        _ if atom.is_newline() => None,
        Node::Any => Some(Node::Dot),
        other if !other.accepts('\n') => Some(other),
        Node::Set { negated: true, items } => Some(Node::Set { negated: true, items: [items, vec![LF]].concat() }),
        Node::Set { items, .. } => {
            let items: Vec<_> = items.into_iter().flat_map(without_lf).collect();
            (!items.is_empty()).then_some(Node::Set { negated: false, items })
        }
        other => Some(other),
    }
}

fn without_lf(item: Item) -> Vec<Item> {
    match item {
        _ if !item.contains('\n') => vec![item],
        Item::Range(low, high) => {
            let parts = [(low, '\t'), ('\x0b', high)].into_iter().filter(|(low, high)| low <= high);
            parts.map(|(low, high)| Item::Range(low, high)).collect()
        }
        Item::Posix("cntrl") => without_lf(Item::Range('\0', '\x1f')),
        _ => vec![Item::Range(' ', ' '), Item::Range('\t', '\t')],
    }
}
