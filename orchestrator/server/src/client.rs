//! `etalon import --server`.

use std::time::Duration;

use etalon_history::{Imported, Labels};
use etalon_store::root_cause;
use etalon_workspace::{Failure, Result};
use reqwest::blocking::Client;
use reqwest::{StatusCode, header};
use serde::Deserialize;
use url::Url;

use crate::http;

const ATTEMPTS: u32 = 3;

pub struct Remote {
    url: Url,
    token: String,
    client: Client,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Answer {
    Imported(Imported),
    Refused { error: String },
}

impl Remote {
    pub fn new(address: &str, token: String) -> Result<Self> {
        let url = http::web_address(address).map_err(|failure| failure.about("--server"))?;
        let client = http::client(&url, Duration::from_secs(900))?;
        Ok(Self { url, token, client })
    }

    /// Importing twice does no harm, so a request that breaks is repeated.
    pub fn import(&self, bytes: &[u8], labels: &Labels) -> Result<Imported> {
        let query = serde_urlencoded::to_string(labels).map_err(Failure::input)?;
        let send = || {
            let request = self.client.post(format!("{}api/v1/runs?{query}", self.url));
            let request = request.header(header::CONTENT_TYPE, "application/octet-stream");
            let response = request
                .bearer_auth(&self.token)
                .body(bytes.to_vec())
                .send()?;
            reqwest::Result::Ok((response.status(), response.bytes()?))
        };
        let mut outcome = send();
        for attempt in 1..ATTEMPTS {
            if outcome
                .as_ref()
                .map_or_else(|error| !error.is_timeout(), |own| own.0.is_server_error())
            {
                std::thread::sleep(Duration::from_millis(500) * attempt);
                outcome = send();
            }
        }
        let url = &self.url;
        let (status, body) = outcome.map_err(|error| {
            Failure::environment(format!(
                "cannot reach {url}: {}; check the address, and that `etalon serve` runs there",
                root_cause(&error)
            ))
        })?;
        match serde_json::from_slice(&body) {
            Ok(Answer::Imported(imported)) if status.is_success() => Ok(imported),
            Ok(Answer::Refused { error }) if status == StatusCode::UNAUTHORIZED => Err(
                Failure::input(format!("{url} refuses ETALON_TOKEN: {error}")),
            ),
            Ok(Answer::Refused { error }) if status.is_client_error() => Err(Failure::input(error)),
            Ok(Answer::Refused { error }) => Err(Failure::environment(format!("{url}: {error}"))),
            _ => Err(Failure::environment(format!(
                "{url} answered {status}, and not as Etalon does; check the address, and any proxy's limits"
            ))),
        }
    }
}
