//! Evaluation, seen through the TOML that it writes. `tests/it/import.rs` runs such TOML.

mod against_tclsh;

use proptest::prelude::*;

use super::dejagnu::{Library, Origin, Platform};
use super::tcl::{expr, list, script};
use crate::diagnostics::source::Source;
use crate::test_support::{joined, seeded};

/// The TOML for a script, which must load as a scenario.
fn convert(script: &str) -> String {
    let origin = Origin { root: "/nonexistent".into(), folder: "t".into(), name: "x".into() };
    let platform = Platform { triplet: "x86_64-pc-linux-gnu".into(), compiler_id: "gcc-12-2-0".into() };
    let convert = || super::convert(script, &origin, &platform, &Library::default()).unwrap().1;
    let toml = super::evaluators().unwrap().install(convert);
    let errors = crate::scenario::load::scenario(&Source::new("x.toml", &toml)).errors;
    assert!(errors.is_empty(), "{script}\n{toml}\n{}", errors[0].render());
    toml
}

/// What the steps have for `key`, in order: first the scenario's own, then those of its procs.
fn values(script: &str, key: &str) -> Vec<String> {
    fn collect(holder: &toml::Value, key: &str, found: &mut Vec<String>) {
        for step in holder.get("steps").and_then(toml::Value::as_array).into_iter().flatten() {
            found.extend(step.get(key).map(|value| value.as_str().map_or(value.to_string(), String::from)));
            collect(step, key, found);
        }
    }
    let file = toml::Value::Table(convert(script).parse().unwrap());
    let procs = file.get("procs").and_then(toml::Value::as_table).into_iter().flat_map(|procs| procs.values());
    let mut found = Vec::new();
    std::iter::once(&file).chain(procs).for_each(|holder| collect(holder, key, &mut found));
    found
}

#[test]
fn tcl_computes_what_tclsh_does() {
    for (code, value) in [
        ("expr {-7 / 2}", "-4"),
        ("expr {-7 % 2}", "1"),
        ("set a 0x10; expr {$a}", "16"),
        ("expr {2 + 3 * 4 - 1 << 1}", "26"),
        ("expr {2 ** 3 ** 2}", "512"),
        ("expr {0x10 == 16 && \"a\" ne \"b\" ? \"yes\" : \"no\"}", "yes"),
        ("expr {0 && [no_such_command]}", "0"),
        ("lindex {a {b {c d}}} end 1 0", "c"),
        ("list a {b c} {}", "a {b c} {}"),
        ("lreplace {a b c} 1 1 x y", "a x y c"),
        ("join [lrange [split a:b:c :] 1 end] -", "b-c"),
        ("string map {ab 1 a 2} aab", "21"),
        ("string range abcdef 1 end-2", "bcd"),
        ("format {%04x|%-3s|%03d} 255 a -5", "00ff|a  |-05"),
        (r"regsub -all {(a)(b)} abab {\2&}", "babbab"),
        ("regexp {(\\d+)-} gcc-12-2 all major; set major", "12"),
        ("proc add {name {by 2}} { upvar $name v; incr v $by }; set n 1; add n; set n", "3"),
        ("switch -glob abc { x - a* { set r 1 } default { set r 2 } }", "1"),
        ("set s 0; foreach {a b} {1 2 3 4} { if {$a == 1} continue; incr s $b }; set s", "4"),
        ("set l {a b c}; lset l end {d e}", "a b {d e}"),
        ("dict get [dict create a {b 1}] a b", "1"),
        ("catch {error x}", "1"),
        ("regexp {[[:<:]]b[[:>:]]} {ab b}", "1"),
        ("set a(k\\ 1) v; set i {k 1}; set a($i)", "v"),
    ] {
        assert_eq!(values(&format!("pass [{code}]"), "name"), [value], "{code}");
    }
}

#[test]
fn a_reply_is_never_frozen() {
    let script = "set n [get_integer_valueof count 0]
        if {$n > 2} { gdb_test \"p [expr {$n + 1}]\" } else { gdb_test small }";
    assert_eq!(values(script, "when"), ["n | tclint > 2", "n | tclint <= 2"]);
    assert_eq!(values(script, "command"), ["print /d count", "p ${n | tclint + 1}", "small"]);
}

#[test]
fn a_value_that_is_still_needed_keeps_its_variable() {
    let script = "set n [get_valueof {} a 0]; set old $n; set n [get_valueof {} b 0]; gdb_test \"p $old $n\"";
    assert_eq!(values(script, "command")[2], "p ${n} ${n_2}");
}

#[test]
fn a_return_on_a_reply_leaves_its_proc_alone() {
    let script = "proc f {} { if {[get_sizeof long 0] == 4} { return }; gdb_test inside }; f; gdb_test after";
    assert_eq!(values(script, "command"), ["after", "print /d sizeof (long)", "inside"]);
    assert_eq!(values(script, "when"), ["value | tclint == 4"]);
    assert_eq!(values(script, "return"), ["true"]);
}

#[test]
fn a_condition_comes_after_those_that_make_its_variables() {
    let script = "catch { if {[get_sizeof a 0] == 4} return; if {[get_sizeof b 0] == 1} { pass x } }";
    assert_eq!(values(script, "when").last().unwrap(), "value | tclint != 4 and value_2 | tclint == 1");
}

#[test]
fn a_variable_that_a_reply_driven_loop_changes_is_not_frozen() {
    let script = "gdb_start; set n 0; while {[get_sizeof a 0]} { incr n }; gdb_test \"p $n\"";
    assert_eq!(values(script, "command").last().unwrap(), "p ${n}");
}

#[test]
fn variables_are_restored_in_each_turn() {
    let script = "foreach_with_prefix v {A B} { save_vars env($v) { set env($v) 1; clean_restart; pass x } }";
    assert!(values(script, "restart").iter().all(|start| start.contains('A') != start.contains('B')));
}

#[test]
fn turns_that_differ_share_one_loop() {
    let script = "gdb_start; foreach_with_prefix m {a b} { gdb_test \"set $m\"; if {$m == \"b\"} { gdb_test extra } }; gdb_test \"last $m\"";
    assert_eq!(values(script, "for"), [r#"{ m = ["a", "b"] }"#]);
    assert_eq!(values(script, "command"), ["set ${m}", "extra", "last b"]);
    assert_eq!(values(script, "when"), ["m == 'b'"]);
}

#[test]
fn a_proc_is_written_once() {
    let script = r#"proc look {name value} { gdb_test "frame 1"; gdb_test "output $name" $value; gdb_test "frame 0" }
        gdb_start; look first 1; look second 2; look third 3"#;
    assert_eq!(values(script, "call"), ["look"; 3]);
    assert_eq!(values(script, "command"), ["frame 1", "output ${name}", "frame 0"]);
}

#[test]
fn a_text_that_a_proc_makes_of_its_parameters_is_no_parameter() {
    let script = r#"proc look {kind} { set test "look at a $kind"; gdb_test "ptype $kind" . $test; gdb_test bt; gdb_test up }
        gdb_start; look struct; look union"#;
    assert_eq!(values(script, "with"), [r#"{ kind = "struct" }"#, r#"{ kind = "union" }"#]);
    assert_eq!(values(script, "name"), ["look at a ${kind}"]);
}

#[test]
fn a_long_condition_for_expected_failures_stands_once_until_its_answer_may_change() {
    let check =
        "if {$size == 4 && [test_compiler_info gcc-*-*] && ![test_compiler_info gcc-9-*]} { setup_xfail *-*-* }";
    let script = format!("set size [get_sizeof a 0]; {}", format!("{check}; gdb_test b;").repeat(5));
    assert_eq!(values(&script, "let").len(), 1);
    assert!(values(&script, "xfail").iter().all(|excuse| excuse.contains("is_excused")));
    let script = format!("set size [get_sizeof a 0]; {check}; gdb_test b;").repeat(5);
    assert!(values(&script, "xfail").iter().all(|excuse| excuse.contains("size")));
}

#[test]
fn a_remark_that_shows_a_capture_stays_out_of_the_name() {
    let script = r#"gdb_test_multiple a look { -re -wrap {= (.*)} { pass "look ($expect_out(1,string))" } }"#;
    assert_eq!(values(script, "name"), ["look"]);
}

#[test]
fn a_timeout_that_a_reply_gives_is_a_long_one() {
    assert_eq!(values("set timeout [get_sizeof a 0]; gdb_test b", "timeout-factor"), ["30"]);
}

#[test]
fn a_reply_that_is_taken_piece_by_piece_gets_more_time() {
    let arms = r#"gdb_test_multiple a b { -re "x\r\n" { exp_continue } -re "$gdb_prompt $" { pass b } }"#;
    assert_eq!(values(&format!("gdb_test_lines a b c; {arms}; gdb_test d"), "timeout"), ["60", "60"]);
}

#[test]
fn the_run_answers_questions_about_the_compiler() {
    let script = "gdb_start; if {[test_compiler_info clang-*]} { gdb_test a } else { gdb_test b }";
    assert_eq!(values(script, "command"), ["a", "b"]);
    assert_eq!(values(script, "when")[0], "compiler.id is startingwith('clang-')");
}

#[test]
fn a_script_that_may_run_in_parallel_shares_its_device() {
    for (mode, gpu) in [("parallel", "shared"), ("something-new", "all")] {
        let toml = convert(&format!("set rocm_gpu_concurrency {mode}; with_rocm_gpu_lock {{ gdb_test a }}"));
        assert!(toml.contains(&format!("gpu = \"{gpu}\"")), "{toml}");
    }
}

#[test]
fn what_is_not_understood_is_a_todo_with_its_place() {
    for (script, todo) in [
        ("pass a\nglob x", "t/x.exp:2: `glob` has no equivalent"),
        ("proc f {} {\n pass \\\n a\n glob x\n}\nf", "t/x.exp:4: `glob` has no equivalent"),
        ("set x 1\nset x [glob x]\nif {$x} { pass a }", "t/x.exp:3: uses a value from an earlier todo"),
        ("spawn_wait_for_attach {{}}", "t/x.exp:1: a command has arguments that are not understood"),
        (
            "gdb_start; setup_xfail *-*-*; gdb_expect { -re a { pass b } }; gdb_test c",
            "t/x.exp:1: the script goes on after a wait that is expected to time out",
        ),
        ("gdb_test \"source $srcdir/../x\"", "t/x.exp:1: the script names a file outside the test suite"),
        ("gdb_assert {[list [get_valueof {} a 0]] ne {b}}", "t/x.exp:1: a list that holds a reply is compared as text"),
        (r#"gdb_test "print 1\\\n2""#, "t/x.exp:1: a command goes on in its next line"),
        (
            r#"gdb_test_multiple {compile code} a { -re "\r\n>$" {} }"#,
            "t/x.exp:1: the lines of one command are checked one by one",
        ),
        ("exec pkill x", "t/x.exp:1: the script ends processes by name"),
        ("exec rm /tmp/x", "t/x.exp:1: the script deletes a file outside its output folder"),
        (
            "gdb_test {maint internal-error}",
            "t/x.exp:1: the script asks for an internal error, which fails any scenario",
        ),
        ("gdb_test {shell HOME=/ /bin/sh}", "t/x.exp:1: the script talks to a shell"),
        ("pass [regsub {^/[^/]+} [standard_output_file x] {}]", "t/x.exp:1: Tcl takes apart the path of a folder"),
        ("while 1 {}", "t/x.exp:1: a loop does not end within 10,000 turns"),
        ("proc f {} { f }; f", "t/x.exp:1: commands are nested too deeply"),
        ("set s x; while 1 { append s $s }", "t/x.exp:1: a value grows past 1 MiB"),
        ("proc f {} { f; f }; f", "t/x.exp:1: the script runs too long to be imported; the rest is left out"),
        ("if {[get_sizeof a 0]} break", "t/x.exp:1: a reply decides when a loop ends"),
        ("set x 1\nproc f {} { set ::x 2 }\nif {[glob a]} f\npass $x", "t/x.exp:4: uses a value from an earlier todo"),
        ("gdb_test_multiple a b { eof { gdb_assert 1 } }", "t/x.exp:1: an arm waits for something other than text"),
        ("gdb_test a {b(?!c)}", "t/x.exp:1: a pattern uses look-ahead"),
        ("send_gdb \"a\\n\"", "t/x.exp:1: the reply to `send_gdb` is never matched"),
        ("pass a\npass {b", "t/x.exp:2: Tcl syntax: missing close-brace"),
        ("if {![istarget arm*]} { return }; pass a", "t/x.exp:1: the script checks nothing on this platform"),
    ] {
        let todos = values(script, "todo");
        assert!(todos.iter().any(|own| own == todo), "{script}: {todos:?}");
    }
}

#[test]
fn what_tcl_would_judge_otherwise_is_a_todo_and_its_neighbour_is_not() {
    let arm = "gdb_test_multiple a b { -re -wrap {= VALUE.*} { pass $expect_out(1,string) } }";
    let regexp = "regexp {VALUE} [get_valueof {} a 0] all; pass $all";
    for (script, [kept, refused], reason) in [
        (arm, [r"(0x\w+|none)", r"(\d+|0x\w+)"], "takes the longest"),
        (arm, [r"(\d+|0x\w+) ", r"(\d+|0x\w+)x"], "takes the longest"),
        (regexp, ["xyz|xy|xa", "x|xy"], "takes the longest"),
        (regexp, ["x+.*?y", "x.*?y+"], "greedy quantifier"),
        ("set n [get_valueof {} a 0]; pass [catch {expr {$n VALUE 2}}]", ["eq", "*"], "`catch` around arithmetic"),
        ("proc f {} { exec a }; VALUE f; gdb_test b", ["eval", "catch"], "`catch` around a proc"),
        ("catch {exec a}; pass $::VALUE", ["timeout", "errorCode"], "how a host command failed"),
        ("remote_exec host {echo VALUE}; gdb_test b", ["a", "$a"], "Tcl syntax"),
        (regexp, ["a?b?", "a?(ab)?"], "optional parts"),
        ("pass [regexp -all {aVALUE} [get_valueof {} a 0]]", ["+", "*"], "may match no text"),
        (
            "gdb_start; set v 0; proc f {} { incr ::v }; while {[get_sizeof a 0]} { pass \"VALUE\" }",
            ["[f] $v", "$v [f]"],
            "old value is still needed",
        ),
        ("setup_xfail *-*-*; gdb_test VALUE a b", ["-nonl", "-nopass"], "no result of its own"),
        ("gdb_start; warning a; warning b; VALUE c; gdb_test d", ["gdb_test", "warning"], "UNRESOLVED"),
        ("gdb_test a; gdb_assert {[VALUE a b object {}] eq {}}", ["list", "gdb_compile"], "what a build gives"),
    ] {
        assert_eq!(values(&script.replace("VALUE", kept), "todo"), [""; 0], "{script}");
        let todos = values(&script.replace("VALUE", refused), "todo");
        assert!(todos.iter().any(|todo| todo.contains(reason)), "{script}: {todos:?}");
    }
}

#[test]
fn a_scripts_text_stays_text() {
    let script = r#"set n [get_valueof "" a 0]; gdb_test "echo \${x} '''\"\\ \$$n" "" {a ${b}}"#;
    assert_eq!(values(script, "command")[1], r#"echo $${x} '''"\ ${'$' ~ n}"#);
    assert_eq!(values(script, "name")[1], "a $${b}");
}

const SYNTAX: &[&str] = &[
    "a", "1", "0x", " ", "\n", ";", "#", "{", "}", "{*}", "[", "]", "\"", "$", "${", "(", ")", "::", "\\", "\\\n",
    "\\x", "\\u", "é", "+", "**", "?", ":", "!", "eq", ",",
];
#[rustfmt::skip]
const VERBS: &[&str] = &[
    "set", "incr", "append", "lappend", "expr", "if", "foreach", "foreach_with_prefix", "with_test_prefix", "switch",
    "proc", "x", "eval", "uplevel", "upvar", "global", "unset", "catch", "return", "break", "subst", "format",
    "regsub", "regexp", "lindex", "lrange", "lreplace", "linsert", "lrepeat", "lsort", "split", "join",
    "string range", "string repeat", "string map", "array set", "file tail", "file dirname", "gdb_test",
    "gdb_test_no_output", "gdb_test_multiple", "gdb_test_sequence", "gdb_test_multiline", "gdb_assert",
    "gdb_breakpoint", "runto", "send_gdb", "gdb_expect", "get_valueof", "setup_xfail", "kfail", "pass", "require",
    "clean_restart", "prepare_for_testing", "gdb_compile", "save_vars", "standard_testfile", "while", "for",
    "continue", "exp_continue", "lsearch", "llength", "after", "sleep", "spawn_wait_for_attach", "spawn_id_get_pid",
    "remote_exec", "runto_main", "gdb_exit",
];
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "x", "$x", "y", "$y", "{}", "0", "-1", "2", "end", "{a b}", "{$x > 1}", "{$y == $x}", "%s", "{(a|.*}", "{é(.)}",
    "\"a\\n\"", "$hex", "{${a}}", "$srcdir", "[get_sizeof a 0]", "[gdb_test a b]",
    "170141183460469231731687303715884105727", "{-re -wrap (a) {set x $expect_out(1,string)} -re -wrap b {return}}",
    "{-re a {incr y; exp_continue} -re -wrap {} {pass a}}",
    "{-re {^(a)\\r\\n} {lappend x $expect_out(1,string); exp_continue} -re b {return}}",
    "{-re a {if {[incr x] < $y} exp_continue}}", "\\003",
];

fn scripts() -> impl Strategy<Value = String> {
    let command = |word: BoxedStrategy<String>| {
        (prop::sample::select(VERBS), prop::collection::vec(word, 0..4))
            .prop_map(|(verb, words)| format!("{verb} {}", words.join(" ")))
    };
    let word = prop::sample::select(WORDS).prop_map(String::from).prop_recursive(3, 12, 3, move |word| {
        (command(word), any::<bool>())
            .prop_map(|(text, braced)| if braced { format!("{{{text}}}") } else { format!("[{text}]") })
    });
    prop::collection::vec(command(word.boxed()), 1..8)
        .prop_map(|commands| format!("set x 1; set y [get_sizeof b 0]\n{}", commands.join("\n")))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_text_upsets_the_parsers(text in joined(SYNTAX, 24)) {
        let _ = (script::parse(&text, 1), expr::parse(&text, 1), list::split(&text));
    }

    #[test]
    fn a_list_gives_back_its_elements(elements in prop::collection::vec(joined(SYNTAX, 6), 0..4)) {
        let text = elements.iter().map(|element| list::quote(element, false)).collect::<Vec<_>>().join(" ");
        prop_assert_eq!(list::split(&text).unwrap().into_iter().map(|element| element.text).collect::<Vec<_>>(), elements);
    }

    #[test]
    fn any_script_becomes_a_scenario_that_loads(script in scripts()) {
        convert(&script);
    }
}
