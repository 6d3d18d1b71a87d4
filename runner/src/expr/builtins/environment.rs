//! Which filters and tests exist: minijinja's, and a few of our own.

use super::{conversions, searching};
use crate::diagnostics::with_suggestion;
use crate::expr::error::{Result, invalid};
use crate::expr::fragment::Fragment;
use crate::expr::value::limits::FUEL;
use crate::expr::value::text::show;
use crate::regex_slips;
use minijinja::{Environment, UndefinedBehavior, Value};
use std::sync::LazyLock;

pub static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(FUEL));
    environment.add_filter("int", conversions::int);
    environment.add_filter("hex", conversions::hex);
    environment.add_filter("intattr", conversions::intattr);
    environment.add_filter("search", searching::search);
    environment.add_filter("findall", searching::findall);
    environment.add_filter("sub", searching::sub);
    environment.add_filter("index", searching::index);
    environment.add_filter("put", searching::put);
    environment.add_filter("crlf", conversions::crlf);
    environment.add_filter("tclint", conversions::tclint);
    environment.add_test("matching", matching);
    environment.add_test("tcleq", conversions::tcleq);
    environment
});

// minijinja can say whether a name exists, but cannot list them. These serve only for suggestions.
const FILTER_NAMES: &str = "abs attr batch bool capitalize chain count default dictsort first float format groupby \
    hex indent int intattr items join last length lines list lower map max min pprint reject rejectattr replace \
    reverse round select selectattr slice sort split string sum title trim unique upper zip \
    crlf findall index put search sub tclint";
const TEST_NAMES: &str = "boolean defined divisibleby endingwith eq equalto even false float ge greaterthan gt in \
    integer iterable le lessthan lower lt mapping matching ne none number odd sameas sequence startingwith string \
    tcleq true undefined upper";

pub fn check_filter_name(name: &str) -> Result<()> {
    check_name("filter", name, FILTER_NAMES)
}

pub fn check_test_name(name: &str) -> Result<()> {
    check_name("test", name, TEST_NAMES)
}

/// Asks Jinja's own `name is filter` or `name is test`.
fn check_name(kind: &str, name: &str, known: &str) -> Result<()> {
    if ENVIRONMENT.empty_state().perform_test(kind, &[name.into()])? {
        return Ok(());
    }
    Err(invalid(with_suggestion(format!("unknown {kind} `{name}`"), name, known.split(' '))))
}

fn matching(value: Value, pattern: Value) -> Result<bool> {
    let pattern = match pattern.downcast_object_ref::<Fragment>() {
        Some(Fragment(regex)) => regex,
        None => pattern.as_str().ok_or_else(|| invalid("`matching` needs a pattern"))?,
    };
    let tree = regex_syntax::ParserBuilder::new().multi_line(true).build().parse(pattern).ok();
    let slip = regex_slips::empty_alternative(pattern)
        .or_else(|| regex_slips::array_read_as_repeat(pattern))
        .or_else(|| regex_slips::impossible_anchor(&tree?));
    if let Some(slip) = slip {
        return Err(invalid(format!("invalid pattern: {}; {}", slip.message, slip.advice)));
    }
    let regex = regex::RegexBuilder::new(pattern).multi_line(true).build().map_err(invalid)?;
    Ok(regex.is_match(&show(&value)))
}
