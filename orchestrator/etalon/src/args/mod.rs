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
    BudgetArgs, RoundArgs, SamplingArgs, distinct_events, parse_measure, parse_seconds, workload,
};

/// All the options of `T`, for a rule that holds for each of them.
pub(crate) fn group_of<T: clap::Args>(name: &'static str) -> clap::ArgGroup {
    let command = T::augment_args(clap::Command::new(name));
    let ids = command
        .get_arguments()
        .map(|option| option.get_id().clone());
    clap::ArgGroup::new(name).multiple(true).args(ids)
}

/// This process's command line, as a report may publish it: with no secret of an address or a guest.
pub(crate) fn command_line() -> String {
    let mut words = vec!["etalon".to_owned()];
    for word in std::env::args_os().skip(1) {
        let mut word = etalon_support::redacted(&word.to_string_lossy());
        let variable = match word.strip_prefix("--guest-env=") {
            None if words.last().is_some_and(|last| last == "--guest-env") => Some(&*word),
            variable => variable,
        };
        if let Some((_, value)) = variable.and_then(|variable| variable.split_once('=')) {
            word.replace_range(word.len() - value.len().., "...");
        }
        words.push(word);
    }
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}
