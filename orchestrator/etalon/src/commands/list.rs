use std::process::ExitCode;

use etalon_model::{SCHEMA, WasmFeature};
use etalon_workspace::{Benchmark, Kind, Language, Target};
use serde_json::json;

use crate::output::{Printing, columns};
use crate::{Context, Failure};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only these benchmarks, by name, suite or glob
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,

    /// Only the benchmarks of this suite; repeat for more
    #[arg(long = "suite", value_name = "SUITE")]
    suites: Vec<String>,

    /// Only benchmarks in this language: c, cpp or rust; repeat for more
    #[arg(long = "lang", alias = "language", value_name = "LANGUAGE")]
    languages: Vec<Language>,

    /// Only benchmarks that need this Wasm feature, such as simd; repeat to need several
    #[arg(long = "feature", value_name = "FEATURE")]
    features: Vec<WasmFeature>,

    #[command(flatten)]
    printing: Printing,
}

impl Args {
    fn is_filtered(&self) -> bool {
        self.targets.len() + self.suites.len() + self.languages.len() + self.features.len() > 0
    }

    fn admits(&self, benchmark: &Benchmark) -> bool {
        let recipe = benchmark.recipe().map(|target| &target.recipe);
        let language = recipe.and_then(|recipe| recipe.language);
        (self.languages.is_empty() || language.is_some_and(|own| self.languages.contains(&own)))
            && self
                .features
                .iter()
                .all(|wanted| recipe.is_some_and(|recipe| recipe.features.contains(wanted)))
    }
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    args.printing.check()?;
    let workspace = &context.workspace;
    let mut benchmarks = workspace.select_with_suites(&args.targets, &args.suites)?;
    if benchmarks.is_empty() {
        let every = workspace.reachable(Kind::Benchmark)?.into_iter();
        benchmarks.extend(every.map(|target| Benchmark::Recipe(Box::new(target), None)));
    }
    benchmarks.retain(|benchmark| args.admits(benchmark));
    let engines = Vec::from_iter(
        workspace
            .reachable(Kind::Engine)?
            .iter()
            .flat_map(Target::every_release),
    );
    // One suite that cannot be read hides no other.
    let members = |name: String| {
        let chosen = workspace
            .suite(&name)
            .inspect_err(|failure| context.warn(failure))
            .ok();
        (
            name,
            chosen.map(|chosen| Vec::from_iter(chosen.iter().map(Benchmark::to_string))),
        )
    };
    let suites = Vec::from_iter(workspace.suite_names()?.into_iter().map(members));
    let configurations = workspace.configurations()?;
    let configurations = configurations
        .iter()
        .flat_map(|(engine, named)| named.iter().map(move |(name, own)| (engine, name, own)));

    let describe = |name: String, target: Option<&Target>| {
        let recipe = target.map(|target| &target.recipe);
        json!({
            "name": name,
            "rev": recipe.map(|own| &own.release),
            "language": recipe.map(|own| own.language),
            "license": recipe.map(|own| &own.license),
            "description": recipe.map(|own| &own.description),
            "features": target.filter(|own| own.kind == Kind::Benchmark).map(|own| &own.recipe.features),
        })
    };
    let document = json!({
        "schema": SCHEMA,
        "benchmarks": Vec::from_iter(benchmarks.iter().map(|own| describe(own.to_string(), own.recipe()))),
        "engines": Vec::from_iter(engines.iter().map(|own| describe(own.name.clone(), Some(own)))),
        "suites": Vec::from_iter(suites.iter().map(|(name, members)| json!({"name": name, "benchmarks": members}))),
        "configurations": Vec::from_iter(configurations.clone().map(|(engine, name, own)| {
            json!({"engine": engine, "name": name, "flags": own.flags, "description": own.description})
        })),
    });

    let mut tables = vec![table(
        ["BENCHMARK", "LANGUAGE", "NEEDS", "DESCRIPTION"],
        benchmarks.iter().map(benchmark_row),
    )];
    if !args.is_filtered() {
        let native = ["native", "Each benchmark, built for the host"].map(String::from);
        let engines = engines
            .iter()
            .map(|own| [own.to_string(), own.recipe.description.clone()]);
        let suites = suites.into_iter().map(|(name, members)| {
            [
                name,
                members.map_or("?".into(), |members| abridged(&members)),
            ]
        });
        let configurations =
            configurations.map(|(engine, name, own)| [name, engine, &own.flags].map(String::clone));
        tables.extend([
            table(["SUITE", "BENCHMARKS"], suites),
            table(["ENGINE", "DESCRIPTION"], engines.chain([native])),
            table(["CONFIGURATION", "ENGINE", "FLAGS"], configurations),
        ]);
    }
    args.printing.print(&tables.join("\n"), &document)?;
    Ok(ExitCode::SUCCESS)
}

fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    columns(
        &Vec::from_iter([headings.map(String::from)].into_iter().chain(rows)),
        &[],
    )
}

fn benchmark_row(benchmark: &Benchmark) -> [String; 4] {
    let recipe = benchmark.recipe().map(|target| &target.recipe);
    let language = match recipe.and_then(|recipe| recipe.language) {
        Some(Language::C) => "C",
        Some(Language::Cpp) => "C++",
        Some(Language::Rust) => "Rust",
        None => "-",
    };
    [
        benchmark.to_string(),
        language.into(),
        recipe
            .map(|recipe| WasmFeature::list(&recipe.features))
            .unwrap_or_default(),
        recipe
            .map(|recipe| recipe.description.clone())
            .unwrap_or_default(),
    ]
}

fn abridged(names: &[String]) -> String {
    const SHOWN: usize = 8;
    match names.len() > SHOWN {
        true => format!(
            "{} and {} more",
            names[..SHOWN - 2].join(", "),
            names.len() - (SHOWN - 2)
        ),
        false => names.join(", "),
    }
}
