//! What a revision's name says of its place in history.

/// Git abbreviates a commit's id to this many digits, unless it is told otherwise.
const SHORT_ID: usize = 7;
const SHORTEST_ID: usize = 4;
const DIRTY_MARKS: [&str; 4] = ["-dirty", "+dirty", ".dirty", "-broken"];

/// A name, split as `git describe --dirty` joins it: `TAG[-DISTANCE-gCOMMIT][-dirty]`.
#[derive(Clone, Copy)]
pub(crate) struct Name<'a> {
    /// All of the name but its dirty mark.
    pub(crate) clean: &'a str,
    /// In a name that is no description, this is the same as `clean`.
    pub(crate) tag: &'a str,
    /// How many commits lie between the tag and this one.
    pub(crate) distance: Option<u64>,
    /// What may be a commit's id, whole or abbreviated.
    pub(crate) commit: Option<&'a str>,
    pub(crate) is_dirty: bool,
}

impl<'a> Name<'a> {
    pub(crate) fn parse(text: &'a str) -> Self {
        let unmarked = DIRTY_MARKS.iter().find_map(|mark| text.strip_suffix(mark));
        let clean = unmarked.unwrap_or(text);
        let plain = Self {
            clean,
            tag: clean,
            distance: None,
            commit: is_id(clean, SHORT_ID).then_some(clean),
            is_dirty: unmarked.is_some(),
        };
        plain.as_description().unwrap_or(plain)
    }

    fn as_description(self) -> Option<Self> {
        let (rest, commit) = self.clean.rsplit_once("-g")?;
        let (tag, distance) = rest.rsplit_once('-')?;
        let distance = distance.parse().ok()?;
        is_id(commit, SHORTEST_ID).then_some(Self {
            tag,
            distance: Some(distance),
            commit: Some(commit),
            ..self
        })
    }

    /// Whether it names a commit by its id, and not a release by its tag.
    pub(crate) fn is_commit(&self) -> bool {
        self.commit.is_some() && self.distance != Some(0)
    }
}

fn is_id(text: &str, shortest: usize) -> bool {
    text.len() >= shortest && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether a word is a commit's id, and cannot be a number.
pub(crate) fn is_surely_id(word: &str) -> bool {
    is_id(word.strip_prefix('g').unwrap_or(word), SHORT_ID)
        && !word.bytes().all(|byte| byte.is_ascii_digit())
}

/// A number or a version, such as `154331`, `r99`, `v1.2.0-rc.1` or `jq-1.7`. The fields are in
/// the order of Semantic Versioning's precedence.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version<'a> {
    /// Versions with different prefixes are numbered independently.
    pub(crate) prefix: &'a str,
    release: Vec<u64>,
    /// A release follows its pre-releases.
    is_final: bool,
    pre_release: Vec<Part>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Number(u64),
    Word(String),
}

impl<'a> Version<'a> {
    /// A commit's id says nothing of order, so the version ends where `is_id` finds one.
    pub(crate) fn parse(tag: &'a str, is_id: impl Fn(&str) -> bool) -> Option<Self> {
        let tag = tag.split_once('+').map_or(tag, |(version, _build)| version);
        if is_id(tag) {
            return None;
        }
        let (prefix, rest) = tag.split_at(tag.find(|c: char| c.is_ascii_digit())?);
        let prefix = prefix.strip_suffix(['v', 'V', 'r']).unwrap_or(prefix);
        let (release, suffix) = rest.split_once('-').unwrap_or((rest, ""));
        let numbers = release.split('.').map(|part| part.parse().ok());
        let release: Vec<u64> = numbers.collect::<Option<_>>()?;
        // Without a dot, `2026-02-01` and `pr-12` would pass for versions.
        if release.len() == 1 && !(prefix.is_empty() && suffix.is_empty()) {
            return None;
        }
        let words = suffix.split(['.', '-']).take_while(|word| !is_id(word));
        let pre_release: Vec<Part> = words.flat_map(parts).collect();
        Some(Self {
            prefix,
            release,
            is_final: pre_release.is_empty(),
            pre_release,
        })
    }
}

/// Splits `rc10` in two, so that it follows `rc2`.
fn parts(word: &str) -> impl Iterator<Item = Part> {
    let runs = word
        .as_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| {
        let text = String::from_utf8_lossy(run).to_lowercase();
        text.parse().map_or(Part::Word(text), Part::Number)
    })
}
