//! The values that a target takes from the runner's environment. They may be credentials, and the
//! results folder gets uploaded, so what is written there names the variable instead.

use crate::process::{self, Environment, shell_words};
use crate::target::Target;
use crate::target::spec::fill;
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

/// A shorter value could be in any text by chance.
const DISTINCTIVE_LENGTH: usize = 6;

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\benv\s*(?:\.\s*|\[\s*['"])([A-Za-z_]\w*)"#).expect("a valid regex"));

#[derive(Default)]
pub struct PrivateValues {
    /// The variables of `pass-env`.
    passed: Environment,
    /// Each word that the target makes with `${env.NAME}`, and the variables that it is made from.
    words: BTreeMap<String, Environment>,
}

impl PrivateValues {
    pub fn of(target: &Target) -> Self {
        let spec = target.spec();
        let mut templates: Vec<&str> = spec.env.values().filter_map(toml::Value::as_str).collect();
        let mut lists = vec![&spec.flags, &spec.debugger_args, &spec.wrapper, &spec.test_wrapper];
        for language in spec.languages.values() {
            lists.extend([&language.flags, &language.arch, &language.source, &language.debug, &language.link]);
            lists.extend(language.kinds.values());
        }
        templates.extend(lists.into_iter().flatten().map(String::as_str));

        let mut vars = target.vars.clone();
        vars.insert("compiler".to_string(), target.compiler.file_name().unwrap_or_default().to_str().into());
        vars.insert("compiler_version".to_string(), "".into());
        let mut words: BTreeMap<String, Environment> = BTreeMap::new();
        for template in templates {
            let names: Vec<_> = VARIABLE.captures_iter(template).map(|found| found[1].to_string()).collect();
            if names.is_empty() {
                continue;
            }
            for arch in &target.facts.arch {
                vars.insert("arch".to_string(), arch.into());
                let filled = fill(&[template.to_string()], &vars).unwrap_or_default();
                // A variable's value is its words joined.
                for word in [filled.join(" ")].into_iter().chain(filled) {
                    words.entry(word).or_default().extend(process::inherited(&names));
                }
            }
        }
        Self { passed: process::inherited(&spec.pass_env), words }
    }

    /// Whether this setting of a variable is the runner's own, passed through.
    pub fn is_passed(&self, name: &str, value: &str) -> bool {
        self.passed.get(name).is_some_and(|passed| passed == value)
    }

    /// The shell's spelling of a word that holds a private value, which takes that from the shell's
    /// own environment. With `TOKEN=abc`, `-DKEY=abc` gives `'-DKEY='"${TOKEN-}"`.
    pub fn shell_word(&self, word: &str) -> Option<String> {
        let variables = self.words.get(word)?;
        let is_private = variables.values().any(|value| !value.is_empty() && word.contains(value));
        is_private.then(|| spell(word, variables))
    }

    /// A command line for a log. The program's path is kept.
    pub fn shown(&self, argv: &[String]) -> String {
        let spelt = |(index, word): (usize, &String)| {
            self.shell_word(word).filter(|_| index > 0).unwrap_or_else(|| shell_words(&[word]))
        };
        argv.iter().enumerate().map(spelt).collect::<Vec<_>>().join(" ")
    }

    /// The variables that `shell_word` may name, and that `pass-env` does not pass.
    pub fn not_passed(&self) -> BTreeSet<&str> {
        let names = self.words.values().flat_map(Environment::keys);
        names.filter(|name| !self.passed.contains_key(*name)).map(String::as_str).collect()
    }

    /// The variables whose values can be recognised in any text, such as a preprocessed source.
    pub fn distinctive(&self) -> BTreeMap<&str, &str> {
        let all = self.words.values().chain([&self.passed]).flatten();
        let long = all.filter(|(_, value)| value.len() >= DISTINCTIVE_LENGTH);
        long.map(|(name, value)| (name.as_str(), value.as_str())).collect()
    }
}

fn spell(text: &str, variables: &Environment) -> String {
    let present = variables.iter().filter(|(_, value)| !value.is_empty() && text.contains(*value));
    match present.max_by_key(|(_, value)| value.len()) {
        Some((name, value)) => {
            let pieces: Vec<_> = text.split(value).map(|piece| spell(piece, variables)).collect();
            pieces.join(&format!(r#""${{{name}-}}""#))
        }
        None if text.is_empty() => String::new(),
        None => shell_words(&[text]),
    }
}
