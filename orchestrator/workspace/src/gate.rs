//! The `gate` key of `etalon.yaml`.

use std::num::NonZeroUsize;

use etalon_stats::Threshold;
use globset::{Glob, GlobMatcher};
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GateSettings {
    /// The tolerance for whatever no rule matches.
    pub tolerance: Option<Threshold>,
    /// How many commits back to look for a baseline.
    pub depth: NonZeroUsize,
    tolerances: Vec<Rule>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    benchmark: Option<Pattern>,
    metric: Option<Pattern>,
    percent: Threshold,
}

impl Default for GateSettings {
    fn default() -> Self {
        Self {
            tolerance: None,
            depth: const { NonZeroUsize::new(1000).unwrap() },
            tolerances: Vec::new(),
        }
    }
}

impl GateSettings {
    /// Notes are from different days, so unless it is set this is wider than a run's threshold.
    pub fn usual_tolerance(&self) -> Threshold {
        self.tolerance
            .or(Threshold::try_from(5.0).ok())
            .unwrap_or_default()
    }

    /// The last rule that matches wins.
    pub fn tolerance_of(&self, benchmark: &str, metric: &str) -> Threshold {
        let admits = |pattern: &Option<Pattern>, name| {
            pattern.as_ref().is_none_or(|pattern| pattern.matches(name))
        };
        let mut rules = self.tolerances.iter();
        rules
            .rfind(|rule| admits(&rule.benchmark, benchmark) && admits(&rule.metric, metric))
            .map_or(self.usual_tolerance(), |rule| rule.percent)
    }
}

/// Matches a name as it is written, as a glob, or as the part before a `/`. So `kernels` stands for
/// each of its modules, and `execution` for each of its metrics.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "String")]
pub struct Pattern {
    text: String,
    glob: Option<GlobMatcher>,
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        let glob = text
            .contains(['*', '?', '[', '{'])
            .then(|| Glob::new(&text).ok());
        Self {
            glob: glob.flatten().map(|glob| glob.compile_matcher()),
            text,
        }
    }
}

impl Pattern {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn matches(&self, name: &str) -> bool {
        let rest = name.strip_prefix(&self.text);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            || self.glob.as_ref().is_some_and(|glob| glob.is_match(name))
    }
}
