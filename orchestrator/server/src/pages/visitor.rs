//! Who is at the browser, and whether a form is their own doing.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::response::Html;
use axum_extra::extract::CookieJar;
use etalon_model::Digest;
use minijinja::{Value, context};

use super::render::render;
use crate::accounts;
use crate::app::App;
use crate::problem::Problem;

/// It holds a session, or before logging in only a random value.
const COOKIE: &str = "etalon";

pub(super) type Page = Result<Html<String>, Problem>;

pub(super) struct Visitor {
    pub(super) app: App,
    pub(super) cookie: Option<String>,
    pub(super) account: Option<String>,
    /// The path and query.
    pub(super) here: String,
}

impl FromRequestParts<App> for Visitor {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let cookie = CookieJar::from_headers(&parts.headers)
            .get(COOKIE)
            .map(|own| own.value().to_owned());
        let account = match cookie.clone() {
            Some(session) => {
                app.read(move |db| accounts::of_session(db, &session))
                    .await?
            }
            None => None,
        };
        Ok(Self {
            app: app.clone(),
            cookie: cookie.filter(|own| !own.is_empty()),
            account,
            here: parts
                .uri
                .path_and_query()
                .map_or("/", |own| own.as_str())
                .to_owned(),
        })
    }
}

impl Visitor {
    /// What its forms carry. Another site cannot read the cookie, and so cannot work it out.
    fn proof(&self) -> Option<String> {
        Some(Digest::of(format!("form {}", self.cookie.as_ref()?)).to_string())
    }

    pub(super) fn check(&self, given: &str) -> Result<(), Problem> {
        // Comparing digests keeps the time from telling how much was right.
        match self.proof().map(Digest::of) == Some(Digest::of(given)) {
            true => Ok(()),
            false => Err(Problem::forbidden(
                "this form is old, or from another site; go back, copy what you wrote, and reload it",
            )),
        }
    }

    /// The account that sent this form.
    pub(super) fn author(&self, proof: &str) -> Result<String, Problem> {
        let account = self.account.clone();
        let account = account.ok_or_else(|| {
            Problem::unauthorised("this needs an account; log in, and send it again")
        })?;
        self.check(proof).map(|()| account)
    }

    pub(super) fn set_cookie(&self, value: &str) -> [(axum::http::HeaderName, String); 1] {
        let secure = if self.app.url.scheme() == "https" {
            "; Secure"
        } else {
            ""
        };
        let age = if value.is_empty() {
            0
        } else {
            accounts::SESSION.as_secs()
        };
        [(
            axum::http::header::SET_COOKIE,
            format!("{COOKIE}={value}; Path=/; Max-Age={age}; HttpOnly; SameSite=Lax{secure}"),
        )]
    }

    pub(super) fn page(&self, name: &str, values: Value) -> Page {
        let has_jobs = self.app.settings.pull_requests.is_some();
        render(
            &self.app,
            name,
            context! { account => self.account, csrf => self.proof(), here => self.here, has_jobs, ..values },
        )
    }
}
