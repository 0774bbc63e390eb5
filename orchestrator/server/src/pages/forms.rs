//! The pages that write.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Instant;

use axum::Form;
use axum::extract::{ConnectInfo, Path, Query};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use etalon_history::{Action, view};
use etalon_support::Failure;
use minijinja::context;
use serde::Deserialize;

use super::visitor::Visitor;
use crate::accounts;
use crate::problem::Problem;

type Reply = Result<Response, Problem>;

/// A form's fields. A name may come several times.
struct Fields(Vec<(String, String)>);

impl Fields {
    fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        let fields = self.0.iter().filter(move |(key, _)| key == name);
        fields.map(|(_, value)| value.as_str())
    }

    fn text(&self, name: &str) -> String {
        self.all(name).next().unwrap_or_default().to_owned()
    }

    fn action(&self) -> Result<Action, Failure> {
        let text = |name| self.text(name);
        Ok(match &*text("action") {
            "state" => Action::State {
                state: text("state").parse().map_err(Failure::input)?,
            },
            "comment" => Action::Comment { text: text("text") },
            "assign" => Action::Assign {
                assignee: Some(text("assignee")),
            },
            "rename" => Action::Rename {
                title: text("title"),
            },
            "link" => Action::Link { url: text("url") },
            "unlink" => Action::Unlink { url: text("url") },
            "merge" => Action::Merge {
                into: number(&text("into"))?,
            },
            "split" => Action::Split {
                changes: self.all("change").map(number).collect::<Result<_, _>>()?,
            },
            other => {
                return Err(Failure::input(format!(
                    "{other:.40?} is no action; reload the page"
                )));
            }
        })
    }
}

fn number(text: &str) -> Result<i64, Failure> {
    let parsed = text.trim().trim_start_matches('#').parse();
    parsed.map_err(|_| Failure::input(format!("{text:.40?} is not a number; give one such as 12")))
}

/// Redirects to one of this server's pages, whatever `next` says.
fn redirect(next: &str, usual: &str) -> Redirect {
    let is_local = next.starts_with('/')
        && !next.starts_with("//")
        && next.chars().all(|c| c.is_ascii_graphic() && c != '\\');
    Redirect::to(if is_local { next } else { usual })
}

pub(super) async fn triage(
    visitor: Visitor,
    Path(id): Path<i64>,
    Form(fields): Form<Vec<(String, String)>>,
) -> Reply {
    let fields = Fields(fields);
    let author = visitor.author(&fields.text("csrf"))?;
    let action = fields.action();
    match visitor
        .app
        .write(move |db| action?.apply(db, id, &author))
        .await
    {
        Ok(next) => {
            Ok(redirect(&fields.text("next"), &format!("/regressions/{next}")).into_response())
        }
        // The page comes back with what was typed.
        Err(Problem(status, error)) => {
            let case = visitor.app.read(move |db| view::case(db, id)).await?;
            let draft: BTreeMap<_, _> = fields.0.into_iter().collect();
            let page = visitor.page("regression", context! { case, error, draft })?;
            Ok((status, page).into_response())
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Login {
    name: String,
    password: String,
    next: String,
    csrf: String,
}

pub(super) async fn login_page(mut visitor: Visitor, Query(login): Query<Login>) -> Reply {
    let is_new = visitor.cookie.is_none();
    let cookie = visitor.cookie.get_or_insert(accounts::secret()?).clone();
    let page = visitor.page("login", context! { next => login.next })?;
    Ok((is_new.then(|| visitor.set_cookie(&cookie)), page).into_response())
}

pub(super) async fn log_in(
    visitor: Visitor,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    Form(login): Form<Login>,
) -> Reply {
    let app = &visitor.app;
    visitor.check(&login.csrf)?;
    let Login { name, next, .. } = login;
    let again = |error: String| visitor.page("login", context! { name, next, error });
    if let Err(wait) = app.throttle.attempt(Instant::now(), peer.ip(), &name) {
        let page = again(format!(
            "There were too many wrong passwords. Try again in {} minutes.",
            wait.as_secs().div_ceil(60)
        ))?;
        let retry_after = [(header::RETRY_AFTER, wait.as_secs() + 1)];
        return Ok((StatusCode::TOO_MANY_REQUESTS, retry_after, page).into_response());
    }
    let turn = app.hashing.clone().acquire_owned().await;
    let account = name.clone();
    let session = app.with(move |database| {
        let is_right = database.read(|db| accounts::is_password(db, &account, &login.password))?;
        drop(turn);
        is_right
            .then(|| database.write(|db| accounts::begin_session(db, &account)))
            .transpose()
    });
    let Some(session) = session.await? else {
        let page = again("The name or the password is wrong.".into())?;
        return Ok((StatusCode::UNAUTHORIZED, page).into_response());
    };
    app.throttle.forgive(&name);
    Ok((visitor.set_cookie(&session), redirect(&next, "/")).into_response())
}

pub(super) async fn log_out(visitor: Visitor, Form(login): Form<Login>) -> Reply {
    visitor.check(&login.csrf)?;
    let session = visitor.cookie.clone().unwrap_or_default();
    visitor
        .app
        .write(move |db| accounts::end_session(db, &session))
        .await?;
    Ok((visitor.set_cookie(""), Redirect::to("/")).into_response())
}

async fn account_page(visitor: Visitor, secret: Option<String>) -> Reply {
    let Some(name) = visitor.account.clone() else {
        return Ok(Redirect::to("/login?next=/account").into_response());
    };
    let tokens = visitor
        .app
        .read(move |db| accounts::tokens(db, Some(&name)))
        .await?;
    let page = visitor.page("account", context! { tokens, secret })?;
    Ok(([(header::CACHE_CONTROL, "no-store")], page).into_response())
}

pub(super) async fn account(visitor: Visitor) -> Reply {
    account_page(visitor, None).await
}

pub(super) async fn change_tokens(
    visitor: Visitor,
    Form(fields): Form<Vec<(String, String)>>,
) -> Reply {
    let fields = Fields(fields);
    let author = visitor.author(&fields.text("csrf"))?;
    let secret = visitor
        .app
        .write(move |db| match fields.all("revoke").next() {
            Some(id) => accounts::revoke_token(db, number(id)?, Some(&author)).map(|()| None),
            None => accounts::create_token(db, &author, &fields.text("label")).map(Some),
        });
    let secret = secret.await?;
    account_page(visitor, secret).await
}
