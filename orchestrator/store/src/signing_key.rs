use std::fmt;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use etalon_support::{Failure, IoContext, Result};
use minisign::{KeyPair, PError, PublicKey, SecretKey};

use crate::key_file::{self, KeyText};
use crate::{TrustedKey, signature};

/// A minisign secret key. `Debug` shows only its id.
pub struct SigningKey {
    secret: SecretKey,
    public: PublicKey,
}

impl SigningKey {
    /// Writes `PATH` (mode 0600) and `PATH.pub`, and refuses to overwrite either.
    ///
    /// With no password, or an empty one, the key is unencrypted, as `minisign -G -W` writes it.
    pub fn generate(path: &Path, password: Option<&str>) -> Result<TrustedKey> {
        let pair = match password.filter(|password| !password.is_empty()) {
            Some(password) => KeyPair::generate_encrypted_keypair(Some(password.into())),
            None => KeyPair::generate_unencrypted_keypair(),
        };
        let KeyPair { pk, sk } = pair.map_err(no_randomness)?;
        let secret = sk.to_box(Some("minisign secret key"));
        let secret = secret.map_err(no_randomness)?.into_string();
        let public = pk.to_box().map_err(no_randomness)?.into_string();
        create(path, 0o600, &secret)?;
        create(&path.with_added_extension("pub"), 0o644, &public).inspect_err(|_| {
            let _ = fs::remove_file(path);
        })?;
        Ok(TrustedKey(pk))
    }

    /// Never prompts. A password is ignored if the key needs none.
    pub fn load(path: &Path, password: Option<&str>) -> Result<Self> {
        let text = match key_file::read(path) {
            Err(_) if key_file::may_be_secret(&path.to_string_lossy()) => {
                return Err(Failure::input(
                    "a key's text was given in place of its path; save it to a file and name that",
                ));
            }
            text => text.reading(path)?,
        };
        Self::from_text(&text, password)
            .map_err(|cause| Failure::input(cause).about(path.display()))
    }

    fn from_text(text: &str, password: Option<&str>) -> Result<Self, &'static str> {
        const DAMAGED: &str = "the secret key is damaged; restore it or generate another";
        let secret = match KeyText::parse(text) {
            KeyText::Secret { bytes, encrypted } if encrypted => decrypt(&bytes, password)?,
            // `minisign -W` leaves the checksum blank, which the crate's own reader refuses.
            KeyText::Secret { bytes, .. } => SecretKey::from_bytes(&bytes).or(Err(DAMAGED))?,
            KeyText::Public(_) => return Err("this is a public key; give the file without `.pub`"),
            KeyText::Other => return Err("this is not a minisign secret key; check the path"),
        };
        let public = PublicKey::from_secret_key(&secret).or(Err(DAMAGED))?;
        let key = Self { secret, public };
        // Signing checks the two halves against each other, and so stands in for the checksum.
        key.sign("").or(Err(DAMAGED))?;
        Ok(key)
    }

    pub fn public(&self) -> TrustedKey {
        TrustedKey(self.public.clone())
    }

    /// Gives the text of a `.minisig` file.
    pub fn sign(&self, statement: &str) -> Result<String> {
        let public = Some(&self.public);
        let data = statement.as_bytes();
        let comment = Some("signature from an Etalon key");
        let signature = minisign::sign(public, &self.secret, data, None, comment);
        Ok(signature.map_err(no_randomness)?.into_string())
    }
}

fn decrypt(bytes: &[u8], password: Option<&str>) -> Result<SecretKey, &'static str> {
    let open = |password: &str| {
        SecretKey::from_box(key_file::text(bytes).into(), Some(password.into())).ok()
    };
    match password {
        Some(password) => open(password)
            .ok_or("the password is wrong, or the key is damaged; check ETALON_KEY_PASSWORD"),
        None => Err("the key is encrypted; set ETALON_KEY_PASSWORD to its password"),
    }
}

fn create(path: &Path, mode: u32, text: &str) -> Result<()> {
    let mut options = File::options();
    let mut file = match options.write(true).create_new(true).mode(mode).open(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            return Err(Failure::input(format!(
                "{} exists, and a key is never overwritten; choose another path",
                path.display()
            )));
        }
        file => file.writing(path)?,
    };
    let written = file.write_all(text.as_bytes());
    let synced = written.and_then(|()| file.sync_all());
    synced.writing(path).inspect_err(|_| {
        let _ = fs::remove_file(path);
    })
}

/// With a sound key, the only thing that can fail is the system's random number generator.
fn no_randomness(error: PError) -> Failure {
    Failure::environment(format!(
        "minisign failed: {error}; check that the system provides random numbers"
    ))
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = signature::key_id(self.public.keynum());
        f.debug_tuple("SigningKey").field(&id).finish()
    }
}
