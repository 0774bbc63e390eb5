//! Ways in which two engines can differ other than by the code under test.

use etalon_model::{Builder, Warning};

use crate::document::Engine;

pub(crate) fn doubts(baseline: &Engine, candidate: &Engine) -> Vec<Warning> {
    let (Some(first), Some(second)) = (&baseline.lineage, &candidate.lineage) else {
        return Vec::new();
    };
    let (a, b, mut warnings) = (&baseline.label, &candidate.label, Vec::new());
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
        let (how, next) = match first.hermetic && second.hermetic {
            true => ("by different images", "build both here"),
            false => (
                "one in the image and one by your own cargo",
                "commit the change, or compare two working trees",
            ),
        };
        let message = format!(
            "{a} and {b} were built {how}, so the compiler may make the difference; {next}"
        );
        warnings.push(Warning::new("mixed-toolchains", message));
    }
    warnings
}
