//! Storing uploads, and taking runs out again.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use etalon_model::{Event, Phase};
use etalon_stats::median;
use etalon_support::Failure;
use itertools::chain;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use crate::upload::run::{Measurement, Run};
use crate::{Database, Error, Moment, Result, SeriesKind, Sql, Upload, order, view};

#[derive(Debug, Serialize, Deserialize)]
pub struct Imported {
    pub file: String,
    pub format: String,
    /// False if the history had all of it already.
    pub new: bool,
    pub runs: Vec<i64>,
    pub points: i64,
    pub warnings: Vec<String>,
}

/// What is common to a run's series: its machine, engine, builder, flags and conditions.
type Setup = (i64, String, String, String, String);
/// What tells a run's series apart: kind, benchmark, digest, phase and event.
type Subject = (SeriesKind, String, String, Phase, Event);

struct Importer<'a> {
    db: &'a Connection,
    actor: &'a str,
    /// The series that have been marked as stale.
    series: HashMap<Setup, HashMap<Subject, i64>>,
    engines: BTreeSet<String>,
    /// For each event and whether more of it is better, the engines of which that was said.
    directions: BTreeMap<(String, bool), BTreeSet<String>>,
}

impl Database {
    /// Imports all of the uploads, or none if one is refused. Each is read only when its turn comes.
    pub fn import(
        &mut self,
        actor: &str,
        uploads: impl IntoIterator<Item = Result<Upload, Failure>>,
    ) -> Result<Vec<Imported>> {
        self.import_and_order(actor, uploads, |_, _| Ok(()))
    }

    /// `order` runs in the same transaction, so that nobody sees the results before they stand in
    /// their places.
    pub fn import_and_order(
        &mut self,
        actor: &str,
        uploads: impl IntoIterator<Item = Result<Upload, Failure>>,
        order: impl FnOnce(&Connection, &[Imported]) -> Result<()>,
    ) -> Result<Vec<Imported>> {
        let mut uploads = uploads.into_iter().peekable();
        // Read the first upload before taking the write lock, since a pipe may block.
        uploads.peek();
        self.write(|db| {
            let mut importer = Importer {
                db,
                actor,
                series: HashMap::new(),
                engines: BTreeSet::new(),
                directions: BTreeMap::new(),
            };
            let imported = uploads.map(|upload| importer.add(upload?));
            let imported: Vec<Imported> = imported.collect::<Result<_>>()?;
            importer
                .engines
                .iter()
                .try_for_each(|engine| order::renumber(db, engine))?;
            importer.set_directions()?;
            order(db, &imported)?;
            Ok(imported)
        })
    }

    /// Removes runs. Importing their files again brings them back.
    pub fn forget(&mut self, runs: &[i64]) -> Result<()> {
        self.write(|db| {
            for &run in runs {
                view::run(db, run)?;
                let upload = db.number("SELECT upload FROM runs WHERE id = ?", [run])?;
                db.run(
                    "UPDATE revisions SET date = NULL WHERE id = (SELECT revision FROM runs WHERE id = ?1)
                     AND NOT EXISTS (SELECT 1 FROM runs WHERE revision = revisions.id AND id != ?1)",
                    [run],
                )?;
                remove(db, run)?;
                db.run("UPDATE uploads SET trials = -1 WHERE id = ?", [upload])?;
                db.run(
                    "DELETE FROM uploads WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM runs WHERE upload = ?1)",
                    [upload],
                )?;
            }
            Ok(())
        })
    }
}

fn remove(db: &Connection, run: i64) -> Result<()> {
    for (series, _) in view::samples(db, run)? {
        let sql = "DELETE FROM points WHERE series = ? AND run = ?";
        db.run(sql, [series, run])?;
        db.run("UPDATE series SET is_stale = 1 WHERE id = ?", [series])?;
    }
    let failed = "SELECT series FROM failures WHERE run = ?";
    db.run(
        &format!("UPDATE series SET is_stale = 1 WHERE id IN ({failed})"),
        [run],
    )?;
    db.run("DELETE FROM failures WHERE run = ?", [run])?;
    db.run("DELETE FROM samples WHERE run = ?", [run])?;
    db.run("DELETE FROM profiles WHERE run = ?", [run])?;
    db.run("DELETE FROM runs WHERE id = ?", [run]).map(drop)
}

/// A file that was stored before conditions were kept lies in the series of the usual ones.
/// Importing it again moves it to the series of its conditions.
fn remove_former(db: &Connection, upload: &Upload) -> Result<()> {
    let Some(identity) = upload.former_identity.map(|identity| identity.to_string()) else {
        return Ok(());
    };
    let runs: Vec<i64> = db.column(
        "SELECT runs.id FROM runs JOIN uploads ON uploads.id = upload
         WHERE identity = ? AND trials <= ? AND conditions IS NULL",
        params![identity, upload.trials()],
    )?;
    if !runs.is_empty() {
        runs.into_iter().try_for_each(|run| remove(db, run))?;
        db.run("DELETE FROM uploads WHERE identity = ?", [identity])?;
    }
    Ok(())
}

impl Importer<'_> {
    fn add(&mut self, upload: Upload) -> Result<Imported> {
        let db = self.db;
        let identity = upload.identity.to_string();
        let trials = upload.trials();
        let Upload { name, format, .. } = &upload;
        let runs = || {
            db.column::<i64>(
                "SELECT runs.id FROM runs JOIN uploads ON uploads.id = upload WHERE identity = ? ORDER BY 1",
                [&identity],
            )
        };
        remove_former(db, &upload)?;
        // A run that was resumed takes the place of its shorter self.
        let id: Option<i64> = db.value(
            "INSERT INTO uploads (identity, trials, name, format, imported, actor) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
             ON CONFLICT DO UPDATE SET trials = ?2, name = ?3, imported = ?5, actor = ?6 WHERE trials < ?2
             RETURNING id",
            params![identity, trials, name, format, Moment::now(), self.actor],
        )?;
        let mut points = 0;
        if let Some(id) = id {
            runs()?.into_iter().try_for_each(|run| remove(db, run))?;
            for run in &upload.runs {
                self.add_run(id, run)?;
                points += run.measurements.len() as i64;
            }
        }
        // This applies to a known file too, so that a direction can be given after the fact.
        for run in &upload.runs {
            for (event, is_higher) in &upload.directions {
                let engines = self.directions.entry((event.clone(), *is_higher));
                engines.or_default().insert(run.engine.clone());
            }
        }
        Ok(Imported {
            file: upload.name,
            format: upload.format.to_owned(),
            new: id.is_some(),
            runs: runs()?,
            points,
            warnings: upload.warnings,
        })
    }

    /// Refuses an event that none of its engines has, since the name is then most likely misspelt.
    fn set_directions(&self) -> Result<()> {
        for ((event, is_higher), engines) in &self.directions {
            let mut count = 0;
            for engine in engines {
                count += self.db.run(
                    "UPDATE series SET is_stale = is_stale OR higher_is_better != ?3, higher_is_better = ?3
                     WHERE engine = ?1 AND event = ?2 AND kind != 'failures'",
                    params![engine, event, is_higher],
                )?;
            }
            if count == 0 {
                return Err(Error::input(format!(
                    "there is no event {event:.60?} to give a direction; check its spelling"
                )));
            }
        }
        Ok(())
    }

    fn add_run(&mut self, upload: i64, run: &Run) -> Result<()> {
        let db = self.db;
        let machine = upsert_machine(db, &run.machine, &run.arch, &run.processor)?;
        let revision = db.number(
            "INSERT INTO revisions (engine, name, date, commit_id, is_aside) VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT DO UPDATE SET date = coalesce(min(date, ?3), date, ?3), commit_id = coalesce(commit_id, ?4)
             RETURNING id",
            params![run.engine, run.revision, run.date, run.commit, run.is_dirty],
        )?;
        let environment = &run.environment;
        let id = db.number(
            "INSERT INTO runs (upload, machine, revision, flags, conditions, started, points, system, image, method, reference)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
            params![
                upload,
                machine,
                revision,
                run.flags,
                run.conditions,
                run.started,
                run.measurements.len(),
                environment.system,
                environment.image,
                environment.method,
                environment.reference
            ],
        )?;
        self.add_points(id, machine, run)?;
        for failure in &run.failures {
            let event = Event::named("failures");
            let subject = Measurement::new(&failure.benchmark, Phase::Execution, event, Vec::new());
            let series = upsert_series(db, SeriesKind::Failures, run, &subject)?;
            db.run(
                "INSERT OR IGNORE INTO failures VALUES (?, ?, ?, ?, ?)",
                params![
                    id,
                    series,
                    failure.kind,
                    failure.message,
                    failure.concerns_engine
                ],
            )?;
        }
        for (digest, profile) in &run.profiles {
            let body = serde_json::to_string(profile)?;
            let row = params![id, profile.benchmark, digest, profile.phase.name(), body];
            db.run("REPLACE INTO profiles VALUES (?, ?, ?, ?, ?)", row)?;
        }
        self.engines.insert(run.engine.clone());
        Ok(())
    }

    fn add_points(&mut self, id: i64, machine: i64, run: &Run) -> Result<()> {
        let db = self.db;
        let setup = (
            machine,
            run.engine.clone(),
            run.builder.clone(),
            run.flags.clone(),
            run.conditions.clone(),
        );
        let known = self.series.entry(setup).or_default();
        let subject = |kind, measurement: &Measurement| {
            (
                kind,
                measurement.benchmark.clone(),
                measurement.digest.clone(),
                measurement.phase,
                measurement.event.clone(),
            )
        };
        let ratios = run.ratios.iter();
        let with_ratios: HashSet<_> = ratios
            .map(|ratio| subject(SeriesKind::Measured, ratio))
            .collect();
        let all = chain!(
            run.measurements
                .iter()
                .map(|each| (SeriesKind::Measured, each)),
            run.ratios.iter().map(|each| (SeriesKind::Ratio, each))
        );
        let mut samples = Vec::new();
        let mut insert = db.prepare_cached("INSERT INTO points VALUES (?, ?, ?, ?)")?;
        for (kind, measurement) in all {
            let subject = subject(kind, measurement);
            let is_watched = !with_ratios.contains(&subject);
            let series = match known.entry(subject) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => *new.insert(upsert_series(db, kind, run, measurement)?),
            };
            let value = median(measurement.values.iter().copied());
            insert.execute(params![series, id, value, is_watched])?;
            samples.push((series, &measurement.values));
        }
        let body = serde_json::to_string(&samples)?;
        db.run("INSERT INTO samples VALUES (?, ?)", params![id, body])
            .map(drop)
    }
}

pub(crate) fn upsert_machine(
    db: &Connection,
    name: &str,
    arch: &str,
    processor: &str,
) -> Result<i64> {
    db.number(
        "INSERT INTO machines (name, arch, processor) VALUES (?, ?, ?)
         ON CONFLICT DO UPDATE SET name = name RETURNING id",
        [name, arch, processor],
    )
}

/// Gives the series' id. A new series takes the direction that the engine's others have for this event.
fn upsert_series(
    db: &Connection,
    kind: SeriesKind,
    run: &Run,
    measurement: &Measurement,
) -> Result<i64> {
    let processor = match kind {
        SeriesKind::Measured => &run.processor,
        _ => "",
    };
    db.number(
        "INSERT INTO series (machine, engine, builder, flags, benchmark, digest, phase, event, is_small, higher_is_better, conditions, kind)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9,
                 coalesce((SELECT higher_is_better FROM series WHERE engine = ?2 AND event = ?8 AND kind = ?12), ?10), ?11, ?12)
         ON CONFLICT DO UPDATE SET is_stale = 1
         RETURNING id",
        params![
            upsert_machine(db, &run.machine, &run.arch, processor)?,
            run.engine,
            run.builder,
            run.flags,
            measurement.benchmark,
            measurement.digest,
            measurement.phase.name(),
            measurement.event.name(),
            run.is_small,
            measurement.higher_is_better,
            run.conditions,
            kind
        ],
    )
}
