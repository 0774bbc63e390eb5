//! One function's machine code, from one side or two, with the samples on each instruction.

use std::collections::BTreeSet;

use etalon_model::{Code, Function, Origin, Phase, Profile};
use etalon_profile::{Instruction, align, disassemble};
use etalon_support::{Failure, Result, clip, columns, did_you_mean};
use itertools::{Itertools, chain};
use serde::Serialize;

use crate::{Report, readable_bytes, words};

/// A longer listing may leave out its cold stretches.
const LONGEST_UNFOLDED: usize = 200;
/// How many lines stay on each side of a sampled one.
const CONTEXT: usize = 6;
const INSTRUCTION_WIDTH: usize = 44;

#[derive(Debug, Serialize)]
pub struct Listing {
    benchmark: String,
    phase: Phase,
    #[serde(flatten)]
    function: Function,
    /// The baseline's, and the candidate's if there is one.
    sides: Vec<Side>,
    /// Each has a place for every side.
    lines: Vec<Vec<Option<Instruction>>>,
}

#[derive(Debug, Serialize)]
struct Side {
    engine: String,
    bytes: Option<u64>,
    samples: u64,
    /// Why it has no instructions, if it has none.
    missing: Option<String>,
}

/// A line as the page shows it.
#[derive(Serialize)]
pub(crate) enum Row<'a> {
    Instructions(&'a [Option<Instruction>]),
    /// This many lines with no samples.
    Folded(usize),
}

impl Report {
    /// The function of this name, or the only one whose name holds it, in each comparison that has it.
    pub fn listings(&self, name: &str) -> Result<Vec<Listing>> {
        let mut listings = Vec::new();
        for group in self.profile_groups() {
            let Some(function) = find_function(&group, name)? else {
                continue;
            };
            if let [only] = group[..] {
                listings.push(self.listing(&[only], function)?);
            }
            for candidate in &group[1..] {
                listings.push(self.listing(&[group[0], candidate], function)?);
            }
        }
        if listings.iter().any(|listing| !listing.lines.is_empty()) {
            return Ok(listings);
        }
        let profiles = self.whole_profiles().collect_vec();
        let sides = listings.iter().flat_map(|listing| &listing.sides);
        let mut reasons = sides.filter_map(|side| side.missing.clone()).collect_vec();
        if reasons.is_empty() {
            let names = functions(&profiles)
                .into_iter()
                .map(|function| &function.name);
            let next = did_you_mean(name, names)
                .unwrap_or_else(|| "leave out --function to see the hottest".into());
            let lacking = profiles.iter().filter(|profile| lacks_guest_code(profile));
            reasons.extend(lacking.map(|profile| words::no_code(&profile.engine)));
            reasons.push(format!("no profile has such a function; {next}"));
        }
        Err(Failure::input(format!(
            "--function {name}: {}",
            reasons.iter().unique().join("; ")
        )))
    }

    pub(crate) fn listing(&self, profiles: &[&Profile], function: &Function) -> Result<Listing> {
        let arch = self.observations.arch_of(profiles[0]);
        let mut sides = Vec::new();
        let mut instructions = Vec::new();
        for profile in profiles {
            // Of several functions with one name, the hottest is meant.
            let named = profile
                .code
                .iter()
                .filter(|code| code.function == *function);
            let code = named.max_by_key(|code| samples(code));
            instructions
                .push(code.map_or(Ok(Vec::new()), |code| disassemble(profile, code, arch))?);
            sides.push(Side {
                engine: profile.engine.clone(),
                bytes: code.map(|code| code.size),
                samples: code.map_or(0, samples),
                missing: why_missing(profile, function, code),
            });
        }
        let lines = match &instructions[..] {
            [baseline, candidate] => align(baseline, candidate)
                .into_iter()
                .map(Vec::from)
                .collect(),
            _ => instructions
                .concat()
                .into_iter()
                .map(|only| vec![Some(only)])
                .collect(),
        };
        Ok(Listing {
            benchmark: profiles[0].benchmark.clone(),
            phase: profiles[0].phase,
            function: function.clone(),
            sides,
            lines,
        })
    }
}

fn samples(code: &Code) -> u64 {
    let counts = code.samples.iter().map(|&(_, count)| count);
    counts.fold(0, u64::saturating_add)
}

fn lacks_guest_code(profile: &Profile) -> bool {
    profile
        .code
        .iter()
        .all(|code| code.function.origin != Origin::Guest)
}

fn why_missing(profile: &Profile, function: &Function, code: Option<&Code>) -> Option<String> {
    let engine = &profile.engine;
    Some(match code {
        Some(code) if !code.bytes.is_empty() => return None,
        Some(_) => format!(
            "{engine} never sampled it, so its code was not kept; profile again with --function"
        ),
        None if function.origin == Origin::System => "the system's code is not kept".into(),
        None if function.origin == Origin::Guest && lacks_guest_code(profile) => {
            words::no_code(engine)
        }
        None => format!("{engine} has no code of that name, which may have been inlined"),
    })
}

fn functions<'a>(profiles: &[&'a Profile]) -> BTreeSet<&'a Function> {
    let of = |profile: &&'a Profile| {
        chain!(
            &profile.functions,
            profile.code.iter().map(|code| &code.function)
        )
    };
    profiles.iter().flat_map(of).collect()
}

/// Of equal names the guest's comes first.
fn find_function<'a>(profiles: &[&'a Profile], name: &str) -> Result<Option<&'a Function>> {
    let mut found = functions(profiles);
    found.retain(|function| function.name.contains(name));
    let exact = found.iter().find(|function| function.name == name).copied();
    if exact.is_none()
        && found
            .iter()
            .any(|function| function.origin == Origin::Guest)
    {
        found.retain(|function| function.origin == Origin::Guest);
    }
    if exact.is_some() || found.len() < 2 {
        return Ok(exact.or(found.first().copied()));
    }
    let names = found
        .iter()
        .map(|function| clip(&function.name, 80))
        .collect_vec();
    Err(Failure::input(format!(
        "--function {name}: several names hold that; give one of {}",
        words::list(&names).unwrap_or_default()
    )))
}

impl Listing {
    pub(crate) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub(crate) fn title(&self) -> String {
        format!(
            "Machine code of {} in {}, {}",
            self.function.name, self.benchmark, self.phase
        )
    }

    pub(crate) fn captions(&self) -> Vec<String> {
        let caption = |side: &Side| match (&side.missing, side.bytes) {
            (Some(why), _) => why.clone(),
            (None, bytes) => format!(
                "{}: {}, {} samples",
                side.engine,
                readable_bytes(bytes.unwrap_or(0)),
                side.samples
            ),
        };
        self.sides.iter().map(caption).collect()
    }

    pub(crate) fn engines(&self) -> Vec<&str> {
        self.sides.iter().map(|side| &*side.engine).collect()
    }

    /// The most samples on any one instruction.
    pub(crate) fn peak(&self) -> u64 {
        let instructions = self.lines.iter().flatten().flatten();
        instructions
            .map(|instruction| instruction.samples)
            .max()
            .unwrap_or(0)
    }

    pub(crate) fn rows(&self, may_fold: bool) -> Vec<Row<'_>> {
        let folds = may_fold && self.lines.len() > LONGEST_UNFOLDED && self.peak() > 0;
        let is_near_sample = |index: &usize| {
            let near = &self.lines
                [index.saturating_sub(CONTEXT)..self.lines.len().min(index + CONTEXT + 1)];
            near.iter()
                .flatten()
                .flatten()
                .any(|instruction| instruction.samples > 0)
        };
        let mut rows = Vec::new();
        for (is_shown, stretch) in
            &(0..self.lines.len()).chunk_by(|index| !folds || is_near_sample(index))
        {
            let stretch = stretch.collect_vec();
            if is_shown || stretch.len() <= CONTEXT {
                rows.extend(
                    stretch
                        .iter()
                        .map(|&index| Row::Instructions(&self.lines[index])),
                );
            } else {
                rows.push(Row::Folded(stretch.len()));
            }
        }
        rows
    }

    pub fn text(&self) -> String {
        let cells = |instruction: Option<&Instruction>| match instruction {
            Some(Instruction {
                offset,
                mnemonic,
                operands,
                samples,
                ..
            }) => [
                if *samples > 0 {
                    samples.to_string()
                } else {
                    String::new()
                },
                format!("{offset:x}"),
                clip(
                    &format!("{mnemonic} {}", operands.replace(" ptr ", " ")),
                    INSTRUCTION_WIDTH,
                ),
            ],
            None => Default::default(),
        };
        let heading = |side: Option<&Side>| match side {
            Some(side) => [
                "SAMPLES".into(),
                "AT".into(),
                clip(&side.engine, INSTRUCTION_WIDTH),
            ],
            None => Default::default(),
        };
        let join = |[a, b, c]: [String; 3], [d, e, f]: [String; 3]| [a, b, c, d, e, f];
        let rows = self.rows(true);
        let lines = rows.iter().map(|row| match row {
            Row::Instructions(sides) => join(
                cells(sides[0].as_ref()),
                cells(sides.get(1).and_then(Option::as_ref)),
            ),
            Row::Folded(count) => join(
                [
                    String::new(),
                    "…".into(),
                    format!("{count} lines with no samples"),
                ],
                Default::default(),
            ),
        });
        let table = chain!(
            [join(
                heading(self.sides.first()),
                heading(self.sides.get(1))
            )],
            lines
        )
        .collect_vec();
        let is_folded = rows.iter().any(|row| matches!(row, Row::Folded(_)));
        let note = is_folded.then(|| ["HTML and JSON have every line.".to_owned()]);
        let titles = chain!([self.title()], self.captions())
            .map(|line| [line])
            .collect_vec();
        columns(&titles, &[]) + &columns(&table, &[0, 1, 3, 4]) + &columns(note.as_slice(), &[])
    }
}
