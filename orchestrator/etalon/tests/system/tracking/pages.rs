use serde_json::json;

use super::browser::{Browser, ENTER, LEFT, TAB};
use crate::support::Sandbox;
use crate::support::server::Server;
use crate::support::tracking::{HOSTILE, PASSWORD};

/// The least contrast between a text and what is behind it, as WCAG 2 defines that.
const CONTRAST: &str = "(() => {
    const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(part => ((part / 255 + 0.055) / 1.055) ** 2.4)
        .reduce((sum, part, at) => sum + part * [0.2126, 0.7152, 0.0722][at], 0.05);
    const behind = item => getComputedStyle(item).backgroundColor.startsWith('rgba') ? behind(item.parentElement)
        : getComputedStyle(item).backgroundColor;
    const ink = item => getComputedStyle(item)[item.tagName == 'text' ? 'fill' : 'color'];
    return Math.min(...all('main :is(h1, p, a, td, th, strong, text, .faint, .state)')
        .map(item => light(ink(item)) / light(behind(item))).map(ratio => Math.max(ratio, 1 / ratio)));
})()";

/// Regressions 1 and 2 are open, 3 has recovered, and 4 has profiles.
fn populated() -> (Sandbox, Server, Vec<String>) {
    let sandbox = Sandbox::new();
    let ids = sandbox.tracked_repository(150, "");
    let benchmarks = [
        ("sqlite", 40..999),
        ("lua", 40..999),
        (HOSTILE, 70..999),
        ("zstd", 90..120),
        ("regex", 0..0),
    ];
    for (machine, step) in [("x86", 1), ("arm", 3)] {
        sandbox
            .run(&format!(
                "import {}",
                sandbox.reports(machine, (0..150).step_by(step), &benchmarks, &ids)
            ))
            .exits(0);
    }
    sandbox.run("changes").exits(0);
    (0..12).for_each(|revision| sandbox.import_profile(revision, 1 + u64::from(revision >= 6)));
    let quoted = shlex::try_quote(HOSTILE).unwrap();
    sandbox
        .run(&format!(
            "triage 2 --comment {quoted} --assign {quoted} --link https://bugs.example.org/7"
        ))
        .exits(0);
    sandbox.with_password("account add me", PASSWORD);
    let server = sandbox.serve();
    (sandbox, server, ids)
}

fn log_in(browser: &Browser, next: &str) {
    browser.go(&format!("/login?next={next}"));
    browser.wait("document.activeElement.name == 'name'");
    browser.press(&format!("me{TAB}{PASSWORD}{ENTER}"));
    browser.shows("Log out");
}

#[test]
fn every_page_fits_a_phone_fetches_only_from_us_and_shows_users_text_as_text() {
    let (sandbox, server, ids) = populated();
    sandbox.shell("sed -i 's/{ nts: repo }/{ nts: repo, e: repo }/' etalon.yaml");
    sandbox.import_runs(120..150, &ids, |run| {
        run.reference = Some(50);
        run.host["kernel"] = (run.commit / 135).to_string().into();
        run.benchmarks[1].2.take_if(|_| run.commit > 147);
    });
    server.wait_for_no("stale_series");
    let browser = Browser::open(&sandbox, &server.url);
    log_in(&browser, "/");
    for (name, path, text) in [
        ("overview", "/", HOSTILE),
        ("triage", "/triage", HOSTILE),
        ("regressions", "/regressions?state=all", HOSTILE),
        ("regression", "/regressions/2", "Change <b>70</b>"),
        ("profiled", "/regressions/4", "in run 206"),
        ("failure", "/regressions/5", "wasm trap: <unreachable>"),
        ("overlay", "/series/1?with=3,4", "and 2 more"),
        ("all-series", "/series", HOSTILE),
        ("series", "/series/3", HOSTILE),
        ("runs", "/runs?offset=50", "Change <b>"),
        ("run", "/runs/206", "Profile of"),
        ("compare", "/compare?baseline=206&candidate=207", "worse"),
        ("jobs", "/jobs", "There are none"),
        ("account", "/account", "Tokens of me"),
    ] {
        for (width, scheme) in [
            (1200, "light"),
            (1200, "dark"),
            (360, "light"),
            (360, "dark"),
        ] {
            browser.resize(width);
            browser.prefer(scheme);
            browser.go(path);
            browser.shows(text);
            browser.wait_for_graphs();
            browser.photograph(&sandbox, &format!("{name}-{width}-{scheme}"));
            let found = browser.ask(
                "({overflows: document.documentElement.scrollWidth > innerWidth, scripts: document.scripts.length,
                   foreign: performance.getEntriesByType('resource').filter(item => !item.name.startsWith(origin)).length,
                   unlabelled: all('input:not([type=hidden]), textarea').filter(item => !item.labels.length && !item.ariaLabel).length})",
            );
            assert_eq!(
                found,
                json!({"overflows": false, "scripts": 1, "foreign": 0, "unlabelled": 0}),
                "{path} at {width}"
            );
            let contrast = browser.ask(CONTRAST).as_f64().unwrap();
            assert!(contrast >= 4.5, "{path} in {scheme}: {contrast}");
            assert_eq!(browser.errors(), json!([]), "{path}");
        }
    }
    browser.go("/series");
    browser.wait_for_graphs();
    assert!(
        browser
            .ask("all('.graph').length - all('.graph svg').length")
            .as_u64()
            .unwrap()
            > 0,
        "graphs out of sight were loaded"
    );
}

#[test]
fn a_mornings_triage_needs_only_the_keyboard() {
    let (sandbox, server, _) = populated();
    let browser = Browser::open(&sandbox, &server.url);
    log_in(&browser, "/triage");
    browser.press(&format!("j{TAB}{ENTER}"));
    browser.shows("3 waiting");
    assert_eq!(sandbox.json("triage 4")["state"], "active");
    browser.press(&format!("/lua{ENTER}"));
    browser.shows("1 waiting");
    browser.press(&format!("j{ENTER}"));
    browser.shows("etalon bisect -e nts");
    browser.focus("#text");
    browser.press(&format!("jk/ is only text here{TAB}{ENTER}"));
    browser.shows("me commented");
    browser.shows("jk/ is only text here");
    browser.focus("#changes input");
    browser.press(" ");
    browser.focus("#changes + p button");
    browser.press(ENTER);
    browser.shows("me split it off #1");
    browser.focus("#into");
    browser.press(&format!("#1{ENTER}"));
    browser.shows("me merged #5 into it");
    browser.go("/account");
    browser.focus("#label");
    browser.press(&format!("laptop{ENTER}"));
    browser.shows("Copy it now");
    let token = browser.ask("all('#secret')[0].textContent");
    let forget = server
        .client
        .delete(format!("{}/api/v1/runs/1", server.url))
        .bearer_auth(token.as_str().unwrap());
    assert_eq!(forget.send().unwrap().status(), 204);
}

#[test]
fn a_graph_zooms_names_its_commits_and_regressions_and_can_be_linked_to() {
    let (sandbox, server, ids) = populated();
    let browser = Browser::open(&sandbox, &server.url);
    browser.go(&format!("/series/1?at={}", ids[41]));
    browser.shows("Change <b>41</b>");
    assert_eq!(
        browser.ask("all('.mark a').map(item => item.getAttribute('href'))"),
        json!(["/regressions/1"])
    );
    let shown = || {
        browser.wait_for_graphs();
        browser
            .ask("all('polyline[stroke=\"#1F83D0\"]')[0].points.length")
            .as_u64()
            .unwrap()
    };
    let whole = shown();
    browser.focus(".graph .plot");
    browser.press(&format!("{LEFT}++"));
    browser.shows("Dev 40");
    let zoomed = shown();
    assert!(zoomed < whole / 3, "{zoomed} of {whole}");
    browser.go(browser
        .ask("location.pathname + location.search")
        .as_str()
        .unwrap());
    browser.shows("Dev 40");
    assert_eq!(shown(), zoomed);
    browser.drag([400, 700], 300);
    assert!(shown() < zoomed / 2);
    browser.hover(600, 300);
    browser.wait("/Change <b>.*Dev .*\\d\\.\\d+ m?s/s.test(document.querySelector('.tip:not([hidden])').innerText)");
    browser.photograph(&sandbox, "zoomed");

    let range = browser.ask("all('.plot text').map(item => item.textContent.trim())");
    let first = browser.ask("new URLSearchParams(location.search).get('from').slice(0, 12)");
    assert!(range.as_array().unwrap().contains(&first), "{range}");
    browser.focus("#overlay ~ ul a");
    browser.press(ENTER);
    browser.shows("and 1 more");
    browser.wait_for_graphs();
    assert_eq!(
        browser.ask("new URLSearchParams(location.search).get('from').slice(0, 12)"),
        first
    );
    assert_eq!(
        browser.ask("all('.plot polyline[stroke=\"#D55E00\"]').length"),
        1
    );
    browser.focus(".details a + a");
    browser.press(ENTER);
    browser.shows("against");
    assert_eq!(browser.errors(), json!([]));
}
