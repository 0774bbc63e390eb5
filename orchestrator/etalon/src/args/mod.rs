//! Groups of options that several commands share. Each turns itself into a part of a request.

mod building;
mod engines;
mod guests;
mod host;
mod sampling;

pub(crate) use building::{
    BuildArgs, ChecksumArgs, PolicyArgs, PushArgs, SelectionArgs, SourceArgs, StoreArgs,
};
pub(crate) use engines::{CommitArgs, EngineArgs};
pub(crate) use guests::{GuestArgs, VariantArgs};
pub(crate) use host::{ClusterArgs, ExecutorName, HostArgs};
pub(crate) use sampling::{
    BudgetArgs, RoundArgs, SamplingArgs, distinct_events, parse_measure, parse_seconds,
    parse_threshold, workload,
};

/// All the options of `T`, for a rule that holds for each of them.
pub(crate) fn group_of<T: clap::Args>(name: &'static str) -> clap::ArgGroup {
    let command = T::augment_args(clap::Command::new(name));
    let ids = command
        .get_arguments()
        .map(|option| option.get_id().clone());
    clap::ArgGroup::new(name).multiple(true).args(ids)
}

/// This process's command line, as a report may publish it.
pub(crate) fn command_line() -> String {
    let words = std::env::args_os().skip(1).map(|word| {
        let word = etalon_support::redacted(&word.to_string_lossy());
        shlex::try_quote(&word).unwrap_or_default().into_owned()
    });
    format!("etalon {}", words.collect::<Vec<_>>().join(" "))
}
