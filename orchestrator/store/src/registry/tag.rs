//! Keys as tags, so that the tag list alone names nearly every entry.

use etalon_model::Digest;
use etalon_support::{Failure, Result};

use crate::Key;

const LONGEST: usize = 128;
const SPELLED: &str = "v1__";
const HASHED: &str = "v1-sha256-";

pub(super) enum TagKind {
    Key(Key),
    /// The key is too long for a tag, and only the manifest has it.
    Hashed,
    /// The repository holds something else too.
    Foreign,
}

pub(super) fn of(key: &Key) -> String {
    let text = key.to_string();
    let escaped = text.replace('_', "_u").replace('+', "_p");
    let tag = format!("{SPELLED}{}", escaped.replace('/', "__"));
    if tag.len() <= LONGEST {
        return tag;
    }
    format!("{HASHED}{}", Digest::of(text))
}

pub(super) fn kind(tag: &str) -> Result<TagKind> {
    let is_digest = |hex: &str| hex.parse::<Digest>().is_ok();
    if tag.strip_prefix(HASHED).is_some_and(is_digest) {
        return Ok(TagKind::Hashed);
    }
    let Some(spelled) = tag.strip_prefix(SPELLED) else {
        return Ok(TagKind::Foreign);
    };
    let text = spelled.replace("__", "/");
    key_under(tag, &text.replace("_p", "+").replace("_u", "_")).map(TagKind::Key)
}

/// Reads a key, which must be one that `entry` would look for under this tag.
pub(super) fn key_under(tag: &str, text: &str) -> Result<Key> {
    let key = Key::listed(text)?;
    if of(&key) == tag {
        return Ok(key);
    }
    Err(Failure::check(format!(
        "{key} is under the wrong tag, `{}`; delete that tag",
        tag.escape_debug()
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_that_look_like_escapes_survive_the_round_trip() {
        let parts = ["_", "+", "__", "_p", "_u", "u_", "p", "+_", "_+u", ".-"];
        for (a, b) in parts.iter().flat_map(|a| parts.map(|b| (a, b))) {
            let key = Key::listed(&format!("{a}/{b}/{b}/{a}")).unwrap();
            assert!(matches!(kind(&of(&key)), Ok(TagKind::Key(read)) if read == key));
        }
    }

    #[test]
    fn an_engine_with_the_longest_id_is_spelled_out() {
        let id = format!("{}-adapter-{}", "a".repeat(64), "b".repeat(12));
        let key = Key::listed(&format!("linux-amd64/engines/wasmtime/{id}")).unwrap();
        assert_eq!(
            of(&key),
            format!("v1__linux-amd64__engines__wasmtime__{id}")
        );
    }
}
