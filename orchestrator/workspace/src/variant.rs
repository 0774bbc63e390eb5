//! Another way to build the benchmarks, as `--variant` writes it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{FileDigest, is_module};

const WASM_OPT: &str = "wasm-opt";
const FORMS: &str = "write NAME=VALUE or NAME+=VALUE with the name in capitals, `wasm-opt` and its arguments, \
                     @REV, @worktree, or the path of a .wasm or .wat file";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    pub name: String,
    pub base: Base,
    pub variables: Vec<Variable>,
    /// The arguments of a `wasm-opt` step, which comes last.
    pub wasm_opt: Option<Vec<String>>,
}

/// What a variant starts from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Base {
    #[default]
    Worktree,
    Commit(String),
    /// A module, which runs in the benchmark's folder.
    File(PathBuf),
    /// Finished builds, by their targets' ids. Any other target is the working tree's.
    Built(BTreeMap<String, BuiltFiles>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BuiltFiles {
    pub folder: PathBuf,
    pub files: Vec<FileDigest>,
}

/// A change to what a recipe's lines see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub value: String,
    /// Whether the value goes after the image's, and not in its place.
    pub appends: bool,
}

impl Variable {
    fn parse(word: &str) -> Option<Self> {
        let (name, value) = word.split_once('=')?;
        let (name, appends) = name
            .strip_suffix('+')
            .map_or((name, false), |name| (name, true));
        let is_part = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
        let is_name =
            name.starts_with(|c: char| c.is_ascii_uppercase()) && name.chars().all(is_part);
        is_name.then(|| Self {
            name: name.into(),
            value: value.into(),
            appends,
        })
    }

    pub fn apply(&self, environment: &mut BTreeMap<String, String>) {
        let value = environment.entry(self.name.clone()).or_default();
        if !self.appends {
            value.clear();
        }
        add_word(value, &self.value);
    }
}

fn add_word(text: &mut String, word: &str) {
    if !text.is_empty() && !word.is_empty() {
        text.push(' ');
    }
    text.push_str(word);
}

/// A value runs on to the next variable or step, so `RUSTFLAGS+=-C opt-level=s` needs no more quotes.
impl FromStr for Variant {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let mut variant = Self {
            name: if text.is_empty() { "default" } else { text }.into(),
            ..Self::default()
        };
        let words = if is_module(text) && Path::new(text).exists() {
            variant.base = Base::File(text.into());
            Vec::new()
        } else {
            shlex::split(text).ok_or("a quote or a backslash is left open; close it")?
        };
        for (index, word) in words.into_iter().enumerate() {
            if let Some(arguments) = &mut variant.wasm_opt {
                arguments.push(word);
            } else if word == WASM_OPT {
                variant.wasm_opt = Some(Vec::new());
            } else if let Some(variable) = Variable::parse(&word) {
                variant.variables.push(variable);
            } else if !word.starts_with('@')
                && let Some(variable) = variant.variables.last_mut()
            {
                add_word(&mut variable.value, &word);
            } else {
                variant.base = match word.strip_prefix('@') {
                    _ if index > 0 => return Err(format!("`{word}` is out of place; {FORMS}")),
                    Some("worktree") => Base::Worktree,
                    Some(rev) if !rev.is_empty() => Base::Commit(rev.into()),
                    _ if is_module(&word) => Base::File(word.into()),
                    _ => return Err(FORMS.into()),
                };
            }
        }
        if matches!(variant.base, Base::File(_)) && !variant.variables.is_empty() {
            return Err(
                "a file is built already, so no variable can change it; give one or the other"
                    .into(),
            );
        }
        Ok(variant)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn environment(text: &str) -> Vec<String> {
        let mut environment = BTreeMap::from([("CFLAGS".into(), "-O2".into())]);
        for variable in text.parse::<Variant>().unwrap().variables {
            variable.apply(&mut environment);
        }
        let all = environment.into_iter();
        all.map(|(name, value)| format!("{name}={value}")).collect()
    }

    #[test]
    fn values_are_the_same_however_they_are_quoted() {
        for text in [
            "CFLAGS+=-O3 -DA=1 RUSTFLAGS+=-C opt-level=s",
            " CFLAGS+='-O3 -DA=1'  RUSTFLAGS=\"-C opt-level=s\"",
            "@main~2 CFLAGS+= -O3 CFLAGS+=-DA=1 RUSTFLAGS+=-C opt-level=s wasm-opt -O3",
        ] {
            assert_eq!(
                environment(text),
                ["CFLAGS=-O2 -O3 -DA=1", "RUSTFLAGS=-C opt-level=s"]
            );
        }
        assert_eq!(environment("CFLAGS=-Os"), ["CFLAGS=-Os"]);
    }

    #[test]
    fn any_mix_of_words_is_refused_or_keeps_all_of_them() {
        let words = [
            "@HEAD", "a.wasm", "A=x", "B+=y", "wasm-opt", "-O3", "cflags=z", "'", "@", "=", "é",
        ];
        let mut random = fastrand::Rng::with_seed(19);
        let mut accepted = 0;
        for _ in 0..3000 {
            let chosen: Vec<_> = (0..random.usize(1..5))
                .filter_map(|_| random.choice(words))
                .collect();
            let Ok(variant) = chosen.join(" ").parse::<Variant>() else {
                continue;
            };
            accepted += 1;
            let kept = format!("{:?}", (variant.base, variant.variables, variant.wasm_opt));
            for part in ["HEAD", "a.wasm", "-O3", "cflags=z", "é"] {
                assert_eq!(
                    kept.contains(part),
                    variant.name.contains(part),
                    "{chosen:?}"
                );
            }
        }
        assert!(accepted > 300);
    }
}
