//! Executes a plan, to the end of its run file.

use std::fs;
use std::path::Path;

use etalon_model::{Record, RunHeader, RunSettings, Warning};
use etalon_support::{IoContext, Result, read_json};
use etalon_workspace::Context;

use crate::{
    Executor, Plan, ProfileRequest, RunRequest, RunSession, close_run_file, shards, take_profiles,
};

/// What a run on this machine tells its caller, who may end it with an error.
pub enum RunEvent<'a> {
    /// The host and the engines have been checked, and nothing is written yet.
    Checked(&'a RunHeader),
    /// The run file is open. A resumed one holds its earlier rounds.
    Started(&'a Path),
    Recorded(&'a RunHeader, &'a Record),
}

/// Measures into `run_file`. Gives the warnings that it emitted, which a report need not repeat.
pub fn execute(
    context: &Context,
    plan: &Plan,
    run_file: &Path,
    on_event: &mut dyn FnMut(RunEvent) -> Result<()>,
) -> Result<Vec<Warning>> {
    if let Executor::Slurm { detach } = plan.request.executor {
        return shards::execute(context, plan, run_file, detach).map(|()| Vec::new());
    }
    let mut session = RunSession::open(context, plan)?;
    on_event(RunEvent::Checked(&session.header))?;
    let announced = session.announce()?;
    let mut writer = if plan.request.resume {
        session.resume_run_file(run_file)?
    } else {
        session.create_run_file(run_file)?
    };
    on_event(RunEvent::Started(run_file))?;
    let mut measured = session.measure(run_file, &mut |record| {
        writer.append(record)?;
        on_event(RunEvent::Recorded(&session.header, record))
    });
    if plan.request.profile && measured.is_ok() {
        let settings = RunSettings {
            processes: None,
            iterations_per_process: None,
            ..session.header.settings.clone()
        };
        let mut keep = |record| match record {
            // The measured rounds have recorded it already.
            Record::Failure(_) => Ok(()),
            record => writer.append(&record),
        };
        let Plan {
            benchmarks,
            engines,
            ..
        } = plan;
        measured = take_profiles(
            context,
            &settings,
            &ProfileRequest::default(),
            benchmarks,
            engines,
            &mut keep,
        );
    }
    let next = format!(
        "`etalon report {}` reads the finished rounds, and --resume adds to them",
        run_file.display()
    );
    close_run_file(writer, measured, &next).map(|()| announced)
}

/// Executes the request of a shard or of a pull request's job, and gives the text of its run file.
/// `labels` are for engines whose commits only the job could learn.
pub fn execute_request_file(context: &Context, path: &Path, labels: Vec<String>) -> Result<String> {
    let mut request: RunRequest = read_json(path)?;
    let scratch = context.scratch()?;
    let run_file = scratch.path().join("run.jsonl");
    if let Some(engines) = &mut request.engines {
        engines.labels.extend(labels);
    }
    let plan = Plan::resolve(context, request)?;
    execute(context, &plan, &run_file, &mut |_| Ok(()))?;
    fs::read_to_string(&run_file).reading(&run_file)
}
