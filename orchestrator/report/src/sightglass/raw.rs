//! Writes every count as a row, as soon as its round is known.

use std::borrow::Cow;
use std::io::Write;
use std::path::{Path, PathBuf};

use etalon_model::run_file::Reader;
use etalon_model::{Event, Record, RunHeader};
use etalon_support::{Failure, IoContext, Result};

use super::groups;
use super::row::{Format, Row};
use crate::engine::Engine;
use crate::input::Input;
use crate::spreadsheet::escape_formula;

pub struct RawWriter<W: Write> {
    out: W,
    /// What errors call `out`.
    name: PathBuf,
    format: Format,
    rows: u64,
    rounds: u32,
    /// Whether to call Callgrind's count what Sightglass does, which is also a hardware counter's name.
    pub uses_sightglass_names: bool,
}

impl<W: Write> RawWriter<W> {
    pub fn new(out: W, name: &Path, format: Format) -> Result<Self> {
        let mut writer = Self {
            out,
            name: name.to_owned(),
            format,
            rows: 0,
            rounds: 0,
            uses_sightglass_names: false,
        };
        writer.put(match format {
            Format::Json => b"[",
            Format::Csv => b"arch,engine,engine_flags,wasm,process,iteration,phase,event,count\n",
        })?;
        Ok(writer)
    }

    /// Writes a round's counts of the events that the run was asked to measure, or else of all.
    pub fn record(&mut self, header: &RunHeader, record: &Record) -> Result<()> {
        let Record::Round(round) = record else {
            return Ok(());
        };
        let measures = &header.settings.measures;
        self.rounds += 1;
        for trial in &round.trials {
            let engine = header
                .engines
                .iter()
                .find(|engine| engine.label == trial.engine)
                .map(Engine::from);
            let flags = engine.as_ref().and_then(|engine| engine.flags.as_deref());
            let label = engine.as_ref().map(Engine::label_without_flags);
            let series = trial
                .samples
                .iter()
                .flat_map(|(phase, events)| events.iter().map(move |series| (*phase, series)));
            for (phase, (event, counts)) in
                series.filter(|(_, (event, _))| measures.is_empty() || measures.contains(event))
            {
                let event = if self.uses_sightglass_names && *event == Event::CALLGRIND_INSTRUCTIONS
                {
                    Event::INSTRUCTIONS_RETIRED
                } else {
                    event.clone()
                };
                for (iteration, &count) in (0..).zip(counts) {
                    self.row(&Row {
                        arch: header.host.arch.as_str().into(),
                        engine: label.unwrap_or(&trial.engine).into(),
                        engine_flags: flags.map(Cow::from),
                        wasm: round.benchmark.as_str().into(),
                        process: trial.process.unwrap_or(self.rounds),
                        event: event.name().into(),
                        may_be_cut: false,
                        line: 0,
                        iteration,
                        phase,
                        count,
                    })?;
                }
            }
        }
        self.out.flush().writing(&self.name)
    }

    /// Copies the samples of a file in any format, and gives why some are missing, if any are.
    pub fn file(&mut self, path: &Path) -> Result<Option<String>> {
        match Input::open(path)? {
            Input::Run(text) => {
                let (header, mut records) = Reader::new(path, text)?;
                records.try_for_each(|record| self.record(&header, &record?))?;
                Ok(records.shortfall())
            }
            Input::Sightglass(format, text) => {
                let (_, cut) = groups::read(path, format, text, &mut |row| self.row(row))?;
                Ok(cut)
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    pub fn finish(mut self) -> Result<()> {
        if self.format == Format::Json {
            self.put(b"\n]\n")?;
        }
        self.out.flush().writing(&self.name)
    }

    fn row(&mut self, row: &Row) -> Result<()> {
        self.rows += 1;
        if self.format == Format::Json {
            self.put(if self.rows == 1 { b"\n" } else { b",\n" })?;
            return self.put(&serde_json::to_vec(row).map_err(Failure::input)?);
        }
        let row = Row {
            arch: escape_formula(&row.arch),
            engine: escape_formula(&row.engine),
            engine_flags: Some(escape_formula(row.flags())),
            wasm: escape_formula(&row.wasm),
            event: escape_formula(&row.event),
            ..*row
        };
        let mut line = csv::WriterBuilder::new()
            .has_headers(false)
            .buffer_capacity(256)
            .from_writer(Vec::new());
        line.serialize(row).map_err(Failure::input)?;
        self.put(&line.into_inner().map_err(Failure::input)?)
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.out.write_all(bytes).writing(&self.name)
    }
}
