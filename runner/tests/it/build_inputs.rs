//! Whatever a build's tools read is one of its inputs.

use crate::support::{Output, Suite};
use std::os::unix::net::UnixListener;

const SOURCE: &str = "int value = V;\nint main(void) { return 0; }\n";

fn suite(flags: &str, source: &str) -> Suite {
    let suite =
        Suite::with(&format!("program = 'p.c'\nflags = {flags}\nsteps = [{{ print = '(int)value', value = '1' }}]"));
    suite.write("programs/p.c", source);
    suite
}

#[track_caller]
fn shell(suite: &Suite, script: &str) {
    Output::of(suite.program("sh").args(["-ec", script]).current_dir(suite.path("programs"))).exits(0);
}

fn run(suite: &Suite, arguments: &[&str]) -> Output {
    suite.run(&[&["--cache", "cache"], arguments].concat())
}

fn builds(suite: &Suite) -> usize {
    suite.path("cache/builds").read_dir().unwrap().count()
}

/// The build is reused until `change` has run, which gives `value` another value.
#[track_caller]
fn assert_noticed(suite: &Suite, set_up: &str, change: &str) {
    shell(suite, set_up);
    run(suite, &[]).exits(0);
    run(suite, &["--build-only"]).exits(0);
    assert_eq!(builds(suite), 1, "an unchanged build is reused");
    shell(suite, change);
    run(suite, &[]).exits(1);
    assert_eq!(suite.statuses(), "FAIL");
}

#[test]
fn what_the_linker_reads() {
    let source = "extern int value;\nint main(void) { return value; }\n";
    let library = |folder: &str, value: u8| {
        format!("mkdir -p {folder}; echo 'int value = {value};' | gcc -xc -c - -o l.o; ar rc {folder}/libmine.a l.o")
    };
    let searched = "['-L', 'first', '-Wl,-L,second', '-Wl,--library=mine']";
    assert_noticed(&suite(searched, source), &library("second", 1), &library("second", 2));
    assert_noticed(&suite(searched, source), &library("second", 1), &library("first", 2));
    let script = format!("{}; echo 'INPUT(lib/libmine.a)' >script.ld", library("lib", 1));
    assert_noticed(&suite("['-Wl,script.ld']", source), &script, &library("lib", 2));
}

#[test]
fn what_the_assembler_reads() {
    let source = r#"__asm__(".data\n.globl value\nvalue: .include \"v.s\"\n.text"); int main(void) { return 0; }"#;
    assert_noticed(&suite("[]", source), "echo .long 1 >v.s", "echo .long 2 >v.s");
}

#[test]
fn nested_response_files() {
    assert_noticed(&suite("['@outer']", SOURCE), "echo @inner >outer; echo -DV=1 >inner", "echo -DV=2 >inner");
}

#[test]
fn a_header_that_is_now_found_first_or_through_another_link() {
    let source = format!("#include <v.h>\n{SOURCE}");
    let headers = "mkdir one two; echo '#define V 1' >one/v.h; echo '#define V 2' >two/v.h; ln -s one link";
    assert_noticed(&suite("['-Ifirst', '-Ione']", &source), headers, "cp -r two first");
    assert_noticed(&suite("['-isystem', 'link']", &source), headers, "ln -sfn two link");
}

#[test]
fn a_tool_on_path_but_not_the_path_itself() {
    let suite = suite("['-DV=1']", SOURCE);
    let path = format!("{}:{}", suite.path("bin").display(), std::env::var("PATH").unwrap());
    let with_path = || Output::of(suite.command(&["run", "--build-only", "--cache", "cache"]).env("PATH", &path));
    run(&suite, &["--build-only"]).exits(0);
    with_path().exits(0);
    assert_eq!(builds(&suite), 1);
    suite.script("bin/as", "echo another assembler; exit 1");
    with_path().exits(1).says("another assembler");
}

#[test]
fn a_compiler_behind_an_unchanged_wrapper() {
    let suite = suite("[]", SOURCE);
    let inner = suite.script("inner", r#"exec gcc -DV=1 "$@""#);
    suite.script("cc", &format!(r#"exec {inner} "$@""#));
    run(&suite, &["--compiler", "./cc"]).exits(0);
    suite.script("inner", r#"exec gcc -DV=2 "$@""#);
    run(&suite, &["--compiler", "./cc"]).exits(1);
}

#[test]
fn a_source_edited_during_its_build_is_built_again() {
    let suite = suite("[]", &SOURCE.replace('V', "1"));
    suite.script("cc", r#"gcc "$@"; [ "$1" = --version ] || sed -i s/1/2/ p.c"#);
    run(&suite, &["--compiler", "./cc"]).exits(0);
    run(&suite, &["--compiler", "./cc"]).exits(1);
}

#[test]
fn a_build_that_talks_to_a_server_is_not_reused() {
    let suite = suite("['-DV=1']", SOURCE);
    let _server = UnixListener::bind(suite.path("programs/server")).unwrap();
    let client = r#"#include <sys/socket.h>
        #include <sys/un.h>
        int main(void) {
          struct sockaddr_un server = {AF_UNIX, "server"};
          return connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&server, sizeof server);
        }"#;
    shell(suite.write("client.c", client), "gcc ../client.c -o ../client");
    suite.script("cc", r#"[ "$1" = --version ] || { ../client && echo >>../count; }; exec gcc "$@""#);
    for count in [1, 2] {
        run(&suite, &["--compiler", "./cc"]).exits(0);
        assert_eq!(suite.read("count").len(), count);
        assert_eq!(suite.result("t")["fingerprint"]["toolchain"], "unknown");
    }
}

#[test]
fn equal_inputs_have_one_fingerprint_in_any_folder() {
    let fingerprint = |cache: &str, source: &str| {
        let suite = suite("['-DV=1', '${builds.library}']", source);
        suite.edit("scenarios/t.toml", "steps", "builds.library = { program = 'l.c', kind = 'shared-library' }\nsteps");
        suite.write("programs/l.c", "int other;").run(&["--build-only", "--cache", cache]).exits(0);
        ["program", "toolchain"].map(|part| suite.result("t")["fingerprint"][part].as_str().unwrap().to_string())
    };
    let [program, toolchain] = fingerprint("cache", SOURCE);
    assert_ne!(toolchain, "unknown");
    assert_eq!(fingerprint("../elsewhere", SOURCE), [&*program, &*toolchain]);
    let [edited_program, same_toolchain] = fingerprint("cache", &SOURCE.replace('0', "1"));
    assert!(edited_program != program && same_toolchain == toolchain);
}
