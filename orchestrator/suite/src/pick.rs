//! From a request to a suite file.

use etalon_runner::{Plan, RunRequest};
use etalon_support::{Failure, Result, one_line};
use etalon_workspace::Context;
use serde::Serialize;

use crate::choice::Choice;
use crate::traits;

#[derive(Serialize)]
pub struct PickedSuite {
    /// The labels of the engines that characterised the benchmarks.
    engines: Vec<String>,
    #[serde(flatten)]
    choice: Choice,
}

/// Chooses `count` of the request's benchmarks, and prefers those that take under `prefer_under` seconds.
pub fn pick(
    context: &Context,
    request: RunRequest,
    count: usize,
    prefer_under: f64,
) -> Result<PickedSuite> {
    let plan = Plan::resolve(context, request)?.complete()?;
    let total = plan.benchmarks.len();
    if count > total || total < 2 {
        return Err(Failure::input(format!(
            "cannot choose {count} of {total} benchmarks; give at least two, and no fewer than -k"
        )));
    }
    if plan.engines[0].is_native() {
        return Err(Failure::input(
            "the first engine counts Wasm instructions, so it cannot be native; put another before it",
        ));
    }

    let benchmarks = traits::measure(context, &plan)?;
    if benchmarks.len() < count {
        return Err(Failure::input(format!(
            "cannot choose {count}, since the first engine runs only {}; lower -k, or put another engine first",
            benchmarks.len()
        )));
    }
    let choice = Choice::of(benchmarks, count, prefer_under).ok_or_else(|| {
        Failure::input("nothing tells these benchmarks apart; take any of them, or give others")
    })?;
    let engines = plan
        .engines
        .iter()
        .map(|engine| engine.identity.label.clone())
        .collect();
    Ok(PickedSuite { engines, choice })
}

impl PickedSuite {
    /// The benchmarks on their first two principal components, as SVG.
    pub fn plot(&self) -> Result<String> {
        self.choice.plot().map_err(Failure::input)
    }

    /// A suite file, with the evidence in its comments.
    pub fn suite_file(&self) -> String {
        let Self { engines, choice } = self;
        let kept = choice.components.len();
        let mut lines = vec![
            format!(
                "# {} of {} benchmarks, chosen by `etalon suite pick` on {}.",
                choice.clusters.len(),
                choice.benchmarks.len(),
                engines.join(", ")
            ),
            format!(
                "# {kept} principal components explain {:.0}% of the variance, and the clusters {:.0}% of theirs.",
                100.0 * choice.variance_explained[..kept].iter().sum::<f64>(),
                100.0 * choice.variance_between_clusters
            ),
        ];
        lines.extend((0..kept.min(3)).map(|component| format!("# {}", choice.axis(component))));
        for cluster in &choice.clusters {
            let members = format!("# For {}", cluster.members.join(", "));
            lines.extend([String::new(), members, cluster.representative.clone()]);
        }
        lines.iter().map(|line| one_line(line) + "\n").collect()
    }
}
