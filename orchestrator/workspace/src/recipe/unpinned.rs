//! Writes hashes into a recipe's text, and leaves its comments and layout as they are.

use std::collections::BTreeMap;
use std::path::Path;

use etalon_model::Digest;
use etalon_support::{Failure, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::{Origin, Recipe, yaml};

/// Each source has exactly one of these keys.
const ORIGIN_KEYS: [&str; 4] = ["crate", "debian", "url", "git"];

/// A recipe in which each source that lacked a hash has a placeholder.
pub struct UnpinnedRecipe {
    pub text: String,
    /// Those sources, each with its placeholder.
    pub missing: Vec<(Origin, Digest)>,
}

impl UnpinnedRecipe {
    pub fn parse(path: &Path, written: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Outline {
            #[serde(default)]
            sources: Vec<BTreeMap<String, IgnoredAny>>,
        }
        let Outline { sources } = yaml::parse(path, written)?;
        let keys = origin_keys(written);
        let mut text = written.to_owned();
        let mut placeholders = Vec::new();
        // Going backward keeps the earlier offsets true.
        for (index, source) in sources.iter().enumerate().rev() {
            if source.contains_key("sha256") || source.contains_key("git") {
                continue;
            }
            let key = keys.get(index).filter(|_| keys.len() == sources.len());
            let key = key.ok_or_else(|| {
                Failure::input(
                    "its sources cannot be told apart in the text; give each one of `crate`, \
                     `debian`, `url` and `git`, with no quotes around the key",
                )
                .about(path.display())
            })?;
            let placeholder = Digest::of(format!("source {index}"));
            insert_hash(&mut text, *key, placeholder);
            placeholders.insert(0, (index, placeholder));
        }
        let recipe: Recipe = yaml::parse(path, &text)?;
        let missing = placeholders
            .into_iter()
            .map(|(index, placeholder)| (recipe.sources[index].origin.clone(), placeholder));
        Ok(Self {
            missing: missing.collect(),
            text,
        })
    }
}

/// Where the key that names each source's origin begins.
fn origin_keys(text: &str) -> Vec<usize> {
    let mut keys = Vec::new();
    let mut is_in_sources = false;
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        if line.starts_with(char::is_alphabetic) {
            is_in_sources = line.starts_with("sources");
        }
        let code = without_comment(line);
        for (start, _) in code.match_indices([' ', '{', ',']) {
            let rest = code[start + 1..].split_once(':');
            if is_in_sources && rest.is_some_and(|(key, _)| ORIGIN_KEYS.contains(&key.trim_end())) {
                keys.push(offset + start + 1);
            }
        }
        offset += line.len();
    }
    keys
}

fn without_comment(line: &str) -> &str {
    let start = if line.starts_with('#') {
        Some(0)
    } else {
        line.find(" #")
    };
    &line[..start.unwrap_or(line.len())]
}

/// Adds `sha256` to the mapping whose origin's key begins at `key`.
fn insert_hash(text: &mut String, key: usize, hash: Digest) {
    let before = text[..key]
        .lines()
        .map(without_comment)
        .flat_map(str::chars);
    let is_in_braces = before.rev().find(|c| ['{', '}'].contains(c)) == Some('{');
    if is_in_braces && let Some(end) = text[key..].find('}') {
        let entries = text[..key + end].trim_end_matches([' ', '\n', ',']);
        text.insert_str(entries.len(), &format!(", sha256: {hash}"));
        return;
    }
    let column = key - text[..key].rfind('\n').map_or(0, |end| end + 1);
    let indent = " ".repeat(column);
    // It goes after the origin, which may be folded, and after a version that follows it.
    let mut lines = text[key..].split('\n');
    let first = lines.next().unwrap_or_default();
    let belongs = |line: &&str| {
        let rest = line.strip_prefix(&indent);
        rest.is_some_and(|rest| rest.starts_with(' ') || rest.starts_with("version:"))
    };
    let further: usize = lines.take_while(belongs).map(|line| line.len() + 1).sum();
    let end = key + first.len() + further;
    text.insert_str(end, &format!("\n{indent}sha256: {hash}"));
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sources' lines, with `HASH` for each placeholder.
    fn pinned(sources: &str) -> Result<String> {
        let head = "description: a {b\nlicense: c}\nbuild: [d]\n";
        let mut recipe = UnpinnedRecipe::parse(Path::new("r.yaml"), &format!("{head}{sources}"))?;
        for (_, placeholder) in recipe.missing {
            recipe.text = recipe.text.replace(&placeholder.to_string(), "HASH");
        }
        Ok(recipe.text[head.len()..].to_owned())
    }

    #[test]
    fn any_mix_of_layouts_gets_its_hashes_and_keeps_the_rest() {
        let given = format!("  - {{url: 'https://a/b', sha256: {}}}\n", Digest::of(""));
        let layouts = [
            [
                "  - {crate: a, version: 1.0.0}\n",
                "  - {crate: a, version: 1.0.0, sha256: HASH}\n",
            ],
            [
                "  - { into: b, url: \"https://a/b\" } # url: c\n",
                "  - { into: b, url: \"https://a/b\", sha256: HASH } # url: c\n",
            ],
            [
                "  - crate: a # {\n    version: 1.0.0\n    into: b\n",
                "  - crate: a # {\n    version: 1.0.0\n    sha256: HASH\n    into: b\n",
            ],
            [
                "  - into: b\n    debian:\n      pool/a.tar\n",
                "  - into: b\n    debian:\n      pool/a.tar\n    sha256: HASH\n",
            ],
            [
                "# git: a\n\n  - url: https://a/b\n",
                "# git: a\n\n  - url: https://a/b\n    sha256: HASH\n",
            ],
            [&given, &given],
        ];
        let mut random = fastrand::Rng::with_seed(18);
        for _ in 0..200 {
            let chosen: Vec<_> = (0..random.usize(1..5))
                .map(|_| layouts[random.usize(..layouts.len())])
                .collect();
            let [before, after] = [0, 1].map(|side| {
                let items: String = chosen.iter().map(|layout| layout[side]).collect();
                format!("sources:\n{items}crate: e\n")
            });
            assert_eq!(pinned(&before).unwrap(), after);
            let cut = random.usize(..before.len());
            // A recipe that is cut short may be refused, but must not panic.
            let _ = pinned(&before[..cut]);
        }
    }

    #[test]
    fn a_source_that_cannot_be_found_in_the_text_is_refused() {
        let failure = pinned("sources: [{\"url\": \"https://a/b\"}]\n").unwrap_err();
        assert!(
            failure.message.contains("cannot be told apart"),
            "{failure}"
        );
    }
}
