//! The syntax tree.
//!
//! A run of operators or filters is one node with a list. So only nesting makes the tree deep, and
//! since the parser limits nesting, it is safe to recurse over the tree.

use minijinja::Value;
use std::ops::Range;

#[derive(Debug)]
pub struct Node {
    pub kind: Kind,
    /// Where it stands in the expression's text, in bytes.
    pub span: Range<usize>,
}

#[derive(Debug)]
pub enum Kind {
    Literal(Value),
    Variable(String),
    List(Vec<Node>),
    Tuple(Vec<Node>),
    Table(Vec<Entry>),
    Function(Call),
    /// `rows[0].id | int is odd`
    Chain {
        subject: Box<Node>,
        links: Vec<Link>,
    },
    Negative(Box<Node>),
    /// `a + b - c`, from left to right.
    Arithmetic {
        first: Box<Node>,
        rest: Vec<Operand<Operator>>,
    },
    /// `a < b <= c`
    Compare {
        first: Box<Node>,
        rest: Vec<Operand<Comparison>>,
    },
    Not(Box<Node>),
    And(Vec<Node>),
    Or(Vec<Node>),
    /// `a if b else c if d else e`
    If {
        branches: Vec<Branch>,
        otherwise: Option<Box<Node>>,
    },
}

#[derive(Debug)]
pub struct Entry {
    pub key: Node,
    pub value: Node,
}

#[derive(Debug)]
pub struct Branch {
    pub value: Node,
    pub condition: Node,
}

/// An operand with the operator to its left.
#[derive(Debug)]
pub struct Operand<O> {
    pub operator: O,
    pub node: Node,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Concatenate,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
}

impl Operator {
    /// From the loosest binding to the tightest.
    pub const BY_PRECEDENCE: [&[Self]; 4] = [
        &[Self::Add, Self::Subtract],
        &[Self::Concatenate],
        &[Self::Multiply, Self::Divide, Self::FloorDivide, Self::Remainder],
        &[Self::Power],
    ];

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Concatenate => "~",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::FloorDivide => "//",
            Self::Remainder => "%",
            Self::Power => "**",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
}

impl Comparison {
    pub fn from_symbol(symbol: &str) -> Option<Self> {
        match symbol {
            "==" => Some(Self::Equal),
            "!=" => Some(Self::NotEqual),
            "<" => Some(Self::Less),
            "<=" => Some(Self::LessOrEqual),
            ">" => Some(Self::Greater),
            ">=" => Some(Self::GreaterOrEqual),
            "in" => Some(Self::In),
            _ => None,
        }
    }
}

/// One step of a chain, applied to the value of all that stands before it.
#[derive(Debug)]
pub struct Link {
    pub kind: LinkKind,
    /// Where it ends in the expression's text.
    pub end: usize,
}

#[derive(Debug)]
pub enum LinkKind {
    /// `[key]`. A `.name` is read as `['name']`.
    Item(Node),
    Slice(Box<Slice>),
    Filter(Call),
    Test {
        call: Call,
        negated: bool,
    },
}

/// `[start:stop:step]`
#[derive(Debug)]
pub struct Slice {
    pub start: Option<Node>,
    pub stop: Option<Node>,
    pub step: Option<Node>,
}

#[derive(Debug)]
pub struct Call {
    pub name: String,
    pub arguments: Vec<Argument>,
}

#[derive(Debug)]
pub struct Argument {
    pub kind: ArgumentKind,
    pub node: Node,
}

#[derive(Debug, PartialEq)]
pub enum ArgumentKind {
    Positional,
    Named(String),
    /// `*list`
    SpreadList,
    /// `**table`
    SpreadTable,
}

impl Call {
    /// The positional argument at `index`, if it is a string literal.
    pub fn literal_text(&self, index: usize) -> Option<&str> {
        let leading = self.arguments.get(..=index)?;
        if leading.iter().any(|argument| argument.kind != ArgumentKind::Positional) {
            return None;
        }
        leading[index].node.literal_text()
    }
}

impl Link {
    pub fn filter(&self) -> Option<&Call> {
        match &self.kind {
            LinkKind::Filter(call) => Some(call),
            _ => None,
        }
    }

    /// Whether it exists to deal with a value that may be undefined.
    pub fn accepts_undefined(&self) -> bool {
        match &self.kind {
            LinkKind::Filter(call) => matches!(call.name.as_str(), "default" | "d"),
            LinkKind::Test { call, .. } => matches!(call.name.as_str(), "defined" | "undefined"),
            LinkKind::Item(_) | LinkKind::Slice(_) => false,
        }
    }

    fn children(&self) -> Vec<&Node> {
        match &self.kind {
            LinkKind::Item(key) => vec![key],
            LinkKind::Slice(slice) => [&slice.start, &slice.stop, &slice.step].into_iter().flatten().collect(),
            LinkKind::Filter(call) | LinkKind::Test { call, .. } => argument_nodes(call),
        }
    }
}

impl Node {
    pub fn literal_text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Literal(value) => value.as_str(),
            _ => None,
        }
    }

    /// The nodes directly below it, in the order of evaluation.
    pub fn children(&self) -> Vec<&Node> {
        match &self.kind {
            Kind::Literal(_) | Kind::Variable(_) => Vec::new(),
            Kind::List(nodes) | Kind::Tuple(nodes) | Kind::And(nodes) | Kind::Or(nodes) => nodes.iter().collect(),
            Kind::Table(entries) => entries.iter().flat_map(|entry| [&entry.key, &entry.value]).collect(),
            Kind::Function(call) => argument_nodes(call),
            Kind::Chain { subject, links } => {
                std::iter::once(&**subject).chain(links.iter().flat_map(Link::children)).collect()
            }
            Kind::Negative(node) | Kind::Not(node) => vec![node],
            Kind::Arithmetic { first, rest } => operand_nodes(first, rest),
            Kind::Compare { first, rest } => operand_nodes(first, rest),
            Kind::If { branches, otherwise } => {
                let branches = branches.iter().flat_map(|branch| [&branch.condition, &branch.value]);
                branches.chain(otherwise.as_deref()).collect()
            }
        }
    }
}

fn argument_nodes(call: &Call) -> Vec<&Node> {
    call.arguments.iter().map(|argument| &argument.node).collect()
}

fn operand_nodes<'a, O>(first: &'a Node, rest: &'a [Operand<O>]) -> Vec<&'a Node> {
    std::iter::once(first).chain(rest.iter().map(|operand| &operand.node)).collect()
}
