//! `while`, `return`, `result`, `regex()` and `timeout-factor`.

use super::{SAMPLE, assert_shows, judge_with_replay, refused};
use crate::support::Suite;

#[test]
fn a_while_loop_fails_at_its_limit() {
    let count_to = |end: u32, limit: u32| {
        let round = r"{ print = '${n} + 1', expect = '= (?<text>\d+)' }, { let = { n = 'text | int' } }";
        format!("{{ let = {{ n = 0 }} }}, {{ while = 'n < {end}', limit = {limit}, steps = [{round}] }}")
    };
    let suite = Suite::new();
    let steps = [("PASS PASS", &*count_to(2, 2)), ("PASS PASS FAIL", &count_to(3, 2)), ("", &count_to(0, 2))];
    assert_shows(&judge_with_replay(&suite, "", &steps), &["still holds after 2 rounds", "not (n < 3)"]);
    let excused = |step: u32| {
        format!("{{ while = 'n < 2', limit = 2, kfail = 'bug', steps = [{{ let = {{ n = 'n + {step}' }} }}] }}")
    };
    judge_with_replay(
        &suite,
        "vars = { n = 0 }",
        &[("KFAIL", &excused(0)), ("KPASS", &excused(1)), ("PASS", "{ print = '1' }")],
    );
    refused(&suite, "steps = [{ limit = 2, steps = [{ print = '1' }] }]", "`limit` needs `while`");
}

#[test]
fn a_proc_returns_a_value_from_any_depth() {
    let procs = "procs.first-over = { params = ['least'], steps = [
          { for = { n = [1, 5, 9] }, steps = [{ when = 'n > least', return = 'n' }] }] }";
    let suite = Suite::new();
    judge_with_replay(
        &suite,
        procs,
        &[
            ("", "{ call = 'first-over', with = { least = 2 }, as = 'found' }"),
            ("PASS", "{ assert = 'found == 5' }"),
            ("FAIL", "{ assert = 'found == 9' }"),
            ("UNRESOLVED", "{ call = 'first-over', with = { least = 9 }, as = 'found' }"),
            // The earlier value is gone.
            ("UNRESOLVED", "{ assert = 'found > 0' }"),
        ],
    );
    refused(&suite, "steps = [{ print = '1' }, { return = '1' }]", "proc");
}

#[test]
fn a_result_is_reported_as_stated() {
    let suite = Suite::new();
    let output = judge_with_replay(
        &suite,
        "",
        &[
            ("PASS", "{ print = '1', value = '1' }"),
            ("UNSUPPORTED", "{ result = 'unsupported', reason = 'no lanes' }"),
            ("KFAIL", "{ result = 'kfail', reason = 'a bug' }"),
            ("", "{ when = 'false', result = 'fail' }"),
            ("FAIL", "{ result = 'fail', reason = 'it got ${1 + 1} far' }"),
        ],
    );
    assert_shows(&output, &["it got 2 far"]);
    refused(&suite, "steps = [{ result = 'pass' }]", "checks nothing");
}

#[test]
fn regex_makes_a_value_a_pattern() {
    judge_with_replay(
        &Suite::new(),
        &format!("{SAMPLE}\nvars = {{ form = '1\\d', either = '3|17', broken = '(' }}"),
        &[
            ("PASS", "{ print = 'counter', expect = '= ${regex(form)}' }"),
            ("FAIL", "{ print = 'counter', expect = '= ${form}' }"),
            ("FAIL", "{ print = '27', expect = '= ${regex(form)}' }"),
            ("UNRESOLVED", "{ print = 'counter', forbid = \"${'= ' ~ re.int}\" }"),
            ("FAIL", "{ print = 'counter', forbid = \"${regex('= ' ~ re.int)}\" }"),
            // Its alternatives stay inside it.
            ("FAIL", "{ print = 'counter', expect = 'x = ${regex(either)}' }"),
            ("UNRESOLVED", "{ print = 'counter', forbid = '${regex(broken)}' }"),
        ],
    );
}

#[test]
fn a_timeout_factor_scales_a_step_and_a_group() {
    let nap = "{ shell = ['sleep', '0.3'] }";
    let suite = Suite::new();
    judge_with_replay(&suite, "timeout = 0.05", &[("PASS", &format!("{{ timeout-factor = 2000, steps = [{nap}] }}"))]);
    judge_with_replay(&suite, "timeout = 100", &[("FAIL", "{ shell = ['sleep', '50'], timeout-factor = 0.001 }")]);
}
