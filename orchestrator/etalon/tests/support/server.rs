//! `etalon serve` on a free port, and requests to it.

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command};

use reqwest::blocking::{Client, RequestBuilder};
use serde_json::Value;

use super::{Sandbox, wait_until};

/// A process that ends with the test.
pub(crate) struct Daemon(pub(crate) Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub(crate) fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

pub(crate) fn client() -> Client {
    etalon_store::choose_tls_provider();
    let builder = Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .timeout(std::time::Duration::from_secs(120));
    builder
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .unwrap()
}

/// The status, and the body as JSON or else as one string.
pub(crate) fn send(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().unwrap();
    let status = response.status().as_u16();
    let text = response.text().unwrap();
    (status, serde_json::from_str(&text).unwrap_or(text.into()))
}

pub(crate) struct Server {
    pub(crate) daemon: Daemon,
    pub(crate) url: String,
    /// Of the account `ci`.
    pub(crate) token: String,
    pub(crate) client: Client,
    log: PathBuf,
}

impl Sandbox {
    pub(crate) fn serve(&self) -> Server {
        self.serve_with(&mut self.command("serve --port 0"))
    }

    pub(crate) fn serve_with(&self, command: &mut Command) -> Server {
        self.run("account add ci --no-password");
        let token = self.run("token create ci").exits(0).stdout;
        let log = self.path("server.log");
        let mut daemon = Daemon(
            command
                .stderr(fs::File::create(&log).unwrap())
                .spawn()
                .unwrap(),
        );
        let mut url = None;
        wait_until("the server listens", || {
            let said = fs::read_to_string(&log).unwrap();
            assert!(daemon.0.try_wait().unwrap().is_none(), "{said}");
            url = said
                .split_once("listening on ")
                .and_then(|(_, rest)| Some(rest.split_once('\n')?.0.to_owned()));
            url.is_some()
        });
        Server {
            daemon,
            url: url.unwrap(),
            token: token.trim().into(),
            client: client(),
            log,
        }
    }
}

impl Server {
    pub(crate) fn said(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Value {
        let (status, body) = send(self.client.get(format!("{}{path}", self.url)));
        assert_eq!(status, 200, "{path}: {body}");
        body
    }

    /// To the API, with the token.
    pub(crate) fn post(&self, path: &str) -> RequestBuilder {
        self.client
            .post(format!("{}/api/v1{path}", self.url))
            .bearer_auth(&self.token)
    }

    /// Until the background has none of this left, such as `stale_series`.
    #[track_caller]
    pub(crate) fn wait_for_no(&self, work: &str) {
        wait_until(&format!("there are no {work}"), || {
            self.get("/api/v1/status")[work] == 0
        });
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the server said:\n{}", self.said());
        }
    }
}
