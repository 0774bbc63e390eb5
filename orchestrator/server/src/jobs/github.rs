//! GitHub's REST API, as its documentation asks that it be used: one request at a time, a second
//! between writes, and none while a rate limit lasts.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, UNIX_EPOCH};

use etalon_workspace::Failure;
use reqwest::blocking::{Client, Response};
use reqwest::header::{self, HeaderMap};
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use crate::app::App;
use crate::background::backoff;
use crate::guard::text;
use crate::http;

const MOST_PAGES: usize = 100;
const MOST_REDIRECTS: usize = 3;

pub(crate) struct GitHub {
    base: Url,
    token: String,
    client: Client,
    pace: Mutex<Pace>,
}

struct Pace {
    /// No request before then.
    resume: Instant,
    next_write: Instant,
    failures: u32,
}

#[derive(Debug)]
pub(super) enum Setback {
    /// Try again once `is_ready` says so.
    Later(String),
    Refused(StatusCode, String),
}

type Attempt<T> = Result<T, Setback>;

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
    let seconds = |name| text(headers, name)?.parse().ok().map(Duration::from_secs);
    let reset = seconds("x-ratelimit-reset")
        .filter(|_| text(headers, "x-ratelimit-remaining") == Some("0"));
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
        let is_part = |own: &str| {
            !own.is_empty()
                && own
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        let is_name = |own: &&String| {
            own.split_once('/')
                .is_some_and(|(owner, name)| is_part(owner) && is_part(name))
        };
        if let Some(name) = settings.repositories.keys().find(|own| !is_name(own)) {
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
            pace: Mutex::new(Pace {
                resume: Instant::now(),
                next_write: Instant::now(),
                failures: 0,
            }),
            base,
        }))
    }

    pub(super) fn is_ready(&self) -> bool {
        Instant::now()
            >= self
                .pace
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .resume
    }

    /// The token goes nowhere else, whatever a link or a redirect says.
    fn own(&self, address: &str) -> Attempt<Url> {
        let url = self
            .base
            .join(address)
            .ok()
            .filter(|url| url.origin() == self.base.origin());
        url.ok_or_else(|| {
            Setback::Refused(
                StatusCode::BAD_GATEWAY,
                "GitHub pointed to another host".into(),
            )
        })
    }

    fn send(&self, method: &Method, url: Url, body: Option<&Value>) -> Attempt<Response> {
        let mut pace = self.pace.lock().unwrap_or_else(PoisonError::into_inner);
        if Instant::now() < pace.resume {
            return Err(Setback::Later(
                "waiting before GitHub is asked again".into(),
            ));
        }
        let mut request = (self
            .client
            .request(method.clone(), url)
            .bearer_auth(&self.token))
        .header(header::ACCEPT, "application/vnd.github+json")
        .header("x-github-api-version", "2022-11-28");
        if let Some(body) = body {
            std::thread::sleep(pace.next_write.saturating_duration_since(Instant::now()));
            pace.next_write = Instant::now() + Duration::from_secs(1);
            request = request.json(body);
        }
        let sent = request.send();
        let asked = sent
            .as_ref()
            .ok()
            .and_then(|response| pause(response.headers()));
        pace.resume = Instant::now() + asked.unwrap_or_default();
        let (why, least) = match sent {
            Ok(response) if response.status().as_u16() < 400 => {
                pace.failures = 0;
                return Ok(response);
            }
            Ok(response) => {
                let (status, body) = (
                    response.status(),
                    response.json::<Value>().unwrap_or_default(),
                );
                let message = body["message"].as_str().unwrap_or_default();
                let why = format!("GitHub answered {status}: {message:.200}");
                match status.as_u16() {
                    403 | 429 if asked.is_some() => return Err(Setback::Later(why)),
                    403 if message.contains("rate limit") => (why, 60),
                    429 => (why, 60),
                    500.. => (why, 1),
                    _ => return Err(Setback::Refused(status, why)),
                }
            }
            Err(error) => (
                format!("cannot reach GitHub: {}", etalon_store::root_cause(&error)),
                1,
            ),
        };
        pace.failures += 1;
        let wait = backoff(pace.failures) * least;
        pace.resume += wait.min(Duration::from_secs(3600));
        Err(Setback::Later(why))
    }

    /// With the address of the next page.
    fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        address: &str,
        body: Option<Value>,
    ) -> Attempt<(T, Option<String>)> {
        let mut response = self.send(&method, self.own(address)?, body.as_ref())?;
        // A repository that was renamed.
        for _ in 0..MOST_REDIRECTS {
            if let Some(moved) = text(response.headers(), header::LOCATION)
                .filter(|_| response.status().is_redirection())
            {
                response = self.send(&method, self.own(moved)?, body.as_ref())?;
            }
        }
        let mut links = text(response.headers(), header::LINK)
            .unwrap_or_default()
            .split(',');
        let next = links.find(|link| link.contains("rel=\"next\""));
        let next =
            next.and_then(|link| Some(link.split_once('<')?.1.split_once('>')?.0.to_owned()));
        let unreadable = |_| {
            Setback::Refused(
                StatusCode::BAD_GATEWAY,
                "GitHub's answer cannot be read; check `server.pull_requests.api`".into(),
            )
        };
        Ok((response.json().map_err(unreadable)?, next))
    }

    fn find<T: DeserializeOwned>(
        &self,
        path: &str,
        is_wanted: impl Fn(&T) -> bool,
    ) -> Attempt<Option<T>> {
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

    /// The commit of the branch that it is to be merged into, if `commit` is one of its own.
    pub(super) fn base_of(
        &self,
        repository: &str,
        number: u32,
        commit: &str,
    ) -> Attempt<Option<String>> {
        let path = format!("repos/{repository}/pulls/{number}");
        let (PullRequest { base, head }, _) = self.call(Method::GET, &path, None)?;
        let is_own = head.sha == commit
            || self
                .find(&format!("{path}/commits"), |own: &Commit| own.sha == commit)?
                .is_some();
        Ok(is_own.then_some(base.sha))
    }

    /// Edits our comment, which begins with `mark`, or else adds it. Gives its id.
    pub(super) fn post(
        &self,
        (repository, number): (&str, u32),
        known: Option<i64>,
        [mark, body]: [&str; 2],
    ) -> Attempt<i64> {
        let write = |method, path: &str| {
            Ok(self
                .call::<Comment>(method, path, Some(json!({"body": body})))?
                .0
                .id)
        };
        let edit = |id: i64| {
            write(
                Method::PATCH,
                &format!("repos/{repository}/issues/comments/{id}"),
            )
        };
        match known.map(edit) {
            None | Some(Err(Setback::Refused(StatusCode::NOT_FOUND, _))) => {}
            Some(outcome) => return outcome,
        }
        // Anyone can copy the mark. An app's token may not ask who it is, and posts as a bot.
        let login = match self.call::<User>(Method::GET, "user", None) {
            Err(Setback::Refused(StatusCode::FORBIDDEN, _)) => None,
            outcome => Some(outcome?.0.login),
        };
        let is_ours = |own: &Comment| {
            own.body.starts_with(mark)
                && login
                    .as_ref()
                    .map_or(own.author().ends_with("[bot]"), |login| {
                        own.author() == login
                    })
        };
        let path = format!("repos/{repository}/issues/{number}/comments");
        match self.find(&path, is_ours)? {
            Some(ours) => edit(ours.id),
            None => write(Method::POST, &path),
        }
    }
}
