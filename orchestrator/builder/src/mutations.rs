//! Seeded damage to what this crate parses from other people's repositories and stores.

use crate::cargo::crates_of_lock;
use crate::provenance::Statement;

#[path = "../../workspace/tests/support/mutate.rs"]
mod mutate;

fn texts(sound: &str) -> impl Iterator<Item = String> {
    mutate::mutants(sound.as_bytes(), 2000)
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

#[test]
fn no_lock_file_names_a_crate_that_would_leave_its_folder() {
    let sha256 = "a".repeat(64);
    let commit = "b".repeat(40);
    let lock = format!(
        "[[package]]\nname = 'a'\nversion = '1.0.0'\nsource = '{}'\nchecksum = '{sha256}'\n\
         [[package]]\nname = 'b'\nversion = '2.0.0'\nsource = 'git+https://host/b?tag=x#{commit}'\n",
        crate::cargo::DEFAULT_REGISTRY
    );
    assert_eq!(crates_of_lock(&lock).unwrap().len(), 2);
    for origin in texts(&lock)
        .filter_map(|text| crates_of_lock(&text).ok())
        .flatten()
    {
        let names = match &origin {
            etalon_workspace::Origin::GitCrates { packages, .. } => format!("{packages:?}"),
            other => format!("{other:?}"),
        };
        assert!(!names.contains('/'), "{names}");
    }
}

#[test]
fn no_statement_names_a_file_that_would_leave_its_folder() {
    let sha256 = "a".repeat(64);
    let statement = serde_json::json!({
        "subject": [{"name": "folder/and/libengine.so", "digest": {"sha256": sha256}}],
        "predicate": {"buildDefinition": {
            "buildType": "urn:etalon:build:v1",
            "externalParameters": {"name": "a", "platform": "linux-amd64"},
            "internalParameters": {"inputKey": sha256},
            "resolvedDependencies": [],
        }},
    })
    .to_string();
    Statement::parse(&statement).unwrap();
    for file in texts(&statement)
        .filter_map(|text| Statement::parse(&text).ok())
        .flat_map(|statement| statement.files)
    {
        assert!(
            file.path
                .as_path()
                .iter()
                .all(|part| part != ".." && part != "/"),
            "{}",
            file.path
        );
    }
}
