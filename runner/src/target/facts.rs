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
        let on = |arch: &str| Vars::from([("arch".to_string(), Value::from(arch.split(':').next()))]);
        let mut holding = Vec::new();
        for (feature, condition) in &spec.features_when {
            let condition = Expr::parse(condition)?;
            let answers: Result<Vec<_>, _> = arch.iter().map(|arch| condition.eval(&on(arch))).collect();
            if answers?.iter().all(Value::is_true) {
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
            Ok(Self { arch, wave_size, features, .. }) => Self { arch, wave_size, features, ..self.clone() },
            Err(_) => self.clone(),
        }
    }

    pub fn has(&self, feature: &str) -> bool {
        self.features.iter().any(|own| own == feature)
    }

    /// The variables `target`, `debugger` and `re`.
    pub fn vars(&self, definition: &Definition) -> Vars {
        let target = context! {
            name => &self.name,
            arch => self.arch.first().and_then(|arch| arch.split(':').next()).unwrap_or_default(),
            wave_size => self.wave_size,
            devices => self.devices,
            features => self.features.clone(),
            lane => &definition.spec.lane,
        };
        // A version that could not be read is undefined. As an empty list it would be older than any.
        let is_unread = self.debugger_version.is_empty() && !self.debugger.is_empty();
        let debugger = if is_unread {
            context! {}
        } else {
            context! { version => self.debugger_version.clone() }
        };
        Vars::from([
            ("target".to_string(), target),
            ("debugger".to_string(), debugger),
            ("re".to_string(), definition.patterns.clone()),
        ])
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
    // cuda-gdb is a script that first says which binary it starts.
    let is_noise = |line: &str| line.is_empty() || line.contains("warning: ") || line.starts_with("exec: ");
    let mut lines = output.lines().map(str::trim).filter(|line| !is_noise(line));
    let banner = lines.clone().find(|line| line.contains("gdb")).or(lines.next()).unwrap_or_default();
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
        let wrapped = "exec: bin/cuda-gdb-python3.12-tui --version\nNVIDIA (R) cuda-gdb 13.0";
        assert_eq!(debugger_version(wrapped).0, "NVIDIA (R) cuda-gdb 13.0");
    }
}
