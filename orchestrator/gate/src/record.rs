//! Adds a run's metrics to a commit's note.

use std::collections::BTreeSet;
use std::path::PathBuf;

use etalon_model::{EngineIdentity, Event, check_events};
use etalon_support::{Failure, Result, short_rev};
use serde::Serialize;

use crate::Repository;
use crate::run_medians::{RunMedians, is_usual_event};

pub struct RecordRequest {
    pub run_file: PathBuf,
    /// The commit that was measured, if the user vouches for it. Otherwise it is HEAD.
    pub revision: Option<String>,
    pub env: String,
    /// Labels of the run's engines. With none, those that were built from the commit are recorded.
    pub engines: Vec<String>,
    /// Names of events, or `all`. With none, the usual ones are recorded.
    pub events: Vec<String>,
}

#[derive(Serialize)]
pub struct Recorded {
    pub commit: String,
    pub env: String,
    #[serde(rename = "ref")]
    pub reference: String,
    pub metrics: usize,
}

pub fn record(repository: &Repository, request: &RecordRequest) -> Result<Recorded> {
    let context = repository.context;
    let commit = repository.commit("--revision", request.revision.as_deref().unwrap_or("HEAD"))?;
    let medians = RunMedians::read(&request.run_file)?;
    let header = &medians.header;
    header
        .check_no_variants()
        .map_err(|failure| failure.about(request.run_file.display()))?;
    check_events(&request.events, &header.events)?;
    let engines = choose_engines(&header.engines, &request.engines, &commit)?;
    for engine in &engines {
        match mismatch(repository, engine, &commit)? {
            Some(mismatch) if request.revision.is_some() => context.warn(mismatch),
            Some(mismatch) => {
                return Err(Failure::input(format!(
                    "{mismatch}; name the commit with --revision to record it even so"
                )));
            }
            None => {}
        }
    }
    let is_wanted = |event: &Event| match &request.events[..] {
        [] => is_usual_event(&header.settings, event),
        names => names
            .iter()
            .any(|name| name == "all" || name == event.name()),
    };
    let (lines, count) = medians.note(&request.env, &engines, is_wanted);
    for gap in &medians.gaps {
        context.warn(gap);
    }
    if count == 0 {
        return Err(Failure::input(format!(
            "{} holds no measurement to record; give a run that finished a round",
            request.run_file.display()
        )));
    }
    repository.notes.append(&commit, &lines)?;
    Ok(Recorded {
        commit,
        env: request.env.clone(),
        reference: repository.notes.reference().to_owned(),
        metrics: count,
    })
}

/// A note is of one library, with any number of flags.
fn choose_engines<'a>(
    all: &'a [EngineIdentity],
    named: &[String],
    commit: &str,
) -> Result<Vec<&'a EngineIdentity>> {
    let labels: Vec<_> = all.iter().map(|engine| &engine.label).collect();
    if let Some(stray) = named.iter().find(|name| !labels.contains(name)) {
        return Err(Failure::input(format!(
            "-e {stray}: the run has no such engine; choose among {labels:?}"
        )));
    }
    let is_chosen = |engine: &&EngineIdentity| match named {
        [] => engine
            .lineage
            .as_ref()
            .is_some_and(|lineage| lineage.commit.as_deref() == Some(commit) && !lineage.dirty),
        _ => named.contains(&engine.label),
    };
    let mut chosen: Vec<_> = all.iter().filter(is_chosen).collect();
    if chosen.is_empty() {
        chosen.extend(all);
    }
    let libraries: BTreeSet<_> = chosen.iter().map(|engine| engine.sha256).collect();
    let ways: BTreeSet<_> = chosen.iter().map(|engine| &engine.flags).collect();
    if libraries.len() > 1 && (named.is_empty() || ways.len() < chosen.len()) {
        return Err(Failure::input(format!(
            "the run has several engines, and their numbers would be mixed; say with -e which of {labels:?} is {}",
            short_rev(commit)
        )));
    }
    Ok(chosen)
}

/// Why the engine may not be this commit's. One from another repository, or by path, cannot tell.
fn mismatch(
    repository: &Repository,
    engine: &EngineIdentity,
    commit: &str,
) -> Result<Option<String>> {
    let Some((lineage, built_from)) = engine
        .lineage
        .as_ref()
        .and_then(|lineage| Some((lineage, lineage.commit.as_deref()?)))
    else {
        return Ok(None);
    };
    let label = &engine.label;
    Ok(match repository.git.commit(built_from)? {
        Some(built_from) if built_from != commit => Some(format!(
            "{label} was built from {}, and not from {}",
            short_rev(&built_from),
            short_rev(commit)
        )),
        Some(_) if lineage.dirty => Some(format!(
            "{label} was built with changes that {} lacks",
            short_rev(commit)
        )),
        _ => None,
    })
}
