use etalon_support::{Failure, Fault, Result};
use serde::{Deserialize, Serialize};

const LONGEST_PART: usize = 128;

/// The name of an entry. Each part holds 1 to 128 letters, digits and `._+-`.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, derive_more::Display,
)]
#[display("{}", self.parts().join("/"))]
pub struct Key {
    pub platform: String,
    pub kind: String,
    pub name: String,
    pub id: String,
}

impl Key {
    pub(crate) fn parts(&self) -> [&str; 4] {
        [&self.platform, &self.kind, &self.name, &self.id]
    }

    /// Reads what `Display` writes, as found in a store.
    pub(crate) fn listed(text: &str) -> Result<Self> {
        let parts: Vec<_> = text.split('/').collect();
        match parts[..] {
            [platform, kind, name, id] if parts.iter().all(|part| is_valid(part)) => Ok(Self {
                platform: platform.into(),
                kind: kind.into(),
                name: name.into(),
                id: id.into(),
            }),
            _ => Err(refusal(Fault::Check, text, "remove it from the store")),
        }
    }

    /// Checks a caller's key before it becomes a path, a URL or a tag.
    pub(crate) fn check(&self) -> Result<()> {
        if self.parts().into_iter().all(is_valid) {
            return Ok(());
        }
        let text = self.to_string();
        Err(refusal(Fault::Input, &text, "choose another name"))
    }
}

fn is_valid(part: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._+-".contains(&byte);
    !matches!(part, "" | "." | "..") && part.len() <= LONGEST_PART && part.bytes().all(allowed)
}

fn refusal(fault: Fault, text: &str, next: &str) -> Failure {
    let shown: String = text.escape_debug().take(200).collect();
    let message = format!(
        "`{shown}` is not a key, whose four parts each hold 1 to {LONGEST_PART} letters, digits \
         and `._+-`, and are not `.` or `..`; {next}"
    );
    Failure::new(fault, message)
}
