//! What our own requests have in common.

use std::time::Duration;

use etalon_workspace::{Failure, Result};
use reqwest::blocking::Client;
use url::Url;

/// Its path ends in `/`, so that others can be joined to it.
pub(crate) fn web_address(text: &str) -> Result<Url> {
    let url = Url::parse(&format!("{}/", text.trim_end_matches('/'))).ok();
    let is_plain =
        |url: &Url| url.password().is_none() && url.query().is_none() && url.fragment().is_none();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url));
    url.ok_or_else(|| {
        Failure::input(
            "it is no web address; write it as https://HOST or http://HOST:PORT, with no password",
        )
    })
}

/// It follows no redirect, since each request carries a token.
pub(crate) fn client(url: &Url, patience: Duration) -> Result<Client> {
    etalon_store::choose_tls_provider();
    let builder = Client::builder()
        .user_agent(concat!("etalon/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(30))
        .timeout(patience);
    // Plain HTTP works on a machine without certificate authorities.
    let builder = if url.scheme() == "http" {
        builder.tls_certs_only([])
    } else {
        builder
    };
    builder
        .build()
        .map_err(|error| etalon_store::no_tls(&error))
}
