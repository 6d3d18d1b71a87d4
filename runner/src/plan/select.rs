//! Which tests a run takes.

use super::define::{Define, Defines};
use super::test::ScenarioTest;
use crate::results::Shard;

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Selection {
    /// Take only tests whose names hold one of these
    #[arg(value_name = "FILTER")]
    pub filters: Vec<String>,
    /// Filters and --skip must equal whole names
    #[arg(long)]
    pub exact: bool,
    /// Leave out tests whose names hold this
    #[arg(long, value_name = "TEXT")]
    pub skip: Vec<String>,
    /// Take only tests with one of these tags
    #[arg(long, value_name = "TAG", value_delimiter = ',', env = "WAVETEST_TAG")]
    pub tag: Vec<String>,
    /// Take the Kth of N parts, from 1; together they cover every test once
    #[arg(long, value_name = "K/N", env = "WAVETEST_SHARD")]
    pub shard: Option<Shard>,
    /// Override a define in the scenarios that have it
    #[arg(long, value_name = "K=V", env = "WAVETEST_DEFINE")]
    pub define: Vec<Defines>,
}

impl Selection {
    pub fn defines(&self) -> impl Iterator<Item = &Define> {
        self.define.iter().flat_map(|defines| &defines.0)
    }

    /// Whether no name or tag narrows it.
    pub fn is_everything(&self) -> bool {
        self.filters.is_empty() && self.skip.is_empty() && self.tag.is_empty()
    }

    /// Whether a filter, or the text of a `--skip`, means the test of this name.
    pub fn matches(&self, text: &str, name: &str) -> bool {
        if self.exact { name == text } else { name.contains(text) }
    }

    /// The same defines, for just the tests with these names.
    pub fn only(&self, names: Vec<String>) -> Self {
        Self { filters: names, exact: true, define: self.define.clone(), ..Self::default() }
    }

    /// Everything but the shard.
    pub fn takes(&self, test: &ScenarioTest) -> bool {
        let names = |text: &String| self.matches(text, &test.name);
        (self.filters.is_empty() || self.filters.iter().any(names))
            && !self.skip.iter().any(names)
            && (self.tag.is_empty() || self.tag.iter().any(|tag| test.scenario.tags.contains(tag)))
    }
}
