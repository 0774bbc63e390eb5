//! A stand-in for GitHub's API, with one pull request: `o/r#7`.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

pub(super) const TOKEN: &str = "github-secret";

#[derive(Default)]
pub(super) struct Records {
    pub(super) base: String,
    /// The last is the head.
    pub(super) commits: Vec<String>,
    pub(super) comments: Vec<Value>,
    /// How many more requests to refuse for two seconds each.
    pub(super) limits: usize,
    /// Requests that came while they had been told to wait.
    pub(super) impatient: usize,
    limited_until: Option<Instant>,
}

pub(super) struct GitHub {
    pub(super) url: String,
    records: Arc<Mutex<Records>>,
}

impl GitHub {
    pub(super) fn start() -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let records = Arc::default();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let routes = axum::Router::new()
            .fallback(answer)
            .with_state(Arc::clone(&records));
        listener.set_nonblocking(true).unwrap();
        std::thread::spawn(|| {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .unwrap();
            runtime.block_on(async {
                axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await
            })
        });
        Self { url, records }
    }

    pub(super) fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap()
    }

    pub(super) fn our_comments(&self) -> Vec<String> {
        let records = self.records();
        let ours = records
            .comments
            .iter()
            .filter(|comment| comment["user"]["login"] == "etalon-bot");
        ours.map(|comment| comment["body"].as_str().unwrap().to_owned())
            .collect()
    }
}

fn refusal(status: u16, message: &str) -> Response {
    (
        StatusCode::from_u16(status).unwrap(),
        Json(json!({"message": message})),
    )
        .into_response()
}

fn page(all: &[Value], uri: &Uri, headers: &HeaderMap) -> Response {
    let number = uri
        .query()
        .and_then(|query| query.split_once("&page="))
        .map_or(1, |(_, number)| number.parse().unwrap());
    let host = headers["host"].to_str().unwrap();
    let link = |page: usize, relation| {
        format!(
            "<http://{host}{}?per_page=100&page={page}>; rel=\"{relation}\"",
            uri.path()
        )
    };
    let links = (number * 100 < all.len()).then(|| {
        [(
            "link",
            format!("{}, {}", link(1, "first"), link(number + 1, "next")),
        )]
    });
    (
        links,
        Json(all.chunks(100).nth(number - 1).unwrap_or_default()),
    )
        .into_response()
}

async fn answer(
    State(records): State<Arc<Mutex<Records>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let records = &mut *records.lock().unwrap();
    records.impatient += usize::from(
        records
            .limited_until
            .is_some_and(|until| Instant::now() < until),
    );
    if headers["authorization"] != format!("Bearer {TOKEN}") || !headers.contains_key("user-agent")
    {
        return refusal(401, "Bad credentials");
    }
    if records.limits > 0 {
        records.limits -= 1;
        records.limited_until = Some(Instant::now() + Duration::from_secs(2));
        let reset = (std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 3).to_string();
        return match records.limits % 2 {
            0 => ([("retry-after", "2")], refusal(429, "secondary rate limit")).into_response(),
            _ => (
                [
                    ("x-ratelimit-remaining", "0"),
                    ("x-ratelimit-reset", &reset),
                ],
                refusal(403, "rate limit"),
            )
                .into_response(),
        };
    }
    let text = serde_json::from_str::<Value>(&body).unwrap_or_default()["body"].clone();
    let edited = uri
        .path()
        .strip_prefix("/repos/o/r/issues/comments/")
        .unwrap_or_default();
    match (method.as_str(), uri.path()) {
        _ if text
            .as_str()
            .is_some_and(|text| text.chars().count() > 65_536) =>
        {
            refusal(422, "Body is too long")
        }
        ("GET", "/user") => Json(json!({"login": "etalon-bot"})).into_response(),
        ("GET", "/repos/o/r/pulls/7") => {
            Json(json!({"base": {"sha": records.base}, "head": {"sha": records.commits.last()}}))
                .into_response()
        }
        ("GET", "/repos/o/r/pulls/7/commits") => page(
            &records
                .commits
                .iter()
                .map(|sha| json!({"sha": sha}))
                .into_iter()
                .collect::<Vec<_>>(),
            &uri,
            &headers,
        ),
        ("GET", "/repos/o/r/issues/7/comments") => page(&records.comments, &uri, &headers),
        ("POST", "/repos/o/r/issues/7/comments") => {
            let comment =
                json!({"id": fastrand::u32(1000..), "body": text, "user": {"login": "etalon-bot"}});
            records.comments.push(comment.clone());
            (StatusCode::CREATED, Json(comment)).into_response()
        }
        _ => match records
            .comments
            .iter_mut()
            .find(|comment| comment["id"].as_u64() == edited.parse().ok())
        {
            Some(comment) if method == Method::PATCH => {
                comment["body"] = text;
                Json(&*comment).into_response()
            }
            _ => refusal(404, "Not Found"),
        },
    }
}
