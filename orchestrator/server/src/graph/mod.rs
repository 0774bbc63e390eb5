//! A graph of up to eight series: its picture, and what a page shows when a commit is pointed at.

use std::ops::RangeInclusive;

use etalon_history::view::{self, Line, LinePoint, Overlay, Revision};
use etalon_history::{ChangeKind, Error, Result, SeriesKind};
use etalon_model::Event;
use etalon_report::{Unit, words};
use etalon_stats::median;
use itertools::{Itertools, chain};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use picture::{Picture, Trace};

mod picture;

pub(crate) const MOST_SERIES: usize = picture::COLOURS.len();
/// How many commits give the level that an overlaid series is drawn against.
const LEVEL: usize = 5;
/// How many commits are shown on each side of one that is asked for.
const REACH: usize = 100;
/// No axis reaches further, since plotters never ends its search for the ticks of a vast one.
const FARTHEST: f64 = 1e9;

#[derive(Deserialize)]
pub(crate) struct Request {
    /// Ids, with commas between them.
    series: String,
    width: u32,
    height: u32,
    /// How many of each series' commits to keep: those around `at`, or else the latest.
    limit: Option<usize>,
    /// These three are revisions.
    at: Option<String>,
    from: Option<String>,
    to: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Graph {
    picture: Picture,
    /// Every commit, and the first and last that are drawn.
    columns: Vec<Revision>,
    from: usize,
    to: usize,
    /// Each series' points that are drawn.
    lines: Vec<Vec<Spot>>,
    marks: Vec<Mark>,
}

#[derive(Serialize)]
struct Spot {
    column: usize,
    y: i32,
    text: String,
    run: i64,
    runs: usize,
    /// The run of the commit before, and the change since.
    earlier_run: Option<i64>,
    change: Option<String>,
}

/// A change, or a new host and the like, between two columns.
#[derive(PartialEq, Serialize)]
struct Mark {
    from: usize,
    to: usize,
    /// It is `slower`, `faster` or `boundary`.
    class: &'static str,
    label: String,
    detail: String,
    regression: Option<i64>,
}

/// Reads ids that have commas between them.
pub(crate) fn series_ids(list: &str) -> Result<Vec<i64>> {
    let words = list
        .split(',')
        .map(str::trim)
        .filter(|word| !word.is_empty());
    let ids: Result<Vec<i64>, _> = words.unique().map(str::parse).collect();
    ids.ok().filter(|ids| (1..=MOST_SERIES).contains(&ids.len())).ok_or_else(|| {
        Error::input(format!(
            "a graph has 1 to {MOST_SERIES} series, and {list:.60?} is no such list; give their numbers, with commas between them"
        ))
    })
}

impl Graph {
    pub(crate) fn draw(db: &Connection, request: &Request) -> Result<Self> {
        let ids = series_ids(&request.series)?;
        let limit = request.limit.unwrap_or(usize::MAX);
        let overlay = view::overlay(db, &ids, request.at.as_deref(), limit)?;
        if overlay.columns.is_empty() {
            return Err(Error::Missing(
                "no result of this series has a place in the history; see the list of runs".into(),
            ));
        }
        let shown = request.shown(&overlay.columns);
        let axis = Axis::of(&overlay.lines, &shown);
        let traces = overlay.lines.iter().map(|line| axis.trace(line, &shown));
        let traces: Vec<_> = traces.collect();
        let size = (
            request.width.clamp(160, 4000),
            request.height.clamp(80, 2000),
        );
        let (picture, heights) = Picture::draw(size, &overlay.columns, &shown, &traces, axis)?;
        let lines = overlay.lines.iter().zip(heights);
        Ok(Self {
            picture,
            from: *shown.start(),
            to: *shown.end(),
            lines: lines
                .map(|(line, heights)| spots(line, &shown, heights))
                .collect(),
            marks: marks(&overlay),
            columns: overlay.columns,
        })
    }
}

impl Request {
    fn shown(&self, columns: &[Revision]) -> RangeInclusive<usize> {
        let find = |name: &Option<String>| {
            let mut names = columns.iter().map(|column| &column.revision);
            names.position(|other| Some(other) == name.as_ref())
        };
        let last = columns.len() - 1;
        let at = find(&self.at).filter(|_| self.limit.is_none() && self.from.is_none());
        let from = find(&self.from).unwrap_or(at.map_or(0, |at| at.saturating_sub(REACH)));
        let to = find(&self.to).unwrap_or(at.map_or(last, |at| last.min(at + REACH)));
        from.min(to)..=from.max(to)
    }
}

/// What the vertical axis measures.
#[derive(Clone, Copy)]
enum Axis {
    Amount(Unit),
    /// Each series' change from where it begins. A change of 1% would not show between series of
    /// different sizes.
    Percent,
}

impl Axis {
    fn of(lines: &[Line], shown: &RangeInclusive<usize>) -> Self {
        match lines {
            [only] if only.series.kind != SeriesKind::Geomean => {
                let values = within(only, shown).iter().map(|point| point.value.abs());
                let largest = values.fold(0.0, f64::max);
                let unit = unit(only, largest);
                let is_legible =
                    largest == 0.0 || (1e-3..FARTHEST).contains(&(largest / unit.size));
                if is_legible {
                    Self::Amount(unit)
                } else {
                    Self::Percent
                }
            }
            _ => Self::Percent,
        }
    }

    fn trace(self, line: &Line, shown: &RangeInclusive<usize>) -> Trace {
        let points = within(line, shown);
        let level = median(points.iter().take(LEVEL).map(|point| point.value));
        let level = level.filter(|level| level.is_normal()).unwrap_or(1.0);
        let height = |value: f64| match self {
            Self::Amount(unit) => value / unit.size,
            Self::Percent => (100.0 * (value - level) / level.abs()).clamp(-FARTHEST, FARTHEST),
        };
        points
            .iter()
            .map(|point| (point.column, height(point.value)))
            .collect()
    }
}

fn within<'a>(line: &'a Line, shown: &RangeInclusive<usize>) -> &'a [LinePoint] {
    let start = line
        .points
        .partition_point(|point| point.column < *shown.start());
    let end = line
        .points
        .partition_point(|point| point.column <= *shown.end());
    &line.points[start..end]
}

fn unit(line: &Line, value: f64) -> Unit {
    match line.series.kind {
        SeriesKind::Measured => Unit::fitting(value, &Event::named(&line.series.event)),
        SeriesKind::Failures => Unit {
            size: 1.0,
            suffix: "",
        },
        SeriesKind::Ratio | SeriesKind::Geomean => Unit {
            size: 1.0,
            suffix: "x",
        },
    }
}

/// `heights` are those of the points that are shown, in pixels.
fn spots(line: &Line, shown: &RangeInclusive<usize>, heights: Vec<i32>) -> Vec<Spot> {
    let earlier = chain!([None], line.points.iter().map(Some));
    let points = line.points.iter().zip(earlier);
    let points = points.filter(|(point, _)| shown.contains(&point.column));
    let spot = |((point, earlier), y): ((&LinePoint, Option<&LinePoint>), i32)| {
        let Unit { size, suffix } = unit(line, point.value.abs());
        let amount = point.value / size;
        let places = (3.0 - amount.abs().log10().floor()).clamp(0.0, 6.0) as usize;
        let ratio = earlier.map(|earlier| point.value / earlier.value);
        Spot {
            column: point.column,
            y,
            text: match line.series.kind {
                SeriesKind::Failures if amount > 0.0 => "fails".into(),
                SeriesKind::Failures => "passes".into(),
                _ => format!("{amount:.places$}{suffix}"),
            },
            run: point.run,
            runs: point.runs,
            earlier_run: earlier.map(|earlier| earlier.run),
            change: ratio.filter(|ratio| ratio.is_normal()).map(words::percent),
        }
    };
    points.zip(heights).map(spot).collect()
}

/// In order of column, with a boundary before a change that it may explain.
fn marks(overlay: &Overlay) -> Vec<Mark> {
    let boundaries = overlay.boundaries.iter().map(|boundary| Mark {
        from: boundary.column - 1,
        to: boundary.column,
        class: "boundary",
        label: format!("new {}", boundary.cause),
        detail: format!(
            "The {} changed from {} to {}",
            boundary.cause, boundary.old, boundary.new
        ),
        regression: None,
    });
    let mut marks: Vec<_> = boundaries.collect();
    let column = |name: &String| {
        overlay
            .columns
            .iter()
            .position(|column| column.revision == *name)
    };
    for change in overlay.lines.iter().flat_map(|line| &line.changes) {
        let (from, to) = match (column(&change.good), column(&change.bad)) {
            (None, None) => continue,
            (from, to) => (from.unwrap_or(0), to.unwrap_or(overlay.columns.len() - 1)),
        };
        let number = change.regression.map(|id| format!("#{id}"));
        let is_drift = change.kind == ChangeKind::Drift;
        let amount = change
            .ratio
            .filter(|_| overlay.lines.len() == 1)
            .map(words::percent);
        let mark = Mark {
            from,
            to,
            class: if change.worse { "slower" } else { "faster" },
            label: chain!(number, is_drift.then(|| "drift".into()), amount).join(" "),
            detail: String::new(),
            regression: change.regression,
        };
        if !marks.contains(&mark) {
            marks.push(mark);
        }
    }
    marks.sort_by_key(|mark| mark.from + mark.to);
    marks
}
