use std::time::Duration;

use etalon_stats::median;
use rusqlite::Connection;
use serde::Serialize;

use crate::{Moment, Result, Sql, record};

/// A machine is quiet after this long, which a weekend is not, unless its runs are often as rare.
const LEAST_SILENCE: Duration = Duration::from_secs(3 * 24 * 3600);
const USUAL_GAPS: f64 = 3.0;

record! {
    #[derive(Serialize)]
    pub struct Machine {
        name: String,
        /// That of its latest run.
        processor: Option<String>,
        runs: i64,
        latest: Moment,
        quiet: bool,
    }
}

/// Lists the machines by name, the one that has been silent longest first.
pub fn machines(db: &Connection) -> Result<Vec<Machine>> {
    let runs = "FROM runs JOIN machines m ON m.id = machine JOIN uploads u ON u.id = upload";
    let mut all: Vec<Machine> = db.rows(
        &format!("SELECT m.name, nullif(processor, '') AS processor, count(*) AS runs, false AS quiet,
                         max(coalesce(started, imported)) AS latest {runs} GROUP BY m.name ORDER BY latest"),
        [],
    )?;
    for machine in &mut all {
        let times: Vec<i64> = db.column(
            &format!("SELECT DISTINCT coalesce(started, imported) {runs} WHERE m.name = ? ORDER BY 1 DESC LIMIT 20"),
            [&machine.name],
        )?;
        let gap = median(times.windows(2).map(|pair| (pair[0] - pair[1]) as f64));
        let usual = Duration::from_millis((USUAL_GAPS * gap.unwrap_or_default()) as u64);
        machine.quiet = machine.latest + usual.max(LEAST_SILENCE) < Moment::now();
    }
    Ok(all)
}
