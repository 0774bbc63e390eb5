//! The history and its server, at 1,000 series of 2,000 commits.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Usage, etalon, median_seconds, peak_megabytes, report, shell};

const SERIES: usize = 1000;
const COMMITS: usize = 2000;
/// Uploaded one by one.
const LATER: usize = 11;

/// Three trials of each series, with 1% of noise and 2% of spikes. Every 20 commits, a twentieth of
/// the series steps 8% up or down, and all do at commit 1010.
fn lnt_report(commit: usize, id: &str, random: &mut fastrand::Rng) -> String {
    let test = |series: usize| {
        let steps = (commit / 20 + series % 20) / 20 + usize::from(commit >= 1010);
        let level = if steps.is_multiple_of(2) { 1.0 } else { 1.08 };
        let noise = 0.01 * ((0..12).map(|_| random.f64()).sum::<f64>() - 6.0);
        let value = level * (1.0 + noise + if random.f64() < 0.02 { 0.1 } else { 0.0 });
        let trials = [-1.0, 0.0, 1.0].map(|apart| (value * 1e6 + apart * 500.0).round() / 1e6);
        json!({"name": format!("suite/benchmark-{series}"), "execution_time": trials})
    };
    let tests: Vec<_> = (0..SERIES).map(test).collect();
    json!({"format_version": "2", "machine": {"name": "m"}, "run": {"revision": id}, "tests": tests}).to_string()
}

pub(crate) fn large() {
    let folder = tempfile::tempdir().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let folder = folder.path();
    let all = COMMITS + LATER;
    let commit = |time| {
        format!(
            "commit refs/heads/main\ncommitter A <a@example.org> {time} +0000\ndata <<.\nChange {time}\n.\n"
        )
    };
    std::fs::write(
        folder.join("stream"),
        (0..all).map(commit).collect::<String>(),
    )
    .unwrap();
    let ids = shell(
        folder,
        "git init -q -b main; git fast-import --quiet <stream; git rev-list --reverse main",
    )
    .stdout;
    for (commit, id) in ids.lines().enumerate() {
        std::fs::write(
            folder.join(format!("{commit}.json")),
            lnt_report(commit, id, &mut random),
        )
        .unwrap();
    }
    let command = |words: &str| {
        let mut command = etalon(words);
        command
            .current_dir(folder)
            .env("ETALON_DATA_DIR", folder.join("data"));
        command
    };
    let files: String = (0..COMMITS)
        .map(|commit| format!(" {commit}.json"))
        .collect();
    let import = Usage::of(&mut command(&format!("import --repo .{files}")));
    report(
        "importing 2,000,000 points",
        import.seconds,
        "s",
        Some(20.0),
    );
    report("its peak memory", import.megabytes, "MB", None);
    let detection = Usage::of(&mut command("changes --full --format json"));
    let count = detection.json()["changes"].as_array().unwrap().len();
    report(
        &format!("full detection, which finds {count} changes"),
        detection.seconds,
        "s",
        Some(30.0),
    );

    Usage::of(&mut command("account add ci --no-password"));
    let token = Usage::of(&mut command("token create ci")).stdout;
    let mut server = command("serve --port 0")
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let first = BufReader::new(server.stderr.as_mut().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let url = first.strip_prefix("listening on ").unwrap();
    etalon_store::choose_tls_provider();
    let client = reqwest::blocking::Client::builder()
        .no_proxy()
        .build()
        .unwrap();
    let fetch = |request: reqwest::blocking::RequestBuilder| {
        request
            .send()
            .unwrap()
            .error_for_status()
            .unwrap()
            .bytes()
            .unwrap()
    };
    let get = |path: &str| fetch(client.get(format!("{url}{path}")));
    let ask = |path: &str| serde_json::from_slice::<Value>(&get(path)).unwrap();
    let mut later = COMMITS..;
    let mut uploads = Vec::new();
    let seconds = median_seconds(|| {
        let body = std::fs::read(folder.join(format!("{}.json", later.next().unwrap()))).unwrap();
        let began = Instant::now();
        fetch(
            client
                .post(format!("{url}/api/v1/runs"))
                .bearer_auth(token.trim())
                .body(body),
        );
        uploads.push(began.elapsed().as_secs_f64());
        while ask("/api/v1/status")["stale_series"] != 0 {
            std::thread::sleep(Duration::from_millis(20));
        }
        began.elapsed().as_secs_f64()
    });
    report(
        "uploading a run of 1,000 points",
        etalon_stats::median(uploads).unwrap(),
        "s",
        None,
    );
    report(
        "that, and its detection in all 1,000 series",
        seconds,
        "s",
        Some(2.0),
    );

    let regressions = ask("/api/v1/regressions?limit=10000");
    let regressions = regressions["items"].as_array().unwrap();
    let largest = regressions
        .iter()
        .max_by_key(|regression| regression["series_count"].as_u64())
        .unwrap();
    println!(
        "{} regressions, the largest in {} series",
        regressions.len(),
        largest["series_count"]
    );
    let largest = format!("/regressions/{}", largest["id"]);
    let pages = [
        "/",
        "/triage",
        "/regressions?state=all&q=benchmark-7",
        &largest,
        "/series",
        "/series/500",
        "/api/v1/series/500",
        "/graph?series=500&width=1100&height=380",
        "/graph?series=1,2,3,4,5,6,7,8&width=1100&height=380",
        "/graph?series=1001&width=540&height=160&limit=500",
        "/runs",
        "/runs/1500",
        "/compare?baseline=100&candidate=1900",
    ];
    for path in pages {
        let seconds = median_seconds(|| {
            let began = Instant::now();
            get(path);
            began.elapsed().as_secs_f64()
        });
        report(path, seconds, "s", Some(0.2));
    }
    std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| pages.map(get)))));
    report(
        "the server's peak memory, after eight readers at once",
        peak_megabytes(server.id()).unwrap(),
        "MB",
        Some(300.0),
    );
    server.kill().and_then(|()| server.wait()).unwrap();
}
