//! Accounts, and the tokens and sessions that stand for them. No secret is kept as it is.

use std::time::Duration;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use etalon_history::{Error, Moment, Result, Sql, check_text, record};
use etalon_model::Digest;
use etalon_support::Failure;
use rusqlite::{Connection, params};
use serde::Serialize;

pub(crate) const SESSION_LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);

record! {
    #[derive(Serialize)]
    pub struct Account {
        pub name: String,
        pub has_password: bool,
        pub created: Moment,
    }
}

record! {
    #[derive(Serialize)]
    pub struct Token {
        pub id: i64,
        pub account: String,
        pub label: String,
        pub created: Moment,
    }
}

/// A password's hash, as it is stored.
pub struct Password(String);

impl Password {
    pub fn new(text: &str) -> Result<Self> {
        if !(10..=1000).contains(&text.chars().count()) {
            return Err(Error::input(
                "a password has 10 to 1000 characters; choose another",
            ));
        }
        let hash = Argon2::default().hash_password(text.as_bytes());
        Ok(Self(hash.map_err(Failure::environment)?.to_string()))
    }
}

/// 256 random bits.
pub(crate) fn secret() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(Failure::environment)?;
    Ok(hex::encode(bytes))
}

fn digest(secret: &str) -> String {
    Digest::of(secret).to_string()
}

fn require_account(count: usize, name: &str) -> Result<()> {
    match count {
        0 => Err(Error::Missing(format!(
            "there is no account {name:?}; `etalon account add` makes one"
        ))),
        _ => Ok(()),
    }
}

/// An account with no password can only have tokens.
pub fn add(db: &Connection, name: &str, password: Option<&Password>) -> Result<()> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-@".contains(c);
    if !(1..=64).contains(&name.len())
        || !name.chars().all(is_plain)
        || name.eq_ignore_ascii_case("etalon")
    {
        return Err(Error::input(format!(
            "{name:.80?} cannot name an account; use 1 to 64 letters, digits and `._-@`, other than `etalon`"
        )));
    }
    let values = params![name, password.map(|password| &password.0), Moment::now()];
    match db.run("INSERT OR IGNORE INTO accounts VALUES (?, ?, ?)", values)? {
        0 => Err(Error::input(format!(
            "there is an account {name} already; `etalon account password` changes its password"
        ))),
        _ => Ok(()),
    }
}

/// Also ends the account's sessions.
pub fn set_password(db: &Connection, name: &str, password: &Password) -> Result<()> {
    db.run("DELETE FROM sessions WHERE account = ?", [name])?;
    let sql = "UPDATE accounts SET password = ? WHERE name = ?";
    require_account(db.run(sql, [&password.0, name])?, name)
}

/// Removes an account with its tokens and sessions. The logs keep its name.
pub fn remove(db: &Connection, name: &str) -> Result<()> {
    require_account(db.run("DELETE FROM accounts WHERE name = ?", [name])?, name)
}

pub fn list(db: &Connection) -> Result<Vec<Account>> {
    db.rows(
        "SELECT name, password NOT NULL AS has_password, created FROM accounts ORDER BY name",
        [],
    )
}

/// Gives the token, which cannot be shown again.
pub fn create_token(db: &Connection, account: &str, label: &str) -> Result<String> {
    check_text("the token's label", label, 100)?;
    let token = format!("etalon_{}", secret()?);
    let count = db.run(
        "INSERT INTO tokens (account, label, sha256, created) SELECT name, ?, ?, ? FROM accounts WHERE name = ?",
        params![label, digest(&token), Moment::now(), account],
    )?;
    require_account(count, account).map(|()| token)
}

/// Lists the tokens of one account, or of all.
pub fn tokens(db: &Connection, account: Option<&str>) -> Result<Vec<Token>> {
    db.rows(
        "SELECT * FROM tokens WHERE account = coalesce(?, account) ORDER BY id",
        [account],
    )
}

pub fn revoke_token(db: &Connection, id: i64, account: Option<&str>) -> Result<()> {
    let sql = "DELETE FROM tokens WHERE id = ? AND account = coalesce(?, account)";
    match db.run(sql, params![id, account])? {
        0 => Err(Error::Missing(format!(
            "there is no token {id}; see the list of tokens"
        ))),
        _ => Ok(()),
    }
}

pub(crate) fn of_token(db: &Connection, token: &str) -> Result<Option<String>> {
    db.value(
        "SELECT account FROM tokens WHERE sha256 = ?",
        [digest(token)],
    )
}

pub(crate) fn is_password(db: &Connection, name: &str, password: &str) -> Result<bool> {
    let stored: Option<String> = db.value(
        "SELECT password FROM accounts WHERE name = ? AND password NOT NULL",
        [name],
    )?;
    let argon2 = Argon2::default();
    let password = password.as_bytes();
    let hash = stored.and_then(|stored| PasswordHash::new(&stored).ok());
    Ok(match hash {
        Some(hash) => argon2.verify_password(password, &hash).is_ok(),
        // The same work, so that the time does not tell which names exist.
        None => std::hint::black_box(argon2.hash_password(password)).is_ok_and(|_| false),
    })
}

pub(crate) fn begin_session(db: &Connection, account: &str) -> Result<String> {
    let session = secret()?;
    db.run("DELETE FROM sessions WHERE expires < ?", [Moment::now()])?;
    db.run(
        "INSERT INTO sessions SELECT ?, name, ? FROM accounts WHERE name = ?",
        params![digest(&session), Moment::now() + SESSION_LIFETIME, account],
    )?;
    Ok(session)
}

pub(crate) fn of_session(db: &Connection, session: &str) -> Result<Option<String>> {
    db.value(
        "SELECT account FROM sessions WHERE sha256 = ? AND expires > ?",
        params![digest(session), Moment::now()],
    )
}

pub(crate) fn end_session(db: &Connection, session: &str) -> Result<()> {
    db.run("DELETE FROM sessions WHERE sha256 = ?", [digest(session)])
        .map(drop)
}
