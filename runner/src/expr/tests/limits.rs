//! No expression overflows the stack, panics or takes unbounded time or memory.

use super::{Expr, Value, assert_errors, assert_values, eval, vars};
use crate::expr::syntax::parser::MAX_NESTING;
use crate::test_support::seeded;
use proptest::prelude::*;

#[test]
fn large_values() {
    assert_errors(&[
        ("range(10 ** 12)", "at most"),
        ("[0] * 99999999", "too much work"),
        ("[range(1000)] * 1000", "1,000,000 items"),
        ("['a' * 1000000] * 100", "64 MiB"),
        ("{'a' * 40000000: 'b' * 40000000}", "64 MiB"),
        ("(['a' * 1000000] * 1000) | string | length", "too much work"),
        (&format!("[1]{}", " | batch(1)".repeat(300)), "32 deep"),
        ("'a' | map(*(['map'] * 10000))", "32 deep"),
    ]);
}

#[test]
fn a_long_run_of_operators_is_not_nesting() {
    assert_values(&[
        (&format!("1{}", "+1".repeat(2000)), "2001"),
        (&format!("{}1", "0 or ".repeat(800)), "1"),
        (&format!("{}2", "1 if 0 else ".repeat(300)), "2"),
        (&format!("k{}", "|abs".repeat(1000)), "3"),
    ]);
}

#[test]
fn the_deepest_expression_fits_a_thread_s_stack() {
    let depth = MAX_NESTING - 1;
    // Each level passes through every rule of the grammar.
    let text = format!("{}1{}", "1 if 0 or 1 and 1<1+1~1*1**k|d(".repeat(depth), ") else 1".repeat(depth));
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    let error = thread.spawn(move || eval(&text)).unwrap().join().unwrap().unwrap_err();
    assert!(error.0.contains("unsupported types"), "{error}");

    // An `if` without `else` wraps all that stands before it.
    assert_values(&[(&format!("{}1{}", "(".repeat(16), format!("{})", " if 1".repeat(50)).repeat(16)), "1")]);

    for opening in ["(", "[", "-", "not ", "k[", "k|d(", "1 if "] {
        assert_errors(&[(&format!("{}1", opening.repeat(800)), "nested at most")]);
    }
}

/// If each round copied or measured the list, this would take hours.
#[test]
fn a_list_grows_item_by_item() {
    const ROUNDS: usize = 100_000;
    let append = Expr::parse("(l + [l | length]) | list").unwrap();
    let mut vars = vars();
    let mut list = Value::from(Vec::<Value>::new());
    let mut early = None;
    for round in 0..ROUNDS {
        if round == 100 {
            early = Some(list.clone());
        }
        vars.insert("l".to_string(), list);
        list = append.eval(&vars).unwrap();
    }
    assert!(list == Value::from_iter(0..ROUNDS));
    assert_eq!(early, Some(Value::from_iter(0..100)));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_gives_a_value_or_a_message(text in r#"[-+*/%~<>=!|.,:()\[\]{}'"\\ _0-9exké]{0,24}"#) {
        if let Err(error) = eval(&text) {
            prop_assert!(!error.0.is_empty());
        }
    }
}
