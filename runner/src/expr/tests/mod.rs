mod against_minijinja;
mod limits;
mod strictness;

use super::{Expr, ExprError, Use, Vars, show};
use minijinja::{Environment, Value};

/// Like captures, `n`, `zero`, `ids` and the rows' fields are text.
fn vars() -> Vars {
    let table = "{
        'n': '10', 'zero': '0', 'k': 3, 'word': 'wave', 'ids': ['9', '10', '2'], 'numbers': [3, 1, 2],
        'row': {'id': '7'},
        'rows': [{'id': '9', 'name': 'b', 'size': 4}, {'id': '10', 'name': 'a', 'size': 2, 'star': '*'}],
    }";
    let table = Environment::new().compile_expression(table).unwrap().eval(()).unwrap();
    table.try_iter().unwrap().map(|name| (name.to_string(), table.get_item(&name).unwrap())).collect()
}

fn eval(text: &str) -> Result<Value, ExprError> {
    Expr::parse(text)?.eval(&vars())
}

#[track_caller]
fn assert_values(cases: &[(&str, &str)]) {
    for (text, value) in cases {
        assert_eq!(eval(text).map(|value| show(&value)).as_deref(), Ok(*value), "{text}");
    }
}

#[track_caller]
fn assert_errors(cases: &[(&str, &str)]) {
    for (text, part) in cases {
        let error = eval(text).expect_err(text);
        assert!(error.0.contains(part), "{text}: {error}");
    }
}

#[test]
fn our_own_filters_and_tests() {
    assert_values(&[
        ("n | int + 1", "11"),
        ("'0x1F' | int", "31"),
        ("'-0x10' | int", "-16"),
        ("'010' | int", "10"),
        ("255 | hex", "0xff"),
        ("n is matching('^1')", "true"),
        ("(rows | intattr('id') | max(attribute='id')).name", "a"),
    ]);
}

#[test]
fn syntax_errors_say_what_to_write() {
    assert_errors(&[
        ("k = 3", "write `==`"),
        ("k && k", "write `and`"),
        ("k || k", "write `or`"),
        ("word.upper()", "write a filter"),
        ("'open", "no closing quote"),
        ("[1 2]", "expected `,` or `]`"),
        ("k +", "unexpected end of input"),
        ("dict(a=1, 2)", "before the named ones"),
        ("rnage(3)", "did you mean `range`"),
    ]);
}

#[test]
fn finds_the_uses() {
    let variable = |name: &str, field: Option<&str>, optional| Use::Variable {
        name: name.to_string(),
        field: field.map(str::to_string),
        optional,
    };
    let expr = Expr::parse("a.b ~ c['d'] | default([e]) ~ at('m', 'f.c') ~ line(g) ~ (h is not defined)").unwrap();
    let expected = [
        variable("a", Some("b"), false),
        variable("c", Some("d"), true),
        variable("e", None, false),
        Use::Marker { text: "m".to_string(), file: Some("f.c".to_string()) },
        variable("g", None, false),
        variable("h", None, true),
    ];
    assert_eq!(expr.uses, expected);
}
