//! `--runtest-flags`, which people bring along from `make check`.

use super::given::GivenOptions;
use super::options::Options;
use anyhow::{Context, Result, bail};

/// How runtest's options begin that would undo wavetest's own, and what to use in their place.
const RESERVED: [(&str, &str); 9] = [
    ("--ou", "use --out"),
    ("--ob", "wavetest takes the build folder from --debugger"),
    ("--sr", "use --dejagnu"),
    ("--to", "use --debugger and --debugger-arg"),
    ("--di", "use a filter"),
    ("--ig", "use --skip"),
    ("TOOL_EXECUTABLE=", "use --debugger"),
    ("GDB_PARALLEL=", "each script has a folder of its own"),
    ("GDB_LOCK_DIR=", "use --dejagnu-lock-dir"),
];

/// Split as a shell would.
pub fn words(options: &Options) -> Result<Vec<String>> {
    let text = options.runtest_flags.as_deref().unwrap_or_default();
    let words = shlex::split(text).context("--runtest-flags has a quote that is never closed")?;
    for word in &words {
        // runtest also takes its long options with one dash.
        let long = if word.starts_with('-') && !word.starts_with("--") { format!("-{word}") } else { word.clone() };
        let names_script = !word.starts_with('-') && word.split('=').next().is_some_and(|it| it.ends_with(".exp"));
        let reserved = RESERVED.iter().find(|(start, _)| long.starts_with(start)).map(|(_, help)| *help);
        if let Some(help) = reserved.or(names_script.then_some("give it as a filter")) {
            bail!("--runtest-flags cannot hold `{word}`; {help}");
        }
    }
    Ok(words)
}

/// Moves the debugger and the compilers that the flags name into wavetest's own options. Then
/// scenarios use them too, and the results name what really ran.
pub fn take_tools(given: &GivenOptions) -> Result<GivenOptions> {
    let mut given = given.clone();
    let (options, mut rest) = (&mut given.options, Vec::new());
    if options.runtest_flags.is_none() {
        return Ok(given);
    }
    for word in words(options)? {
        let overrides = &mut options.overrides;
        let (option, own, tool) = match word.split_once('=') {
            Some(("GDB", tool)) => ("--debugger", &mut overrides.debugger, tool),
            // A compiler with flags after it is no path, so it goes to DejaGnu as it is.
            Some(("CC_FOR_TARGET", tool)) if !tool.contains(' ') => ("--cc", &mut overrides.cc, tool),
            Some(("CXX_FOR_TARGET", tool)) if !tool.contains(' ') => ("--cxx", &mut overrides.cxx, tool),
            _ => {
                rest.push(word);
                continue;
            }
        };
        if own.replace(tool.to_string()).is_some_and(|given| given != tool) {
            bail!("{option} and `{word}` in --runtest-flags disagree; give one of them");
        }
        given.words.set(option.trim_start_matches('-'), [tool.to_string()]);
    }
    let rest = crate::process::shell_words(&rest);
    given.words.set("runtest-flags", [rest.clone()]);
    options.runtest_flags = (!rest.is_empty()).then_some(rest);
    Ok(given)
}
