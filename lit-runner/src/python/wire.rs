//! Configurations and tests as Python describes them.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;

use crate::config::{Backing, Format, Group, ShTest};
use crate::formats::gtest::GoogleTest;
use crate::script::condition::Features;
use crate::script::pattern::Pattern;
use crate::script::substitution::{Rule, Value};
use crate::test::{Kind, Marks};
use crate::{Config, Origin, Settings, Suite, Test};

/// A key, a value, and whether the value refers to groups.
pub type RuleData = (String, String, bool);

/// Folders inherit hundreds of keys, and each is analysed and compiled once.
#[derive(Default)]
pub struct Patterns(HashMap<String, Arc<Pattern>>);

impl Patterns {
    pub fn rules(&mut self, rules: Vec<RuleData>) -> Vec<Rule> {
        let rule = |(key, value, is_template): RuleData| Rule {
            key: self.0.entry(key).or_insert_with_key(|key| Arc::new(Pattern::new(key))).clone(),
            value: if is_template { Value::Template(value) } else { Value::Text(value) },
        };
        rules.into_iter().map(rule).collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum FormatData {
    #[default]
    None,
    Sh(bool, Vec<RuleData>, Vec<String>),
    GoogleTest(GoogleTest),
    Python,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ConfigData {
    pub id: usize,
    format: FormatData,
    suffixes: Vec<String>,
    excludes: Vec<String>,
    standalone: bool,
    unsupported: bool,
    features: Features,
    limit_to_features: Features,
    substitutions: Vec<RuleData>,
    recursion_limit: Option<u32>,
    environment: BTreeMap<String, String>,
    pipefail: bool,
    timeout: u64,
    retries: u32,
    group: Option<Group>,
    per_test_coverage: bool,
}

impl ConfigData {
    pub fn into_config(self, patterns: &mut Patterns) -> Config {
        Config {
            id: self.id,
            format: match self.format {
                FormatData::None => Format::None,
                FormatData::Sh(external, rules, preamble) => {
                    Format::Sh(ShTest { external, substitutions: patterns.rules(rules), preamble })
                }
                FormatData::GoogleTest(format) => Format::GoogleTest(format),
                FormatData::Python => Format::Python,
            },
            suffixes: self.suffixes,
            excluded_names: self.excludes,
            standalone: self.standalone,
            unsupported: self.unsupported,
            features: self.features,
            limit_to_features: self.limit_to_features,
            substitutions: patterns.rules(self.substitutions),
            recursion_limit: self.recursion_limit,
            environment: self.environment.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
            pipefail: self.pipefail,
            timeout: self.timeout,
            retries: self.retries,
            group: self.group,
            per_test_coverage: self.per_test_coverage,
            ..Config::default()
        }
    }
}

/// A `lit.Test.Test` as it is now: a format may have made it, or changed it, on the spot.
#[derive(Deserialize)]
pub struct TestData {
    suite: String,
    source_root: PathBuf,
    exec_root: PathBuf,
    path: String,
    config: ConfigData,
    marks: Marks,
}

impl TestData {
    pub fn into_test(self, settings: &Arc<Settings>, patterns: &mut Patterns) -> Test {
        let config = Arc::new(self.config.into_config(patterns));
        let suite = Suite {
            name: self.suite,
            folder: self.source_root.clone(),
            source_root: self.source_root,
            exec_root: self.exec_root,
            origin: Origin::Python,
            settings: settings.clone(),
            config: config.clone(),
            backing: Backing::Folders(BTreeMap::new()),
        };
        Test { marks: self.marks, ..Test::new(&Arc::new(suite), &config, self.path, Kind::File) }
    }
}

pub fn strings(variables: impl IntoIterator<Item = (OsString, OsString)>) -> BTreeMap<String, String> {
    variables.into_iter().map(|(name, value)| (name.display().to_string(), value.display().to_string())).collect()
}
