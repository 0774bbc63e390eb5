//! Each parser, given seeded damage to a sound file, gives a value or an error that names the file.

use std::fs;
use std::path::Path;

use etalon_history::{Database, Labels, Upload, view};
use etalon_report::{Report, ReportOptions, View};
use etalon_store::{Key, Store, TrustedKey};
use etalon_support::{Interrupt, Result};
use etalon_workspace::{Catalogue, Kind, Settings, Workspace};

use crate::support::mutate::mutants;
use crate::support::reporting::{as_csv, as_json, two_engines};
use crate::support::{RUN_V1, Sandbox, repository};

/// Some of the damage must be refused, or it did not reach the parser.
fn damage(path: &Path, count: u64, read: impl Fn() -> Result<()>) -> Vec<String> {
    let sound = fs::read(path).unwrap();
    read().unwrap();
    let refusals: Vec<_> = mutants(&sound, count)
        .filter_map(|bytes| {
            fs::write(path, bytes).unwrap();
            read().err().map(|failure| failure.message)
        })
        .collect();
    fs::write(path, sound).unwrap();
    assert!(!refusals.is_empty(), "{path:?}");
    refusals
}

#[test]
fn results_in_every_format_give_a_report_in_every_format_or_an_error_at_their_name() {
    let sandbox = Sandbox::new();
    let rows = two_engines(1.0);
    let profiles = include_str!("../fixtures/v1/profile.jsonl").to_owned();
    for text in [RUN_V1.to_owned(), profiles, as_csv(&rows), as_json(&rows)] {
        let path = sandbox.write("results", text);
        let refusals = damage(&path, 400, || {
            let report = Report::of_files(std::slice::from_ref(&path), &ReportOptions::default())?;
            let view = View::default();
            let texts = [
                report.text(&view, &[]),
                report.markdown(&view),
                report.csv().unwrap(),
                report.html(&view).unwrap(),
            ];
            assert!(texts.iter().all(|text| !text.contains("NaN")), "{texts:?}");
            Ok(())
        });
        assert!(
            refusals
                .iter()
                .all(|message| message.starts_with(path.to_str().unwrap())),
            "{refusals:?}"
        );
    }
}

#[test]
fn results_in_every_format_go_into_the_history_and_come_out_again_or_are_refused() {
    let sandbox = Sandbox::new();
    let database = std::cell::RefCell::new(Database::open(&sandbox.path("history.db")).unwrap());
    let labels = Labels {
        default_machine: Some("m".into()),
        default_date: "2026-01-01".parse().ok(),
        ..Labels::default()
    };
    let foreign = [
        include_str!("../fixtures/lnt.json"),
        include_str!("../fixtures/lnt-1.json"),
        include_str!("../fixtures/lnt-served.json"),
        include_str!("../fixtures/hyperfine.json"),
        include_str!("../fixtures/hyperfine-2.json"),
    ];
    for text in foreign
        .into_iter()
        .chain([RUN_V1, include_str!("../fixtures/v1/profile.jsonl")])
    {
        let path = sandbox.write("results", text);
        let refusals = damage(&path, 300, || {
            let upload = Upload::read(&path, &labels)?;
            let database = &mut *database.borrow_mut();
            for run in database
                .import("test", [Ok(upload)])
                .unwrap()
                .remove(0)
                .runs
            {
                database
                    .read(|db| view::contents(db, run).and(view::compare(db, [1, run])))
                    .unwrap();
            }
            Ok(())
        });
        assert!(
            refusals
                .iter()
                .all(|refusal| refusal.contains(path.to_str().unwrap())),
            "{refusals:?}"
        );
    }
    database
        .borrow_mut()
        .detect(Default::default(), true, |_| Ok(()))
        .unwrap();
}

#[test]
fn every_key_of_the_settings_is_read_or_refused() {
    let sandbox = Sandbox::new();
    let path = sandbox.write("etalon.yaml", include_str!("../fixtures/v1/tracking.yaml"));
    let sound = fs::read_to_string(&path).unwrap();
    let load = || {
        Settings::load(&sandbox.path(""), &|name| {
            (name == "HOME").then(|| "/nowhere".into())
        })
    };
    let refusals = damage(&path, 600, || load().map(drop));
    assert!(
        refusals
            .iter()
            .all(|refusal| refusal.contains("etalon.yaml")),
        "{refusals:?}"
    );

    let read = |text: String| {
        fs::write(&path, text).unwrap();
        load().map(|settings| format!("{settings:?}"))
    };
    let whole = read(sound.clone()).unwrap();
    for line in sound.lines() {
        let (key, value) = line.trim().split_once(':').unwrap();
        let misspelt = read(sound.replacen(line, &line.replacen(':', "x:", 1), 1));
        // A repository's key is its name, which is free.
        if key != "o/r" {
            assert!(
                misspelt.unwrap_err().message.contains(&format!("{key}x")),
                "{key}"
            );
        }
        if !value.is_empty() && key != "listen" {
            assert_ne!(
                read(sound.replacen(line, "", 1)).ok().as_ref(),
                Some(&whole),
                "{key} is not read"
            );
        }
    }
    let elsewhere = read(sound.replace(":8040", ":8041")).unwrap();
    assert!(elsewhere.contains("8041"));
}

#[test]
fn every_file_of_a_workspace_is_read_or_refused() {
    let sandbox = Sandbox::new();
    sandbox.shell(&format!(
        "cp -R '{}'/orchestrator/workspace/tests/fixtures/v1/. .",
        repository().display()
    ));
    let read = || {
        let settings = Settings::load(&sandbox.path(""), &|name| match name {
            "HOME" => Some("/nowhere".into()),
            "ETALON_PLATFORM" => Some("linux-amd64".into()),
            _ => None,
        })?;
        let workspace = Workspace::new(
            Some(sandbox.path("")),
            settings,
            Catalogue(&[]),
            Interrupt::default(),
        );
        workspace.select_benchmarks(&["mine".into()])?;
        workspace.every(Kind::Engine)?;
        workspace.image()?;
        workspace
            .every(Kind::Benchmark)?
            .iter()
            .try_for_each(|target| {
                target.layer_lock(&workspace.settings.platform)?;
                workspace.record(&target.into()).map(drop)
            })
    };
    for file in sandbox.shell("find . -type f").lines() {
        damage(&sandbox.path(file), 200, read);
    }
}

#[test]
fn a_stores_files_a_key_and_a_module_are_read_or_refused() {
    let sandbox = Sandbox::new();
    sandbox.shell(&format!(
        "cp -R '{}'/orchestrator/store/tests/fixtures/. .",
        repository().display()
    ));
    let store = Store::open(
        sandbox.path("store").to_str().unwrap(),
        &Interrupt::default(),
    )
    .unwrap();
    let [platform, kind, name, id] = ["linux-amd64", "engines", "wasmtime", "1"].map(String::from);
    let key = Key {
        platform,
        kind,
        name,
        id,
    };
    damage(
        &sandbox.path(format!("store/v1/entries/{key}.json")),
        300,
        || store.entry(&key).map(drop),
    );
    damage(&sandbox.path("signer.pub"), 300, || {
        TrustedKey::parse("signer.pub", &sandbox.path("")).map(drop)
    });
    let module = r#"(module (import "bench" "start" (func)) (import "bench" "end" (func)) (func (export "_start")))"#;
    let path = sandbox.write("module.wasm", wat::parse_str(module).unwrap());
    damage(&path, 300, || {
        match etalon_measure::contract_faults(&path)?.first() {
            Some(fault) => Err(etalon_support::Failure::check(fault)),
            None => Ok(()),
        }
    });
}

#[test]
fn an_address_shows_no_password_and_a_list_of_cpus_is_sorted_whatever_was_typed() {
    for address in mutants(b"https://me:hunter2@example.org:8/a?b#c", 300) {
        let address = String::from_utf8_lossy(&address);
        let shown = Store::open(&address, &Interrupt::default())
            .map_or_else(|failure| failure.message, |store| store.to_string());
        // The damage may copy the word into the path, where it is no password.
        let count = |text: &str| text.matches("hunter2").count();
        assert!(
            !address.starts_with("https://me:hunter2@") || count(&shown) < count(&address),
            "{address}: {shown}"
        );
    }
    for list in mutants(b"0,12-14,3", 1000) {
        let cpus = etalon_measure::parse_cpus(&String::from_utf8_lossy(&list)).unwrap_or_default();
        assert!(cpus.is_sorted() && cpus.len() <= 1024);
    }
}
