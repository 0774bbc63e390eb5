//! GitHub's REST API, as its documentation asks that it be used: one request at a time, a second
//! between writes, and none while a rate limit lasts.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, UNIX_EPOCH};

use etalon_support::Failure;
use reqwest::blocking::{Client, Response};
use reqwest::header::{self, HeaderMap};
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use crate::app::App;
use crate::background::backoff;
use crate::http::{self, header_text};

const MOST_PAGES: usize = 100;
const MOST_REDIRECTS: usize = 3;

pub(crate) struct GitHub {
    base: Url,
    token: String,
    client: Client,
    rate_limit: Mutex<RateLimit>,
}

struct RateLimit {
    /// No request is sent before this time.
    resume: Instant,
    next_write: Instant,
    failures: u32,
}

#[derive(Debug)]
pub(super) enum GitHubError {
    /// Try again once `is_ready` says so.
    Later(String),
    Refused(StatusCode, String),
}

fn bad_answer(why: &str) -> GitHubError {
    GitHubError::Refused(StatusCode::BAD_GATEWAY, why.into())
}

type ApiResult<T> = Result<T, GitHubError>;

#[derive(Deserialize)]
struct User {
    id: Option<u64>,
    login: String,
}

#[derive(Deserialize)]
pub(super) struct Comment {
    pub(super) id: i64,
    #[serde(default)]
    pub(super) body: String,
    /// `None` for an account that was deleted.
    user: Option<User>,
}

impl Comment {
    pub(super) fn author(&self) -> &str {
        self.user.as_ref().map_or("", |user| &user.login)
    }

    pub(super) fn author_id(&self) -> Option<u64> {
        self.user.as_ref()?.id
    }
}

#[derive(Deserialize)]
struct Commit {
    sha: String,
}

#[derive(Deserialize)]
struct PullRequest {
    base: Commit,
    head: Commit,
}

/// How long these headers ask us to wait.
fn pause(headers: &HeaderMap) -> Option<Duration> {
    let seconds = |name| {
        header_text(headers, name)?
            .parse()
            .ok()
            .map(Duration::from_secs)
    };
    let reset = seconds("x-ratelimit-reset")
        .filter(|_| header_text(headers, "x-ratelimit-remaining") == Some("0"));
    let until_reset =
        reset.map(|reset| reset.saturating_sub(UNIX_EPOCH.elapsed().unwrap_or_default()));
    let pause = seconds("retry-after").or(until_reset)?;
    Some(pause.clamp(Duration::from_secs(1), Duration::from_secs(2 * 3600)))
}

impl GitHub {
    pub(crate) fn new(app: &App) -> Result<Option<Self>, Failure> {
        let Some(settings) = &app.settings.pull_requests else {
            return Ok(None);
        };
        if let Some(login) = settings.github_users.first() {
            return Err(Failure::input(format!(
                "server.pull_requests.github_users: a login that is given up can be claimed by anyone; list ids under `github_user_ids` in its place, as `gh api users/{login} --jq .id` prints them"
            )));
        }
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        let is_part = |part: &str| !part.is_empty() && part.chars().all(is_plain);
        let is_name = |name: &&String| name.split('/').map(is_part).eq([true, true]);
        if let Some(name) = settings.repositories.keys().find(|name| !is_name(name)) {
            return Err(Failure::input(format!(
                "server.pull_requests.repositories: write {name:?} as OWNER/NAME"
            )));
        }
        let base = http::web_address(settings.api.as_deref().unwrap_or("https://api.github.com"));
        let base = base.map_err(|failure| failure.about("server.pull_requests.api"))?;
        let token = app.secrets.github_token.clone();
        Ok(Some(Self {
            token: token.ok_or_else(|| {
                Failure::input(
                    "server.pull_requests needs a token that may comment; set ETALON_GITHUB_TOKEN",
                )
            })?,
            client: http::client(&base, Duration::from_secs(30))?,
            rate_limit: Mutex::new(RateLimit {
                resume: Instant::now(),
                next_write: Instant::now(),
                failures: 0,
            }),
            base,
        }))
    }

    pub(super) fn is_ready(&self) -> bool {
        Instant::now() >= self.rate_limit().resume
    }

    fn rate_limit(&self) -> MutexGuard<'_, RateLimit> {
        let locked = self.rate_limit.lock();
        locked.unwrap_or_else(PoisonError::into_inner)
    }

    /// Refuses other hosts, so that the token goes nowhere else, whatever a link or a redirect says.
    fn same_origin_url(&self, address: &str) -> ApiResult<Url> {
        let url = self
            .base
            .join(address)
            .ok()
            .filter(|url| url.origin() == self.base.origin());
        url.ok_or_else(|| bad_answer("GitHub pointed to another host"))
    }

    fn send(&self, method: &Method, url: Url, body: Option<&Value>) -> ApiResult<Response> {
        let mut rate_limit = self.rate_limit();
        if Instant::now() < rate_limit.resume {
            return Err(GitHubError::Later(
                "waiting before GitHub is asked again".into(),
            ));
        }
        let path = url.path().to_owned();
        let mut request = self
            .client
            .request(method.clone(), url)
            .bearer_auth(&self.token)
            .header(header::ACCEPT, "application/vnd.github+json")
            .header("x-github-api-version", "2022-11-28");
        if let Some(body) = body {
            std::thread::sleep(rate_limit.next_write - Instant::now());
            rate_limit.next_write = Instant::now() + Duration::from_secs(1);
            request = request.json(body);
        }
        let sent = request.send();
        let asked = sent
            .as_ref()
            .ok()
            .and_then(|response| pause(response.headers()));
        rate_limit.resume = Instant::now() + asked.unwrap_or_default();
        let (why, least) = match sent {
            Ok(response) if response.status().as_u16() < 400 => {
                rate_limit.failures = 0;
                return Ok(response);
            }
            Ok(response) => {
                let status = response.status();
                let body = response.json::<Value>().unwrap_or_default();
                let message = body["message"].as_str().unwrap_or_default();
                let why = format!("GitHub answered {status} to {method} {path}: {message:.200}");
                match status.as_u16() {
                    403 | 429 if asked.is_some() => return Err(GitHubError::Later(why)),
                    403 if message.contains("rate limit") => (why, 60),
                    429 => (why, 60),
                    500.. => (why, 1),
                    _ => return Err(GitHubError::Refused(status, why)),
                }
            }
            Err(error) => (
                format!("cannot reach GitHub: {}", etalon_store::root_cause(&error)),
                1,
            ),
        };
        rate_limit.failures += 1;
        let wait = backoff(rate_limit.failures) * least;
        rate_limit.resume += wait.min(Duration::from_secs(3600));
        Err(GitHubError::Later(why))
    }

    /// Gives the answer, and the address of the next page.
    fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        address: &str,
        body: Option<Value>,
    ) -> ApiResult<(T, Option<String>)> {
        let mut response = self.send(&method, self.same_origin_url(address)?, body.as_ref())?;
        // A repository that was renamed redirects.
        for _ in 0..MOST_REDIRECTS {
            if let Some(moved) = header_text(response.headers(), header::LOCATION)
                .filter(|_| response.status().is_redirection())
            {
                response = self.send(&method, self.same_origin_url(moved)?, body.as_ref())?;
            }
        }
        let mut links = header_text(response.headers(), header::LINK)
            .unwrap_or_default()
            .split(',');
        let next = links.find(|link| link.contains("rel=\"next\""));
        let next =
            next.and_then(|link| Some(link.split_once('<')?.1.split_once('>')?.0.to_owned()));
        let unreadable =
            |_| bad_answer("GitHub's answer cannot be read; check `server.pull_requests.api`");
        Ok((response.json().map_err(unreadable)?, next))
    }

    fn find<T: DeserializeOwned>(
        &self,
        path: &str,
        is_wanted: impl Fn(&T) -> bool,
    ) -> ApiResult<Option<T>> {
        let mut next = Some(format!("{path}?per_page=100"));
        for _ in 0..MOST_PAGES {
            let Some(address) = next else { break };
            let page: Vec<T>;
            (page, next) = self.call(Method::GET, &address, None)?;
            if let Some(found) = page.into_iter().find(&is_wanted) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// Gives the pull request's base commit, if `commit` belongs to the pull request.
    pub(super) fn base_of(
        &self,
        repository: &str,
        number: u32,
        commit: &str,
    ) -> ApiResult<Option<String>> {
        let path = format!("repos/{repository}/pulls/{number}");
        let (PullRequest { base, head }, _) = self.call(Method::GET, &path, None)?;
        let is_it = |listed: &Commit| listed.sha == commit;
        let has_commit = is_it(&head) || self.find(&format!("{path}/commits"), is_it)?.is_some();
        Ok(has_commit.then_some(base.sha))
    }

    /// Edits our comment, which begins with `mark`, or else adds it. Gives its id.
    pub(super) fn post(
        &self,
        repository: &str,
        number: u32,
        known: Option<i64>,
        mark: &str,
        body: &str,
    ) -> ApiResult<i64> {
        let write = |method, path: &str| {
            let (comment, _) = self.call::<Comment>(method, path, Some(json!({"body": body})))?;
            Ok(comment.id)
        };
        let edit = |id: i64| {
            let path = format!("repos/{repository}/issues/comments/{id}");
            write(Method::PATCH, &path)
        };
        match known.map(edit) {
            None | Some(Err(GitHubError::Refused(StatusCode::NOT_FOUND, _))) => {}
            Some(outcome) => return outcome,
        }
        // Anyone can copy the mark. An app's token may not ask who it is, and posts as a bot.
        let login = match self.call::<User>(Method::GET, "user", None) {
            Err(GitHubError::Refused(StatusCode::FORBIDDEN, _)) => None,
            outcome => Some(outcome?.0.login),
        };
        let is_our_comment = |comment: &Comment| {
            let is_author = match &login {
                Some(login) => comment.author() == login,
                None => comment.author().ends_with("[bot]"),
            };
            is_author && comment.body.starts_with(mark)
        };
        let path = format!("repos/{repository}/issues/{number}/comments");
        match self.find(&path, is_our_comment)? {
            Some(comment) => edit(comment.id),
            None => write(Method::POST, &path),
        }
    }
}
