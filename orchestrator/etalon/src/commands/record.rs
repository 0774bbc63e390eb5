use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use etalon_investigate::gate::{Recording, is_usual_event};
use etalon_model::{EngineIdentity, Event, SCHEMA, short_rev};
use serde_json::json;

use super::notes::{Checkout, NotesOptions};
use crate::output::{Printing, check_apart};
use crate::presenting::check_events;
use crate::{Context, Failure};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A file that `etalon run` saved; `-` is standard input
    run_file: PathBuf,

    /// The commit that was measured [default: HEAD]
    #[arg(long, value_name = "REV")]
    commit: Option<String>,

    /// The machine or CI job; each is compared only with itself
    #[arg(long, value_name = "NAME", env = "ETALON_ENV", default_value = "local", value_parser = parse_env)]
    env: String,

    /// Which of the run's engines, by its label; repeat for more [default: those built from the commit]
    #[arg(short, long = "engine", value_name = "NAME")]
    engines: Vec<String>,

    /// Record this event, or `all`; repeat for more [default: what the run was to measure, and code size]
    #[arg(long = "event", value_name = "EVENT")]
    events: Vec<String>,

    /// Then merge with this remote's notes, and push
    #[arg(long, value_name = "REMOTE", num_args = 0..=1, default_missing_value = "origin")]
    push: Option<String>,

    #[command(flatten)]
    notes: NotesOptions,

    #[command(flatten)]
    printing: Printing,
}

pub(super) fn parse_env(text: &str) -> Result<String, &'static str> {
    match text.is_empty() || text.trim() != text || text.contains(char::is_control) {
        true => Err("give a name such as ci-x86, with no tab, line break or outer space"),
        false => Ok(text.to_owned()),
    }
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    args.printing.check()?;
    check_apart(
        args.printing.destination.file.as_deref(),
        std::slice::from_ref(&args.run_file),
    )?;
    let checkout = args.notes.open(context)?;
    let commit = checkout.commit("--commit", args.commit.as_deref().unwrap_or("HEAD"))?;
    let recording = Recording::read(&args.run_file)?;
    let header = &recording.header;
    check_events(&args.events, &header.events)?;
    let engines = choose(&header.engines, &args.engines, &commit)?;
    for doubt in engines
        .iter()
        .filter_map(|engine| doubt(&checkout, engine, &commit).transpose())
    {
        match args.commit {
            Some(_) => context.warn(doubt?),
            None => {
                return Err(Failure::input(format!(
                    "{}; name the commit with --commit to record it even so",
                    doubt?
                )));
            }
        }
    }
    let is_wanted = |event: &Event| match &args.events[..] {
        [] => is_usual_event(&header.settings, event),
        names => names
            .iter()
            .any(|name| name == "all" || name == event.name()),
    };
    let (lines, count) = recording.note(&args.env, &engines, is_wanted);
    recording.gaps.iter().for_each(|gap| context.warn(gap));
    if count == 0 {
        return Err(Failure::input(format!(
            "{} holds no measurement to record; give a run that finished a round",
            args.run_file.display()
        )));
    }
    checkout.notes.append(&commit, &lines)?;
    let (env, reference) = (&args.env, checkout.notes.reference());
    args.printing.print(
        &format!("Recorded {count} metrics of {env} on {}, in {reference}.\n", short_rev(&commit)),
        &json!({"schema": SCHEMA, "commit": commit, "env": env, "ref": reference, "metrics": count}),
    )?;
    args.push
        .map_or(Ok(()), |remote| checkout.push(context, &remote))?;
    Ok(ExitCode::SUCCESS)
}

/// A note is of one library, with any number of flags.
fn choose<'a>(
    all: &'a [EngineIdentity],
    named: &[String],
    commit: &str,
) -> Result<Vec<&'a EngineIdentity>, Failure> {
    let labels = Vec::from_iter(all.iter().map(|engine| &engine.label));
    if let Some(stray) = named.iter().find(|name| !labels.contains(name)) {
        return Err(Failure::input(format!(
            "-e {stray}: the run has no such engine; choose among {labels:?}"
        )));
    }
    let is_chosen = |engine: &&EngineIdentity| match named {
        [] => (engine.lineage.as_ref())
            .is_some_and(|own| own.commit.as_deref() == Some(commit) && !own.dirty),
        _ => named.contains(&engine.label),
    };
    let mut chosen = Vec::from_iter(all.iter().filter(is_chosen));
    if chosen.is_empty() {
        chosen.extend(all);
    }
    let libraries = BTreeSet::from_iter(chosen.iter().map(|engine| engine.sha256));
    let ways = BTreeSet::from_iter(chosen.iter().map(|engine| &engine.flags));
    if libraries.len() > 1 && (named.is_empty() || ways.len() < chosen.len()) {
        return Err(Failure::input(format!(
            "the run has several engines, and their numbers would be mixed; say with -e which of {labels:?} is {}",
            short_rev(commit)
        )));
    }
    Ok(chosen)
}

/// Why the engine may not be this commit's. One from another repository, or by path, cannot tell.
fn doubt(
    checkout: &Checkout,
    engine: &EngineIdentity,
    commit: &str,
) -> Result<Option<String>, Failure> {
    let Some((lineage, own)) = engine
        .lineage
        .as_ref()
        .and_then(|own| Some((own, own.commit.as_deref()?)))
    else {
        return Ok(None);
    };
    let label = &engine.label;
    Ok(match checkout.git.commit(own)? {
        Some(own) if own != commit => Some(format!(
            "{label} was built from {}, and not from {}",
            short_rev(&own),
            short_rev(commit)
        )),
        Some(_) if lineage.dirty => Some(format!(
            "{label} was built with changes that {} lacks",
            short_rev(commit)
        )),
        _ => None,
    })
}
