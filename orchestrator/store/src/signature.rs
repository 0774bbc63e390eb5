use base64::prelude::{BASE64_STANDARD, Engine as _};
use minisign::SignatureBox;

const ED25519_BYTES: usize = 64;

/// The id of the key that a signature claims to be from, as minisign prints it.
///
/// Anyone can claim any id, so this is for messages only.
pub fn signer_id(signature: &str) -> Option<String> {
    Some(key_id(parse(signature)?.keynum()))
}

pub(crate) fn key_id(keynum: &[u8]) -> String {
    keynum.iter().rev().map(|b| format!("{b:02X}")).collect()
}

pub(crate) fn parse(signature: &str) -> Option<SignatureBox> {
    // The `minisign` crate panics on verifying a comment's signature that is too short.
    let of_comment = BASE64_STANDARD.decode(signature.lines().nth(3)?.trim());
    of_comment.ok().filter(|s| s.len() == ED25519_BYTES)?;
    SignatureBox::from_string(signature).ok()
}
