use std::fmt;
use std::io::Cursor;
use std::path::Path;

use etalon_support::{Failure, Result};
use minisign::PublicKey;

use crate::key_file::{self, KeyText};
use crate::signature;

const WANTED: &str = "give the path of a minisign .pub file, or the line of base64 in it";

/// A minisign public key. `Display` gives its line of base64.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[display("{}", _0.to_base64())]
pub struct TrustedKey(pub(crate) PublicKey);

impl TrustedKey {
    /// Takes the line of base64, or the path of a `.pub` file relative to `base`.
    pub fn parse(text_or_path: &str, base: &Path) -> Result<Self> {
        if let Some(key) = Self::from_text(text_or_path, "the trusted key")? {
            return Ok(key);
        }
        let path = base.join(text_or_path);
        let name = path.display();
        match key_file::read(&path) {
            Ok(text) => Self::from_text(&text, &name)?
                .ok_or_else(|| Failure::input(format!("{name} is not a public key; {WANTED}"))),
            Err(_) if key_file::may_be_secret(text_or_path) => Err(Failure::input(format!(
                "a trusted key is malformed, and is not shown in case it is secret; {WANTED}"
            ))),
            Err(error) => Err(Failure::input(format!(
                "cannot read the trusted key {name}: {error}; {WANTED}"
            ))),
        }
    }

    fn from_text(text: &str, name: impl fmt::Display) -> Result<Option<Self>> {
        match KeyText::parse(text) {
            KeyText::Public(bytes) => Ok(PublicKey::from_bytes(&bytes).ok().map(Self)),
            KeyText::Secret { .. } => Err(Failure::input(format!(
                "{name} is a secret key, which must stay private; {WANTED}"
            ))),
            KeyText::Other => Ok(None),
        }
    }

    /// Whether `signature`, the text of a `.minisig` file, is this key's over these very bytes.
    pub fn has_signed(&self, statement: &str, signature: &str) -> bool {
        let quiet = true;
        let echo = false;
        let allow_legacy = true;
        signature::parse(signature).is_some_and(|signature| {
            let data = Cursor::new(statement);
            minisign::verify(&self.0, &signature, data, quiet, echo, allow_legacy).is_ok()
        })
    }
}
