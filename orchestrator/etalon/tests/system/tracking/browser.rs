//! Headless Chromium, through WebDriver. With `SCREENSHOTS` naming a folder, pictures are kept there.

use std::process::{Command, Stdio};

use reqwest::blocking::Client;
use serde_json::{Value, json};

use crate::support::server::{Daemon, client, free_port, send};
use crate::support::{Sandbox, wait_until};

pub(super) const ENTER: &str = "\u{e007}";
pub(super) const TAB: &str = "\u{e004}";
pub(super) const LEFT: &str = "\u{e012}";

pub(super) struct Browser {
    client: Client,
    session: String,
    site: String,
    _driver: Daemon,
}

impl Browser {
    pub(super) fn open(sandbox: &Sandbox, site: &str) -> Self {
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

    pub(super) fn resize(&self, width: u32) {
        let metrics =
            json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", metrics);
    }

    pub(super) fn go(&self, path: &str) {
        self.call("url", json!({"url": format!("{}{path}", self.site)}));
    }

    /// `all(selector)` gives an array of elements.
    #[track_caller]
    pub(super) fn ask(&self, expression: &str) -> Value {
        let script = format!(
            "const all = selector => [...document.querySelectorAll(selector)]; return {expression}"
        );
        self.call("execute/sync", json!({"script": script, "args": []}))
    }

    #[track_caller]
    pub(super) fn wait(&self, condition: &str) {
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
    pub(super) fn shows(&self, text: &str) {
        self.wait(&format!(
            "document.readyState == 'complete' && document.body.innerText.includes({})",
            json!(text)
        ));
    }

    pub(super) fn press(&self, keys: &str) {
        let actions = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        self.call(
            "actions",
            json!({"actions": [{"type": "key", "id": "keys", "actions": actions.into_iter().collect::<Vec<_>>()}]}),
        );
    }

    pub(super) fn focus(&self, selector: &str) {
        self.ask(&format!("all({})[0].focus()", json!(selector)));
    }

    pub(super) fn drag(&self, [from, to]: [u32; 2], y: u32) {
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
    pub(super) fn errors(&self) -> Value {
        self.call("se/log", json!({"type": "browser"}))
    }

    pub(super) fn photograph(&self, sandbox: &Sandbox, name: &str) {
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
