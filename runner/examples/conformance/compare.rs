//! Compares two `gdb.sum` files, name by name.

use std::sync::LazyLock;

use regex::Regex;

const STATUSES: [&str; 9] =
    ["PASS", "FAIL", "XFAIL", "XPASS", "KFAIL", "KPASS", "UNSUPPORTED", "UNTESTED", "UNRESOLVED"];

#[derive(Clone)]
pub struct Verdict {
    pub status: &'static str,
    name: String,
}

pub fn results(summary: &str, script: &str) -> Vec<Verdict> {
    // The runners differ in their folders, in how they number repeats and in how they cite a bug.
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\s+\(PRMS.*\))?( #\d+)*(\s+\(PRMS.*\))?\s*$|\B/([\w.+-]+/){2,}").expect("a valid regex")
    });
    let verdict = |line: &str| {
        let (status, rest) = line.split_once(": ")?;
        let name = rest.strip_prefix(script)?.strip_prefix(':')?;
        let status = STATUSES.into_iter().find(|known| *known == status)?;
        Some(Verdict { status, name: NOISE.replace_all(name.trim_start(), "").into() })
    };
    summary.lines().filter_map(verdict).collect()
}

/// GDB's convention: a trailing `(...)` is a remark, such as `(timeout)`, and not part of the name.
fn without_remark(name: &str) -> &str {
    name.strip_suffix(')').and_then(|name| name.rsplit_once(" (")).map_or(name, |(name, _)| name)
}

/// Each of DejaGnu's results must have its own counterpart. wavetest also reports the set-up steps
/// that DejaGnu passes in silence, so what is left of its results must be passes.
pub fn differences(theirs: &[Verdict], ours: &[Verdict]) -> Vec<String> {
    let (mut theirs, mut ours) = (theirs.to_vec(), ours.to_vec());
    let same_name = |a: &str, b: &str| a == b;
    let same_test = |a: &str, b: &str| without_remark(a) == b || without_remark(a) == without_remark(b);
    for same in [same_name, same_test] {
        theirs.retain(|their| {
            let counterpart = ours.iter().position(|our| our.status == their.status && same(&their.name, &our.name));
            counterpart.map(|at| ours.remove(at)).is_none()
        });
    }
    let mut differences = Vec::new();
    for their in theirs {
        let ours = ours
            .iter()
            .position(|our| same_test(&their.name, &our.name))
            .map_or("nothing", |at| ours.remove(at).status);
        differences.push(format!("DejaGnu {}, wavetest {ours}: {}", their.status, their.name));
    }
    let unexpected = ours.iter().filter(|our| our.status != "PASS");
    differences.extend(unexpected.map(|our| format!("DejaGnu nothing, wavetest {}: {}", our.status, our.name)));
    differences
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare(theirs: &str, ours: &str) -> Vec<String> {
        differences(&results(theirs, "a.exp"), &results(ours, "a.exp"))
    }

    #[test]
    fn repeats_remarks_and_extra_passes_agree() {
        let theirs = "PASS: a.exp: next\nPASS: a.exp: next\nFAIL: a.exp: run (timeout)\nKFAIL: a.exp: bt (PRMS: 1)";
        let ours = "PASS: a.exp: break f\nPASS: a.exp: next\nPASS: a.exp: next #2\nFAIL: a.exp: run\nKFAIL: a.exp: bt";
        assert_eq!(compare(theirs, ours), [""; 0]);
    }

    #[test]
    fn a_missing_changed_or_failing_result_differs() {
        let theirs = "PASS: a.exp: next\nPASS: a.exp: next\nFAIL: a.exp: run";
        let ours = "PASS: a.exp: next\nPASS: b.exp: next\nPASS: a.exp: run\nFAIL: a.exp: break f";
        assert_eq!(
            compare(theirs, ours),
            [
                "DejaGnu PASS, wavetest nothing: next",
                "DejaGnu FAIL, wavetest PASS: run",
                "DejaGnu nothing, wavetest FAIL: break f"
            ]
        );
    }
}
