//! A report as one page, with no script and nothing to fetch.

use etalon_model::Phase;
use etalon_workspace::{Failure, Result};
use minijinja::{Environment, context};

use super::plots::{Intervals, Samples};
use super::{COMPARISON_HEADING, SUMMARY_HEADING, View, words};
use crate::document::Report;
use crate::hottest::Hottest;
use crate::nodes::Node;

/// Keeps the page of a huge report small enough to open.
const MOST_PLOTS: usize = 300;

impl Report {
    pub fn html(&self, view: &View) -> Result<String> {
        let threshold = self.threshold_percent.percent();
        let comparisons = self.comparison_tables(view).into_iter();
        let comparisons = comparisons
            .map(|table| context! { plot => Intervals::of(&table.lines, threshold), table });
        let engines = self
            .engines
            .iter()
            .map(|engine| context! { engine, described => engine.describe() });
        let mut samples = Vec::from_iter(self.sample_plots(view).take(MOST_PLOTS + 1));
        let is_cut = samples.drain(MOST_PLOTS.min(samples.len())..).count() > 0;
        let page = context! {
            engines => Vec::from_iter(engines),
            comparisons => Vec::from_iter(comparisons),
            summaries => self.summary_tables(view),
            comparison_heading => COMPARISON_HEADING,
            summary_heading => SUMMARY_HEADING,
            node_heading => Node::HEADING,
            nodes => Vec::from_iter(self.nodes.iter().map(Node::line)),
            profile_heading => Hottest::HEADING,
            profiles => Vec::from_iter(self.profiles.iter().map(|own| (own.title(), own.lines()))),
            footing => self.footing(),
            failures => Vec::from_iter(self.failure_texts()),
            warnings => self.folded_warnings(),
            samples,
            is_cut,
        };
        let mut environment = Environment::new();
        environment.set_trim_blocks(true);
        environment.set_lstrip_blocks(true);
        // The name's ending is what has every value escaped.
        environment
            .render_named_str("page.html", include_str!("page.html"), page)
            .map_err(Failure::input)
    }

    fn sample_plots<'a>(&'a self, view: &'a View) -> impl Iterator<Item = Samples> + 'a {
        let all = &self.observations;
        let columns = Vec::from_iter(
            self.engines
                .iter()
                .filter_map(|engine| all.engines.iter().position(|own| own == engine)),
        );
        let phases = || Phase::ALL.into_iter().filter(|phase| view.shows(*phase));
        let places = self.shown_events(view).into_iter().flat_map(move |event| {
            (0..all.benchmarks.len())
                .flat_map(move |row| phases().map(move |phase| (row, (phase, event.clone()))))
        });
        places.filter_map(move |(row, key)| {
            let series = |(engine, &column)| {
                Some((engine, all.cells.get(&(row, column))?.series.get(&key)?))
            };
            let title = format!(
                "{}, {} ({})",
                all.benchmarks[row],
                key.0,
                words::title(&key.1)
            );
            Samples::of(
                title,
                &key.1,
                &Vec::from_iter(columns.iter().enumerate().filter_map(series)),
            )
        })
    }
}
