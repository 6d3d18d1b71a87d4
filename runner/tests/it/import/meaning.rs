//! Each kind of Tcl keeps its meaning. A script is run with a right value, and then with a wrong one.

use super::{import, not_passed};
use crate::support::Suite;

const PROGRAM: &str = "\
struct Base { int id; };
class Shape : public Base { int sides; public: int area() { return sides; } typedef int Size; Size size; };
int total;
void add(int amount) { total += amount; }
int main() { Shape shape; for (int i = 1; i < 4; i++) add(i); return shape.area() * 0; }
";
const START: &str = "prepare_for_testing build t t.cc {debug c++}; runto_main";

fn suite_for(script: &str) -> Suite {
    let suite = Suite::new();
    suite.write("../old tests/gdb.x/t.cc", PROGRAM);
    import(&suite, script, &[]).exits(0);
    suite
}

/// `script` has `VALUE` in it. With `wrong` there, the results that do not pass are `failures`.
#[track_caller]
fn judge(script: &str, [right, wrong]: [&str; 2], failures: &[&str]) {
    for (value, failures) in [(right, &[][..]), (wrong, failures)] {
        let suite = suite_for(&script.replace("VALUE", value));
        let output = suite.run(&[]);
        assert_eq!(not_passed(&suite), failures, "{}\n{}", suite.read("scenarios/gdb.x/t.toml"), output.text());
        output.exits(i32::from(!failures.is_empty()));
    }
}

#[test]
fn continue_outside_a_loop_ends_the_script() {
    judge(
        "if {[get_sizeof char 0] == VALUE} { continue }; gdb_test {print 1} { = 2} later",
        ["1", "2"],
        &["FAIL: later"],
    );
}

#[test]
fn nothing_may_follow_a_value() {
    let script = r#"gdb_test "define hookpost-print\nVALUE\nend"; gdb_test {print 1} { = 1} one"#;
    judge(script, ["echo", r"echo stray\\n"], &["FAIL: one"]);
}

#[test]
fn a_reply_must_end_its_last_line() {
    let script = r#"
        gdb_test "echo xVALUE" "\nx.*" plain
        gdb_test_multiple "echo xVALUE" arms { -re -wrap "b.*" { kfail 1 arms } -re -wrap "\nx.*" { pass arms } }
        gdb_test_multiple "echo a" "no line end" { -re "a$gdb_prompt $" { pass $gdb_test_name } }
        gdb_test_multiple "echo a" "any reply" { -re "$gdb_prompt $" { pass $gdb_test_name } }"#;
    judge(script, [r"\\n", ""], &["FAIL: plain", "FAIL: arms"]);
}

#[test]
fn a_block_is_checked_from_its_instructions_to_its_end() {
    let script = r#"
        gdb_test "define first\nend" ">end"
        gdb_test_multiple "define second" "" {
            -re "Type commands for definition of \"VALUE\".*>$" {
                gdb_test_multiple "print 1\nend" body { -re "$gdb_prompt $" { pass body } }
            }
        }"#;
    judge(script, ["second", "third"], &["FAIL: body"]);
}

#[test]
fn a_pattern_with_captures_may_start_in_the_echo() {
    let script = r#"gdb_test_multiple "print 6 * 7" product {
        -re "print 6 .* = ($decimal)\r\n$gdb_prompt $" { gdb_assert {$expect_out(1,string) == VALUE} product }
    }"#;
    judge(script, ["42", "41"], &["FAIL: product"]);
}

#[test]
fn a_class_that_excludes_cr_takes_the_lf_after_one() {
    let script = r#"set text [capture_command_output {echo a1\nb2\n} ""]
        gdb_assert {[regexp "a\[^\r\]*\r\[^\r\]*VALUE" $text]} lines"#;
    judge(script, ["b2", "b3"], &["FAIL: lines"]);
}

#[test]
fn a_reply_enters_a_pattern_as_tcl_pastes_it() {
    let script = r#"set text [capture_command_output {echo {x = 1.2}\n} ""]; gdb_test {echo VALUE\n} "\n$text" pasted"#;
    judge(script, ["{x = 1,2}", "{x = 2.2}"], &["FAIL: pasted"]);
    let script = r#"set text [get_valueof "" 1.5 0]; gdb_test "print VALUE" " = [string_to_regexp $text]" quoted"#;
    judge(script, ["1.5", "125"], &["FAIL: quoted"]);
}

#[test]
fn a_look_ahead_asks_whether_text_is_there() {
    judge("gdb_test {print 1 + 41} {^(?=.*VALUE).*} there", ["42", "43"], &["FAIL: there"]);
    judge("gdb_test {print 1 + 41} {^(?!.*VALUE).*} absent", ["43", "42"], &["FAIL: absent"]);
}

#[test]
fn an_arm_without_an_option_is_a_glob() {
    judge(
        r#"gdb_test_multiple {print 123} glob { "= VALUE\r\n$gdb_prompt $" { pass glob } }"#,
        ["1?*", "1.3"],
        &["FAIL: glob"],
    );
}

#[test]
fn a_class_table_checks_each_member_and_its_access() {
    let script = format!(
        r#"{START}; cp_test_ptype_class Shape "" class Shape {{
            {{base "public Base"}} {{method public "int area();"}} {{typedef public "typedef int Size;"}} VALUE
        }}"#
    );
    let right = r#"{field private "int sides;"} {field public "Shape::Size size;"}"#;
    for wrong in [&right.replace("private", "public"), r#"{field private "int sides;"}"#] {
        judge(&script, [right, wrong], &["FAIL: ptype Shape"]);
    }
}

#[test]
fn lists_from_replies_are_joined_sorted_and_searched() {
    let script = r#"
        set all [concat [get_valueof "" 9 0] [get_valueof "" 10 0] 3]
        gdb_assert {[lindex [lsort -integer -decreasing $all] 0] == VALUE} largest
        gdb_assert {[lsearch -regexp $all ^VALUE] == 1} place"#;
    judge(script, ["10", "9"], &["FAIL: largest", "FAIL: place"]);
}

#[test]
fn a_loop_fills_an_array_whose_size_a_reply_gives() {
    let script = "
        gdb_start
        for {set i 0} {$i < [get_integer_valueof 3 0]} {incr i} { set square($i) [expr {$i * $i}] }
        gdb_assert {[array size square] == 3 && $square([get_integer_valueof 2 0]) == VALUE} squares";
    judge(script, ["4", "1"], &["FAIL: squares"]);
}

#[test]
fn a_tcl_error_on_one_way_fails_only_there() {
    let unset = "if {[get_sizeof char 0] != VALUE} { warning $misspelt }";
    judge(unset, ["1", "2"], &["FAIL: error: can't read \"misspelt\": no such variable"]);
    let empty = "set n {}; if {[get_sizeof char 0] == VALUE} { set n 1 }; gdb_assert {$n + 1 == 2} sum";
    judge(empty, ["1", "2"], &["UNRESOLVED: sum"]);
}

#[test]
fn the_library_decides_how_far_a_return_under_the_gpu_lock_goes() {
    let script = "with_rocm_gpu_lock { if {[get_sizeof char 0] == 1} return }; gdb_test {print 1} { = 2} later";
    for (body, code) in [("uplevel 1 $body", 1), ("return -code [catch {uplevel 1 $body}]", 0)] {
        let suite = Suite::new();
        suite.write("../old tests/lib/rocm.exp", format!("proc with_rocm_gpu_lock {{body}} {{ {body} }}"));
        import(&suite, format!("load_lib rocm.exp; {script}"), &[]).exits(0);
        suite.run(&[]).exits(code);
    }
}

#[test]
fn the_debugger_attaches_as_it_starts() {
    let script = r#"
        set id [spawn_wait_for_attach {{sleep 60}}]
        if {[gdb_spawn_attach_cmdline [spawn_id_get_pid $id]]} {
            set pid [get_integer_valueof [spawn_id_get_pid $id] 0]
            gdb_test detach "VALUE $pid.*"
        }
        kill_wait_spawned_process $id"#;
    judge(script, ["process", "thread"], &["FAIL: detach"]);
}

#[test]
fn a_stop_under_mi_is_checked() {
    let script = r#"
        build_executable build t t.cc {debug c++}
        mi_gdb_start; mi_gdb_load [standard_output_file t]
        mi_gdb_test "-break-insert add" {\^done,bkpt=.*}
        mi_run_cmd
        gdb_expect {
            -re "\\*stopped,.*value=\"VALUE\".*$mi_gdb_prompt$" { pass stop }
            timeout { fail stop }
        }"#;
    judge(script, ["1", "2"], &["FAIL: stop"]);
}

#[test]
fn files_that_the_script_writes_and_reads_are_steps() {
    let script = r#"
        set commands [standard_output_file commands]
        set log [standard_output_file log]
        set out [open $commands w]; puts $out "pipe print 6 * 7 | cat > $log"; close $out
        gdb_test_no_output "source $commands" source
        set in [open $log]; set text [read -nonewline $in]; close $in
        gdb_assert {[string range $text end-1 end] eq "VALUE"} logged"#;
    judge(script, ["42", "41"], &["FAIL: logged"]);
}

#[test]
fn a_check_without_a_name_fails_only_if_the_program_is_gone() {
    let script = format!(
        r#"{START}; gdb_breakpoint VALUE; gdb_run_cmd; gdb_test "" ".*"; send_gdb "continue\n"; gdb_test "" other """#
    );
    judge(&script, ["add", "main"], &["FAIL: continue"]);
}

#[test]
fn an_answer_that_the_import_gave_must_hold_for_the_run() {
    let suite = Suite::new();
    let script = "if {[istarget mips*]} { gdb_test {print 1} { = 1} } else { gdb_test {print 2} { = 2} }";
    import(&suite, script, &["--triplet", &format!("{}-pc-linux-gnu", std::env::consts::ARCH)]).exits(0);
    suite.run(&[]).exits(0);
    import(&suite, script, &["--triplet", "mips-linux-gnu"]).exits(0);
    suite.run(&[]).exits(1).says("it was imported for mips-linux-gnu");
}

#[test]
fn a_build_that_needs_what_no_build_gives_it_is_a_todo() {
    let suite = Suite::new();
    suite.write("../old tests/gdb.x/t.cc", PROGRAM);
    suite
        .write("../old tests/gdb.x/m.f90", "module sums\nend module\n")
        .write("../old tests/gdb.x/u.f90", "use sums\nend\n");
    let linked = "prepare_for_testing build t t.cc [list shlib=[standard_output_file link.so]]";
    import(&suite, linked, &[]).exits(1).says("linked with a file that no build makes");
    let module = "build_executable build m.so m.f90 {f90 shlib}; prepare_for_testing build u u.f90 f90";
    import(&suite, module, &[]).exits(1).says("uses a module from another build");
    let generated = r#"set c [standard_output_file g.c]; set f [open $c w]; puts $f {#include "t.cc"}; close $f"#;
    import(&suite, format!("{generated}; build_executable build g $c"), &[]).exits(1).says("includes a file");
}

#[test]
fn an_mi_pattern_may_spell_the_echo_and_leave_a_breakpoint_pending() {
    let script = r#"
        append GDBFLAGS { -ex "set mi-async"}
        mi_gdb_start; mi_detect_async
        mi_gdb_test "-break-insert -f nosuch" {.*\^done,bkpt=.*}
        mi_gdb_exit; set GDBFLAGS ""; mi_gdb_start
        mi_gdb_test "-data-evaluate-expression 7" "-data-evaluate-expression 7\r\n\\^done,value=\"VALUE\"" seven"#;
    judge(script, ["7", "8"], &["FAIL: seven"]);
}

#[test]
fn a_script_that_the_debugger_loads_by_itself_lies_beside_the_program() {
    let suite = Suite::new();
    suite.write("../old tests/gdb.x/t.cc", PROGRAM).write("../old tests/gdb.x/t-gdb.gdb", "set $loaded = 7\n");
    let script = r#"
        build_executable build t t.cc {debug c++}
        gdb_remote_download host $srcdir/$subdir/t-gdb.gdb
        gdb_test_no_output "set auto-load safe-path /"
        gdb_load [standard_output_file t]
        gdb_test {print $loaded} " = 7""#;
    import(&suite, script, &[]).exits(0);
    suite.run(&[]).exits(0);
}

#[test]
fn an_expected_failure_covers_a_question_that_no_arm_takes() {
    let arms = r#"-re -wrap "Breakpoint.*" { gdb_test {print 1} { = 1} }"#;
    let suite = suite_for(&format!("{START}; setup_xfail *-*-*; gdb_test_multiple run again {{ {arms} }}"));
    suite.run(&[]).exits(0);
    assert_eq!(not_passed(&suite), ["XFAIL: again"]);
}

#[test]
fn an_early_arm_is_tried_first() {
    let script = "gdb_test_multiple {print 6 * 7} product {
        -re -wrap { = .*} { fail $gdb_test_name }
        -early -re -wrap { = 42} { pass $gdb_test_name }
    }";
    judge(&script.replace("6 *", "VALUE *"), ["6", "5"], &["FAIL: product"]);
}

#[test]
fn a_variable_that_this_way_did_not_set_cannot_be_read() {
    let failure = ["FAIL: error: can't read \"size\": no such variable"];
    judge("if {[get_sizeof char 0] == VALUE} { set size 1 }; gdb_assert {$size != 7} read", ["1", "2"], &failure);
    let script = r#"
        proc look {value} {
            gdb_test_multiple "print $value" $value {
                -re -wrap { = (3)} { set size $expect_out(1,string); pass $gdb_test_name }
                -re -wrap {} { pass $gdb_test_name }
            }
            send_gdb "print 3\n"
            gdb_test "" " = $size" "after $value"
        }
        gdb_start; look 3; look 1+2; look VALUE"#;
    judge(script, ["6/2", "8"], &failure);
    let caught = "if {[get_sizeof char 0] == VALUE} { set size 1 }; gdb_assert {![catch {set size}]} caught";
    judge(caught, ["1", "2"], &["FAIL: caught"]);
}

#[test]
fn a_command_that_writes_to_its_standard_error_has_failed() {
    let script = r#"gdb_test {print 1} { = 1}
        gdb_assert {![catch {exec sh -c {echo word; VALUE}} text]} quiet
        gdb_assert {[string match word* $text]} output"#;
    for wrong in ["echo >&2", "exit 3"] {
        judge(script, ["true", wrong], &["FAIL: quiet"]);
    }
    judge("gdb_start; gdb_assert {![catch {exec sh -c {echo a >&2} VALUE}]} joined", ["2>@1", ""], &["FAIL: joined"]);
}

#[test]
fn arithmetic_that_is_an_error_is_one_even_if_its_value_is_unused() {
    for (script, [right, wrong]) in [
        ("set n [get_valueof {} VALUE 0]; incr n", ["2", "2.5"]),
        ("set n [get_integer_valueof VALUE 1]; set share [expr {10 % $n}]", ["2", "0"]),
    ] {
        suite_for(&script.replace("VALUE", right)).run(&[]).exits(0);
        suite_for(&script.replace("VALUE", wrong)).run(&[]).exits(1).says("UNRESOLVED");
    }
}

#[test]
fn replies_are_numbers_as_tcl_reads_them() {
    judge("gdb_assert {[get_valueof {} 2.5 0] != VALUE} real", ["2.6", "2.50"], &["FAIL: real"]);
    judge("gdb_assert {[get_valueof /o 15 0] == VALUE} octal", ["15", "17"], &["FAIL: octal"]);
    judge("gdb_assert {[get_valueof /o 15 0] + 1 == VALUE} sum", ["16", "18"], &["FAIL: sum"]);
    let script = "gdb_assert {[string length [format %x [get_integer_valueof -2 0]]] == VALUE} digits";
    judge(script, ["16", "32"], &["FAIL: digits"]);
}

#[test]
fn an_empty_text_and_a_glob_from_a_reply_are_not_found_as_plain_text() {
    let script = "gdb_assert {[string first [string range [get_valueof {} 12 0] VALUE end] 123] >= 0} found";
    judge(script, ["1", "2"], &["FAIL: found"]);
    let script = r#"gdb_assert {[lsearch {ab cd} [capture_command_output {echo VALUE\n} ""]] == -1} missing"#;
    judge(script, ["ef", "a*"], &["UNRESOLVED: missing"]);
}

#[test]
fn text_that_an_arm_has_taken_is_gone_for_the_next() {
    let script = r#"gdb_test_multiple {echo first\nlast\n} order {
        -re "\nVALUE" { exp_continue }
        -re "\nlast\r\n$gdb_prompt $" { pass $gdb_test_name }
    }"#;
    judge(script, ["first", "last"], &["FAIL: order"]);
}

#[test]
fn a_warning_fails_a_build_whose_output_the_script_keeps() {
    let script = "set said [gdb_compile $srcdir/$subdir/t.cc [standard_output_file t] executable {c++ VALUE}]
        gdb_load [standard_output_file t]; gdb_test {print 1} { = 1}
        gdb_assert {[string length $said] == 0} silent";
    suite_for(&script.replace("VALUE", "debug")).run(&[]).exits(0);
    let warned = script.replace("VALUE", "debug additional_flags=-Wmissing-declarations");
    suite_for(&warned).run(&[]).exits(1).says("no previous declaration");
}

#[test]
fn a_librarys_own_statements_run_or_are_a_todo() {
    let suite = Suite::new();
    let script = "gdb_start; load_lib own.exp; gdb_test {print 2} \" = $wanted\" later";
    suite.write("../old tests/lib/own.exp", "set wanted 2; if {1} { set wanted 3; gdb_test {print 1} { = 0} loaded }");
    import(&suite, script, &[]).exits(0);
    suite.run(&[]).exits(1);
    assert_eq!(not_passed(&suite), ["FAIL: loaded", "FAIL: later"]);
    suite.write("../old tests/lib/own.exp", "set wanted 2; if {[info exists env(WANTED)]} { set wanted 3 }");
    import(&suite, script, &[]).exits(1).says("takes from the environment");
}

#[test]
fn a_build_gets_fortrans_library_and_no_variable_of_dejagnus() {
    let suite = Suite::new();
    suite.write("../old tests/gdb.x/m.c", "void say_(void); int main() { say_(); }");
    suite.write("../old tests/gdb.x/s.f90", "subroutine say\nprint *, 42\nend\n");
    let script = "prepare_for_testing_full build {t {debug f90} m.c {debug} s.f90 {debug f90}}; gdb_test run {42.*}";
    import(&suite, script, &[]).exits(0);
    suite.run(&[]).exits(0);
    let script = "prepare_for_testing build t m.c {additional_flags=-DT=$timeout}; gdb_test run";
    import(&suite, script, &[]).exits(1).says("a variable that only DejaGnu has");
}

#[test]
fn each_call_of_a_kept_proc_keeps_its_own_result() {
    let script = r#"
        proc look {sum} {
            set found none
            gdb_test_multiple "print $sum" "look at $sum" {
                -re -wrap " = ($::decimal)" { set found $expect_out(1,string); pass $gdb_test_name }
                -re -wrap " = -$::decimal" { pass $gdb_test_name }
            }
            return $found
        }
        proc same {a b} { gdb_test "print $a" " = $b" "$::n: same"; gdb_assert {$a eq $b} "$::n: equal"; incr ::n }
        set n 0; set a [look 1+1]; set b [look 0-1]; set c [look VALUE]; set d [look 3]
        same $a $c; gdb_assert {$b eq "none" && $d == 3} others"#;
    judge(script, ["4/2", "5"], &["FAIL: 0: same", "FAIL: 0: equal"]);
    let toml = suite_for(script).read("scenarios/gdb.x/t.toml");
    assert_eq!(toml.matches("cases = ").count(), 1, "{toml}");
}

#[test]
fn a_variable_that_only_a_loop_sets_is_missing_if_the_loop_never_ran() {
    let script = r#"
        gdb_test_multiple {echo VALUE\n} lines {
            -re "found (\[0-9\]+)\r\n" { set last $expect_out(1,string); exp_continue }
            -re "$gdb_prompt $" { pass lines }
        }
        gdb_assert {$last ne "7"} other"#;
    judge(script, ["found 1", "nothing"], &[r#"FAIL: error: can't read "last": no such variable"#]);
}

#[test]
fn a_group_that_took_no_part_does_not_exist() {
    let script = r#"gdb_test_multiple {print VALUE} sign {
        -re -wrap " = (-)?1" { gdb_assert {[info exists expect_out(1,string)]} sign }
    }"#;
    judge(script, ["-1", "1"], &["FAIL: sign"]);
}

#[test]
fn numbers_in_replies_are_read_as_tcl_reads_them() {
    let with = |condition: &str| {
        format!(
            r#"gdb_test_multiple {{echo =VALUE\n}} n {{ -re "\n=(\[0-9\]+)\r\n$gdb_prompt $" {{
            set n $expect_out(1,string); gdb_assert {{{condition}}} n }} }}"#
        )
    };
    judge(&with("$n > 9"), ["10", "010"], &["FAIL: n"]);
    judge(&with("[format %d $n] > 0"), ["1", "18446744073709551615"], &["FAIL: n"]);
    judge(&with("[string is integer $n]"), ["4294967295", "4294967296"], &["FAIL: n"]);
}

#[test]
fn a_capture_has_the_line_ends_and_the_echo_that_expect_sees() {
    let lines = r#"set text [capture_command_output {echo aVALUEb\n} ""]"#;
    judge(&format!("{lines}; gdb_assert {{[regexp a.b $text]}} dot"), ["-", r"\n"], &["FAIL: dot"]);
    judge(&format!("{lines}; gdb_assert {{[string length $text] == 4}} length"), [r"\n", "-"], &["FAIL: length"]);
    let script = r#"gdb_test_multiple {print VALUE} all {
        -re "(.*)\r\n$gdb_prompt $" { gdb_assert {![regexp 40 $expect_out(1,string)]} all }
    }"#;
    judge(script, ["42", "40+2"], &["FAIL: all"]);
}

#[test]
fn a_stray_cr_is_noticed() {
    judge(r#"gdb_test {echo <aVALUEb>\n} "\n<\[^\r\n\]*>" line"#, ["-", r"\r"], &["FAIL: line"]);
}

#[test]
fn an_arm_that_takes_both_line_ends_misses_the_next_line() {
    let script = r#"set n 0
        gdb_test_multiple {echo x\nVALUEx\n-\n} count {
            -re "\r\nx\r\n" { incr n; exp_continue }
            -re "$gdb_prompt $" { gdb_assert {$n == 2} count }
        }"#;
    judge(script, [r"-\n", ""], &["FAIL: count"]);
}

#[test]
fn a_warning_fails_the_build_where_it_would_fail_the_script() {
    for (build, code) in [
        ("if {[prepare_for_testing build t t.cc {debug c++ FLAG}]} { untested build; return }", 0),
        ("if {[prepare_for_testing build t t.cc {debug c++ FLAG}]} { fail build; return }", 1),
        ("if {[prepare_for_testing build t t.cc {debug c++ FLAG}]} { set failed 1 }", 1),
        ("prepare_for_testing build t t.cc {debug c++ FLAG}", 1),
    ] {
        let script = |flag| format!("{}; gdb_test {{print 1}} {{ = 1}}", build.replace("FLAG", flag));
        suite_for(&script("")).run(&[]).exits(0);
        suite_for(&script("additional_flags=-Wmissing-declarations")).run(&[]).exits(code);
    }
}

#[test]
fn a_spawned_program_may_be_killed_by_its_pid() {
    let script = r#"set pid [spawn sleep 100]; remote_exec host "kill -9 $pid"; gdb_test {print 1} { = VALUE} after"#;
    judge(script, ["1", "2"], &["FAIL: after"]);
}

#[test]
fn a_return_from_a_loop_on_replies_keeps_its_value() {
    let script = r#"
        proc search {} {
            foreach turn {1 2} { while {[get_integer_valueof "$turn == VALUE" 0]} { return $turn } }
            return 0
        }
        gdb_start; set found [search]; gdb_assert {$found == 2} found"#;
    judge(script, ["2", "1"], &["FAIL: found"]);
}

#[test]
fn a_value_that_was_read_stays_as_it_was() {
    let start = "gdb_start; set v [get_integer_valueof 1 0]";
    let again = "proc again {} { global v; set v [get_integer_valueof VALUE 0] }";
    judge(&format!("{start}; {again}; gdb_assert {{$v == [again]}} same"), ["1", "2"], &["FAIL: same"]);
    let saved = "save_vars v { set v [get_integer_valueof 2 0] }; gdb_assert {$v == VALUE} saved";
    judge(&format!("{start}; {saved}"), ["1", "2"], &["FAIL: saved"]);
    let left = "proc f {} { global v; save_vars v { if {[set v [get_integer_valueof 2 0]]} return } }";
    judge(&format!("{start}; {left}; f; gdb_assert {{$v == VALUE}} left"), ["1", "2"], &["FAIL: left"]);
}

#[test]
fn remote_exec_gives_the_statuses_that_dejagnu_gives() {
    let script = |status| format!("gdb_assert {{[lindex [remote_exec host {{VALUE}}] 0] == {status}}} status");
    judge(&script(1), ["sh -c {exit 3}", "no-such-program"], &["FAIL: status"]);
    judge(&script(-1), ["no-such-program", "true"], &["FAIL: status"]);
}

#[test]
fn a_group_takes_what_it_finds_first_in_the_echo() {
    let script = r#"set a [get_hexadecimal_valueof 16 0]
        gdb_test_multiple "p/x $a + 1" first { -re "($hex).*$gdb_prompt $" { gdb_assert {$expect_out(1,string) == VALUE} first } }"#;
    judge(script, ["16", "17"], &["FAIL: first"]);
}

#[test]
fn a_breakpoint_may_stay_pending_and_a_place_may_have_its_folder() {
    let script = format!(
        r#"{START}; gdb_breakpoint nowhere allow-pending; gdb_breakpoint add
        gdb_continue_to_breakpoint add "$srcdir/$subdir/t.cc:VALUE\r.*""#
    );
    judge(&script, ["4", "5"], &["FAIL: continue to breakpoint: add"]);
}

#[test]
fn a_command_in_a_loop_on_replies_gets_the_values_from_before_it() {
    let start = "gdb_start; set a 1; set b 0; set n 0; while {[get_integer_valueof \"$n < 1\" 0]}";
    let swap = format!("{start} {{ incr n; lassign [list [expr {{$a + 1}}] $a] a b }}; gdb_assert {{$b == VALUE}} b");
    judge(&swap, ["1", "2"], &["FAIL: b"]);
    let each =
        format!("{start} {{ incr n; foreach x [list $a $a] {{ incr a; incr b $x }} }}; gdb_assert {{$b == VALUE}} b");
    judge(&each, ["2", "3"], &["FAIL: b"]);
}

#[test]
fn a_breakpoint_that_reports_uses_up_an_expected_failure() {
    let script = format!("{START}; setup_xfail *-*-*; gdb_breakpoint add message; gdb_test {{print 1}} {{ = 2}} after");
    let suite = suite_for(&script);
    suite.run(&[]).exits(1);
    assert_eq!(not_passed(&suite), ["XPASS: gdb_breakpoint: set breakpoint at add", "FAIL: after"]);
}

#[test]
fn captured_output_may_have_no_blank_line() {
    let script = r#"capture_command_output {echo a\nVALUE\nb\n} """#;
    judge(script, ["-", ""], &[r"FAIL: capture_command_output for echo a\n\nb\n"]);
}

#[test]
fn the_dots_of_an_arm_that_fails_match_a_line_end() {
    let script = r#"gdb_test_multiple {echo a\nVALUE\n} dots { -re -wrap "\na.{0,3}b" { fail dots } -re -wrap "" { pass dots } }"#;
    judge(script, ["c", "b"], &["FAIL: dots"]);
}

#[test]
fn a_stop_that_nothing_waited_for_fails_the_next_mi_check() {
    let script = r#"build_executable build t t.cc {debug c++}; mi_gdb_start; mi_gdb_load [standard_output_file t]
        mi_gdb_test {-break-insert main} {\^done.*}; VALUE
        mi_gdb_test {-data-evaluate-expression 1} {\^done,value="1"} one"#;
    judge(script, ["", "mi_run_cmd"], &["FAIL: one"]);
}
