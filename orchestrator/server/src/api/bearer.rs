use axum::extract::FromRequestParts;
use axum::http::header;
use axum::http::request::Parts;

use crate::accounts;
use crate::app::App;
use crate::http::header_text;
use crate::problem::Problem;

/// The account of the request's token.
pub(super) struct Bearer(pub(super) String);

impl FromRequestParts<App> for Bearer {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let given = header_text(&parts.headers, header::AUTHORIZATION)
            .and_then(|value| value.split_once(' '));
        let Some((_, token)) = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        else {
            return Err(Problem::unauthorised(
                "writing needs a token; send `Authorization: Bearer TOKEN`",
            ));
        };
        let token = token.trim().to_owned();
        let account = app.read(move |db| accounts::of_token(db, &token)).await?;
        (account.map(Self)).ok_or_else(|| {
            Problem::unauthorised(
                "the token is unknown or revoked; `etalon token create` makes one",
            )
        })
    }
}
