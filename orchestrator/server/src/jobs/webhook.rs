//! GitHub's deliveries. The only one that asks for anything is a new comment `/etalon COMMIT [TARGET]...`.

use axum::body::Bytes;
use axum::extract::State;
use axum::http::HeaderMap;
use etalon_history::Sql;
use etalon_support::Failure;
use etalon_support::json_lines::json_cause;
use ring::hmac;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::queue::{self, Request, enqueue, unlisted};
use crate::answer::{Answer, answer};
use crate::app::App;
use crate::http::header_text;
use crate::problem::Problem;

#[derive(Deserialize)]
struct Delivery {
    action: String,
    issue: Issue,
    comment: super::github::Comment,
    repository: Repository,
}

#[derive(Deserialize)]
struct Issue {
    number: u32,
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Repository {
    full_name: String,
}

fn verify(app: &App, headers: &HeaderMap, body: &[u8]) -> Result<(), Problem> {
    let secret = app.secrets.webhook_secret.as_ref();
    let secret = secret
        .ok_or_else(|| Problem::forbidden("the webhook is off; set ETALON_WEBHOOK_SECRET"))?;
    let given = header_text(headers, "x-hub-signature-256")
        .and_then(|signature| hex::decode(signature.strip_prefix("sha256=")?).ok());
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
    hmac::verify(&key, body, &given.unwrap_or_default()).map_err(|_| {
        Problem::unauthorised(
            "the signature is absent or wrong; give the webhook the server's secret",
        )
    })
}

pub(crate) async fn webhook(
    State(app): State<App>,
    headers: HeaderMap,
    body: Bytes,
) -> Answer<Value> {
    let settings = queue::settings(&app)?;
    verify(&app, &headers, &body)?;
    let ignore = |why: &str| answer(json!({"job": null, "ignored": why}));
    if header_text(&headers, "x-github-event") != Some("issue_comment") {
        return ignore("only comments ask for jobs");
    }
    let delivery: Delivery = serde_json::from_slice(&body).map_err(|error| {
        Failure::input(format!(
            "the delivery cannot be read: {}; set the webhook's content type to application/json",
            json_cause(&error)
        ))
    })?;
    let Delivery { issue, comment, .. } = delivery;
    // Only the first line counts, so that quoting a request repeats nothing.
    let first_line = comment.body.trim_start().lines().next();
    let mut words = first_line.unwrap_or_default().split_whitespace();
    if delivery.action != "created"
        || issue.pull_request.is_none()
        || words.next() != Some("/etalon")
    {
        return ignore("it is no new comment on a pull request that begins with /etalon");
    }
    let request = Request {
        repository: delivery.repository.full_name,
        pull_request: issue.number,
        commit: words.next().unwrap_or_default().to_ascii_lowercase(),
        targets: words.map(String::from).collect(),
    };
    let id = comment.id;
    let asker = comment.author().to_owned();
    let user = comment.author_id().ok_or_else(|| {
        Problem::forbidden("the comment's author has no id, and so cannot ask for a job")
    })?;
    if !settings.github_user_ids.contains(&user) {
        return Err(unlisted(
            format_args!("the id of {asker:.100?}, {user},"),
            "github_user_ids",
        ));
    }
    let request = request.permit(settings)?;
    let fault = request
        .check()
        .err()
        .map(|failure| format!("{failure}, as in `/etalon COMMIT [TARGET]...`"));
    let job =
        app.write(
            move |db| match db.run("INSERT OR IGNORE INTO requests VALUES (?)", [id])? {
                0 => Ok(None),
                _ => enqueue(db, &request, &asker, fault.as_deref()).map(Some),
            },
        );
    match job.await? {
        Some(job) => answer(json!({"job": job, "ignored": null})),
        None => ignore("this comment was delivered before"),
    }
}
