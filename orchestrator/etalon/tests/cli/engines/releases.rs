//! Engines from published releases.

use std::collections::BTreeSet;

use crate::support::{Sandbox, rows};

#[test]
fn the_catalogue_has_three_wasmtime_majors_and_two_wasmi_releases_each_pinned() {
    let sandbox = Sandbox::new();
    sandbox.write("etalon.yaml", "platform: linux-amd64\n");
    let listed = sandbox
        .run("engine list --offline --format json")
        .exits(0)
        .json();
    let releases = |name| {
        let mut releases = rows(&listed["engines"], &[("name", name)]);
        releases.retain(|engine| {
            ["release", "commit", "sha256"]
                .iter()
                .all(|field| engine[field].is_string())
        });
        releases
            .iter()
            .map(|engine| engine["rev"].as_str().unwrap())
            .collect::<Vec<_>>()
    };
    assert!(
        releases("wasmtime")
            .iter()
            .map(|rev| rev.split('.').next())
            .collect::<BTreeSet<_>>()
            .len()
            >= 3
    );
    assert!(releases("wasmi").len() >= 2);
}
