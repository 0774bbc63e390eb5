use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use etalon_history::{Database, Imported, Labels, Moment, Upload, view};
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

    /// The engine's git repository, whose history orders the commits; a path is remembered [default: etalon.yaml's]
    #[arg(long, value_name = "URL_OR_PATH")]
    repo: Option<String>,

    /// Send the files to this `etalon serve`, one at a time, with the token in ETALON_TOKEN
    #[arg(long, value_name = "URL", env = "ETALON_SERVER")]
    server: Option<String>,

    #[command(flatten)]
    printing: Printing,
}

pub(crate) fn run(context: &Context, mut args: Args) -> Result<ExitCode, Failure> {
    args.printing.check()?;
    check_apart(args.printing.destination.file.as_deref(), &args.files)?;
    let open = |address: &String| {
        let engine = args.engine.as_deref().unwrap_or("engine");
        Repository::open(context, engine, address, Path::new("."))
            .map_err(|failure| failure.about("--repo"))
    };
    let repository = args.repo.as_ref().map(open).transpose()?;
    // `HEAD` and branches move, so their commit is what is kept.
    if let (Some(repository), Some(revision)) = (&repository, &mut args.revision)
        && !revision
            .trim_start_matches(['v', 'r'])
            .starts_with(|c: char| c.is_ascii_digit())
        && let Some(commit) = repository.git(context).commit(revision)?
    {
        *revision = commit;
    }
    let imported = match &args.server {
        Some(address) => send(&args, address)?,
        None => {
            let mut database = tracking::open(context)?;
            let uploads = args
                .files
                .iter()
                .map(|file| Upload::read(file, &args.labels(file)));
            let imported = database.import(&tracking::actor(), uploads)?;
            order(context, &mut database, &imported, repository.as_ref())?;
            imported
        }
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

/// The results are safe by now, so a repository that fails is only warned of.
fn order(
    context: &Context,
    database: &mut Database,
    imported: &[Imported],
    given: Option<&Repository>,
) -> Result<(), Failure> {
    let ids = Vec::from_iter(imported.iter().flat_map(|own| own.runs.iter().copied()));
    let runs = |database: &mut Database| {
        // A file may have been replaced by a later one of the same command.
        database.read(|db| {
            Ok(Vec::from_iter(
                ids.iter().filter_map(|id| view::run(db, *id).ok()),
            ))
        })
    };
    if let Some(repository) = given {
        let runs = runs(database)?;
        let engines = BTreeSet::from_iter(runs.iter().map(|run| &run.engine));
        for &engine in &engines {
            let commit = runs
                .iter()
                .find(|run| run.engine == *engine && is_commit(&run.revision));
            let is_here = commit
                .map(|run| repository.git(context).commit(&run.revision))
                .transpose()?
                .flatten()
                .is_some();
            if engines.len() == 1 || is_here {
                match repository.teach(context, database, engine) {
                    Ok(()) => repository.remember(database, engine)?,
                    Err(failure) => {
                        context.interrupt.check()?;
                        context.warn(format_args!("--repo orders nothing: {failure}"));
                    }
                }
            }
        }
    } else {
        tracking::learn_known(context, database)?;
    }
    let aside = runs(database)?.into_iter().filter(|run| run.aside);
    for (engine, revision) in BTreeSet::from_iter(aside.map(|run| (run.engine, run.revision)))
        .iter()
        .take(MOST_LISTED)
    {
        context.warn(format_args!(
            "{engine}@{} is kept, but is in no series, since it is not a commit of the branch that is followed; see `history.branches`",
            short_rev(revision)
        ));
    }
    Ok(())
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
