//! Who is at the browser, and whether they really sent a form.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::response::Html;
use axum_extra::extract::CookieJar;
use etalon_model::Digest;
use minijinja::{Value, context};

use crate::accounts;
use crate::app::App;
use crate::problem::Problem;
use crate::templates::render;

/// The cookie holds a session, or before logging in only a random value.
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
            .map(|cookie| cookie.value().to_owned());
        let account = match cookie.clone() {
            Some(session) => {
                app.read(move |db| accounts::of_session(db, &session))
                    .await?
            }
            None => None,
        };
        Ok(Self {
            app: app.clone(),
            cookie: cookie.filter(|cookie| !cookie.is_empty()),
            account,
            here: parts
                .uri
                .path_and_query()
                .map_or("/", |path| path.as_str())
                .to_owned(),
        })
    }
}

impl Visitor {
    /// The token that forms carry. Another site cannot read the cookie, and so cannot work it out.
    fn csrf_token(&self) -> Option<String> {
        Some(Digest::of(format!("form {}", self.cookie.as_ref()?)).to_string())
    }

    pub(super) fn check(&self, given: &str) -> Result<(), Problem> {
        // Comparing digests keeps the time from telling how much was right.
        if self.csrf_token().map(Digest::of) != Some(Digest::of(given)) {
            return Err(Problem::forbidden(
                "this form is old, or from another site; go back, copy what you wrote, and reload it",
            ));
        }
        Ok(())
    }

    /// The account that sent this form.
    pub(super) fn author(&self, csrf_token: &str) -> Result<String, Problem> {
        let account = self.account.clone();
        let account = account.ok_or_else(|| {
            Problem::unauthorised("this needs an account; log in, and send it again")
        })?;
        self.check(csrf_token).map(|()| account)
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
            accounts::SESSION_LIFETIME.as_secs()
        };
        [(
            axum::http::header::SET_COOKIE,
            format!("{COOKIE}={value}; Path=/; Max-Age={age}; HttpOnly; SameSite=Lax{secure}"),
        )]
    }

    pub(super) fn page(&self, name: &str, values: Value) -> Page {
        let has_jobs = self.app.settings.pull_requests.is_some();
        render(
            &self.app.templates,
            name,
            context! { account => self.account, csrf => self.csrf_token(), here => self.here, has_jobs, ..values },
        )
    }
}
