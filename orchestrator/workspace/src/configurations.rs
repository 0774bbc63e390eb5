//! Names for the flags that engines are often measured with.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::yaml::{self, Schema};
use crate::{Failure, Result, Workspace, did_you_mean, text};

const FILE: &str = "engines/configurations.yaml";

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Configuration {
    pub flags: String,
    #[serde(default)]
    pub description: String,
}

/// By engine, and then by name.
type Configurations = BTreeMap<String, BTreeMap<String, Configuration>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(default, rename = "schema")]
    _schema: Schema,
    engines: Configurations,
}

impl Workspace {
    /// The catalogue's, with the workspace's own over them.
    pub fn configurations(&self) -> Result<Configurations> {
        let own = self
            .root()
            .map(|root| root.join(FILE))
            .filter(|path| path.exists());
        let mut all = Configurations::new();
        for path in self.embedded(Path::new(FILE))?.into_iter().chain(own) {
            let written: Written = yaml::parse(&path, &text::read(&path)?)?;
            for (engine, named) in written.engines {
                all.entry(engine).or_default().extend(named);
            }
        }
        Ok(all)
    }

    /// Replaces the names of configurations at the start of `flags`, and leaves single spaces.
    ///
    /// An engine with none of its own may be any build of `fallback`, so it has that one's, but
    /// other words may mean something to it too.
    pub fn expand_flags(&self, (engine, fallback): (&str, &str), flags: &str) -> Result<String> {
        let mut words = Vec::from_iter(flags.split_whitespace());
        let is_bare = |word: &&&str| !word.starts_with('-') && !word.contains('=');
        let count = words.iter().take_while(is_bare).count();
        let all = (count > 0)
            .then(|| self.configurations())
            .transpose()?
            .unwrap_or_default();
        let named = all.get(engine).or(all.get(fallback));
        for word in &mut words[..count] {
            match named.and_then(|named| named.get(*word)) {
                Some(configuration) => *word = &configuration.flags,
                None if all.contains_key(engine) => {
                    let names = Vec::from_iter(all[engine].keys().cloned());
                    let next = did_you_mean(word, &names)
                        .unwrap_or_else(|| format!("it has {}", names.join(", ")));
                    return Err(Failure::input(format!(
                        "{engine} has no configuration named `{word}`; {next}"
                    )));
                }
                None => break,
            }
        }
        Ok(Vec::from_iter(words.iter().flat_map(|word| word.split_whitespace())).join(" "))
    }
}
