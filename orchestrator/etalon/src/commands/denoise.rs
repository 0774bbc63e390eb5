use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode};

use etalon_measure::{Machine, Tuner};
use etalon_support::{Failure, Result, process_tree};
use etalon_workspace::Context;
use rustix::process::{Pid, Signal, setpriority_process};
use signal_hook::consts::{SIGCHLD, SIGQUIT};
use signal_hook::iterator::Signals;

use crate::signals;

const HIGHEST_PRIORITY: i32 = -20;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to run on the tuned host [default: only restore what a killed `denoise` left]
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode> {
    let machine = Machine::this()?;
    // From here on no signal ends this process before it has restored the settings.
    let caught = signals::stopping().into_iter().chain([SIGCHLD, SIGQUIT]);
    let mut signals = Signals::new(caught).map_err(signals::cannot_catch)?;
    context.interrupt.check()?;
    let tuner = Tuner::open(&machine, &context.workspace.settings.data_dir)?;
    if let count @ 1.. = tuner.restore()? {
        context.note(format_args!(
            "restored {count} settings that an earlier `etalon denoise` left"
        ));
    }
    let Some((program, arguments)) = args.command.split_first() else {
        return Ok(ExitCode::SUCCESS);
    };
    let outcome = tuner.tune().and_then(|changed| {
        match changed {
            Some(changed) => context.note(format_args!(
                "changed {changed} settings of the governor and boost"
            )),
            None => context.warn(
                "this host has no governor or boost to set, as is usual in a virtual machine",
            ),
        }
        if let Err(error) = setpriority_process(None, HIGHEST_PRIORITY) {
            context.warn(format_args!(
                "cannot raise the priority: {error}; run `etalon denoise` with sudo"
            ));
        }
        supervise(Command::new(program).args(arguments), &mut signals)
    });
    match (tuner.restore(), outcome) {
        (Ok(_), outcome) => outcome,
        (Err(failure), Ok(_)) => Err(failure.about("the host is still tuned")),
        (Err(failure), Err(first)) => {
            context.warn(failure.about("the host may still be tuned"));
            Err(first)
        }
    }
}

/// Passes signals on to the command and its children, and gives its exit code as a shell would.
fn supervise(command: &mut Command, signals: &mut Signals) -> Result<ExitCode> {
    let program = command.get_program().display().to_string();
    let lost = |error| {
        Failure::input(format!(
            "cannot run `{program}`: {error}; check the command after `--`"
        ))
    };
    let mut child = command.spawn().map_err(lost)?;
    loop {
        if let Some(status) = child.try_wait().map_err(lost)? {
            let code = status.code().or(status.signal().map(|number| 128 + number));
            return Ok(ExitCode::from(code.unwrap_or(1) as u8));
        }
        for signal in signals
            .wait()
            .filter(|&number| number != SIGCHLD)
            .filter_map(Signal::from_named_raw)
        {
            process_tree::forward(Pid::from_child(&child), signal);
        }
    }
}
