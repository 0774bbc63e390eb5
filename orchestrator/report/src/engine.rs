//! An engine as a report describes it.

use etalon_model::{Builder, Digest, EngineIdentity, Lineage, Warning};
use itertools::{Itertools, chain};
use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Engine {
    pub(crate) label: String,
    pub(crate) name: String,
    pub(crate) rev: Option<String>,
    pub(crate) flags: Option<String>,
    /// Sightglass's files give no digest.
    pub(crate) sha256: Option<Digest>,
    pub(crate) lineage: Option<Lineage>,
    pub(crate) tier: Option<String>,
    pub(crate) variant: Option<String>,
    /// The label that an engine's variants share.
    #[serde(skip)]
    pub(crate) engine_label: String,
}

impl From<&EngineIdentity> for Engine {
    fn from(identity: &EngineIdentity) -> Self {
        Self {
            label: identity.label.clone(),
            name: identity.name.clone(),
            rev: identity.rev.clone(),
            flags: identity.flags.clone(),
            sha256: Some(identity.sha256),
            lineage: identity.lineage.clone(),
            tier: identity.tier.clone(),
            variant: identity.variant_name().map(String::from),
            engine_label: identity.engine_label().to_owned(),
        }
    }
}

impl Engine {
    /// The label to use in a table that has a column for the flags.
    pub(crate) fn label_without_flags(&self) -> &str {
        let bare = self
            .flags
            .as_ref()
            .and_then(|flags| self.label.strip_suffix(flags)?.strip_suffix(' '));
        bare.unwrap_or(&self.label)
    }

    /// Its name, revision and flags, as a user would write them, and which library it is.
    pub(crate) fn describe(&self) -> String {
        let built = self.lineage.iter().flat_map(Lineage::details);
        let details = built.chain(self.tier.clone()).join(", ");
        chain!(
            [self.name.clone()],
            self.rev.iter().map(|rev| format!("@{rev}")),
            (!details.is_empty()).then(|| format!(" ({details})")),
            self.flags.iter().map(|flags| format!(" {flags}"))
        )
        .collect()
    }
}

/// Warns of the ways in which two engines differ other than by the code under test.
pub(crate) fn build_warnings(baseline: &Engine, candidate: &Engine) -> Vec<Warning> {
    let (Some(first), Some(second)) = (&baseline.lineage, &candidate.lineage) else {
        return Vec::new();
    };
    let a = &baseline.label;
    let b = &candidate.label;
    let mut warnings = Vec::new();
    let builders = [first.builder, second.builder];
    let is_mixed = builders.contains(&Builder::Adapter) && builders.contains(&Builder::Repository);
    if is_mixed || (baseline.name == candidate.name && first.builder != second.builder) {
        let message = format!(
            "{a} is {} and {b} is {}, so the library may make the difference; build both from \
             the repository, with --adapter or without",
            first.builder, second.builder
        );
        warnings.push(Warning::new("mixed-builders", message));
    }
    if first.image != second.image {
        let (how, next) = if first.image.is_some() && second.image.is_some() {
            ("by different images", "build both here")
        } else {
            (
                "one in the image and one by your own cargo",
                "commit the change, or compare two working trees",
            )
        };
        let message = format!(
            "{a} and {b} were built {how}, so the compiler may make the difference; {next}"
        );
        warnings.push(Warning::new("mixed-toolchains", message));
    }
    warnings
}
