use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use etalon_history::{Connection, Imported, Labels, Moment, Upload, view};
use etalon_model::{SCHEMA, is_commit, one_line, short_rev};
use etalon_server::Remote;
use etalon_workspace::IoContext;
use etalon_workspace::run_file::open_text;
use serde_json::json;

use crate::output::{Printing, check_apart, table};
use crate::tracking::{self, Repository};
use crate::{Context, Failure};

/// More files than this are only counted.
const MOST_LISTED: usize = 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run files, Sightglass's CSV or JSON, LNT's reports or hyperfine's JSON; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// The commit, version or number that was measured [default: the file's, else its date]
    #[arg(long, alias = "commit", value_name = "REV")]
    revision: Option<String>,

    /// The revision's date, for one that has no number and is in no repository [default: the run's, else the file's]
    #[arg(long, value_name = "DATE")]
    date: Option<Moment>,

    /// The machine that measured [default: the file's, else this one]
    #[arg(long, value_name = "NAME", env = "ETALON_MACHINE")]
    machine: Option<String>,

    /// What was measured [default: the file's]
    #[arg(short, long, value_name = "NAME")]
    engine: Option<String>,

    /// An event of which more is better, as LNT's `score` is; repeat for more
    #[arg(long, value_name = "EVENT")]
    higher_is_better: Vec<String>,

    /// Take that back
    #[arg(long, value_name = "EVENT")]
    lower_is_better: Vec<String>,

    /// The engine's git repository, whose history orders the commits; a path is remembered. With --server it only resolves --revision [default: etalon.yaml's]
    #[arg(long, value_name = "URL_OR_PATH")]
    repo: Option<String>,

    /// Send the files to this `etalon serve`, one at a time, with the token in ETALON_TOKEN
    #[arg(long, value_name = "URL", env = "ETALON_SERVER")]
    server: Option<String>,

    #[command(flatten)]
    printing: Printing,
}

pub(crate) fn run(context: &Context, mut args: Args) -> Result<ExitCode, Failure> {
    tracking::check_printing(context, &args.printing)?;
    check_apart(args.printing.destination.file.as_deref(), &args.files)?;
    let open = |address: &String| {
        let engine = args.engine.as_deref().unwrap_or("engine");
        Repository::open(context, engine, address, Path::new("."))
            .map_err(|failure| failure.about("--repo"))
    };
    let repository = args.repo.as_ref().map(open).transpose()?;
    let mut is_resolved = false;
    // `HEAD` and branches move, so their commit is what is kept.
    if let (Some(repository), Some(revision)) = (&repository, &mut args.revision)
        && let Some(commit) = repository.git(context).commit(revision)?
    {
        let is_version = revision
            .trim_start_matches(['v', 'r'])
            .starts_with(|c: char| c.is_ascii_digit());
        // A commit's id may begin with a digit too.
        is_resolved = !is_version || commit.starts_with(revision.as_str());
        if !is_version {
            *revision = commit;
        }
    }
    let imported = match &args.server {
        Some(_) if repository.is_some() && !is_resolved => {
            return Err(Failure::input(
                "with --server, --repo only finds the commit of a --revision such as HEAD; leave it out, and name the repository under `repositories` in the server's etalon.yaml",
            ));
        }
        Some(address) => send(&args, address)?,
        None => store(context, &args, repository.as_ref())?,
    };
    for warning in imported.iter().flat_map(|own| &own.warnings) {
        context.warn(warning);
    }
    args.printing.print(
        &text(&imported),
        &json!({"schema": SCHEMA, "files": imported}),
    )?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn labels(&self, file: &Path) -> Labels {
        let changed = file.metadata().and_then(|own| own.modified());
        Labels {
            machine: self.machine.clone(),
            engine: self.engine.clone(),
            revision: self.revision.clone(),
            date: self.date,
            higher_is_better: Some(self.higher_is_better.join(",")).filter(|own| !own.is_empty()),
            lower_is_better: Some(self.lower_is_better.join(",")).filter(|own| !own.is_empty()),
            name: Some(one_line(&file.to_string_lossy())),
            default_machine: Some(
                rustix::system::uname()
                    .nodename()
                    .to_string_lossy()
                    .into_owned(),
            ),
            default_date: Some(changed.map_or_else(|_| Moment::now(), Moment::from)),
        }
    }
}

fn send(args: &Args, address: &str) -> Result<Vec<Imported>, Failure> {
    let token = std::env::var("ETALON_TOKEN")
        .ok()
        .filter(|token| !token.trim().is_empty());
    let token = token.ok_or_else(|| Failure::input("--server needs a token in ETALON_TOKEN; `etalon token create`, on the server, makes one"))?;
    let remote = Remote::new(address, token.trim().to_owned())?;
    let one = |(index, file): (usize, &PathBuf)| {
        let mut bytes = Vec::new();
        let read = open_text(file).and_then(|mut text| text.read_to_end(&mut bytes).reading(file));
        read.and_then(|_| remote.import(&bytes, &args.labels(file)))
            .map_err(|failure| match index {
                0 => failure,
                _ => failure.about(format_args!("{index} of the files were imported, and then")),
            })
    };
    args.files.iter().enumerate().map(one).collect()
}

fn store(
    context: &Context,
    args: &Args,
    given: Option<&Repository>,
) -> Result<Vec<Imported>, Failure> {
    let mut database = tracking::open(context)?;
    let uploads = args
        .files
        .iter()
        .map(|file| Upload::read(file, &args.labels(file)));
    let imported = database.import_and_order(&tracking::actor(), uploads, |db, imported| {
        Ok(order(context, db, &runs(db, imported), given)?)
    })?;
    let runs = database.read(|db| Ok(runs(db, &imported)))?;
    let is_lacked =
        |run: &&view::Run| is_commit(&run.revision) && run.subject.is_none() && !run.aside;
    if let Some(run) = runs.iter().find(is_lacked).filter(|_| given.is_some()) {
        context.warn(format_args!(
            "--repo lacks {}@{}, and commits that it lacks go by their date until it has them; run `git fetch` there",
            run.engine,
            short_rev(&run.revision)
        ));
    }
    let aside: BTreeSet<_> = (runs.iter().filter(|run| run.aside))
        .map(|run| (&run.engine, &run.revision))
        .collect();
    for (engine, revision) in aside.into_iter().take(MOST_LISTED) {
        context.warn(format_args!(
            "{engine}@{} is kept, but is in no series, since it is not a commit of the branch that is followed; see `history.branches`",
            short_rev(revision)
        ));
    }
    Ok(imported)
}

/// A file may have been replaced by a later one of the same command, and then has no runs.
fn runs(db: &Connection, imported: &[Imported]) -> Vec<view::Run> {
    let ids = imported.iter().flat_map(|own| &own.runs);
    ids.filter_map(|id| view::run(db, *id).ok()).collect()
}

/// Each engine goes by the `given` repository if that is its own, and else by its known one.
fn order(
    context: &Context,
    db: &Connection,
    runs: &[view::Run],
    given: Option<&Repository>,
) -> Result<(), Failure> {
    let engines: BTreeSet<&String> = runs.iter().map(|run| &run.engine).collect();
    let mut is_used = false;
    for engine in &engines {
        match given {
            Some(repository) if engines.len() == 1 || holds(context, repository, engine, runs)? => {
                let taught = repository.teach(context, db, engine);
                taught.map_err(|failure| failure.about("--repo"))?;
                repository.remember(db, engine)?;
                is_used = true;
            }
            _ => tracking::learn_engine(context, db, engine)?,
        }
    }
    if given.is_some() && !engines.is_empty() && !is_used {
        return Err(Failure::input(format!(
            "--repo: it has no commit of any of the {} engines; leave it out, and name each one's under `repositories` in etalon.yaml",
            engines.len()
        )));
    }
    Ok(())
}

/// Whether the repository has a commit of this engine's runs.
fn holds(
    context: &Context,
    repository: &Repository,
    engine: &str,
    runs: &[view::Run],
) -> Result<bool, Failure> {
    let mut own = runs.iter().filter(|run| run.engine == engine);
    match own.find(|run| is_commit(&run.revision)) {
        Some(run) => Ok(repository.git(context).commit(&run.revision)?.is_some()),
        None => Ok(false),
    }
}

fn text(imported: &[Imported]) -> String {
    let lines = imported.iter().map(|own| {
        let runs = Vec::from_iter(own.runs.iter().map(i64::to_string)).join(", ");
        let points = if own.new {
            own.points.to_string()
        } else {
            "known".into()
        };
        [own.file.clone(), own.format.clone(), points, runs]
    });
    let listing = (imported.len() <= MOST_LISTED)
        .then(|| table(["FILE", "FORMAT", "POINTS", "RUNS"], lines, &[2]) + "\n");
    let new = imported.iter().filter(|own| own.new).count();
    format!(
        "{}Imported {} points from {new} of {} files{}.\n",
        listing.unwrap_or_default(),
        imported.iter().map(|own| own.points).sum::<i64>(),
        imported.len(),
        if new < imported.len() {
            "; the history had the rest already"
        } else {
            ""
        }
    )
}
