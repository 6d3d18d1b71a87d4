//! MI records as data: `fields`, `event` and `as`.

use super::{assert_shows, judge_with_replay, refused};
use crate::support::Suite;

const MI: &str = "program = 'sample.c'\ninterpreter = 'mi'";

#[test]
fn fields_match_tables_as_subsets_lists_by_item_and_text_exactly() {
    let frames = |fields: &str| format!("{{ command = '-stack-list-frames', fields = {{ stack = {fields} }} }}");
    let value =
        |text: &str| format!("{{ command = '-data-evaluate-expression counter', fields = {{ value = {text} }} }}");
    let output = judge_with_replay(
        &Suite::new(),
        MI,
        &[
            ("PASS", "{ run-to = 'add' }"),
            ("PASS", &frames("[{ level = 0 }, { func = 'main' }]")),
            ("FAIL", &frames("[{ level = 0 }, { func = 'mian' }]")),
            ("FAIL", &frames("[{ level = 0 }]")),
            ("FAIL", &frames("[{ level = 0 }, { fucn = 'main' }]")),
            ("FAIL", &frames("{ level = 0 }")),
            ("PASS", &value("17")),
            ("FAIL", &value("'1'")),
            ("FAIL", &value("'1.'")),
            ("PASS", &value("'1${re.int}'")),
            ("FAIL", &value("'2${re.int}'")),
            ("PASS", "{ command = '-stack-info-frame', as = 'top' }"),
            ("PASS", "{ assert = \"top.frame.func == 'add'\" }"),
            ("FAIL", "{ assert = \"top.frame.func == 'main'\" }"),
            ("UNRESOLVED", "{ assert = 'top' }"),
            ("UNRESOLVED", "{ assert = \"top.frame != 'add'\" }"),
            ("UNRESOLVED", "{ assert = \"'add' not in [top.frame]\" }"),
            ("UNRESOLVED", "{ assert = \"top is not matching('^add')\" }"),
            ("UNRESOLVED", "{ assert = \"top.frame.fnuc != 'main'\" }"),
            ("PASS", "{ command = '-stack-info-frame', fields = { frame = '${top.frame}' } }"),
            ("FAIL", "{ command = '-stack-info-frame --thread 1 --frame 1', fields = { frame = '${top.frame}' } }"),
        ],
    );
    assert_shows(&output, &["`stack[1].func` is different", "mian", "did you mean `func`", "its length is 2, not 1"]);
}

#[test]
fn an_error_record_needs_its_message_checked() {
    let nosuch = |more: &str| format!("{{ command = '-data-evaluate-expression nosuch', {more} }}");
    judge_with_replay(
        &Suite::new(),
        MI,
        &[
            ("PASS", &nosuch("fields = { msg = 'No symbol \"nosuch\"${re.any}' }")),
            ("FAIL", &nosuch("fields = { msg = 'No frame${re.any}' }")),
            ("FAIL", &nosuch("as = 'reply'")),
            ("FAIL", "{ command = '-no-such', fields = { msg = '${re.any}' } }"),
        ],
    );
}

#[test]
fn an_event_takes_the_oldest_unclaimed_record_of_its_class() {
    let output = judge_with_replay(
        &Suite::new(),
        MI,
        &[
            ("PASS", "{ command = '-break-insert add', fields = { bkpt = { func = 'add' } } }"),
            ("PASS", "{ command = '-exec-run' }"),
            ("PASS", "{ event = 'stopped', fields = { frame = { args = [{ value = 1 }] } }, as = 'stop' }"),
            ("PASS", "{ assert = \"stop['thread-id'] == '1'\" }"),
            // This one came during an earlier step.
            ("PASS", "{ event = 'thread-created', fields = { id = 1 } }"),
            ("PASS", "{ command = '-exec-continue' }"),
            ("FAIL", "{ event = 'stopped', fields = { frame = { args = [{ value = 1 }] } } }"),
            ("PASS", "{ event = 'running', count = 2, fields = { thread-id = 'all' }, as = 'resumes' }"),
            ("PASS", "{ assert = 'resumes | length == 2' }"),
            ("PASS", "{ command = '-exec-continue' }"),
            ("PASS", r"{ wait = '^\*stopped' }"),
            ("FAIL", "{ event = 'stopped', timeout = 0.2 }"),
        ],
    );
    assert_shows(&output, &["`frame.args[0].value` is different", "1 record of the class `stopped`"]);
}

#[test]
fn the_start_up_settings_are_no_events_and_twins_are_claimed_one_by_one() {
    judge_with_replay(
        &Suite::new(),
        MI,
        &[
            (
                "PASS",
                r#"{ command = "python [gdb.execute('set listsize %d' % n) for n in (5, 6, 5, 6, 5)]", expect = 'done' }"#,
            ),
            ("PASS", "{ event = 'cmd-param-changed', count = 4, fields = { param = 'listsize' } }"),
            ("PASS", "{ wait = 'value=\"5\"' }"),
            ("FAIL", "{ wait = 'cmd-param-changed', timeout = 0.2 }"),
        ],
    );
}

#[test]
fn each_counted_event_must_have_the_fields() {
    judge_with_replay(
        &Suite::new(),
        MI,
        &[
            ("PASS PASS", "{ for = { n = [1, 2] }, steps = [{ command = 'break add', contains = 'Breakpoint' }] }"),
            ("FAIL", "{ event = 'breakpoint-created', count = 2, fields = { bkpt = { number = 1 } } }"),
        ],
    );
}

#[test]
fn with_until_as_keeps_every_reply() {
    let count = "{ command = 'print ++$n', until = '= 3', as = 'all' }";
    let start = ("PASS", "{ command = 'set $n = 0' }");
    let suite = Suite::new();
    let texts = ("PASS", "{ assert = \"all | length == 3 and '= 2' in all[1]\" }");
    judge_with_replay(&suite, "", &[start, ("PASS", count), texts, ("FAIL", "{ assert = \"'= 2' in all[0]\" }")]);
    let count = "{ command = '-data-evaluate-expression ++$n', until = '\"3\"', as = 'all' }";
    let values = "{ assert = \"all | map(attribute='value') | list == ['1', '2', '3']\" }";
    let start = ("PASS", "{ command = '-gdb-set $n = 0' }");
    judge_with_replay(&suite, "interpreter = 'mi'", &[start, ("PASS", count), ("PASS", values)]);
}

#[test]
fn a_malformed_record_fails_and_is_shown() {
    let suite = Suite::new();
    let inject = r#"{ command = '''python import os; _ = os.write(1, b'=made-up,a={b="1"\n')''', expect = 'done' }"#;
    let output = judge_with_replay(&suite, "interpreter = 'mi'", &[("FAIL", inject)]);
    assert_shows(&output, &["malformed", r#"=made-up,a={b="1""#]);
}

#[test]
fn records_need_mi() {
    let suite = Suite::new();
    refused(&suite, "steps = [{ event = 'stopped' }]", "interpreter");
    refused(&suite, "steps = [{ command = 'list', fields = { a = 1 } }]", "interpreter");
    refused(&suite, "interpreter = 'mi'\nsteps = [{ command = '-a', fields = {} }]", "cannot fail");
}

#[test]
fn audit_finds_a_field_that_takes_any_value() {
    let suite = Suite::new();
    for (value, code) in [("17", 0), ("${re.int}", 1)] {
        let step = format!("{{ command = '-data-evaluate-expression counter', fields = {{ value = '{value}' }} }}");
        suite.scenario("t", &format!("{MI}\nsteps = [{step}]")).run(&[]).exits(0);
        suite.wavetest(&["audit", "target/wavetest"]).exits(code).says(&format!("{code} weak"));
    }
}

#[test]
fn await_stop_checks_the_text_up_to_the_next_stop() {
    let resume = ("PASS", "{ command = '-exec-continue', expect = '^.running' }");
    judge_with_replay(
        &Suite::new(),
        MI,
        &[
            ("PASS", "{ run-to = 'main' }"),
            ("PASS", "{ break = 'add' }"),
            resume,
            ("PASS", r#"{ await-stop = 'prompt', expect = '(?s)^=breakpoint-modified.*^.stopped.*value="1"' }"#),
            resume,
            ("FAIL", r#"{ await-stop = 'prompt', expect = 'name="amount",value="1"' }"#),
            resume,
            ("PASS", r#"{ await-stop = 'record', expect = '^.stopped.*value="3".*\n?\z' }"#),
        ],
    );
    refused(&Suite::new(), "steps = [{ await-stop = 'prompt' }]", "never uses MI");
    refused(&Suite::new(), "interpreter = 'mi'\nsteps = [{ await-stop = 'end' }]", "expected `record` or `prompt`");
}

#[test]
fn audit_finds_an_await_stop_that_takes_any_reply() {
    for (pattern, code) in [(r#"^.stopped,.*name="amount",value="1""#, 0), (".*", 1)] {
        let stop = format!("{{ await-stop = 'prompt', expect = '{pattern}' }}");
        let run = "{ command = '-break-insert add', expect = 'func=\"add\"' }, { command = '-exec-run' }";
        let suite = Suite::with(&format!("{MI}\nsteps = [{run},\n{stop}]"));
        suite.run(&[]).exits(0);
        suite.wavetest(&["audit", "target/wavetest"]).exits(code).says(&format!("{code} weak"));
    }
}
