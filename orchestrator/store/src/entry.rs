use etalon_model::Digest;
use etalon_support::{Failure, Fault, Result};
use serde::{Deserialize, Serialize};

use crate::signer_id;

/// A file in a store, named by its contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blob {
    pub sha256: Digest,
    pub bytes: u64,
}

/// What a store keeps under a key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// Opaque JSON of at most 8 MiB, kept byte for byte.
    pub statement: String,
    /// The texts of minisign's `.minisig` files. They cover the statement and nothing else.
    pub signatures: Vec<String>,
    pub blobs: Vec<Blob>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pushed {
    /// The key was free, or another statement was replaced.
    New,
    AlreadyThere,
}

#[derive(Debug, derive_more::From)]
pub enum PushError {
    /// The key holds another statement, and the caller did not ask to replace it.
    Conflict(Failure),
    #[from]
    Other(Failure),
}

impl From<PushError> for Failure {
    fn from(error: PushError) -> Self {
        let (PushError::Conflict(failure) | PushError::Other(failure)) = error;
        failure
    }
}

impl Entry {
    /// Decides what a key should hold once this entry is pushed over what was `found` there.
    pub(crate) fn merge_into(
        &self,
        found: Result<Option<Self>>,
        replace: bool,
    ) -> Result<Merged, PushError> {
        let found = match found {
            Err(failure) if replace && failure.fault == Fault::Check => None,
            found => found?,
        };
        let mut entry = self.clone();
        let (pushed, changed) = match found {
            Some(old) if old.statement == self.statement => {
                entry.signatures = merge(&old.signatures, &self.signatures);
                (Pushed::AlreadyThere, entry != old)
            }
            Some(_) if !replace => {
                return Err(PushError::Conflict(Failure::check(
                    "another statement is already under this key; find out why the two builds \
                     differ, and replace the entry only if it is the wrong one",
                )));
            }
            _ => (Pushed::New, true),
        };
        Ok(Merged {
            entry,
            pushed,
            changed,
        })
    }

    /// Whether `other` makes the same statement, with a signature from each of this entry's signers.
    pub(crate) fn is_within(&self, other: &Self) -> bool {
        let kept = |signature: &String| other.signatures.iter().any(|s| same_signer(signature, s));
        self.statement == other.statement && self.signatures.iter().all(kept)
    }
}

pub(crate) struct Merged {
    pub(crate) entry: Entry,
    pub(crate) pushed: Pushed,
    /// Whether the store's entry has to be written.
    pub(crate) changed: bool,
}

// Signing twice gives two texts. A signer's new one takes the old one's place, so that an entry
// which is pushed every night does not grow, and a damaged signature can be mended.
fn merge(old: &[String], new: &[String]) -> Vec<String> {
    let mut merged = old.to_vec();
    merged.retain(|old| new.contains(old) || !new.iter().any(|new| same_signer(old, new)));
    for signature in new {
        if !merged.contains(signature) {
            merged.push(signature.clone());
        }
    }
    merged
}

fn same_signer(a: &str, b: &str) -> bool {
    a == b || signer_id(a).is_some_and(|id| Some(id) == signer_id(b))
}
