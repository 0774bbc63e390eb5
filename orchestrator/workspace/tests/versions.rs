//! A workspace as each released version stored it. A fixture is never edited: a new version adds one.

use std::path::Path;

use etalon_support::Interrupt;
use etalon_workspace::{Catalogue, Kind, Settings, Workspace};

#[test]
fn a_version_1_workspace_opens_whole() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1");
    let variables = |name: &str| match name {
        "HOME" => Some("/home/a".into()),
        "ETALON_PLATFORM" => Some("linux-amd64".into()),
        _ => None,
    };
    let settings = Settings::load(&root, &variables).unwrap();
    assert_eq!(
        settings.stores,
        [
            root.join("shared").to_str().unwrap(),
            "https://example.org/store"
        ]
    );
    assert_eq!(
        (&*settings.trusted_keys[0], &*settings.repositories["plain"]),
        ("ci.pub", "../plain")
    );
    let workspace = Workspace::new(Some(root), settings, Catalogue(&[]), Interrupt::default());

    let chosen = workspace.select_benchmarks(&["mine".into()]).unwrap();
    let full = chosen[0].recipe().unwrap();
    let folders: Vec<_> = full
        .recipe
        .sources
        .iter()
        .map(|source| source.into.as_str())
        .collect();
    assert_eq!(folders, ["upstream", "lib", "lib", "lib"]);
    assert_eq!(
        (full.recipe.limits.memory_mb, full.recipe.shared.len()),
        (512, 1)
    );
    assert!(full.recipe.stdout_sha256.small.is_some());
    let releases = workspace.every(Kind::Engine).unwrap()[0].every_release();
    let releases: Vec<_> = releases
        .iter()
        .map(|release| (release.to_string(), release.commit().map(str::len)))
        .collect();
    assert_eq!(
        releases,
        [
            ("plain@1.0.0".into(), Some(40)),
            ("plain@0.9.0".into(), None)
        ]
    );

    let record = workspace.record(&full.into()).unwrap().unwrap();
    assert_eq!(
        (record.files[0].bytes, record.inputs.unwrap().len()),
        (Some(8), 6)
    );

    let layered = workspace
        .target(Kind::Benchmark, "layered")
        .unwrap()
        .unwrap();
    let lock = layered
        .layer_lock(&workspace.settings.platform)
        .unwrap()
        .unwrap();
    let layers = layered.recipe.layers.iter();
    let counts: Vec<_> = layers.map(|layer| lock.packages(layer).len()).collect();
    assert_eq!(counts, [2, 1]);

    let image = workspace.image().unwrap();
    assert_eq!(
        image.lock.packages(&image.recipe.layers[0])[0].version,
        "0.5.12-12"
    );
    assert!(image.recipe.layers[1].archive.is_some());
}
