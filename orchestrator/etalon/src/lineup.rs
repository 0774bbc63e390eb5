//! The options that say which engines run, with which flags and under which names.

use etalon_build::Checksums;
use etalon_measure::Engine;
use etalon_workspace::Benchmark;

use crate::options::{BuildOptions, ReachOptions, SourceOptions};
use crate::prepare::{DEFAULT_ENGINE, Prepared, prepare};
use crate::{Context, Failure, labels};

/// The engines, and how to get them and the benchmarks.
#[derive(clap::Args)]
pub(crate) struct Staging {
    #[command(flatten)]
    pub(crate) lineup: Lineup,

    #[command(flatten)]
    build: BuildOptions,

    #[command(flatten)]
    reach: ReachOptions,

    #[command(flatten)]
    source: SourceOptions,
}

impl Staging {
    pub(crate) fn prepare(
        &self,
        context: &Context,
        benchmarks: (&[Benchmark], Checksums),
    ) -> Result<Prepared, Failure> {
        let mut prepared = self.undressed(context, benchmarks, &self.lineup.words()?)?;
        self.lineup.dress(context, &mut prepared.engines)?;
        Ok(prepared)
    }

    /// With the engines of these words, which have no flags or labels yet.
    pub(crate) fn undressed(
        &self,
        context: &Context,
        benchmarks: (&[Benchmark], Checksums),
        words: &[String],
    ) -> Result<Prepared, Failure> {
        self.build
            .with_session(context, self.reach.reach(), |session| {
                prepare(session, benchmarks, (words, &self.source.sourcing()))
            })
    }
}

#[derive(Default, clap::Args)]
pub(crate) struct Lineup {
    /// An engine: NAME, NAME@REV, `native`, or the path of a working tree or a library; repeat for more [default: wasmtime]
    #[arg(short, long = "engine", value_name = "ENGINE")]
    engines: Vec<String>,

    /// Flags, or a configuration's name, for the engine in the same position; several for one engine compare them
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    engine_flags: Vec<String>,

    /// What results call the engine in the same position
    #[arg(short, long = "name", value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    names: Vec<String>,
}

impl Lineup {
    pub(crate) fn of(engines: &[String]) -> Self {
        Self {
            engines: engines.to_vec(),
            ..Self::default()
        }
    }

    /// One word for each engine of the run.
    pub(crate) fn words(&self) -> Result<Vec<String>, Failure> {
        let variants = self.engine_flags.len().max(1);
        let words = match &self.engines[..] {
            [] => vec![DEFAULT_ENGINE.to_owned(); variants],
            [only] => vec![only.clone(); variants],
            several => several.to_vec(),
        };
        for (option, count) in [
            ("--engine-flags", self.engine_flags.len()),
            ("--name", self.names.len()),
        ] {
            if count > words.len() {
                return Err(Failure::input(format!(
                    "{option} is given {count} times for {} engines; give it at most once for each -e",
                    words.len()
                )));
            }
        }
        Ok(words)
    }

    /// Gives the engines their flags and labels. Labels keep a configuration's name.
    pub(crate) fn dress(&self, context: &Context, engines: &mut [Engine]) -> Result<(), Failure> {
        for (engine, flags) in engines.iter_mut().zip(&self.engine_flags) {
            let flags = Vec::from_iter(flags.split_whitespace()).join(" ");
            if engine.is_native() && !flags.is_empty() {
                return Err(Failure::input(format!(
                    "native code takes no flags, but has {flags:?}; flags pair with engines by position, so give it --engine-flags ''"
                )));
            }
            engine.identity.flags = Some(flags).filter(|flags| !flags.is_empty());
        }
        labels::tell_engines_apart(engines, &self.names);
        for Engine { identity, .. } in engines {
            if let Some(flags) = &mut identity.flags {
                *flags = context
                    .workspace
                    .expand_flags((&identity.name, DEFAULT_ENGINE), flags)?;
            }
        }
        Ok(())
    }
}
