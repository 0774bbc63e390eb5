//! Gives each benchmark of a plan its builds, one for each variant.

use std::collections::HashSet;
use std::path::Path;

use etalon_builder::{Checksums, Session};
use etalon_measure::Benchmark;
use etalon_model::Digest;
use etalon_support::{Failure, Fault, IoContext, Result};
use etalon_workspace::{
    Base, BuiltFiles, Context, Kind, ResolvedBenchmark, Target, Variant, existing_file,
};

use crate::build::{Artifacts, recipe_targets};
use crate::{RunRequest, identify, labels, programs};

/// A benchmark that did not build, or not to its checksums.
pub struct BuildFailure {
    pub benchmark: String,
    pub variant: Option<String>,
    /// Whether its module built, and only its native program did not.
    pub is_native: bool,
    pub failure: Failure,
}

/// What one variant made of one recipe or path.
struct Modules {
    /// Each has one build.
    benchmarks: Result<Vec<Benchmark>>,
    native_failure: Option<Failure>,
}

/// Each variant's name, with what it made of each recipe or path.
type ByVariant = Vec<(Option<String>, Vec<Modules>)>;

pub(crate) struct BenchmarkBuilder<'a> {
    pub(crate) context: &'a Context,
    pub(crate) request: &'a RunRequest,
    pub(crate) resolved: &'a [ResolvedBenchmark],
    pub(crate) has_native: bool,
    pub(crate) artifacts: &'a mut Artifacts,
    /// The workspaces at commits, which hold expected output.
    pub(crate) commits: &'a mut Vec<Context>,
    pub(crate) scratch: &'a Path,
}

impl BenchmarkBuilder<'_> {
    /// The benchmarks that have a build, each with a name of its own, and the builds that failed.
    pub(crate) fn build(mut self) -> Result<(Vec<Benchmark>, Vec<BuildFailure>)> {
        let request = &self.request.benchmarks;
        let mut by_variant = Vec::new();
        if request.variants.is_empty() {
            let modules =
                self.build_recipes(self.context, &Variant::default(), request.checksums)?;
            by_variant.push((None, modules));
        }
        for variant in &request.variants {
            let about = |failure: Failure| failure.about(format!("variant {}", variant.name));
            by_variant.push((
                Some(variant.name.clone()),
                self.build_variant(variant).map_err(about)?,
            ));
        }
        let by_source = merge_builds(self.resolved.len(), &by_variant);
        let counts: Vec<_> = by_source.iter().map(Vec::len).collect();
        let mut benchmarks = by_source.concat();
        labels::tell_benchmarks_apart(&mut benchmarks);
        let failures = build_failures(self.resolved, &counts, &benchmarks, by_variant);
        Ok((benchmarks, failures))
    }

    fn build_variant(&mut self, variant: &Variant) -> Result<Vec<Modules>> {
        let commit = match &variant.base {
            Base::Commit(rev) => Some(self.context.at_commit(rev)?),
            _ => None,
        };
        let context = commit.as_ref().unwrap_or(self.context);
        let mut all = self.build_recipes(context, variant, Checksums::Ignore)?;
        self.commits.extend(commit);
        if let Base::File(path) = &variant.base {
            replace_module(&mut all, path)?;
        }
        if let Some(arguments) = &variant.wasm_opt {
            self.run_wasm_opt(&mut all, &variant.name, arguments)?;
        }
        Ok(all)
    }

    fn build_recipes(
        &mut self,
        context: &Context,
        variant: &Variant,
        checksums: Checksums,
    ) -> Result<Vec<Modules>> {
        let recipes = self
            .resolved
            .iter()
            .map(|benchmark| recipe_for(context, benchmark, variant));
        let recipes = recipes.collect::<Result<Vec<_>>>()?;
        let kept = |target: &Target| match &variant.base {
            Base::Built(builds) => builds.get(&target.id()).cloned(),
            _ => None,
        };
        let targets = recipes
            .iter()
            .flatten()
            .flat_map(|recipe| recipe_targets(recipe, self.has_native));
        let missing = targets
            .filter(|target| kept(target).is_none())
            .map(Into::into);
        let session = Session::new(context, &self.request.build);
        self.artifacts.add(&session, missing, checksums)?;
        let files = |target: &Target| match kept(target) {
            Some(files) => Ok(files),
            None => Ok(self.artifacts.get(&target.clone().into())?.built_files()),
        };
        let modules = |(benchmark, recipe): (&ResolvedBenchmark, &Option<Target>)| match (
            benchmark, recipe,
        ) {
            (ResolvedBenchmark::Module(path), _) => {
                Ok(Modules::of(Ok(vec![identify::module_by_path(path)?])))
            }
            (ResolvedBenchmark::Recipe(_, module), Some(recipe)) => {
                let native = recipe.native().filter(|_| self.has_native);
                Modules::of_recipe(
                    recipe,
                    module.as_deref(),
                    files(recipe),
                    native.as_ref().map(files),
                )
            }
            _ => Ok(Modules::of(Err(Failure::check(
                "that commit has no such benchmark; leave it out, or name a later commit",
            )))),
        };
        self.resolved.iter().zip(&recipes).map(modules).collect()
    }

    fn run_wasm_opt(
        &mut self,
        all: &mut [Modules],
        variant: &str,
        arguments: &[String],
    ) -> Result<()> {
        let mut steps = Vec::new();
        for (index, modules) in all.iter_mut().enumerate() {
            for (position, benchmark) in modules.benchmarks.iter_mut().flatten().enumerate() {
                let build = &mut benchmark.builds[0];
                programs::assemble(build, self.scratch)?;
                let (module, sha256) = build.runnable();
                let folder = self.scratch.join(format!("wasm-opt-{sha256}"));
                let mut target = self
                    .context
                    .workspace
                    .wasm_opt(module, arguments, &folder)?;
                target.variant = Some(format!("{}, {variant}", benchmark.name));
                steps.push((index, position, target));
            }
        }
        let session = Session::new(self.context, &self.request.build);
        let targets = steps.iter().map(|(_, _, target)| target.clone().into());
        self.artifacts.add(&session, targets, Checksums::Ignore)?;
        for (index, position, target) in steps {
            let benchmarks = &mut all[index].benchmarks;
            match (self.artifacts.get(&target.into()), &mut *benchmarks) {
                (Err(failure), _) if failure.fault != Fault::Check => {
                    return Err(failure.about("wasm-opt"));
                }
                (Err(failure), _) => *benchmarks = Err(failure.about("wasm-opt")),
                (Ok(artifact), Ok(benchmarks)) => {
                    let output = &artifact.files[0];
                    let path = artifact.folder().join(output.path.as_path());
                    benchmarks[position].builds[0].replace_module(path, output.sha256);
                }
                (Ok(_), Err(_)) => {}
            }
        }
        Ok(())
    }
}

/// The recipe as the variant has it. A path has none, and a commit may lack it.
fn recipe_for(
    context: &Context,
    benchmark: &ResolvedBenchmark,
    variant: &Variant,
) -> Result<Option<Target>> {
    let is_commit = matches!(variant.base, Base::Commit(_));
    let recipe = match benchmark.recipe() {
        Some(recipe) if is_commit => {
            let then = context.workspace.target(Kind::Benchmark, &recipe.name)?;
            // The catalogue's recipe of that name is not what the commit had.
            then.filter(|then| recipe.embedded || !then.embedded)
        }
        None if is_commit || !variant.variables.is_empty() => {
            return Err(Failure::input(format!(
                "{benchmark} has no recipe to build again; give it one with `etalon new`, or compare two files"
            )));
        }
        recipe => recipe.cloned(),
    };
    Ok(recipe.map(|recipe| Target {
        variant: (is_commit || !variant.variables.is_empty()).then(|| variant.name.clone()),
        variables: variant.variables.clone(),
        ..recipe
    }))
}

fn replace_module(all: &mut [Modules], path: &Path) -> Result<()> {
    let path = existing_file(path)?;
    let is_alone = all.len() == 1;
    match all
        .first_mut()
        .map(|modules| modules.benchmarks.as_deref_mut())
    {
        Some(Ok([benchmark])) if is_alone => {
            let sha256 = Digest::of_file(&path).reading(&path)?;
            benchmark.builds[0].replace_module(path, sha256);
            benchmark.builds[0].program = None;
            Ok(())
        }
        Some(Err(_)) if is_alone => Ok(()),
        _ => Err(Failure::input(
            "a file takes the place of one module, and the run has several; name one benchmark, or none",
        )),
    }
}

impl Modules {
    fn of(benchmarks: Result<Vec<Benchmark>>) -> Self {
        Self {
            benchmarks,
            native_failure: None,
        }
    }

    /// A fault of anything but the recipe ends the run.
    fn of_recipe(
        recipe: &Target,
        module: Option<&str>,
        built: Result<BuiltFiles>,
        native: Option<Result<BuiltFiles>>,
    ) -> Result<Self> {
        let native = native.transpose();
        let program = native.as_ref().ok().and_then(Option::as_ref);
        match (
            built.and_then(|built| identify::built_modules(recipe, module, &built, program)),
            native,
        ) {
            (Err(failure), _) | (_, Err(failure)) if failure.fault != Fault::Check => {
                Err(failure.about(recipe.id()))
            }
            (benchmarks, native) => Ok(Self {
                benchmarks,
                native_failure: native.err(),
            }),
        }
    }
}

/// Joins the variants' builds of each module, for each recipe or path. The first variant that has a
/// module says what it must print.
fn merge_builds(sources: usize, by_variant: &ByVariant) -> Vec<Vec<Benchmark>> {
    let mut merged: Vec<Vec<Benchmark>> = vec![Vec::new(); sources];
    for (variant, all) in by_variant {
        for (known, modules) in merged.iter_mut().zip(all) {
            for mut benchmark in modules.benchmarks.iter().flatten().cloned() {
                benchmark.builds[0].variant.clone_from(variant);
                match known.iter_mut().find(|known| known.name == benchmark.name) {
                    Some(known) => known.builds.extend(benchmark.builds),
                    None => known.push(benchmark),
                }
            }
        }
    }
    merged
}

/// `counts` says how many of the benchmarks each recipe or path gave.
fn build_failures(
    resolved: &[ResolvedBenchmark],
    counts: &[usize],
    benchmarks: &[Benchmark],
    by_variant: ByVariant,
) -> Vec<BuildFailure> {
    let mut failures = Vec::new();
    for (variant, all) in by_variant {
        let mut fail = |benchmark: &str, is_native, failure| {
            failures.push(BuildFailure {
                benchmark: benchmark.to_owned(),
                variant: variant.clone(),
                is_native,
                failure,
            });
        };
        let mut failed = HashSet::new();
        let mut rest = benchmarks;
        for ((source, &count), modules) in resolved.iter().zip(counts).zip(all) {
            let of_source = rest.split_off(..count).unwrap_or_default();
            if let Err(failure) = modules.benchmarks {
                let name = source
                    .recipe()
                    .map_or_else(|| source.to_string(), Target::id);
                // A recipe fails once, however many of its modules were named.
                if failed.insert(name.clone()) {
                    fail(&name, false, failure);
                }
                continue;
            }
            for benchmark in of_source {
                if benchmark
                    .builds
                    .iter()
                    .all(|build| build.variant != variant)
                {
                    let failure = Failure::check(
                        "this variant builds no such module; name the modules that all have",
                    );
                    fail(&benchmark.name, false, failure);
                } else if let Some(failure) = &modules.native_failure {
                    fail(&benchmark.name, true, failure.clone());
                }
            }
        }
    }
    failures
}
