//! A folder store, read through a static web server.

use std::sync::OnceLock;

use etalon_model::Digest;
use etalon_support::{Attempt, Failure, Interrupt, Result, retry};
use reqwest::{Client, StatusCode};
use url::Url;

use crate::backend::{Backend, Writer};
use crate::download::Download;
use crate::network::{self, Network};
use crate::{Entry, Key, document};

const HOW_TO_LOG_IN: &str = "log in by putting valid credentials in the address, as in \
     https://USER:PASSWORD@HOST/PATH; the site must answer 404 for a file that it lacks";

pub(crate) struct Site {
    base: Url,
    client: OnceLock<Result<Client>>,
    network: Network,
}

impl Site {
    pub(crate) fn new(base: Url, interrupt: &Interrupt) -> Result<Self> {
        Ok(Self {
            base,
            client: OnceLock::new(),
            network: Network::new(interrupt)?,
        })
    }

    fn connect(&self) -> Result<Client> {
        let secure = self.base.scheme() == "https";
        let builder = || {
            // After a redirect, `Referer` would hand our query to another host.
            let builder = Client::builder().referer(false).https_only(secure);
            builder.user_agent(network::USER_AGENT)
        };
        let client = match builder().build() {
            // Plain HTTP works on a machine without certificate authorities.
            Err(_) if !secure => builder().tls_certs_only([]).build(),
            client => client,
        };
        client.map_err(|error| network::no_tls(&error))
    }

    fn get(&self, relative: &str) -> Attempt<Option<Download<'_>>> {
        let client = self.client.get_or_init(|| self.connect()).clone()?;
        let mut url = self.base.clone();
        let folder = self.base.path().trim_end_matches('/');
        // Some object stores read a bare `+` as a space.
        url.set_path(&format!("{folder}/{}", relative.replace('+', "%2B")));
        let response = self.network.wait(async { client.get(url).send().await })?;
        let response = response.map_err(|error| network::unreachable(&error))?;
        match response.status() {
            StatusCode::OK => {
                let length = response.content_length();
                Ok(Some(self.network.download(length, response.bytes_stream())))
            }
            StatusCode::NOT_FOUND => Ok(None),
            status => Err(network::refused(status, HOW_TO_LOG_IN)),
        }
    }
}

impl Backend for Site {
    fn entry(&self, key: &Key) -> Attempt<Option<Entry>> {
        match self.get(&document::entry_path(key))? {
            Some(download) => Ok(Some(document::decode_entry(&download.document()?)?)),
            None => Ok(None),
        }
    }

    fn blob(&self, sha256: Digest) -> Attempt<Option<Download<'_>>> {
        self.get(&document::blob_path(sha256))
    }

    fn list(&self) -> Result<Vec<Key>> {
        retry(&self.network.interrupt, || {
            match self.get(document::INDEX)? {
                Some(download) => Ok(document::decode_index(&download.document()?)?),
                None => Ok(Vec::new()),
            }
        })
    }

    fn writer(&self) -> Result<&dyn Writer> {
        Err(Failure::input(
            "a site is read-only; push to a folder and serve that, or to an oci:// registry",
        ))
    }
}
