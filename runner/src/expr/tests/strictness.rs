//! What could pass by accident is an error that says what to write. What is plainly meant is not.

use super::{Expr, assert_errors, assert_values};

#[test]
fn text_compared_with_a_number() {
    assert_errors(&[
        ("n > 99", "x | int"),
        ("n != 10", "x | int"),
        ("1 < n < 99", "x | int"),
        ("n not in [10]", "x | int"),
        ("n < row.id", "x | int"),
        ("'9.5' < '10.5'", "as text"),
        ("[n] != [10]", "x | int"),
        ("row != {'id': 7}", "x | int"),
        ("{'id': 7} not in [row]", "x | int"),
        ("{1: 'a'} != {'1': 'a'}", "x | int"),
        ("10 not in {n: 1}", "x | int"),
        ("{n: 1}[10] | default(0)", "x | int"),
        ("ids[zero] | default('')", "x | int"),
        ("n is ne 10", "x | int"),
        ("n is in [10]", "x | int"),
        ("n is sameas 10", "x | int"),
        ("n + 1", "x | int"),
        ("range(n)", "x | int"),
        ("ids | select('gt', 5)", "map('int')"),
        ("ids | reject('==', 9)", "map('int')"),
        ("[ids] | map('select', 'lt', '5')", "map('int')"),
        ("rows | selectattr('id', 'eq', 9)", "intattr('id')"),
        ("rows | rejectattr('id', 'in', [9])", "intattr('id')"),
        ("rows | sum(attribute='id')", "intattr('id')"),
        ("(ids + [9]) | unique", "map('int')"),
        ("(ids + [9]) | max", "map('int')"),
        ("(rows + [{'id': 9}]) | groupby('id')", "intattr('id')"),
    ]);
}

#[test]
fn a_value_of_the_wrong_type() {
    assert_errors(&[
        ("n is even", "x | int"),
        ("k is divisibleby n", "x | int"),
        ("ids | select('odd')", "map('int')"),
        ("k is upper", "needs text"),
        ("'true' != true", "x == 'true'"),
        ("'true' is true", "x == 'true'"),
        ("(1, 2) != [1, 2]", "always differ"),
        ("1 not in k", "needs a list"),
        ("ids not in word", "one piece of text"),
        ("none | float", "not a decimal number"),
        ("'ten' | int", "not a whole number"),
        ("'nan' | float | int", "not a whole number"),
        ("not zero", "x | int"),
        ("1 if zero else 2", "x | int"),
        ("zero | bool", "x | int"),
        ("[zero] | select", "map('int')"),
    ]);
}

#[test]
fn numbers_ordered_as_text() {
    assert_errors(&[
        ("ids | max", "map('int')"),
        ("ids | min", "map('int')"),
        ("ids | sort", "map('int')"),
        ("ids | sort(reverse=true)", "map('int')"),
        ("ids | sort == ids", "map('int')"),
        ("ids | sort | first == ids | sort | first", "map('int')"),
        ("['0x10', '0xf'] | max", "map('int')"),
        ("[['9'], ['10']] | max", "as text"),
        ("rows | sort(attribute='id')", "intattr('id')"),
        ("rows | sort(attribute='id,name')", "intattr('id')"),
        ("rows | min(attribute='id')", "intattr('id')"),
        ("{'a': '9', 'b': '10'} | dictsort(by='value')", "as text"),
    ]);
}

#[test]
fn a_field_that_no_item_has() {
    for filter in [
        "selectattr('idd')",
        "rejectattr('idd', 'eq', '9')",
        "map(attribute='idd')",
        "sort(attribute='name,idd')",
        "unique(attribute='idd')",
        "groupby('idd')",
        "sum('idd')",
        "min(attribute='idd')",
        "max(attribute='idd')",
        "join(',', attribute='idd')",
        "intattr('idd')",
    ] {
        assert_errors(&[(&format!("rows | {filter} | string"), "no item has a field `idd`; did you mean `id`")]);
    }
}

#[test]
fn a_value_that_is_missing() {
    assert_errors(&[
        ("[nosuch] | length", "`nosuch` is not defined"),
        ("(nosuch + 1) | default(0)", "`nosuch` is not defined"),
        ("row.idd != '1'", "did you mean `id`"),
        ("[rows[0].function] | length", "the fields are `id`, `name`, `size`"),
        ("row.idd is none", "did you mean `id`"),
        ("ids[3] is string", "length is 3"),
        ("[[] | first] | length", "`first` got no items"),
        ("[] | max is number", "`max` got no items"),
        ("row | attr('idd') is none", "is undefined"),
        ("[[]] | map('last') | length", "no value for an item"),
        ("[[]] | map(attribute=0) | length", "`default`"),
        ("rows | min(attribute='star')", "selectattr('star', 'defined')"),
        ("row | dictsort(by='valeu')", "'key' or 'value'"),
        ("1 if false", "`else`"),
    ]);
}

#[test]
fn a_misspelt_filter_or_test_is_found_before_evaluation() {
    for (text, meant) in [
        ("n | lenght", "length"),
        ("n is evn", "even"),
        ("[] | map('itn')", "int"),
        ("[] | select('od')", "odd"),
        ("[] | rejectattr('id', 'equalsto', 1)", "equalto"),
        ("[] | map('select', 'od')", "odd"),
    ] {
        let error = Expr::parse(text).expect_err(text);
        assert!(error.0.contains(&format!("did you mean `{meant}`")), "{text}: {error}");
    }
    assert_errors(&[("[] | select('o' ~ 'd')", "unknown test `od`"), ("[] | map(word)", "unknown filter `wave`")]);
}

#[test]
fn what_is_plainly_meant() {
    assert_values(&[
        ("nosuch is defined and nosuch > 1", "false"),
        ("false and nosuch", "false"),
        ("row.a | default(row.b) | default('c')", "c"),
        ("[row.a, row.id] | select('defined') | first", "7"),
        ("[] | first | default('none')", "none"),
        ("ids[7] | default('')", ""),
        ("'a' ~ ('b' if false)", "a"),
        ("n and not ''", "true"),
        ("n != none", "true"),
        ("k is odd if n else 0", "true"),
        ("'a' in [1, 'b']", "false"),
        ("'13.1' < '14.2'", "true"),
        ("['1', '2'] | max", "2"),
        ("['9', '10', 'main'] | sort | first", "10"),
        ("ids | sort == ids | reverse | sort", "true"),
        ("ids | sort | unique | length", "3"),
        ("ids | map('int') | sort | last", "10"),
        ("rows | sort(attribute='name,id') | map(attribute='name') | join", "ab"),
        ("rows | groupby('id') | length", "2"),
        ("[] | selectattr('anything') | length", "0"),
        ("rows | selectattr('star') | length", "1"),
        ("rows | selectattr('star', 'eq', '*') | length", "1"),
        ("rows | selectattr('other', 'defined') | length", "0"),
        ("rows | map(attribute='other', default='-') | join", "--"),
        ("[numbers] | map('sort', reverse=true) | first | first", "3"),
    ]);
}
