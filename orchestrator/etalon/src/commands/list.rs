use etalon_model::WasmFeature;
use etalon_support::{Result, table};
use etalon_workspace::{Context, Kind, Language, ResolvedBenchmark, Target};
use itertools::Itertools;
use serde_json::json;

use crate::output::OutputArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only these benchmarks, by name, suite or glob
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,

    /// Only the benchmarks of this suite; repeat for more
    #[arg(long = "suite", value_name = "SUITE")]
    suites: Vec<String>,

    /// Only benchmarks in this language, such as c, rust or go; repeat for more
    #[arg(long = "lang", value_name = "LANGUAGE")]
    languages: Vec<Language>,

    /// Only benchmarks that need this Wasm feature, such as simd; repeat to need several
    #[arg(long = "feature", value_name = "FEATURE")]
    features: Vec<WasmFeature>,

    #[command(flatten)]
    output: OutputArgs,
}

impl Args {
    fn is_filtered(&self) -> bool {
        self.targets.len() + self.suites.len() + self.languages.len() + self.features.len() > 0
    }

    fn admits(&self, benchmark: &ResolvedBenchmark) -> bool {
        let recipe = benchmark.recipe().map(|target| &target.recipe);
        let language = recipe.and_then(|recipe| recipe.language);
        (self.languages.is_empty()
            || language.is_some_and(|language| self.languages.contains(&language)))
            && self
                .features
                .iter()
                .all(|wanted| recipe.is_some_and(|recipe| recipe.features.contains(wanted)))
    }
}

pub(crate) fn run(context: &Context, args: Args) -> Result<()> {
    args.output.check(&[])?;
    let workspace = &context.workspace;
    let mut benchmarks = workspace.select_with_suites(&args.targets, &args.suites)?;
    if benchmarks.is_empty() {
        let every = workspace.reachable(Kind::Benchmark)?.into_iter();
        benchmarks.extend(every.map(|target| ResolvedBenchmark::Recipe(Box::new(target), None)));
    }
    benchmarks.retain(|benchmark| args.admits(benchmark));
    let engines: Vec<_> = workspace
        .reachable(Kind::Engine)?
        .iter()
        .flat_map(Target::every_release)
        .collect();
    // One suite that cannot be read hides no other.
    let members = |name: String| {
        let chosen = workspace
            .suite(&name)
            .inspect_err(|failure| context.warn(failure));
        let names = chosen.map(|chosen| chosen.iter().map(ToString::to_string).collect_vec());
        (name, names.ok())
    };
    let suites: Vec<_> = workspace.suite_names()?.into_iter().map(members).collect();
    let configurations = workspace.configurations()?;
    let configurations = configurations.iter().flat_map(|(engine, named)| {
        named
            .iter()
            .map(move |(name, configuration)| (engine, name, configuration))
    });

    let describe = |name: String, target: Option<&Target>| {
        let recipe = target.map(|target| &target.recipe);
        json!({
            "name": name,
            "rev": recipe.map(|recipe| &recipe.release),
            "language": recipe.map(|recipe| recipe.language),
            "license": recipe.map(|recipe| &recipe.license),
            "description": recipe.map(|recipe| &recipe.description),
            "features": target.filter(|target| target.kind == Kind::Benchmark).map(|target| &target.recipe.features),
        })
    };
    let document = json!({
        "benchmarks": benchmarks.iter().map(|benchmark| describe(benchmark.to_string(), benchmark.recipe())).collect::<Vec<_>>(),
        "engines": engines.iter().map(|engine| describe(engine.name.clone(), Some(engine))).collect::<Vec<_>>(),
        "suites": suites.iter().map(|(name, members)| json!({"name": name, "benchmarks": members})).collect::<Vec<_>>(),
        "configurations": configurations.clone().map(|(engine, name, configuration)| {
            json!({"engine": engine, "name": name, "flags": configuration.flags, "description": configuration.description})
        }).collect::<Vec<_>>(),
    });

    let mut tables = vec![table(
        ["BENCHMARK", "LANGUAGE", "NEEDS", "DESCRIPTION"],
        benchmarks.iter().map(benchmark_row),
        &[],
    )];
    if !args.is_filtered() {
        let native = ["native", "Each benchmark, built for the host"].map(String::from);
        let engines = engines
            .iter()
            .map(|engine| [engine.to_string(), engine.recipe.description.clone()]);
        let suites = suites
            .into_iter()
            .map(|(name, members)| [name, abridged(members)]);
        let configurations = configurations.map(|(engine, name, configuration)| {
            [name, engine, &configuration.flags].map(String::clone)
        });
        tables.extend([
            table(["SUITE", "BENCHMARKS"], suites, &[]),
            table(["ENGINE", "DESCRIPTION"], engines.chain([native]), &[]),
            table(["CONFIGURATION", "ENGINE", "FLAGS"], configurations, &[]),
        ]);
    }
    args.output.print(&tables.join("\n"), &document)
}

fn benchmark_row(benchmark: &ResolvedBenchmark) -> [String; 4] {
    let name = benchmark.to_string();
    let Some(Target { recipe, .. }) = benchmark.recipe() else {
        return [name, "-".into(), String::new(), String::new()];
    };
    let language = match recipe.language {
        Some(Language::C) => "C",
        Some(Language::Cpp) => "C++",
        Some(Language::Rust) => "Rust",
        Some(Language::Go) => "Go",
        Some(Language::Ocaml) => "OCaml",
        Some(Language::Zig) => "Zig",
        None => "-",
    };
    let features = WasmFeature::list(&recipe.features);
    [name, language.into(), features, recipe.description.clone()]
}

fn abridged(names: Option<Vec<String>>) -> String {
    match names {
        Some(names) if names.len() > 8 => {
            format!("{} and {} more", names[..6].join(", "), names.len() - 6)
        }
        Some(names) => names.join(", "),
        None => "?".into(),
    }
}
