//! Gets pinned files into the cache, once, and checks each against its pin on every use.

use std::fs;
use std::path::{Path, PathBuf};

use etalon_model::Digest;
use etalon_support::{Failure, IoContext, Result, write_atomically};
use etalon_workspace::{CacheKind, Origin};
use itertools::Itertools;

use crate::Session;
use crate::pins::describe;

mod client;
mod requests;

pub(crate) use client::Request;
pub(crate) use requests::wheel;

/// The status of a script that reached a repository, and did not find the pinned commit there.
const NO_SUCH_COMMIT: i64 = 65;

/// Returns the cached file of each origin, in order. Progress is reported under `name`. A Debian
/// file without a date is looked for in the archive as it was on `date`.
pub(crate) fn fetch(
    session: &Session,
    name: &str,
    origins: &[Origin],
    date: &str,
) -> Result<Vec<PathBuf>> {
    let look = |origin| cached(session, origin);
    let found: Vec<_> = origins.iter().map(look).collect::<Result<_>>()?;
    if !found.contains(&None) {
        return Ok(found.into_iter().flatten().collect());
    }
    // Whoever held the lock may have fetched the very files that we lack.
    let _lock = session.cache()?.lock("downloads", || {
        session.step(name, "waiting for another download")
    })?;
    let mut missing = Vec::new();
    for (origin, found) in origins.iter().zip(&found).unique() {
        if found.is_none() && look(origin)?.is_none() {
            missing.push(origin);
        }
    }
    if !missing.is_empty() {
        session.step(name, &format!("downloading {} pinned files", missing.len()));
    }
    for (request, wanted) in requests::plan(&missing, date, &session.workspace.settings.platform) {
        let response = request.shown_as(name).run(session)?;
        // Every file that arrived is kept, even if another did not.
        let mut outcome = Ok(());
        for origin in wanted {
            outcome = outcome.and(keep(session, origin, &response));
        }
        outcome?;
    }
    let mut paths = Vec::new();
    for (origin, found) in origins.iter().zip(found) {
        let path = found.map_or_else(|| look(origin), |path| Ok(Some(path)))?;
        paths.push(path.ok_or_else(|| {
            Failure::environment(format!(
                "{} changed in the cache; check the disk",
                describe(origin)
            ))
        })?);
    }
    Ok(paths)
}

/// Downloads a file whose pin is only a placeholder into the cache, and gives its true digest.
pub(crate) fn digest_of(
    session: &Session,
    name: &str,
    origin: &Origin,
    placeholder: Digest,
) -> Result<Digest> {
    session.step(name, &format!("downloading {}", describe(origin)));
    let date = &session.base()?.image.lock.date;
    let mut requests = requests::plan(&[origin], date, &session.workspace.settings.platform);
    let (request, _) = requests.remove(0);
    let response = request.shown_as(name).run(session)?;
    let file = response.file(&placeholder.to_string());
    let file = file.ok_or_else(|| unavailable(origin, &response))?;
    let digest = Digest::of_file(&file).reading(&file)?;
    add_to_cache(session, origin, &file, digest)?;
    Ok(digest)
}

/// The cached tar of a commit. If there is none, `make` writes it at the path that it is given.
pub(crate) fn make_once(
    session: &Session,
    origin: &Origin,
    make: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    if let Some(path) = cached(session, origin)? {
        return Ok(path);
    }
    let scratch = session.cache()?.scratch()?;
    let file = scratch.path().join("tree");
    make(&file)?;
    let digest = Digest::of_file(&file).reading(&file)?;
    add_to_cache(session, origin, &file, digest)
}

enum Pin {
    Digest(Digest),
    /// Git checks a commit's tree as it arrives. A file of this name then holds the digest of its tar.
    DigestFile(String),
}

impl Pin {
    fn of(origin: &Origin) -> Self {
        match origin {
            Origin::Crate { sha256, .. }
            | Origin::Debian { sha256, .. }
            | Origin::Url { sha256, .. }
            | Origin::Wheel { sha256, .. } => Self::Digest(*sha256),
            Origin::Git { commit, .. } => Self::DigestFile(format!("git-{commit}")),
            Origin::GitCrates { source, packages } => {
                let listed = serde_json::json!([source, packages]).to_string();
                Self::DigestFile(format!("crates-{}", Digest::of(listed)))
            }
        }
    }
}

fn cached(session: &Session, origin: &Origin) -> Result<Option<PathBuf>> {
    session.workspace.interrupt.check()?;
    let cache = session.cache()?;
    let pin = match Pin::of(origin) {
        Pin::Digest(sha256) => Some(sha256),
        Pin::DigestFile(name) => fs::read_to_string(cache.claim(CacheKind::Downloads, &name)?)
            .ok()
            .and_then(|text| text.parse().ok()),
    };
    let Some(pin) = pin else { return Ok(None) };
    let path = cache.claim(CacheKind::Downloads, &pin.to_string())?;
    if !path.exists() {
        return Ok(None);
    }
    if Digest::of_file(&path).is_ok_and(|found| found == pin) {
        return Ok(Some(path));
    }
    session.warn(&format!(
        "the cached copy of {} is damaged; downloading it again",
        describe(origin)
    ));
    cache.discard(&path)?;
    Ok(None)
}

fn keep(session: &Session, origin: &Origin, response: &client::Response) -> Result<()> {
    let (file, pin) = match Pin::of(origin) {
        Pin::Digest(sha256) => (response.file(&sha256.to_string()), Some(sha256)),
        Pin::DigestFile(_) => (
            response.file("tree.tar").filter(|_| response.status == 0),
            None,
        ),
    };
    let Some(file) = file else {
        return Err(unavailable(origin, response));
    };
    let digest = Digest::of_file(&file).reading(&file)?;
    if let Some(pin) = pin.filter(|pin| *pin != digest) {
        return Err(Failure::check(format!(
            "{} has SHA-256 {digest}, but is pinned to {pin}; if you trust the new file, change the pin",
            describe(origin)
        )));
    }
    add_to_cache(session, origin, &file, digest).map(drop)
}

fn add_to_cache(
    session: &Session,
    origin: &Origin,
    file: &Path,
    digest: Digest,
) -> Result<PathBuf> {
    let cache = session.cache()?;
    let digest = digest.to_string();
    let path = cache.insert(file, CacheKind::Downloads, &digest)?;
    if let Pin::DigestFile(name) = Pin::of(origin) {
        write_atomically(&cache.claim(CacheKind::Downloads, &name)?, digest)?;
    }
    Ok(path)
}

fn unavailable(origin: &Origin, response: &client::Response) -> Failure {
    let what = describe(origin);
    let complaint = &response.complaint;
    if response.status == NO_SUCH_COMMIT {
        return Failure::check(format!(
            "{what} is not in that repository; check the pin{complaint}"
        ));
    }
    let next = match origin {
        Origin::Debian { file, .. } if file.as_str().ends_with(".deb") => {
            "set `debian_snapshot` to an archive that has it, or pin current packages with `etalon image lock`, or for a recipe's layer with `etalon source pin --update`"
        }
        _ => "check its address and the network",
    };
    Failure::environment(format!("cannot download {what}; {next}{complaint}"))
}
