//! Strict expressions, as a scenario meets them.

use crate::support::Suite;

/// Collects the ids "9" and "10" into `rows`, and then runs `steps`.
fn with_rows(steps: &str) -> Suite {
    let collect = r#"{ shell = ["printf", 'id 9\nid 10\n'], expect = 'id (?<id>\d+)', collect = "rows" }"#;
    Suite::with(&format!("steps = [{collect}, {steps}]"))
}

#[test]
fn a_filter_that_would_pass_by_accident_is_unresolved() {
    for (check, advice) in [
        ("rows | selectattr('id', 'eq', 9) | length == 0", "intattr('id')"),
        ("rows | selectattr('idd', 'eq', '9') | length == 0", "did you mean `id`"),
        ("rows | map(attribute='id') | max == '9'", "map('int')"),
    ] {
        let suite = with_rows(&format!(r#"{{ assert = "{check}" }}"#));
        suite.run(&[]).exits(1).says(advice);
        assert_eq!(suite.statuses(), "PASS UNRESOLVED", "{check}");
    }
}

#[test]
fn the_advice_works() {
    let steps = r#"{ assert = "rows | intattr('id') | selectattr('id', 'eq', 9) | length == 1" },
        { assert = "rows | map(attribute='id') | map('int') | max == 10" }"#;
    with_rows(steps).run(&[]).exits(0);
}

#[test]
fn a_misspelt_test_in_a_filter_is_a_load_error() {
    with_rows(r#"{ assert = "rows | selectattr('id', 'equalsto', '9')" }"#).run(&[]).exits(2).says("`equalto`");
}

#[test]
fn the_size_limit_counts_the_whole_value() {
    Suite::with(r#"steps = [{ let.x = "['a' * 1000000] * 100" }, { assert = "x" }]"#).run(&[]).exits(1).says("64 MiB");
}
