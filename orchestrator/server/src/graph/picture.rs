//! Draws a graph's axes and lines as SVG, with plotters. The page's styles colour its text.

use std::ops::{Range, RangeInclusive};

use etalon_history::view::Revision;
use etalon_support::{Failure, Result, clip, short_rev};
use plotters::data::float::pretty_print_float;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use serde::Serialize;

use super::Axis;

/// These show on light and dark pages alike. `style.css` has the same, for the legends.
pub(super) const COLOURS: [RGBColor; 8] = [
    RGBColor(0x1f, 0x83, 0xd0),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xb8, 0x86, 0x0b),
    RGBColor(0x8e, 0x63, 0xce),
    RGBColor(0x8c, 0x8c, 0x8c),
    RGBColor(0xe0, 0x24, 0x5e),
];
const GRID: RGBAColor = RGBAColor(0x80, 0x88, 0x90, 0.25);
const FONT: (&str, u32) = ("sans-serif", 13);
/// The pixels that a commit's label needs, and that a point needs to get a dot.
const LABEL_WIDTH: usize = 145;
const DOT_WIDTH: usize = 7;

/// Each point's column, and its place on the vertical axis.
pub(super) type Trace = Vec<(usize, f64)>;

#[derive(Serialize)]
pub(super) struct Picture {
    svg: String,
    /// The pixels of the first and last columns, and of the plot's top and bottom.
    left: i32,
    right: i32,
    top: i32,
    bottom: i32,
}

impl Picture {
    /// Also gives each point's height, in pixels.
    pub(super) fn draw(
        size: (u32, u32),
        columns: &[Revision],
        shown: &RangeInclusive<usize>,
        traces: &[Trace],
        axis: Axis,
    ) -> Result<(Self, Vec<Vec<i32>>)> {
        let mut svg = String::new();
        let root = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        let [from, to] = [*shown.start(), *shown.end()];
        let margin = if from == to { 1.0 } else { 0.0 };
        let heights = heights(traces, axis);
        let mut chart = ChartBuilder::on(&root)
            .margin_top(18)
            .margin_right(10)
            .margin_bottom(34)
            .y_label_area_size(62)
            .build_cartesian_2d(from as f64 - margin..to as f64 + margin, heights.clone())
            .map_err(Failure::environment)?;
        chart
            .configure_mesh()
            .disable_x_mesh()
            .axis_style(TRANSPARENT)
            .bold_line_style(GRID)
            .max_light_lines(0)
            .y_labels((size.1 as usize / 45).max(4))
            .y_label_style(FONT)
            .y_label_formatter(&|height| axis.label(*height))
            .draw()
            .map_err(Failure::environment)?;
        let has_dots = (to - from) * DOT_WIDTH < size.0 as usize;
        for (trace, colour) in traces.iter().zip(COLOURS) {
            let points = trace
                .iter()
                .map(|&(column, height)| (column as f64, height));
            let dot = if has_dots || trace.len() == 1 { 2 } else { 0 };
            let line = LineSeries::new(points, colour.filled()).point_size(dot);
            chart.draw_series(line).map_err(Failure::environment)?;
        }

        let pixel = |column: usize, height: f64| chart.backend_coord(&(column as f64, height));
        let (left, top) = pixel(from, heights.end);
        let (right, bottom) = pixel(to, heights.start);
        let labels_fitting = ((right - left) as usize / LABEL_WIDTH).max(1);
        let stride = (to - from).div_ceil(labels_fitting).max(1);
        let inner = (from..to)
            .step_by(stride)
            .filter(|column| column + stride <= to);
        for column in inner.chain([to]) {
            let side = match column {
                _ if column == from => HPos::Left,
                _ if column == to => HPos::Right,
                _ => HPos::Center,
            };
            let style = TextStyle::from(FONT).pos(Pos::new(side, VPos::Top));
            let (x, _) = pixel(column, heights.start);
            let stroke = PathElement::new([(x, top), (x, bottom + 3)], GRID);
            root.draw(&stroke).map_err(Failure::environment)?;
            for (text, y) in labels(&columns[column])
                .iter()
                .zip([bottom + 7, bottom + 20])
            {
                root.draw_text(text, &style, (x, y))
                    .map_err(Failure::environment)?;
            }
        }
        let pixels = |trace: &Trace| {
            trace
                .iter()
                .map(|&(column, height)| pixel(column, height).1)
                .collect()
        };
        let pixels = traces.iter().map(pixels).collect();
        root.present().map_err(Failure::environment)?;
        drop((chart, root));
        Ok((
            Self {
                svg,
                left,
                right,
                top,
                bottom,
            },
            pixels,
        ))
    }
}

impl Axis {
    fn label(self, height: f64) -> String {
        let number = pretty_print_float(height, false);
        match self {
            Self::Amount(unit) => format!("{number}{}", unit.suffix),
            Self::Percent if height > 1e-9 => format!("+{number}%"),
            Self::Percent => format!("{number}%"),
        }
    }
}

/// The vertical axis, with room around the points. It spans a tenth of a percent or more either way.
fn heights(traces: &[Trace], axis: Axis) -> Range<f64> {
    let all = || traces.iter().flatten().map(|(_, height)| *height);
    let least = all().reduce(f64::min).unwrap_or_default();
    let most = all().reduce(f64::max).unwrap_or_default();
    let whole = match axis {
        Axis::Amount(_) if least != 0.0 || most != 0.0 => least.abs().max(most.abs()),
        _ => 100.0,
    };
    let padding = f64::max(0.08 * (most - least), 0.001 * whole);
    least - padding..most + padding
}

/// A column's date, and its commit unless it has only a date.
fn labels(column: &Revision) -> Vec<String> {
    let date = column.date.map(String::from);
    let commit =
        (date.as_ref() != Some(&column.revision)).then(|| clip(short_rev(&column.revision), 14));
    let day = date.map(|date| format!("{date:.10}"));
    day.into_iter().chain(commit).collect()
}
