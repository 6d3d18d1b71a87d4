//! What scenarios can know about the target. Recorded with every transcript, for replay.

use super::config::Definition;
use super::spec::{Spec, fill_value};
use crate::expr::{Expr, Vars};
use anyhow::{Result, anyhow};
use minijinja::{Value, context};

pub use crate::results::Facts;

impl Facts {
    pub fn new(definition: &Definition, arch: Vec<String>) -> Result<Self> {
        let spec = &definition.spec;
        let mut holding = Vec::new();
        for (feature, condition) in &spec.features_when {
            let answers: Result<Vec<_>> = arch.iter().map(|arch| holds_on(condition, arch)).collect();
            if !answers?.contains(&false) {
                holding.push(feature);
            }
        }
        let wave_size = match (&spec.wave_size, arch.first()) {
            (Some(size), Some(arch)) => fill_value(size, &on(arch))?,
            _ => "1".to_string(),
        };
        Ok(Self {
            name: definition.name().to_string(),
            wave_size: wave_size.parse().map_err(|_| anyhow!("`wave-size` is `{wave_size}`, not a number"))?,
            devices: 1,
            features: features(spec, holding),
            arch,
            ..Self::default()
        })
    }

    /// The same target on one of its architectures.
    pub fn on(&self, definition: &Definition, arch: &str) -> Self {
        self.on_all(definition, vec![arch.to_string()])
    }

    /// The same target on some of its architectures.
    pub fn on_all(&self, definition: &Definition, arch: Vec<String>) -> Self {
        match Self::new(definition, arch) {
            Ok(Self { arch, wave_size, features, .. }) => {
                Self { arch, wave_size, features, ..self.clone() }.without(self.withheld_features.clone())
            }
            Err(_) => self.clone(),
        }
    }

    /// Takes features away on every architecture.
    pub fn without(mut self, withheld: Vec<String>) -> Self {
        self.features.retain(|feature| !withheld.contains(feature));
        Self { withheld_features: withheld, ..self }
    }

    pub fn has(&self, feature: &str) -> bool {
        self.features.iter().any(|own| own == feature)
    }

    /// A language's compiler as GDB's test library names it: `gcc-12-2-0` or `clang-18-1-3`.
    pub fn compiler_id(&self, language: &str) -> String {
        let banner = self.compilers.get(language).map_or("", |compiler| &compiler.version);
        let (family, after_name) = match banner.split_once("clang version ") {
            Some((_, rest)) => ("clang", rest),
            None => ("gcc", banner.split_once(") ").map_or("", |(_, rest)| rest)),
        };
        let version = after_name.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
        if version.is_empty() { "unknown".to_string() } else { format!("{family}-{}", version.replace('.', "-")) }
    }

    /// The variables on each of its architectures. If it has only one, that has the empty name.
    pub fn views(&self, definition: &Definition) -> Vec<(String, Vars)> {
        let view = |arch: &String| (arch.clone(), self.on(definition, arch).vars(definition));
        match self.arch.len() {
            0 | 1 => vec![(String::new(), self.vars(definition))],
            _ => self.arch.iter().map(view).collect(),
        }
    }

    /// The variables `target`, `debugger`, `compiler` and `re`.
    pub fn vars(&self, definition: &Definition) -> Vars {
        let target = context! {
            name => &self.name,
            arch => self.arch.first().and_then(|arch| arch.split(':').next()).unwrap_or_default(),
            wave_size => self.wave_size,
            devices => self.devices,
            features => self.features.clone(),
            lane => &definition.spec.lane,
            flags => definition.spec.flags.clone(),
        };
        // A version that could not be read is undefined. As an empty list it would be older than any.
        let is_unread = self.debugger_version.is_empty() && !self.debugger.is_empty();
        let debugger = if is_unread {
            context! { path => &self.debugger_path }
        } else {
            context! { path => &self.debugger_path, version => self.debugger_version.clone() }
        };
        let path_for = |language: &str| self.compilers.get(language).map_or("", |compiler| &compiler.path);
        let compiler = context! {
            hip => path_for("hip"),
            cc => path_for("c"),
            cxx => path_for("c++"),
            fortran => path_for("fortran"),
            toolchain => &self.toolchain,
            flags => self.flags.clone(),
            id => self.compiler_id("c"),
            cxx_id => self.compiler_id("c++"),
        };
        Vars::from([
            ("compiler".to_string(), compiler),
            ("target".to_string(), target),
            ("debugger".to_string(), debugger),
            ("re".to_string(), definition.patterns.clone()),
        ])
    }
}

/// The variables of an expression on one architecture.
fn on(arch: &str) -> Vars {
    Vars::from([("arch".to_string(), Value::from(arch.split(':').next()))])
}

fn holds_on(condition: &str, arch: &str) -> Result<bool> {
    Ok(Expr::parse(condition)?.eval(&on(arch))?.is_true())
}

/// False if the feature depends on the architecture, and this one lacks it.
pub fn architecture_allows(spec: &Spec, arch: &str, feature: &String) -> Result<bool> {
    match spec.features_when.get(feature).filter(|_| !features(spec, []).contains(feature)) {
        Some(condition) => holds_on(condition, arch),
        None => Ok(true),
    }
}

/// The listed features and the `conditional` ones, less those that a later `"-name"` takes away.
pub fn features<'a>(spec: &Spec, conditional: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let mut features: Vec<String> = conditional.into_iter().cloned().collect();
    for feature in &spec.features {
        let removed = feature.strip_prefix('-');
        features.retain(|other| other != removed.unwrap_or(feature));
        if removed.is_none() {
            features.push(feature.clone());
        }
    }
    features
}

/// The banner line of `gdb --version` and its version numbers.
pub fn debugger_version(output: &str) -> (String, Vec<u64>) {
    // cuda-gdb is a script that first says which binary it starts, and Python may fail before the banner.
    let is_noise = |line: &str| {
        let starts = [" ", "exec: ", "Python ", "Traceback ", "Exception "];
        let parts = ["warning:", "Error: ", "gdb module", "-data-directory"];
        line.is_empty() || starts.iter().any(|it| line.starts_with(it)) || parts.iter().any(|it| line.contains(it))
    };
    let lines = || output.lines().map(str::trim_end).filter(|line| !is_noise(line));
    let by_name = || lines().find(|line| line.contains("gdb"));
    let banner =
        lines().find(|line| line.starts_with("GNU gdb")).or_else(by_name).or(lines().next()).unwrap_or_default();
    // A vendor's debugger names the GDB that it is based on further down.
    let gnu = output.lines().find(|line| line.contains("GNU gdb")).unwrap_or(banner);
    let after_vendor = gnu.rsplit(')').next().unwrap_or_default();
    let word = after_vendor.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    // What follows a dash is a packager's number.
    let dotted = word.unwrap_or_default().split(|c: char| c != '.' && !c.is_ascii_digit()).next();
    let numbers = dotted.unwrap_or_default().split('.').take(3).map_while(|part| part.parse().ok());
    (banner.to_string(), numbers.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_versions_from_banners() {
        for (output, version) in [
            ("GNU gdb (Debian 13.1-3) 13.1\nCopyright", &[13, 1][..]),
            ("GNU gdb (rocm-rel-7.1-38) 16.3", &[16, 3]),
            ("GNU gdb (GDB) Red Hat Enterprise Linux 8.2-20.el8", &[8, 2]),
            ("GNU gdb (GDB) 17.0.50.20250101-git", &[17, 0, 50]),
            ("NVIDIA (R) cuda-gdb 13.0\nPortions\nBased on GNU gdb 14.2", &[14, 2]),
        ] {
            assert_eq!(debugger_version(output).1, version, "{output}");
        }
        assert_eq!(debugger_version("/usr/bin/gdb: warning: no home\nGNU gdb 13.1").0, "GNU gdb 13.1");
        let python = "Python Exception <class 'ModuleNotFoundError'>: No module named 'gdb'\ngdb: warning: \n\
            Could not load the Python gdb module from `/usr/local/share/gdb/python'.\n\
            Suggest passing --data-directory=/path/to/gdb/data-directory.\n";
        for banner in ["GNU gdb (GDB) 18.1", "NVIDIA (R) cuda-gdb 13.0", ""] {
            assert_eq!(debugger_version(&format!("{python}{banner}")).0, banner);
        }
        let wrapped = "exec: bin/cuda-gdb-python3.12-tui --version\nNVIDIA (R) cuda-gdb 13.0";
        assert_eq!(debugger_version(wrapped).0, "NVIDIA (R) cuda-gdb 13.0");
    }
}
