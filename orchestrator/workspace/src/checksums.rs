//! `checksums/PLATFORM/KIND/NAME.sha256`, as `sha256sum` writes it, and `NAME.inputs.json` beside it.

use std::fmt;
use std::path::{Path, PathBuf};

use etalon_model::{Digest, SCHEMA};
use etalon_support::{Failure, Result, text, write_atomically};
use serde::{Deserialize, Serialize};

use crate::{Kind, RelativePath, Target};

/// What a checksum is kept for.
#[derive(Clone, Debug)]
pub struct ChecksumKey {
    pub kind: Kind,
    pub name: String,
    /// Whether the catalogue's checksums apply when the workspace has none.
    pub embedded: bool,
}

impl Kind {
    /// What to tell someone who has built one that has no checksums.
    pub fn how_to_pin(self) -> &'static str {
        match self {
            Self::Native => "record them with `etalon build -e native --update-checksums`",
            _ => "record them with `etalon build --update-checksums`",
        }
    }
}

impl From<&Target> for ChecksumKey {
    fn from(target: &Target) -> Self {
        Self {
            kind: target.kind,
            name: match target.kind {
                Kind::Native => target.name.clone(),
                _ => target.id(),
            },
            embedded: target.embedded,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileDigest {
    pub path: RelativePath,
    pub sha256: Digest,
    /// The size is unknown if only the `.sha256` file lists the file.
    pub bytes: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum InputKind {
    Recipe,
    File,
    Source,
    /// A dependency named by a `Cargo.lock`.
    Crate,
    /// A part of the image.
    Package,
    /// Variables, paths and whatever else the builder fixes.
    Setting,
}

/// One thing that can change a build.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Input {
    pub kind: InputKind,
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// A SHA-256, or a git commit's id.
    pub digest: String,
}

impl Input {
    pub fn new(kind: InputKind, name: impl fmt::Display, digest: impl fmt::Display) -> Self {
        Self {
            kind,
            name: name.to_string(),
            version: None,
            digest: digest.to_string(),
        }
    }

    pub fn at(self, version: &str) -> Self {
        let version = Some(version.to_owned());
        Self { version, ..self }
    }
}

/// What a build is expected to give, and what it was given when that was recorded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChecksumRecord {
    pub files: Vec<FileDigest>,
    pub inputs: Option<Vec<Input>>,
}

#[derive(Deserialize)]
struct InputsFile {
    schema: u32,
    #[serde(default)]
    outputs: Vec<FileDigest>,
    #[serde(default)]
    inputs: Vec<Input>,
}

impl ChecksumRecord {
    /// Reads the two files that share this stem.
    pub(crate) fn read(stem: &Path) -> Result<Option<Self>> {
        let (sums, inputs) = paths(stem);
        if !sums.exists() {
            return Ok(None);
        }
        let mut files = read_sums(&sums)?;
        if !inputs.exists() {
            return Ok(Some(Self {
                files,
                inputs: None,
            }));
        }
        let recorded = read_inputs(&inputs)?;
        for file in &mut files {
            let same = recorded
                .outputs
                .iter()
                .find(|output| output.sha256 == file.sha256);
            file.bytes = same.and_then(|output| output.bytes);
        }
        let inputs = Some(recorded.inputs);
        Ok(Some(Self { files, inputs }))
    }

    pub(crate) fn write(stem: &Path, files: &[FileDigest], inputs: &[Input]) -> Result<()> {
        let (sums_path, inputs_path) = paths(stem);
        let document = format!(
            "{{\"schema\": {SCHEMA},\n\"outputs\": [\n{}\n],\n\"inputs\": [\n{}\n]}}\n",
            array_items(files)?,
            array_items(inputs)?
        );
        write_atomically(&inputs_path, document)?;
        let sums = files
            .iter()
            .map(|file| format!("{}  {}\n", file.sha256, file.path));
        write_atomically(&sums_path, sums.collect::<String>())
    }
}

pub(crate) fn paths(stem: &Path) -> (PathBuf, PathBuf) {
    (
        stem.with_added_extension("sha256"),
        stem.with_added_extension("inputs.json"),
    )
}

/// One item a line, so that a review shows what changed.
fn array_items(items: &[impl Serialize]) -> Result<String> {
    let lines: Result<Vec<_>, _> = items.iter().map(serde_json::to_string).collect();
    Ok(lines.map_err(Failure::input)?.join(",\n"))
}

const ADVICE: &str = "restore it, or rewrite it with `etalon build --update-checksums`";

fn read_sums(path: &Path) -> Result<Vec<FileDigest>> {
    let parse = |line: &str| {
        let (sha256, name) = line.split_once([' ', '\t'])?;
        let name = name
            .trim_start()
            .trim_start_matches('*')
            .trim_start_matches("./");
        Some(FileDigest {
            path: name.to_owned().try_into().ok()?,
            sha256: sha256.parse().ok()?,
            bytes: None,
        })
    };
    let mut files: Vec<FileDigest> = Vec::new();
    for (number, line) in text::entries(&text::read(path)?) {
        let refuse = |why| Failure::input(format!("{}:{number}: {why}; {ADVICE}", path.display()));
        let file = parse(line).ok_or_else(|| refuse("expected a SHA-256 and a file's name"))?;
        if files.iter().any(|earlier| earlier.path == file.path) {
            return Err(refuse("this file is listed twice"));
        }
        files.push(file);
    }
    if files.is_empty() {
        return Err(Failure::input(format!(
            "{} is empty; {ADVICE}",
            path.display()
        )));
    }
    Ok(files)
}

fn read_inputs(path: &Path) -> Result<InputsFile> {
    let refuse = |why: String| Failure::input(why).about(path.display());
    let file: InputsFile = serde_json::from_str(&text::read(path)?)
        .map_err(|error| refuse(format!("{error}; {ADVICE}")))?;
    match file.schema {
        SCHEMA => Ok(file),
        other => Err(refuse(format!(
            "schema {other} is from a later release; upgrade Etalon"
        ))),
    }
}
