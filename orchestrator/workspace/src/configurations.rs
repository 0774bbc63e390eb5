//! Names for the flags that engines are often measured with.

use std::collections::BTreeMap;
use std::path::Path;

use etalon_support::{Failure, Result, did_you_mean};
use itertools::Itertools;
use serde::Deserialize;

use crate::Workspace;
use crate::yaml::{self, Schema};

const FILE: &str = "engines/configurations.yaml";

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Configuration {
    pub flags: String,
    #[serde(default)]
    pub description: String,
    /// The Cargo features that a build from a repository needs for these flags.
    #[serde(default)]
    pub features: Vec<String>,
}

/// The configurations by engine, and then by name.
type Configurations = BTreeMap<String, BTreeMap<String, Configuration>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(default, rename = "schema")]
    _schema: Schema,
    engines: Configurations,
}

impl Workspace {
    /// The catalogue's configurations, overridden by the workspace's.
    pub fn configurations(&self) -> Result<Configurations> {
        let local = self.local(FILE);
        let mut all = Configurations::new();
        for path in self.embedded(Path::new(FILE))?.into_iter().chain(local) {
            let written: Written = yaml::read(&path)?;
            for (engine, named) in written.engines {
                all.entry(engine).or_default().extend(named);
            }
        }
        Ok(all)
    }

    /// The features of the engine's configurations that `flags` uses, by name or written out.
    pub fn needed_features(&self, engine: &str, flags: &str) -> Result<Vec<String>> {
        let Some(named) = self.configurations()?.remove(engine) else {
            return Ok(Vec::new());
        };
        let is_used = |name: &str, configuration: &Configuration| {
            // An option may be joined to its group, as in `-Opooling-allocator=y`, or to other options.
            let mut options = configuration
                .flags
                .split_whitespace()
                .filter(|word| word.contains('='));
            flags.split_whitespace().any(|word| word == name)
                || options.any(|option| flags.contains(option.trim_end_matches("=y")))
        };
        let used = named
            .into_iter()
            .filter(|(name, configuration)| is_used(name, configuration));
        Ok(used
            .flat_map(|(_, configuration)| configuration.features)
            .collect())
    }

    /// Replaces the names of configurations at the start of `flags`, and leaves single spaces.
    ///
    /// An engine with no configurations may be any build of `fallback`, so it gets that one's, but
    /// other words may mean something to it too.
    pub fn expand_flags(&self, engine: &str, fallback: &str, flags: &str) -> Result<String> {
        let mut words: Vec<_> = flags.split_whitespace().collect();
        let is_bare = |word: &&&str| !word.starts_with('-') && !word.contains('=');
        let count = words.iter().take_while(is_bare).count();
        let all = if count > 0 {
            self.configurations()?
        } else {
            Configurations::new()
        };
        let named = all.get(engine).or(all.get(fallback));
        for word in &mut words[..count] {
            match named.and_then(|named| named.get(*word)) {
                Some(configuration) => *word = &configuration.flags,
                None if all.contains_key(engine) => {
                    let names: Vec<_> = all[engine].keys().cloned().collect();
                    let next = did_you_mean(word, &names)
                        .unwrap_or_else(|| format!("it has {}", names.join(", ")));
                    return Err(Failure::input(format!(
                        "{engine} has no configuration named `{word}`; {next}"
                    )));
                }
                None => break,
            }
        }
        let mut words = words.iter().flat_map(|word| word.split_whitespace());
        Ok(words.join(" "))
    }
}
