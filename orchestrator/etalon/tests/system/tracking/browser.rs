//! Headless Chromium, through WebDriver. With `SCREENSHOTS` naming a folder, pictures are kept there.

use std::process::{Command, Stdio};

use reqwest::blocking::Client;
use serde_json::{Value, json};

use crate::support::server::{Daemon, client, free_port, send};
use crate::support::{Sandbox, wait_until};

pub(crate) const ENTER: &str = "\u{e007}";
pub(crate) const TAB: &str = "\u{e004}";
pub(crate) const LEFT: &str = "\u{e012}";

pub(crate) struct Browser {
    client: Client,
    session: String,
    site: String,
    _driver: Daemon,
}

impl Browser {
    pub(crate) fn open(sandbox: &Sandbox, site: &str) -> Self {
        let port = free_port();
        let client = client();
        let mut command = Command::new("chromedriver");
        let driver = Daemon(
            command
                .arg(format!("--port={port}"))
                .stdout(Stdio::null())
                .spawn()
                .unwrap(),
        );
        let base = format!("http://127.0.0.1:{port}/session");
        wait_until("the driver listens", || {
            std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        let arguments = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            &format!("--user-data-dir={}", sandbox.path("profile").display()),
        ];
        let wanted = json!({"goog:chromeOptions": {"args": arguments}, "goog:loggingPrefs": {"browser": "SEVERE"}});
        let (_, answer) = send(
            client
                .post(&base)
                .json(&json!({"capabilities": {"alwaysMatch": wanted}})),
        );
        let id = answer["value"]["sessionId"]
            .as_str()
            .unwrap_or_else(|| panic!("{answer}"));
        let browser = Self {
            client,
            session: format!("{base}/{id}"),
            site: site.into(),
            _driver: driver,
        };
        browser.resize(1200);
        browser
    }

    #[track_caller]
    fn call(&self, path: &str, body: Value) -> Value {
        let (status, answer) = send(
            self.client
                .post(format!("{}/{path}", self.session))
                .json(&body),
        );
        assert_eq!(status, 200, "{path} {body}: {}", answer["value"]["message"]);
        answer["value"].clone()
    }

    fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.call(
            "goog/cdp/execute",
            json!({"cmd": command, "params": parameters}),
        )
    }

    pub(crate) fn resize(&self, width: u32) {
        let metrics =
            json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", metrics);
    }

    /// It is `light` or `dark`.
    pub(crate) fn prefer(&self, scheme: &str) {
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.devtools("Emulation.setEmulatedMedia", features);
    }

    /// Waits until every graph in sight is drawn.
    pub(crate) fn wait_for_graphs(&self) {
        self.wait(
            "[...document.querySelectorAll('.graph')].every(graph => !graph.checkVisibility()
                || graph.getBoundingClientRect().top > 900 || (graph.ariaBusy == 'false' && graph.querySelector('polyline')))",
        );
    }

    pub(crate) fn hover(&self, x: u32, y: u32) {
        let actions = [json!({"type": "pointerMove", "x": x, "y": y})];
        self.call(
            "actions",
            json!({"actions": [{"type": "pointer", "id": "mouse", "actions": actions}]}),
        );
    }

    pub(crate) fn go(&self, path: &str) {
        self.call("url", json!({"url": format!("{}{path}", self.site)}));
    }

    /// `all(selector)` gives an array of elements.
    #[track_caller]
    pub(crate) fn ask(&self, expression: &str) -> Value {
        let script = format!(
            "const all = selector => [...document.querySelectorAll(selector)]; return {expression}"
        );
        self.call("execute/sync", json!({"script": script, "args": []}))
    }

    #[track_caller]
    pub(crate) fn wait(&self, condition: &str) {
        let script = json!({"script": format!("return Boolean({condition})"), "args": []});
        // It fails while one page gives way to the next.
        wait_until(condition, || {
            send(
                self.client
                    .post(format!("{}/execute/sync", self.session))
                    .json(&script),
            )
            .1["value"]
                == true
        });
    }

    #[track_caller]
    pub(crate) fn shows(&self, text: &str) {
        self.wait(&format!(
            "document.readyState == 'complete' && document.body.innerText.includes({})",
            json!(text)
        ));
    }

    pub(crate) fn press(&self, keys: &str) {
        let actions = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        self.call(
            "actions",
            json!({"actions": [{"type": "key", "id": "keys", "actions": actions.into_iter().collect::<Vec<_>>()}]}),
        );
    }

    pub(crate) fn focus(&self, selector: &str) {
        self.ask(&format!("all({})[0].focus()", json!(selector)));
    }

    pub(crate) fn drag(&self, [from, to]: [u32; 2], y: u32) {
        let at = |x| json!({"type": "pointerMove", "x": x, "y": y});
        let actions = [
            at(from),
            json!({"type": "pointerDown", "button": 0}),
            at(to),
            json!({"type": "pointerUp", "button": 0}),
        ];
        self.call(
            "actions",
            json!({"actions": [{"type": "pointer", "id": "mouse", "actions": actions}]}),
        );
    }

    /// Failed requests, breaches of the content policy and scripts' errors, since it was last asked.
    pub(crate) fn errors(&self) -> Value {
        self.call("se/log", json!({"type": "browser"}))
    }

    pub(crate) fn photograph(&self, sandbox: &Sandbox, name: &str) {
        if let Ok(folder) = std::env::var("SCREENSHOTS") {
            let picture = self.devtools(
                "Page.captureScreenshot",
                json!({"captureBeyondViewport": true}),
            );
            sandbox.write("picture", picture["data"].as_str().unwrap());
            sandbox.shell(&format!("base64 -d picture >'{folder}/{name}.png'"));
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.client.delete(&self.session).send();
    }
}
