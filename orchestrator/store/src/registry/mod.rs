//! A store in one repository of an OCI registry, with a tagged manifest for each key.

mod answer;
mod login;
mod manifest;
mod push;
mod tag;

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::sync::OnceLock;

use etalon_model::Digest;
use etalon_support::{Attempt, Failure, Interrupt, Result, retry};
use futures_util::{StreamExt, future};
use oci_client::client::{BlobResponse, ClientConfig, ClientProtocol};
use oci_client::errors::{DigestError, OciDistributionError};
use oci_client::manifest::OCI_IMAGE_MEDIA_TYPE;
use oci_client::{Client, Reference};
use reqwest::StatusCode;
use url::Url;

use self::login::Login;
use self::manifest::Manifest;
use self::tag::TagKind;
use crate::backend::{Backend, Writer};
use crate::download::{Download, check_document_size};
use crate::network::{self, Network};
use crate::{Entry, Key, address, document};

const PAGE: usize = 1000;
const MOST_PAGES: usize = 1000;

type Answer<T> = Result<T, OciDistributionError>;

pub(crate) struct Registry {
    url: Url,
    connection: OnceLock<Connection>,
    network: Network,
}

struct Connection {
    client: Client,
    login: Login,
}

impl Connection {
    fn required<T>(&self, answer: Answer<T>) -> Attempt<T> {
        answer.map_err(|error| answer::classify(&error, &self.login.advice))
    }

    /// `None` for a 404.
    fn optional<T>(&self, answer: Answer<T>) -> Attempt<Option<T>> {
        match answer {
            Err(error) if answer::status(&error) == Some(StatusCode::NOT_FOUND) => Ok(None),
            answer => self.required(answer).map(Some),
        }
    }
}

impl Registry {
    pub(crate) fn new(url: Url, interrupt: &Interrupt) -> Result<Self> {
        Ok(Self {
            url,
            connection: OnceLock::new(),
            network: Network::new(interrupt)?,
        })
    }

    fn reference(&self, tag: &str) -> Reference {
        let host = address::host(&self.url);
        let repository = address::repository(&self.url);
        Reference::with_tag(host.into(), repository.into(), tag.into())
    }

    /// The reference for requests that name no tag.
    fn repository(&self) -> Reference {
        self.reference("")
    }

    fn connection(&self) -> Attempt<&Connection> {
        if let Some(connection) = self.connection.get() {
            return Ok(connection);
        }
        let client = self.client()?;
        let url = self.url.clone();
        let repository = self.repository();
        let login = self.network.wait(async {
            let host = repository.resolve_registry().to_owned();
            let find = tokio::task::spawn_blocking(move || Login::find(&url, &repository));
            let login = find.await.expect("finding credentials does not panic");
            client.store_auth_if_needed(&host, &login.auth).await;
            login
        });
        let login = login.or_else(|_| {
            self.network.interrupt.check()?;
            Err(Failure::environment(
                "Docker's credential helper stalled; unlock its keyring and try again",
            ))
        })?;
        Ok(self.connection.get_or_init(|| Connection { client, login }))
    }

    fn client(&self) -> Result<Client> {
        let protocol = match self.url.scheme() {
            "oci" => ClientProtocol::Https,
            _ => ClientProtocol::Http,
        };
        let config = ClientConfig {
            protocol,
            // One streamed request. Registries disagree on the sizes that chunks may have.
            use_monolithic_push: true,
            user_agent: network::USER_AGENT,
            ..ClientConfig::default()
        };
        Client::try_from(config).map_err(|error| network::no_tls(&error))
    }

    fn manifest(&self, tag: &str) -> Attempt<Option<Manifest>> {
        let connection = self.connection()?;
        let Connection { client, login } = connection;
        let reference = self.reference(tag);
        let request = client.pull_manifest_raw(&reference, &login.auth, &[OCI_IMAGE_MEDIA_TYPE]);
        match connection.optional(self.network.wait(request)?)? {
            Some((bytes, _)) => Ok(Some(manifest::decode(&bytes)?)),
            None => Ok(None),
        }
    }

    fn tags_after(&self, last: Option<&str>) -> Attempt<Vec<String>> {
        let connection = self.connection()?;
        let Connection { client, login } = connection;
        let repository = self.repository();
        let request = client.list_tags(&repository, &login.auth, Some(PAGE), last);
        let page = connection.optional(self.network.wait(request)?)?;
        Ok(page.map(|page| page.tags).unwrap_or_default())
    }

    fn tags(&self) -> Result<BTreeSet<String>> {
        let mut tags = BTreeSet::new();
        let mut last = None;
        for _ in 0..MOST_PAGES {
            let page = retry(&self.network.interrupt, || self.tags_after(last.as_deref()))?;
            let known = tags.len();
            last = page.last().cloned();
            tags.extend(page);
            // A short page proves nothing: registries cap the page size, or ignore paging.
            if tags.len() == known {
                return Ok(tags);
            }
        }
        Err(Failure::environment(format!(
            "the tag list has more than {MOST_PAGES} pages; give Etalon a repository of its own"
        )))
    }
}

impl Backend for Registry {
    fn entry(&self, key: &Key) -> Attempt<Option<Entry>> {
        let Some(Manifest { document, .. }) = self.manifest(&tag::of(key))? else {
            return Ok(None);
        };
        check_document_size(document.bytes)?;
        let download = self.blob(document.sha256)?.ok_or_else(|| {
            Failure::check("the manifest's entry is missing; replace it with a new push")
        })?;
        let mut bytes = Vec::new();
        download.copy((&document).into(), &mut bytes, Path::new(""))?;
        Ok(Some(document::decode_entry(&bytes)?))
    }

    fn blob(&self, sha256: Digest) -> Attempt<Option<Download<'_>>> {
        let connection = self.connection()?;
        let client = &connection.client;
        let repository = self.repository();
        let digest = manifest::oci_digest(sha256);
        let answer = self.network.wait(async {
            // The client hashes a whole blob but not a range. We hash anyway, and once is enough.
            let range = client.pull_blob_stream_partial(&repository, digest.as_str(), 0, None);
            match range.await {
                Ok(BlobResponse::Full(body) | BlobResponse::Partial(body)) => Ok(body),
                // An empty blob has no first byte.
                Err(e) if answer::status(&e) == Some(StatusCode::RANGE_NOT_SATISFIABLE) => {
                    client.pull_blob_stream(&repository, digest.as_str()).await
                }
                Err(error) => Err(error),
            }
        })?;
        Ok(connection.optional(answer)?.map(|body| {
            // The client's verdict on the digest comes last, and would pass for a cut download.
            let is_digest_error =
                |e: &io::Error| e.get_ref().is_some_and(|e| e.is::<DigestError>());
            let stream = body.stream.take_while(move |chunk| {
                future::ready(!chunk.as_ref().is_err_and(is_digest_error))
            });
            self.network.download(body.content_length, stream)
        }))
    }

    fn list(&self) -> Result<Vec<Key>> {
        let mut keys = Vec::new();
        for tag in self.tags()? {
            match tag::kind(&tag)? {
                TagKind::Key(key) => keys.push(key),
                TagKind::Hashed => {
                    let manifest = retry(&self.network.interrupt, || self.manifest(&tag));
                    if let Some(manifest) = manifest.map_err(|failure| failure.about(&tag))? {
                        keys.push(tag::key_under(&tag, &manifest.key)?);
                    }
                }
                TagKind::Foreign => {}
            }
        }
        Ok(keys)
    }

    fn writer(&self) -> Result<&dyn Writer> {
        Ok(self)
    }
}
