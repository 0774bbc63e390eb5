//! The comparison of two stored runs.

use serde_json::json;

use crate::support::{Sandbox, rows};

#[test]
fn the_series_noise_finds_every_planted_step_at_five_rounds_and_nothing_else() {
    let sandbox = Sandbox::new();
    let mut random = fastrand::Rng::with_seed(1);
    let mut words = String::from("import");
    // Half of the benchmarks step up 12% at the very last commit, amid 1.2% of noise.
    for commit in 1..=30 {
        let test = |index: usize| {
            let level = if commit == 30 && index < 120 {
                1.12
            } else {
                1.0
            };
            let times = [(); 5].map(|()| {
                level * (1.0 + 0.012 * ((0..12).map(|_| random.f64()).sum::<f64>() - 6.0))
            });
            json!({"name": format!("b{index}"), "execution_time": times})
        };
        let tests: Vec<_> = (0..240).map(test).collect();
        let report = json!({"format_version": "2", "machine": {"name": "m"}, "run": {"revision": commit}, "tests": tests});
        sandbox.write(commit.to_string(), report.to_string());
        words += &format!(" {commit}");
    }
    sandbox.run(&words).exits(0);
    let server = sandbox.serve();
    server.wait_for_no("stale_series");
    let compared = server.get("/api/v1/compare?baseline=29&candidate=30");
    let slower = rows(&compared["comparisons"], &[("verdict", "slower")]);
    assert_eq!(slower.len(), 120);
    assert!(
        slower
            .iter()
            .all(|row| row["ratio"].as_f64().unwrap() > 1.07)
    );
    assert!(rows(&compared["comparisons"], &[("verdict", "faster")]).is_empty());
}
