//! Web addresses, headers, and the HTTP client.

use std::net::IpAddr;
use std::time::Duration;

use etalon_support::{Failure, Result};
use reqwest::blocking::Client;
use reqwest::header::{AsHeaderName, HeaderMap};
use url::Url;

pub(crate) fn header_text(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// Parses an address. Its path ends in `/`, so that others can be joined to it.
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

pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}

/// The client follows no redirect, since each request carries a token.
pub(crate) fn client(url: &Url, timeout: Duration) -> Result<Client> {
    if url.scheme() == "http" && !is_loopback(url) {
        return Err(Failure::input(format!(
            "{url} would be sent a token unencrypted; use https://, or a tunnel that ends on loopback"
        )));
    }
    etalon_store::choose_tls_provider();
    let mut builder = Client::builder()
        .user_agent(concat!("etalon/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(30))
        .timeout(timeout);
    // Plain HTTP works on a machine without certificate authorities.
    if url.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    builder
        .build()
        .map_err(|error| etalon_store::no_tls(&error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_travels_unencrypted_only_on_loopback() {
        let open = |address| client(&web_address(address).unwrap(), Duration::ZERO);
        assert!(open("http://localhost:8040").is_ok() && open("http://[::1]").is_ok());
        let refused = open("http://perf.example.org").unwrap_err();
        assert!(refused.message.contains("use https://"));
    }
}
