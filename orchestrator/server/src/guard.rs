//! Middleware that checks the host and origin, formats errors, and sets security headers.

use std::net::IpAddr;

use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{self, HeaderValue};
use axum::http::uri::Authority;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use etalon_model::SCHEMA;
use serde_json::json;

use crate::app::App;
use crate::http::header_text;
use crate::problem::{Explained, Problem};
use crate::templates;

const POLICY: &str =
    "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

pub(crate) async fn guard(State(app): State<App>, request: Request, next: Next) -> Response {
    let path = request.uri().path();
    let is_api = path.starts_with("/api/") || path == "/graph";
    let mut response = match admit(&app, &request) {
        Ok(()) => next.run(request).await,
        Err(problem) => problem.into_response(),
    };
    let is_plain = header_text(response.headers(), header::CONTENT_TYPE)
        .is_none_or(|kind| kind.starts_with("text/plain"));
    if response.status().as_u16() >= 400 && is_plain {
        response = explain(&app, response, is_api).await;
    }
    let headers = response.headers_mut();
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "private, no-cache"),
    ] {
        headers
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    response
}

fn admit(app: &App, request: &Request) -> Result<(), Problem> {
    let headers = request.headers();
    let authority = header_text(headers, header::HOST).unwrap_or("localhost");
    let host = authority
        .parse::<Authority>()
        .map(|authority| authority.host().to_ascii_lowercase())
        .unwrap_or_default();
    // Any site can point its own name at loopback, and so have a browser read what is there.
    let is_known = host == "localhost"
        || Some(&*host) == app.url.host_str()
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    if app.settings.listen.ip().is_loopback() && !is_known {
        return Err(Problem::forbidden(format!(
            "this server is not known as {host:?}; set `server.url` in etalon.yaml to reach it by that name"
        )));
    }
    let is_same_origin = |origin: &str| {
        origin
            .split_once("://")
            .is_some_and(|(_, rest)| rest == authority)
            || origin == app.url.origin().ascii_serialization()
    };
    if !request.method().is_safe()
        && !header_text(headers, header::ORIGIN).is_none_or(is_same_origin)
    {
        return Err(Problem::forbidden(
            "this request comes from another site; send it from this server's own pages",
        ));
    }
    Ok(())
}

async fn explain(app: &App, response: Response, is_api: bool) -> Response {
    let (parts, body) = response.into_parts();
    let body = axum::body::to_bytes(body, 1 << 20)
        .await
        .unwrap_or_default();
    let message = match (parts.status, &*String::from_utf8_lossy(&body)) {
        (StatusCode::NOT_FOUND, "") => "there is nothing at this address; check it".into(),
        (StatusCode::METHOD_NOT_ALLOWED, "") => {
            "this address does not take this method; see the header `Allow`".into()
        }
        (StatusCode::PAYLOAD_TOO_LARGE, _) if parts.extensions.get::<Explained>().is_none() => {
            "the request is too large; shorten it".into()
        }
        (_, text) => text.chars().take(2000).collect::<String>(),
    };
    let mut response = if is_api {
        Json(json!({"schema": SCHEMA, "error": message})).into_response()
    } else {
        templates::error(&app.templates, parts.status, &message)
    };
    *response.status_mut() = parts.status;
    let headers = response.headers_mut();
    for name in [header::ALLOW, header::RETRY_AFTER] {
        if let Some(value) = parts.headers.get(&name) {
            headers.insert(name, value.clone());
        }
    }
    if is_api && parts.status == StatusCode::UNAUTHORIZED {
        headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}
