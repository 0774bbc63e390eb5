//! What turns a benchmark's recipe into one for the host, besides the image's variables.

use etalon_model::Digest;
use etalon_support::{Failure, Result};
use etalon_workspace::{Input, InputKind, Kind, Target};

use crate::image::BaseImage;

pub(crate) const MARKERS: &str = include_str!("../scripts/markers.c");
/// A native program has this in place of its module's `.wasm`.
pub const NATIVE_EXTENSION: &str = "native";

const BEFORE: [&str; 2] = [
    "$CC -O2 -fPIE -c /input/markers.c -o /tmp/markers.o",
    r#"export CARGO_BUILD_TARGET="$(rustc --print host-tuple)""#,
];
const AFTER: &str = r#"find "$OUT" -name '*.wasm' -exec sh -c 'mv "$0" "${0%.wasm}.native"' {} \;"#;

/// The shell lines that build any target.
pub(crate) fn lines(target: &Target) -> Vec<&str> {
    let build = target.recipe.build.iter().map(String::as_str);
    match target.kind {
        Kind::Native => BEFORE.into_iter().chain(build).chain([AFTER]).collect(),
        _ => build.collect(),
    }
}

pub(crate) fn input(base: &BaseImage) -> Result<Input> {
    if base.image.recipe.environment.native.is_empty() {
        return Err(Failure::input(
            "images/image.yaml has no `native` under `environment`; copy it from Etalon's own",
        ));
    }
    let digest = Digest::of([MARKERS, &BEFORE.concat(), AFTER].concat());
    Ok(Input::new(InputKind::Setting, "native markers", digest))
}
