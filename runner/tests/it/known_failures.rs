//! What an entry in `--known-failures` excuses.

use crate::support::{Output, Suite};

fn run_with(suite: &Suite, entry: &str, more: &[&str]) -> Output {
    suite.write("known.toml", format!("[[failures]]\ntest = 't'\nreason = 'cosmetic'\n{entry}"));
    suite.run(&[&["--known-failures", "known.toml"], more].concat())
}

#[test]
fn an_entry_with_steps_excuses_no_crash_and_one_for_the_whole_test_names_it() {
    let suite = Suite::with("steps = [{ name = 'text', command = 'maint internal-error boom', expect = 'x' }]");
    run_with(&suite, "steps = ['text']", &[]).exits(1);
    run_with(&suite, "", &[]).exits(0).says("known failure: cosmetic; the debugger had an internal error");
    assert!(suite.out("gdb.sum").contains("known failure: cosmetic; the debugger had an internal error"));

    suite.scenario("t", "steps = [{ name = 'text', assert = '1 / 0 == []' }]");
    run_with(&suite, "steps = ['text']", &[]).exits(1);
    suite.scenario("t", "steps = [{ name = 'text', assert = 'true', xfail = 'mended' }]");
    run_with(&suite, "steps = ['text']", &[]).exits(0);
}

#[test]
fn an_entry_with_steps_excuses_no_disagreement_of_other_steps() {
    let suite = Suite::with(
        "steps = [
           { name = 'text', assert = 'false' },
           { name = 'other', shell = ['sh', '-c', 'mkdir ${programs}/once; echo done'], cases = [
               { expect = 'exists', result = 'unsupported', reason = 'again' }, { expect = 'done' }] },
         ]",
    );
    run_with(&suite, "steps = ['text']", &["--repeat", "2", "-j", "1"]).exits(1).says("INCONSISTENT");
}

#[test]
fn when_is_judged_for_the_device_that_the_test_ran_on() {
    let suite = Suite::new();
    let devices = r"{ list = ['printf', 'old\nnew\n'], pattern = '^(?<arch>\w+)$', variable = 'VISIBLE' }";
    suite.write(
        "wavetest.toml",
        format!("targets.host = {{ arch = [], health-check = ['true'], devices = {devices} }}"),
    );
    for gpu in ["exclusive", "all", "none"] {
        for (fails_on, listed_for, code) in [("new", "new", 0), ("new", "old", 1), ("old", "new", 1), ("old", "old", 0)]
        {
            let requires = format!("requires = \"target.arch == '{fails_on}'\"");
            suite.scenario("t", &format!("gpu = '{gpu}'\n{requires}\nsteps = [{{ assert = 'false' }}]"));
            run_with(&suite, &format!("when = \"target.arch == '{listed_for}'\""), &[]).exits(code);
        }
    }
}

#[test]
fn a_name_in_when_that_refers_to_nothing_is_an_error() {
    let suite = Suite::with("steps = [{ assert = 'true' }]");
    let with_when = |when: &str| run_with(&suite, &format!("when = \"{when}\""), &[]);
    with_when("'lockstpe' not in target.features").exits(2).says("did you mean `lockstep`");
    with_when("target.name == 'rocm' and target.arhc == 'gfx90a'").exits(2).says("no field `arhc`");
    with_when("true or debuger.version > [1]").exits(2).says("no variable `debuger`");
    with_when("'cooperative-groups' in target.features or target.other is defined").exits(0);
}
