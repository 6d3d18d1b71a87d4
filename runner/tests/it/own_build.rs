//! A developer's own debugger, compilers and flags.

use crate::support::{Output, Suite};

const PRINT: &str = "steps = [{ print = '1', value = '1' }]";

#[test]
fn a_debugger_in_its_build_folder_gets_its_data_directory() {
    let suite = Suite::with("steps = [{ command = 'python print(gdb.printing.__name__)', expect = 'gdb.printing' }]");
    // Like a gdb that is not installed, it does not find its Python files by itself.
    let debugger = suite.script("build/gdb", r#"exec gdb -data-directory /nonexistent "$@""#);
    std::os::unix::fs::symlink(&debugger, suite.path("link")).unwrap();
    let run = |more: &[&str]| suite.run(&[&["--debugger", "./link"], more].concat());
    run(&[]).exits(1).says("link: GNU gdb");

    let folder = Output::of(suite.program("gdb").args(["-batch", "-ex", "show data-directory"])).stdout;
    let folder = folder.split('"').nth(1).unwrap();
    Output::of(suite.program("cp").args(["-rL", folder, "build/data-directory"])).exits(0);
    run(&[]).exits(0);
    run(&["--resume"]).exits(0).omits("] t");
    suite.write("build/data-directory/python/gdb/new.txt", "");
    run(&["--resume"]).exits(0).says("] t");
}

#[test]
fn sanitizer_options_get_through_after_the_defaults() {
    let suite = Suite::with(PRINT);
    let notes = suite.path("env");
    let debugger = suite.script("gdb", &format!("env >'{}'; unset PYTHONHOME; exec gdb \"$@\"", notes.display()));
    let mut command = suite.command(&["run", "--debugger", &debugger]);
    Output::of(command.env_remove("ASAN_OPTIONS")).exits(0);
    assert!(suite.read("env").contains("ASAN_OPTIONS=detect_leaks=0\n"));
    command.envs([("ASAN_OPTIONS", "verbosity=0"), ("UBSAN_OPTIONS", "halt_on_error=1"), ("PYTHONHOME", "/python")]);
    Output::of(&mut command).exits(0);
    for line in ["ASAN_OPTIONS=detect_leaks=0:verbosity=0", "UBSAN_OPTIONS=halt_on_error=1", "PYTHONHOME=/python"] {
        assert!(suite.read("env").lines().any(|seen| seen == line), "{line}");
    }
    Output::of(suite.program("grep").args(["-r", "verbosity", "target/wavetest"])).exits(1);
}

#[test]
fn arguments_flags_and_a_wrapper_come_from_options_or_variables_and_are_kept() {
    let suite = Suite::with(
        r#"program = "p.c"
        steps = [
          { print = "numbers", value = "{1, 2, 3}" },
          { command = "show print elements", expect = 'is 33' },
          { command = "show environment WRAPPED", expect = '= a b$' },
          { assert = "compiler.flags == ['-DA=1,2', '-DB=3']" },
        ]"#,
    );
    suite.write("programs/p.c", "int numbers[] = {A, B};\nint main(void) { return 0; }\n");
    let arguments = ["--debugger-arg", "-ex", "--debugger-arg", "set print elements 33"];
    let others = ["--flag", "-DA=1,2", "--flag=-DB=3", "--wrapper", "env 'WRAPPED=a b'"];
    suite.run(&[&arguments[..], &others].concat()).exits(0).says("flags     ");

    let mut command = suite.command(&["run"]);
    command.env("WAVETEST_FLAG", "-DA=1,2 -DB=3").env("WAVETEST_DEBUGGER_ARG", "-ex 'set print elements 33'");
    Output::of(command.env("WAVETEST_WRAPPER", "env 'WRAPPED=a b'")).exits(0);
    suite.run(&["--resume"]).exits(0).omits("] t");
    suite.run(&["--resume", "--debugger-arg=-q"]).exits(1);

    suite.run(&["--wrapper", "env 'open"]).exits(2).says("a quote is not closed");
    suite.run(&["--wrapper", "./absent"]).exits(2).says("the wrapper ./absent not found");
    suite.run(&["--cc", "./absent"]).exits(2).says("--cc: ./absent not found");
}

/// A compiler that defines `WHO`, and tells this version.
fn compiler(suite: &Suite, real: &str, who: u8, version: &str) -> String {
    let body = format!("[ \"$1\" = --version ] && exec echo '{version}'\nexec {real} -DWHO={who} \"$@\"");
    suite.script(&format!("bin/{real}"), &body)
}

#[test]
fn each_language_is_built_by_its_named_compiler_and_the_run_names_them() {
    let suite = Suite::new();
    for (name, language, who) in [("c", "c", 1), ("cxx", "c++", 2), ("hip", "hip", 2)] {
        suite.scenario(
            name,
            &format!("program = 'p.c'\nlanguage = '{language}'\nsteps = [{{ print = 'who', value = '{who}' }}]"),
        );
    }
    suite.write("programs/p.c", "int who = WHO;\nint main(void) { return 0; }\n");
    suite.scenario(
        "facts",
        r#"steps = [
          { assert = "compiler.toolchain == 'LLVM' and compiler.cxx == compiler.hip" },
          { shell = ["${compiler.cc}", "--version"], expect = 'clang version 1' },
          { shell = ["${debugger.path}", "-batch", "-ex", "print 6 * 7"], expect = '42' },
        ]"#,
    );
    suite.scenario("hidden", "vars.compiler = 'mine'\nsteps = [{ when = \"compiler == 'mine'\", assert = 'true' }]");
    let (cc, cxx) = (compiler(&suite, "gcc", 1, "clang version 1"), compiler(&suite, "g++", 2, "g++ (GCC) 2"));
    suite.run(&["--cc", &cc, "--cxx", &cxx]).exits(0).says("5 passed").says(&format!("hip       {cxx}: g++ (GCC) 2"));
    let facts = &suite.results()["run"]["target"];
    assert_eq!(facts["compilers"]["c"], serde_json::json!({ "path": cc, "version": "clang version 1" }));
    assert!(facts["debugger_path"].as_str().unwrap().starts_with('/'));
    assert!(!suite.sum().concat().contains(&cc), "a result's name is the same on every machine");
}

#[test]
fn in_amds_ignore_list_gcc_and_llvm_are_the_runs_host_toolchain() {
    // It builds nothing, so no compiler of its own can decide.
    let suite = Suite::with("steps = [{ assert = 'false' }]");
    let clang = compiler(&suite, "gcc", 1, "AMD clang version 20");
    for (list, with_gcc, with_clang) in [("GCC", 0, 1), ("LLVM", 1, 0)] {
        suite.write("ignore.json", format!(r#"{{"{list}": ["t"]}}"#));
        suite.run(&["--known-failures", "ignore.json"]).exits(with_gcc);
        suite.run(&["--known-failures", "ignore.json", "--cc", &clang]).exits(with_clang);
    }
}

#[test]
fn a_wrapper_cleans_up_after_a_debugger_that_hangs_and_ignores_sigterm() {
    let hang = "python import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); \
                signal.signal(signal.SIGINT, signal.SIG_IGN); time.sleep(1000)";
    let suite = Suite::with(&format!("steps = [{{ command = '{hang}', timeout = 2 }}]"));
    let mark = suite.path("cleaned");
    let wrapper =
        suite.script("session", &format!("trap \"touch '{}'\" EXIT\ntrap 'exit 143' TERM\n\"$@\"", mark.display()));
    suite.run(&["--wrapper", &wrapper]).exits(1).says("timed out");
    assert!(mark.exists());
}

#[test]
fn resume_notices_the_program_behind_a_wrapper_and_doctor_a_broken_one() {
    for option in ["--wrapper", "--test-wrapper"] {
        let suite = Suite::with("steps = [{ print = '1', value = '1' }]");
        suite.script("emulator", r#"exec "$@""#);
        let wrapper = suite.script("wrapper", r#"exec "$(dirname "$0")/emulator" "$@""#);
        suite.run(&[option, &wrapper]).exits(0);
        suite.run(&["--resume"]).exits(0).omits("out of date");
        suite.script("emulator", r#""$@"; exit 1"#);
        suite.run(&["--resume"]).exits(1);
        suite.write("wavetest.toml", "targets.other.extends = 'host'");
        suite.wavetest(&["doctor", "--target", "host,other"]).exits(0).says("would use other");
        suite.wavetest(&["doctor", option, &wrapper]).exits(2);
    }
}

#[test]
fn a_sanitizer_cannot_be_told_to_report_elsewhere() {
    let suite = Suite::with("steps = [{ command = 'show environment UBSAN_OPTIONS', expect = 'log_path=stderr$' }]");
    crate::support::Output::of(suite.command(&["run"]).env("UBSAN_OPTIONS", "log_path=ub.log")).exits(0);
}
