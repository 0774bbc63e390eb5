//! The search, in simulation. The command's tests have real repositories, builds and merges.

mod world;

use std::fs;

use etalon_bisect::{Culprit, FailedCommit, Journal, Obstacle, Round, Step, Tester};
use etalon_model::Digest;
use etalon_stats::Verdict;
use etalon_support::{Failure, Fault, Result};
use serde_json::json;

use world::{World, score, search};

#[path = "../../../workspace/tests/support/mutate.rs"]
mod mutate;

fn commits(culprits: &[Culprit]) -> Vec<usize> {
    culprits
        .iter()
        .map(|culprit| culprit.commit.parse().unwrap())
        .collect()
}

#[test]
fn a_step_as_small_as_the_noise_is_found_99_times_in_100_within_the_budget() {
    let score = score(0..1024);
    assert!(
        score.right >= 0.99 && score.builds <= 12.0 && score.rounds <= 400.0,
        "{score:?}"
    );
    assert!(score.plainly_right < 0.5, "{score:?}");
}

#[test]
fn with_no_change_it_stops_after_the_two_ends() {
    let stopped = (0..200).filter(|&seed| {
        let mut world = World::new(seed, &[], 0.03);
        let found = search(&mut world).unwrap();
        found.culprits.is_empty() && !found.change.verdict.is_change() && world.builds == 2
    });
    assert!(stopped.count() >= 198);
}

#[test]
fn several_culprits_get_their_shares_whichever_way_they_go() {
    for steps in [
        &[(77, 0.9)][..],
        &[(40, 1.1), (200, 1.1)],
        &[(3, 1.05), (4, 1.3), (255, 1.1)],
        &[(60, 1.4), (130, 0.9)],
    ] {
        let whole: f64 = steps.iter().map(|(_, ratio)| f64::ln(*ratio)).sum();
        for seed in 0..20 {
            let found = search(&mut World::new(seed, steps, 0.01)).unwrap();
            assert_eq!(
                found.culprits.len(),
                steps.len(),
                "{steps:?} {seed}: {found:?}"
            );
            for (culprit, (commit, ratio)) in found.culprits.iter().zip(steps) {
                assert_eq!(culprit.commit, commit.to_string());
                assert_eq!(culprit.change.verdict == Verdict::Slower, *ratio > 1.0);
                assert!(
                    (culprit.share.unwrap() - ratio.ln() / whole).abs() < 0.2,
                    "{culprit:?}"
                );
            }
        }
    }
}

#[test]
fn a_change_that_is_undone_and_returns_is_blamed_on_its_return() {
    for seed in 0..20 {
        let steps = [(100, 1.1), (150, 1.0 / 1.1), (195, 1.1)];
        let found = search(&mut World::new(seed, &steps, 0.01)).unwrap();
        assert_eq!(
            (commits(&found.culprits), commits(&found.undone)),
            (vec![195], vec![100])
        );
        assert_eq!(found.undone[0].undone_by.as_deref(), Some("150"));
    }
}

#[test]
fn commits_that_do_not_build_are_passed_over_or_named_if_they_hide_the_culprit() {
    let find = |unbuildable| {
        let mut world = World {
            unbuildable,
            ..World::new(1, &[(130, 1.1)], 0.01)
        };
        (search(&mut world).unwrap(), world.builds)
    };
    assert_eq!(commits(&find(100..129).0.culprits), [130]);
    let (hidden, _) = find(128..132);
    let range = &hidden.ranges[0];
    assert!(hidden.culprits.is_empty() && range.reason == Obstacle::Untestable);
    assert_eq!(
        (&*range.after, range.commits.join(" ")),
        ("127", "128 129 130 131 132".into())
    );
    let (hidden, builds) = find(20..240);
    assert!(
        builds < 30 && hidden.ranges[0].commits.contains(&"130".into()),
        "{builds}"
    );
}

#[test]
fn many_small_steps_are_one_range_and_no_culprit() {
    let steps: Vec<_> = (100..140).map(|commit| (commit, 1.005)).collect();
    let mut world = World::new(1, &steps, 0.0005);
    let found = search(&mut world).unwrap();
    assert!(found.culprits.is_empty(), "{found:?}");
    assert!(world.builds < 40, "{}", world.builds);
    let share: f64 = found.ranges.iter().filter_map(|range| range.share).sum();
    assert!(
        share > 0.7
            && found
                .ranges
                .iter()
                .all(|range| range.reason == Obstacle::Unconfirmed),
        "{found:?}"
    );
}

/// Is interrupted once it has taken this many rounds.
struct InterruptedTester<'a>(&'a mut World, usize);

impl Tester for InterruptedTester<'_> {
    fn build(&mut self, commit: &str) -> Result<Result<Digest, String>> {
        self.0.build(commit)
    }

    fn round(&mut self, subject: usize, commits: &[&str]) -> Result<Result<Round, FailedCommit>> {
        if self.0.rounds < self.1 {
            self.0.round(subject, commits)
        } else {
            Err(Failure::new(Fault::Interrupted, "interrupted"))
        }
    }

    fn note(&mut self, _: &Step) -> Result<()> {
        Ok(())
    }
}

#[test]
fn a_search_that_is_killed_again_and_again_repeats_nothing_and_ends_as_an_unbroken_one() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    let new_world = || World::new(7, &[(99, 1.03)], 0.03);
    let mut unbroken = new_world();
    let mut world = new_world();
    let wanted = json!(search(&mut unbroken).unwrap());
    let found = (1..).find_map(|attempt| {
        let mut journal =
            Journal::open(InterruptedTester(&mut world, 37 * attempt), &path, json!(1)).unwrap();
        let found = search(&mut journal).ok();
        fs::write(
            &path,
            fs::read_to_string(&path).unwrap() + "{\"type\":\"rou",
        )
        .unwrap();
        found
    });
    assert_eq!(json!(found), wanted);
    assert_eq!(
        (world.builds, world.rounds),
        (unbroken.builds, unbroken.rounds)
    );
    let other = Journal::open(world, &path, json!(2)).err().unwrap();
    assert!(
        other
            .message
            .contains("log:1: it is the log of another bisection")
    );
}

#[test]
fn a_version_1_log_is_replayed_and_a_damaged_one_is_read_or_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    let sound = include_bytes!("../fixtures/v1/bisect.jsonl");
    let open = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        Journal::open(
            World::new(0, &[(9, 1.2)], 0.01),
            &path,
            json!({"engine": "plain"}),
        )
    };
    let mut journal = open(sound).unwrap();
    assert!(journal.is_finished());
    assert_eq!(
        journal.build("7").unwrap(),
        Err("it does not compile".into())
    );
    assert_eq!(
        journal.round(0, &["0", "256"]).unwrap().unwrap().counts,
        [100.5, 120.0]
    );
    assert_eq!((journal.tester.builds, journal.tester.rounds), (0, 0));
    drop(journal);
    for bytes in mutate::mutants(sound, 300) {
        match open(&bytes) {
            Ok(mut journal) => drop(search(&mut journal)),
            Err(failure) => {
                assert!(failure.message.starts_with(path.to_str().unwrap()));
                assert_eq!(fs::read(&path).unwrap(), bytes);
            }
        }
    }
}
