//! A report as one page, with nothing to fetch. Its only scripts are the flame graphs', each in a sandbox.

use etalon_model::{Host, Phase};
use etalon_support::{Failure, Result};
use itertools::{Itertools, chain, iproduct};
use jiff::Timestamp;
use minijinja::{Environment, HtmlEscape, Value, context};

use super::plots::{Intervals, Samples};
use super::rankings::RANKING_HEADING;
use super::scatter::Scatter;
use super::{COMPARISON_HEADING, SUMMARY_HEADING, View};
use crate::differences::DifferenceTables;
use crate::document::Report;
use crate::hottest::Hottest;
use crate::nodes::Node;
use crate::words;

/// Keeps the page of a huge report small enough to open.
const MOST_PLOTS: usize = 300;
/// How many functions of each difference have their machine code shown.
const LISTED_FUNCTIONS: usize = 2;
/// Each may be a megabyte.
const MOST_FLAME_GRAPHS: usize = 12;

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
        let mut samples: Vec<_> = self.sample_plots(view).take(MOST_PLOTS + 1).collect();
        let is_cut = samples.drain(MOST_PLOTS.min(samples.len())..).count() > 0;
        let page = context! {
            runs => self.run_facts(),
            flame_graphs => self.flame_graphs(),
            threshold,
            engines => engines.collect::<Vec<_>>(),
            rankings => self.ranking_tables(view),
            ranking_heading => RANKING_HEADING,
            scatter => Scatter::of(self),
            comparisons => comparisons.collect::<Vec<_>>(),
            summaries => self.summary_tables(view),
            comparison_heading => COMPARISON_HEADING,
            summary_heading => SUMMARY_HEADING,
            node_heading => Node::HEADING,
            nodes => self.nodes.iter().map(Node::line).collect::<Vec<_>>(),
            profile_heading => Hottest::HEADING,
            profiles => self.profiles.iter().map(|profile| (profile.title(), profile.lines())).collect::<Vec<_>>(),
            differences => self.differences.iter().map(DifferenceTables::of).collect::<Vec<_>>(),
            difference_heading => DifferenceTables::HEADING,
            size_heading => DifferenceTables::SIZE_HEADING,
            listings => self.page_listings(view)?,
            footing => self.footnote(),
            failures => self.failure_texts().collect::<Vec<_>>(),
            warnings => self.folded_warnings(),
            samples,
            is_cut,
        };
        let mut environment = Environment::new();
        environment.set_trim_blocks(true);
        environment.set_lstrip_blocks(true);
        environment.add_filter("prose", prose);
        // The name's ending is what has every value escaped.
        environment
            .render_named_str("page.html", include_str!("page.html"), page)
            .map_err(Failure::input)
    }

    /// When, where and how each run was made. Sightglass's files do not say.
    fn run_facts(&self) -> Vec<Value> {
        let headers = self
            .observations
            .runs
            .iter()
            .filter_map(|run| run.header.as_ref());
        let facts = headers.map(|header| {
            let started = Timestamp::from_millisecond(header.started_unix_ms.cast_signed()).ok();
            context! {
                date => started.map(|time| time.strftime("%F %R UTC").to_string()),
                machine => describe(&header.host),
                command => header.command,
                version => header.etalon_version,
            }
        });
        facts.collect()
    }

    /// One for each difference, and for each profile that is in none.
    fn flame_graphs(&self) -> Vec<Value> {
        let pairs = self.profile_pairs().into_iter().map(Vec::from);
        let alone = self
            .profile_groups()
            .into_iter()
            .filter(|group| group.len() == 1);
        let drawn = chain!(pairs, alone).filter_map(|profiles| {
            // A profile with no samples has no graph, and a warning says so.
            let file = etalon_profile::flame_graph(std::slice::from_ref(&profiles)).ok()?;
            let svg = &file[file.find("<svg")?..];
            let height: u32 = svg
                .split_once("height=\"")?
                .1
                .split('"')
                .next()?
                .parse()
                .ok()?;
            Some(context! {
                svg,
                height,
                benchmark => profiles[0].benchmark,
                phase => profiles[0].phase,
                engines => profiles.iter().map(|profile| &profile.engine).collect::<Vec<_>>(),
            })
        });
        drawn.take(MOST_FLAME_GRAPHS).collect()
    }

    /// The function that was asked for, whole, or else the hot parts of those that changed most.
    fn page_listings(&self, view: &View) -> Result<Vec<Value>> {
        let is_asked = view.function.is_some();
        let mut listings = view
            .function
            .as_ref()
            .map_or(Ok(Vec::new()), |name| self.listings(name))?;
        for (pair, difference) in self
            .profile_pairs()
            .iter()
            .zip(&self.differences)
            .filter(|_| !is_asked)
        {
            let changes = difference.functions.iter();
            let largest =
                changes.sorted_by(|a, b| b.difference.abs().total_cmp(&a.difference.abs()));
            // A host with no disassembler still gets its report.
            let found = largest.filter_map(|change| self.listing(pair, &change.function).ok());
            listings.extend(
                found
                    .filter(|listing| !listing.is_empty())
                    .take(LISTED_FUNCTIONS),
            );
        }
        let shown = listings.iter().map(|listing| {
            context! {
                title => listing.title(),
                captions => listing.captions(),
                engines => listing.engines(),
                rows => listing.rows(!is_asked),
                peak => listing.peak().max(1),
                is_open => is_asked,
            }
        });
        Ok(shown.collect())
    }

    fn sample_plots<'a>(&'a self, view: &'a View) -> impl Iterator<Item = Samples> + 'a {
        let all = &self.observations;
        let columns: Vec<_> = self
            .engines
            .iter()
            .filter_map(|engine| all.engines.iter().position(|other| other == engine))
            .collect();
        let phases = Phase::ALL.into_iter().filter(|phase| view.shows(*phase));
        let places = iproduct!(self.shown_events(view), 0..all.benchmarks.len(), phases);
        places.filter_map(move |(event, row, phase)| {
            let key = (phase, event.clone());
            let series = |(engine, &column)| {
                Some((engine, all.cells.get(&(row, column))?.series.get(&key)?))
            };
            let title = format!("{}, {phase} ({})", all.benchmarks[row], words::title(event));
            let engines: Vec<_> = columns.iter().enumerate().filter_map(series).collect();
            Samples::of(title, &key.1, &engines)
        })
    }
}

fn describe(host: &Host) -> String {
    let system = host.system();
    chain!(&host.name, &host.processor, [&host.arch], &system).join(", ")
}

/// Escapes a message, and sets what it has between backticks as code.
fn prose(text: &str) -> Value {
    let mut html = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('`')
        && let Some((code, after)) = after.split_once('`')
    {
        html += &format!("{}<code>{}</code>", HtmlEscape(before), HtmlEscape(code));
        rest = after;
    }
    Value::from_safe_string(format!("{html}{}", HtmlEscape(rest)))
}
