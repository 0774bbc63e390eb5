use std::process::ExitCode;

use etalon_model::SCHEMA;
use etalon_workspace::{Kind, Language, Target};
use serde_json::json;

use crate::output::{Printing, columns};
use crate::{Context, Failure};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    printing: Printing,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    let workspace = &context.workspace;
    let (benchmarks, engines) = (
        workspace.reachable(Kind::Benchmark)?,
        Vec::from_iter(
            workspace
                .reachable(Kind::Engine)?
                .iter()
                .flat_map(Target::every_release),
        ),
    );
    let suites = workspace.suite_names()?;
    let describe = |Target { name, recipe, .. }: &Target| {
        json!({"name": name, "rev": recipe.release, "language": recipe.language,
                   "license": recipe.license, "description": recipe.description})
    };
    let document = json!({
        "schema": SCHEMA,
        "benchmarks": Vec::from_iter(benchmarks.iter().map(describe)),
        "engines": Vec::from_iter(engines.iter().map(describe)),
        "suites": Vec::from_iter(suites.iter().map(|name| json!({"name": name}))),
    });
    let table = |heading: &str, targets: &[Target]| {
        let mut rows = vec![[heading, "LANGUAGE", "DESCRIPTION"].map(String::from)];
        rows.extend(targets.iter().map(|target| {
            let language = match target.recipe.language {
                Some(Language::C) => "C",
                Some(Language::Cpp) => "C++",
                Some(Language::Rust) => "Rust",
                None => "-",
            };
            [
                target.to_string(),
                language.into(),
                target.recipe.description.clone(),
            ]
        }));
        columns(&rows, &[])
    };
    let (benchmarks, engines) = (table("BENCHMARK", &benchmarks), table("ENGINE", &engines));
    let text = format!("{benchmarks}\n{engines}\nSUITE\n{}\n", suites.join("\n"));
    args.printing.print(&text, &document)?;
    Ok(ExitCode::SUCCESS)
}
