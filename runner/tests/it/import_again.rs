//! Importing scripts that have changed: `import --check`, and files that were edited by hand.

use crate::support::{Output, Suite, WAVETEST, limit};

fn script(number: u32) -> String {
    format!("prepare_for_testing failed t p.c debug\ngdb_test \"print {number}\" \" = {number}\"\n")
}

/// The scripts `a` and `b`, imported. They share a source.
fn imported() -> Suite {
    let suite = Suite::new();
    suite
        .write("../gdb.x/p.c", "int main() {}\n")
        .write("../gdb.x/a.exp", script(1))
        .write("../gdb.x/b.exp", script(1));
    import(&suite, &[]).exits(0);
    suite
}

fn import(suite: &Suite, options: &[&str]) -> Output {
    suite.wavetest(&[&["import", "../gdb.x/a.exp", "../gdb.x/b.exp"], options].concat())
}

#[test]
fn check_lists_the_scenarios_whose_scripts_or_sources_have_changed() {
    let suite = imported();
    import(&suite, &["--check"]).exits(0).says("0 changed, 2 unchanged");
    suite.write("../gdb.x/a.exp", script(777));
    import(&suite, &["--check"]).exits(1).says("changed scenarios/gdb.x/a.toml: gdb.x/a.exp has").omits("b.toml");
    assert!(!suite.read("scenarios/gdb.x/a.toml").contains("777"));
    suite.write("../gdb.x/p.c", "int main() { return 0; }\n");
    import(&suite, &["--check"]).exits(1).says("b.toml: gdb.x/p.c has changed");
    suite.write("../gdb.x/new.exp", script(1)).wavetest(&["import", "--check", "../gdb.x/new.exp"]).exits(4);
    suite.wavetest(&["import", "--check", "../gdb.x/gone.exp"]).exits(2).says("cannot read");
}

#[test]
fn an_edited_scenario_is_kept_and_the_others_are_replaced() {
    let suite = imported();
    suite.edit("scenarios/gdb.x/a.toml", "program", "# mine\nprogram");
    // An editor's line ends are no edit.
    suite.edit("scenarios/gdb.x/b.toml", "\n", "\r\n");
    suite.write("../gdb.x/a.exp", script(777)).write("../gdb.x/b.exp", script(777));
    import(&suite, &[])
        .exits(1)
        .says("kept    gdb.x/a.exp: scenarios/gdb.x/a.toml was edited")
        .says("whole   gdb.x/b.exp");
    assert!(suite.read("scenarios/gdb.x/a.toml").contains("# mine"));
    assert!(suite.read("scenarios/gdb.x/b.toml").contains("777"));
    import(&suite, &["--force"]).exits(0);
    assert!(suite.read("scenarios/gdb.x/a.toml").contains("777"));

    suite.scenario("gdb.x/a", "steps = [{ print = '5' }]");
    import(&suite, &[]).exits(1).says("written or edited by hand");
    assert_eq!(suite.read("scenarios/gdb.x/a.toml"), "steps = [{ print = '5' }]");
}

#[test]
fn a_source_follows_its_script_unless_it_was_edited() {
    let suite = imported();
    suite.write("../gdb.x/p.c", "int main() { return 1; }\n");
    import(&suite, &[]).exits(0);
    suite.edit("programs/gdb.x/p.c", "return 1", "return 2");
    import(&suite, &[]).exits(1).says("programs/gdb.x/p.c was edited");
    assert!(suite.read("programs/gdb.x/p.c").contains("return 2"));
}

#[test]
fn a_write_that_fails_changes_no_file() {
    let suite = imported();
    let contents = || {
        let files = walkdir::WalkDir::new(&suite.root).sort_by_file_name().into_iter().flatten();
        files.filter_map(|file| std::fs::read(file.path()).ok()).collect::<Vec<_>>()
    };
    let before = contents();
    suite.write("../gdb.x/a.exp", script(2)).write("../gdb.x/b.exp", (0..200).map(script).collect::<String>());
    let mut command = suite.program("sh");
    command.args(["-c", "trap '' XFSZ; exec \"$0\" import ../gdb.x/a.exp ../gdb.x/b.exp", WAVETEST]);
    limit(&mut command, libc::RLIMIT_FSIZE, 4096);
    Output::of(&mut command).exits(2).says("cannot write");
    assert_eq!(contents(), before);
}

#[test]
fn check_notices_what_a_library_does_as_it_loads_and_the_files_that_were_asked_about() {
    let own = "# Ours.\nset want 3\nproc unused {} {\n    set a {1}\n}\n";
    let common = "load_lib more.exp\nset limit 1\n";
    let script = "load_lib own.exp; load_lib later.exp; gdb_test {print 3} $want
        if {[file exists $srcdir/gdb.x/new.c] || ![file exists $srcdir/gdb.x/old.c]} { fail files }";
    let suite = imported();
    let files = [("lib/own.exp", own), ("lib/gdb.exp", common), ("lib/more.exp", ""), ("gdb.x/old.c", "")];
    let write = |(file, text): (&str, &str)| {
        suite.write(&format!("../{file}"), text);
    };
    files.into_iter().chain([("gdb.x/a.exp", script)]).for_each(write);
    import(&suite, &[]).exits(0);

    write(("lib/own.exp", &own.replace("Ours", "Mine").replace("{1}", "{2}")));
    write(("lib/gdb.exp", &format!("{common}proc fresh {{}} {{}}\n")));
    import(&suite, &["--check"]).exits(0);
    for (file, text, noticed) in [
        ("lib/own.exp", own.replace('3', "9"), "lib/own.exp:top level"),
        ("lib/own.exp", format!("{own}incr want\n"), "lib/own.exp:top level"),
        ("lib/own.exp", format!("{own}proc gdb_test args {{}}\n"), "lib/own.exp:top level"),
        ("lib/gdb.exp", common.replace('1', "2"), "lib/gdb.exp:top level"),
        ("lib/more.exp", "set limit 2\n".into(), "lib/gdb.exp:top level"),
        ("lib/later.exp", String::new(), "lib/later.exp"),
        ("gdb.x/new.c", String::new(), "gdb.x/new.c"),
    ] {
        write((file, &text));
        import(&suite, &["--check"]).exits(1).says(&format!("a.toml: {noticed} has changed"));
        std::fs::remove_file(suite.path(&format!("../{file}"))).unwrap();
        files.into_iter().for_each(write);
    }
    import(&suite, &["--check"]).exits(0);
    std::fs::remove_file(suite.path("../gdb.x/old.c")).unwrap();
    import(&suite, &["--check"]).exits(1).says("gdb.x/old.c has changed");
}

#[test]
fn a_library_may_not_replace_a_proc_that_the_importer_knows() {
    let suite = imported();
    suite.write("../lib/gdb.exp", "proc gdb_test args {}\n").write("../lib/own.exp", "proc other args {}\n");
    suite.write("../gdb.x/a.exp", "load_lib own.exp; gdb_test {print 1} { = 1}");
    import(&suite, &[]).exits(0);
    suite.write("../lib/own.exp", "proc gdb_test args { fail always }\n");
    import(&suite, &[]).exits(1).says("a library replaces `gdb_test`");
}

#[test]
fn a_scenario_is_out_of_date_without_the_lock_file_of_its_own_import() {
    let suite = imported();
    let older = suite.read("scenarios/gdb.x/a.toml");
    suite.write("../gdb.x/a.exp", script(777));
    import(&suite, &[]).exits(0);
    suite.write("scenarios/gdb.x/a.toml", older);
    std::fs::remove_file(suite.path("imports/gdb.x/b.lock")).unwrap();
    import(&suite, &["--check"]).exits(1).says("imports/gdb.x/a.lock does not say").says("2 changed");
    import(&suite, &[]).exits(0);
    suite.edit("scenarios/gdb.x/a.toml", "program", "# mine\nprogram");
    import(&suite, &["--check"]).exits(0);
}

#[test]
fn a_change_to_the_library_rewrites_no_scenario() {
    let suite = imported();
    let before = suite.read("scenarios/gdb.x/a.toml");
    suite.write("../lib/gdb.exp", "set limit 2\n");
    import(&suite, &["--check"]).exits(1);
    import(&suite, &[]).exits(0);
    assert_eq!(suite.read("scenarios/gdb.x/a.toml"), before);
}

#[test]
fn a_generated_source_follows_its_script() {
    let suite = imported();
    for value in [1, 2] {
        let script = format!(
            "set source [standard_output_file made.c]; set file [open $source w]
            puts $file {{int main() {{ return {value}; }}}}; close $file
            prepare_for_testing failed made $source; gdb_test {{print 1}} {{ = 1}}"
        );
        suite.write("../gdb.x/a.exp", script);
        import(&suite, &[]).exits(0);
    }
}
