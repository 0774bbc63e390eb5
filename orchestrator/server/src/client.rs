//! `etalon import --server`.

use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use etalon_history::{FileImport, Imported, Labels};
use etalon_store::root_cause;
use etalon_support::{
    Attempt, AttemptError, Failure, Interrupt, IoContext, Result, open_text, retry_after,
};
use reqwest::blocking::Client;
use reqwest::{StatusCode, header};
use serde::Deserialize;
use url::Url;

use crate::http;

const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(1)];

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

    /// Sends the files one at a time.
    pub fn import_files(&self, import: &FileImport, files: &[PathBuf]) -> Result<Vec<Imported>> {
        let send = |file: &PathBuf| {
            let mut bytes = Vec::new();
            open_text(file)?.read_to_end(&mut bytes).reading(file)?;
            self.import(&bytes, &import.labels(file))
        };
        let mut imported = Vec::new();
        for file in files {
            imported.push(send(file).map_err(|failure| match imported.len() {
                0 => failure,
                count => {
                    failure.about(format_args!("{count} of the files were imported, and then"))
                }
            })?);
        }
        Ok(imported)
    }

    /// Importing twice does no harm, so a request that breaks is repeated.
    fn import(&self, bytes: &[u8], labels: &Labels) -> Result<Imported> {
        let query = serde_urlencoded::to_string(labels).map_err(Failure::input)?;
        // A signal ends `etalon import` on the spot.
        retry_after(PAUSES, &Interrupt::default(), || self.post(&query, bytes))
    }

    fn post(&self, query: &str, bytes: &[u8]) -> Attempt<Imported> {
        let url = &self.url;
        let failed = |is_transient, cause: String, next: &str| {
            if is_transient {
                AttemptError::Transient {
                    cause,
                    next: next.into(),
                }
            } else {
                Failure::environment(format!("{cause}; {next}")).into()
            }
        };
        let unreachable = |error: reqwest::Error| {
            let cause = format!("cannot reach {url}: {}", root_cause(&error));
            let next = "check the address, and that `etalon serve` runs there";
            failed(!error.is_timeout(), cause, next)
        };
        let request = self.client.post(format!("{url}api/v1/runs?{query}"));
        let request = request.header(header::CONTENT_TYPE, "application/octet-stream");
        let request = request.bearer_auth(&self.token).body(bytes.to_vec());
        let response = request.send().map_err(unreachable)?;
        let status = response.status();
        let (cause, next) = match serde_json::from_slice(&response.bytes().map_err(unreachable)?) {
            Ok(Answer::Imported(imported)) if status.is_success() => return Ok(imported),
            Ok(Answer::Refused { error }) if status == StatusCode::UNAUTHORIZED => {
                return Err(Failure::input(format!("{url} refuses ETALON_TOKEN: {error}")).into());
            }
            Ok(Answer::Refused { error }) if status.is_client_error() => {
                return Err(Failure::input(error).into());
            }
            Ok(Answer::Refused { error }) => (format!("{url}: {error}"), "importing again is safe"),
            _ => (
                format!("{url} answered {status}, and not as Etalon does"),
                "check the address, and any proxy's limits",
            ),
        };
        Err(failed(status.is_server_error(), cause, next))
    }
}
