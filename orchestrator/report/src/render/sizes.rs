//! The modules' sizes, as lines beside the phases.

use etalon_stats::{Judgement, Verdict, mean};
use itertools::Itertools;

use super::{GEOMEAN, Line};
use crate::modules::Size;
use crate::units::readable_bytes;
use crate::words;

impl Line {
    pub(super) fn of_size(size: &Size, benchmark: String) -> Self {
        let change = if size.identical {
            "same bytes".into()
        } else {
            change(size.ratio)
        };
        let bytes = [size.baseline_bytes, size.candidate_bytes].map(readable_bytes);
        Self::size(benchmark, bytes, change, false)
    }

    /// It is over the benchmarks that differ, as the phases' geomeans are.
    pub(super) fn of_mean_size(sizes: &[&Size]) -> Option<Self> {
        let differing = sizes.iter().filter(|size| !size.identical);
        let logs = differing.map(|size| size.ratio.ln()).collect_vec();
        (logs.len() > 1).then(|| {
            Self::size(
                GEOMEAN.into(),
                Default::default(),
                change(mean(&logs).exp()),
                true,
            )
        })
    }

    /// A size earns no verdict, so it has no colour and no place in a plot.
    fn size(
        benchmark: String,
        [baseline, candidate]: [String; 2],
        change: String,
        is_geomean: bool,
    ) -> Self {
        Self {
            cells: [
                "size".into(),
                benchmark,
                baseline,
                candidate,
                change,
                "exact".into(),
                String::new(),
            ],
            judgement: Judgement {
                ratio: None,
                low: None,
                high: None,
                verdict: Verdict::Same,
            },
            is_geomean,
            is_size: true,
        }
    }
}

fn change(ratio: f64) -> String {
    match ratio {
        1.0 => "same size".into(),
        ..1.0 => format!("{} smaller", words::factor(ratio)),
        _ => format!("{} larger", words::factor(ratio)),
    }
}
