//! The HTML report, as Chromium lays it out.

use std::fs;

use serde_json::{Value, json};

use crate::support::measuring::scripted;
use crate::support::reporting::{HOSTILE, as_json, four_engines, two_engines};
use crate::support::{Sandbox, rows};
use crate::tracking::browser::Browser;

/// Replaces the page with what it finds there.
const PROBE: &str = r#"<script>addEventListener("load", () => {
    const all = selector => [...document.querySelectorAll(selector)];
    const middle = element => { const box = element.getBoundingClientRect(); return box.x + box.width / 2; };
    const drawn = selector => all(selector).filter(element => element.getBoundingClientRect().width > 0).length;
    document.body.textContent = encodeURIComponent(JSON.stringify({
        fetched: performance.getEntriesByType("resource").length,
        scripts: document.scripts.length,
        overflows: document.documentElement.scrollWidth > innerWidth,
        rows: all(".compared tr[class]").map(row => ({
            name: row.cells[1].textContent,
            verdict: row.cells[4].textContent,
            side: Math.sign(Math.round(middle(row.querySelector("circle")) - middle(row.querySelector(".one")))),
        })),
        engines: all(".scatter g").map(point => ({
            name: point.querySelector("text").textContent,
            x: Math.round(point.querySelector("circle").getBoundingClientRect().x),
            y: Math.round(point.querySelector("circle").getBoundingClientRect().y),
            label: Math.round(point.querySelector("text").getBoundingClientRect().y),
        })),
        dots: drawn(".over-time circle"),
        bars: drawn(".distribution rect") > 0,
    })).replaceAll("%", "=");
})</script>"#;

fn write_page(results: String) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("results", results);
    sandbox.run("report results -o page.html").exits(0);
    sandbox.write(
        "probed.html",
        fs::read_to_string(sandbox.path("page.html")).unwrap() + PROBE,
    );
    sandbox
}

fn probe(sandbox: &Sandbox, width: u32) -> Value {
    let dom = sandbox.shell(&format!(
        "chromium --headless --no-sandbox --disable-gpu --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' \
         --user-data-dir=profile --window-size={width},900 --dump-dom \"file://$PWD/probed.html\""
    ));
    let encoded = dom
        .split_once("<body>")
        .unwrap()
        .1
        .split_once("</body>")
        .unwrap()
        .0;
    let mut parts = encoded.split('=').skip(1);
    let decoded: String = parts
        .by_ref()
        .map(|part| {
            format!(
                "{}{}",
                u8::from_str_radix(&part[..2], 16).unwrap() as char,
                &part[2..]
            )
        })
        .into_iter()
        .collect();
    serde_json::from_str(&decoded).unwrap()
}

#[test]
fn the_page_plots_intervals_and_samples_fetches_nothing_and_runs_no_name() {
    let sandbox =
        write_page(as_json(&two_engines(1.5)).replace("\"b.wasm\"", &json!(HOSTILE).to_string()));
    let wanted = json!({
        "fetched": 0, "scripts": 1, "overflows": false, "dots": 40, "bars": true, "engines": [],
        "rows": [
            {"name": HOSTILE, "verdict": "1.50x slower", "side": 1},
            {"name": "a.wasm", "verdict": "same", "side": 0},
            {"name": "(geomean)", "verdict": "1.22x slower", "side": 1},
        ],
    });
    for width in [1280, 500] {
        assert_eq!(probe(&sandbox, width), wanted, "{width}");
    }
}

#[test]
fn many_engines_are_plotted_by_compilation_and_execution_with_labels_apart() {
    let sandbox =
        write_page(as_json(&four_engines()).replace("\"twin\"", &json!(HOSTILE).to_string()));
    let page = probe(&sandbox, 1280);
    assert_eq!(page["scripts"], 1);
    let place = |name: &str, field: &str| {
        rows(&page["engines"], &[("name", name)])[0][field]
            .as_i64()
            .unwrap()
    };
    for field in ["x", "y"] {
        assert!(place("interpreter", field) < place("baseline", field));
        assert!(place("baseline", field) < place("jit", field));
        assert_eq!(place("jit", field), place(HOSTILE, field));
    }
    assert!((place("jit", "label") - place(HOSTILE, "label")).abs() > 10);
}

#[test]
fn a_phone_shows_the_verdict_at_once_and_the_page_says_where_it_came_from() {
    let sandbox = scripted();
    sandbox.shell("cp fake.so other.so");
    sandbox
        .run("run ok.wasm -e fake.so -e other.so --processes 2 -o run.html")
        .exits(0);
    sandbox.write("results", as_json(&two_engines(1.5)));
    sandbox.run("report results -o page.html").exits(0);
    sandbox.write("profiled", include_str!("../../fixtures/v1/profile.jsonl"));
    sandbox.run("report profiled -o flames.html").exits(0);
    let browser = Browser::open(&sandbox, &format!("file://{}", sandbox.path("").display()));
    for (name, text) in [
        (
            "run",
            "etalon run ok.wasm -e fake.so -e other.so --processes 2 -o",
        ),
        ("page", "execution, geomean: 1.22x slower"),
        ("flames", "Flame graph of"),
    ] {
        for (width, scheme) in [(1200, "light"), (360, "dark")] {
            browser.resize(width);
            browser.prefer(scheme);
            browser.go(&format!("/{name}.html"));
            browser.shows(text);
            browser.photograph(&sandbox, &format!("report-{name}-{width}"));
            let found = browser.ask(
                "({overflows: [document.documentElement, ...all('.compared')].some(item => item.scrollWidth > innerWidth),
                   below: all('#verdict').some(item => item.getBoundingClientRect().bottom > 560),
                   backticks: document.body.innerText.includes('`')})",
            );
            assert_eq!(
                found,
                json!({"overflows": false, "below": false, "backticks": false}),
                "{name} at {width}"
            );
            assert_eq!(browser.errors(), json!([]), "{name}");
        }
    }
    assert!(browser.ask("all('iframe')[0].srcdoc.includes('<svg')") == true);
    browser.go("/run.html");
    for text in [
        " UTC",
        &sandbox.shell("uname -r"),
        "The upright line is no change",
    ] {
        browser.shows(text);
    }
}
