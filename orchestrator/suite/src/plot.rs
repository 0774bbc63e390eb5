//! The benchmarks on their first two principal components, as SVG.

use minijinja::{AutoEscape, Environment, context};

use crate::choice::Choice;

/// The left, top, right and bottom of the area that holds the points.
const AREA: [f64; 4] = [70.0, 70.0, 800.0, 590.0];
const LINE: f64 = 13.0;
const LETTER: f64 = 6.6;
/// Okabe and Ito's colours, which most colour-blind readers can tell apart.
const COLOURS: [&str; 7] = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000",
];

impl Choice {
    pub(crate) fn plot(&self) -> Result<String, String> {
        let [left, top, right, bottom] = AREA;
        let xs = self.scale(0, left, right);
        let ys = self.scale(1, bottom, top);
        let mut taken: Vec<_> = xs
            .iter()
            .zip(&ys)
            .map(|(x, y)| (x - 6.0, x + 6.0, *y))
            .collect();
        let points = self
            .benchmarks
            .iter()
            .zip(xs.iter().zip(&ys))
            .map(|(benchmark, (&x, &y))| {
                let from = x + 9.0;
                let to = x + 9.0 + LETTER * benchmark.name.chars().count() as f64;
                // The label goes on the nearest line that is free.
                let mut lines = (0..40)
                    .map(|step| y + f64::from((step + 1) / 2 * (step % 2 * 2 - 1)) * LINE / 2.0);
                let is_free = |line: &f64| {
                    taken
                        .iter()
                        .all(|(a, b, at)| to < *a || *b < from || (line - at).abs() >= LINE - 1.0)
                };
                let line = lines.find(is_free).unwrap_or(y);
                taken.push((from, to, line));
                context! {
                    name => benchmark.name.replace(char::is_control, " "),
                    x => x.round(), y => y.round(), line => line.round(),
                    colour => COLOURS[benchmark.cluster % COLOURS.len()],
                    is_chosen => self.clusters[benchmark.cluster].representative == benchmark.name,
                }
            });
        let values = context! {
            points => points.collect::<Vec<_>>(),
            across => self.axis(0),
            up => self.axis(1),
            count => self.clusters.len(),
        };
        let mut templates = Environment::new();
        templates.set_auto_escape_callback(|_| AutoEscape::Html);
        let svg = templates.render_str(include_str!("plot.svg"), values);
        svg.map(|text| text + "\n")
            .map_err(|error| error.to_string())
    }

    /// Each benchmark's place along one component.
    fn scale(&self, component: usize, from: f64, to: f64) -> Vec<f64> {
        let scores = self
            .benchmarks
            .iter()
            .map(|benchmark| benchmark.scores.get(component).copied().unwrap_or(0.0));
        let (low, high) = scores
            .clone()
            .fold((-0.5_f64, 0.5_f64), |(low, high), score| {
                (low.min(score), high.max(score))
            });
        scores
            .map(|score| from + (to - from) * (score - low) / (high - low))
            .collect()
    }

    /// A component's share of the variance, and its heaviest traits.
    pub(crate) fn axis(&self, component: usize) -> String {
        let Some(found) = self.components.get(component) else {
            return String::new();
        };
        let heaviest = found.loadings.iter().take(3).map(|(name, weight)| {
            let direction = if *weight < 0.0 { "less" } else { "more" };
            format!("{direction} {}", name.replace(char::is_control, " "))
        });
        let percent = 100.0 * self.variance_explained[component];
        format!(
            "Component {}, {percent:.0}% of the variance: {}",
            component + 1,
            heaviest.collect::<Vec<_>>().join(", ")
        )
    }
}
