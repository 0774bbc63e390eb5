//! Gets pinned files into the cache, once, and checks each against its pin on every use.

use std::fs;
use std::path::{Path, PathBuf};

use etalon_model::Digest;
use etalon_workspace::{Failure, IoContext, Origin, Result, Shelf, write_atomically};

use crate::Session;
use crate::inputs::{GitSource, without_credentials};

mod client;
mod requests;

pub(crate) use client::Request;

/// The status of a script that reached a repository, and did not find the pinned commit there.
const NO_SUCH_COMMIT: i64 = 65;

/// The cached file of each origin, in order. `name` is whom to report progress for, and `date` is
/// when Debian's archive held those of its files that give no date of their own.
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
    let _alone = session.cache()?.lock("downloads", || {
        session.step(name, "waiting for another download")
    })?;
    let mut missing = Vec::new();
    for (origin, found) in origins.iter().zip(&found) {
        if found.is_none() && !missing.contains(&origin) && look(origin)?.is_none() {
            missing.push(origin);
        }
    }
    session.step(name, &format!("downloading {} pinned files", missing.len()));
    for (request, wanted) in requests::plan(&missing, date) {
        let answer = request.run(session)?;
        let mut failures = Vec::new();
        for origin in wanted {
            failures.extend(keep(session, origin, &answer).err());
        }
        if let Some(first) = failures.into_iter().next() {
            return Err(first);
        }
    }
    let present = |(origin, found): (_, Option<_>)| match found {
        Some(path) => Ok(path),
        None => look(origin)?.ok_or_else(|| {
            Failure::environment(format!(
                "{} changed in the cache; check the disk",
                describe(origin)
            ))
        }),
    };
    origins.iter().zip(found).map(present).collect()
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
    shelve(
        session,
        origin,
        &file,
        Digest::of_file(&file).reading(&file)?,
    )
}

pub(crate) fn describe(origin: &Origin) -> String {
    match origin {
        Origin::Crate { name, version, .. } => format!("crate {name} {version}"),
        Origin::Debian { .. } => format!("Debian's {}", origin.file_name()),
        Origin::Url { url, .. } => without_credentials(url),
        Origin::Git { url, commit } => format!("commit {commit} of {}", without_credentials(url)),
        Origin::GitCrates { source, .. } => {
            let GitSource { url, commit, .. } = GitSource::of(source);
            format!(
                "the git dependency {} at {commit}",
                without_credentials(url)
            )
        }
    }
}

enum Pin {
    Digest(Digest),
    /// Git checks a commit's tree as it arrives. A file of this name then holds the digest of its tar.
    Note(String),
}

impl Pin {
    fn of(origin: &Origin) -> Self {
        match origin {
            Origin::Crate { sha256, .. }
            | Origin::Debian { sha256, .. }
            | Origin::Url { sha256, .. } => Self::Digest(*sha256),
            Origin::Git { commit, .. } => Self::Note(format!("git-{commit}")),
            Origin::GitCrates { source, packages } => {
                let listed = serde_json::json!([source, packages]).to_string();
                Self::Note(format!("crates-{}", Digest::of(listed)))
            }
        }
    }
}

fn cached(session: &Session, origin: &Origin) -> Result<Option<PathBuf>> {
    session.workspace.interrupt.check()?;
    let pin = match Pin::of(origin) {
        Pin::Digest(sha256) => Some(sha256),
        Pin::Note(name) => fs::read_to_string(session.cache()?.claim(Shelf::Downloads, &name)?)
            .ok()
            .and_then(|note| note.parse().ok()),
    };
    let Some(pin) = pin else { return Ok(None) };
    let path = session.cache()?.claim(Shelf::Downloads, &pin.to_string())?;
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
    session.cache()?.discard(&path)?;
    Ok(None)
}

fn keep(session: &Session, origin: &Origin, answer: &client::Answer) -> Result<()> {
    let (file, pin) = match Pin::of(origin) {
        Pin::Digest(sha256) => (answer.file(&sha256.to_string()), Some(sha256)),
        Pin::Note(_) => (answer.file("tree.tar").filter(|_| answer.status == 0), None),
    };
    let Some(file) = file else {
        return Err(unavailable(origin, answer));
    };
    let digest = Digest::of_file(&file).reading(&file)?;
    if let Some(pin) = pin.filter(|pin| *pin != digest) {
        return Err(Failure::check(format!(
            "{} has SHA-256 {digest}, but is pinned to {pin}; if you trust the new file, change the pin",
            describe(origin)
        )));
    }
    shelve(session, origin, &file, digest).map(drop)
}

fn shelve(session: &Session, origin: &Origin, file: &Path, digest: Digest) -> Result<PathBuf> {
    let (cache, digest) = (session.cache()?, digest.to_string());
    let path = cache.shelve(file, Shelf::Downloads, &digest)?;
    if let Pin::Note(name) = Pin::of(origin) {
        write_atomically(&cache.claim(Shelf::Downloads, &name)?, digest)?;
    }
    Ok(path)
}

fn unavailable(origin: &Origin, answer: &client::Answer) -> Failure {
    let what = describe(origin);
    let complaint = &answer.complaint;
    if answer.status == NO_SUCH_COMMIT {
        return Failure::check(format!(
            "{what} is not in that repository; check the pin{complaint}"
        ));
    }
    let next = match origin {
        Origin::Debian { file, .. } if file.as_str().ends_with(".deb") => {
            "set `debian_snapshot` to an archive that has it, or pin current packages with `etalon image lock`"
        }
        _ => "check its address and the network",
    };
    Failure::environment(format!("cannot download {what}; {next}{complaint}"))
}
