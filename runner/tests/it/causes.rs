//! Failures on the console, grouped by cause.

use crate::support::Suite;

#[test]
fn tests_that_fail_alike_are_listed_under_their_cause() {
    let suite = Suite::new();
    suite.scenario("crash", "matrix.n = [1, 2, 3, 4]\nsteps = [{ command = 'maint internal-error boom' }]");
    suite.scenario("elsewhere", "steps = [{ print = '1', value = '2' }, { command = 'maint internal-error boom' }]");
    suite.scenario("other-crash", "steps = [{ command = 'maint internal-error bang' }]");
    suite
        .scenario("one", "steps = [{ print = '0', value = '1' }]")
        .scenario("two", "steps = [{ print = '0 + 0', value = '2' }]");
    let output = suite.run(&[]).exits(1).says("the same cause as crash[n=1]").stdout;
    assert_eq!(output.matches("with one cause").count(), 1, "{output}");
    let mut lines = output.lines().skip_while(|line| !line.starts_with("5 tests with one cause: "));
    assert!(lines.next().unwrap().ends_with("internal-error: boom"), "{output}");
    let names: Vec<_> = lines.take(8).map(|line| line.split(':').next().unwrap()).collect();
    assert_eq!(names[3..], ["  FAIL crash[n=4]", "  FAIL elsewhere", "FAIL one", "FAIL other-crash", "FAIL two"]);
}

#[test]
fn a_crash_is_in_every_report_though_a_retry_passes() {
    let suite = Suite::new();
    let step = format!("shell mkdir {} 2>/dev/null && kill -SEGV $PPID && sleep 5", suite.path("crashed").display());
    suite
        .scenario("t", &format!("steps = [{{ command = '{step}' }}]"))
        .run(&["--retries", "1"])
        .exits(0)
        .says("SIGSEGV");
    for report in ["gdb.sum", "junit.xml", "report.html"] {
        assert!(suite.out(report).contains("SIGSEGV"), "{report}");
    }
}
