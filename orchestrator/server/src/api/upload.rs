//! `POST /api/v1/runs`, whose body is a file of results.

use std::io::Write;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use etalon_history::{Imported, Labels, check_text};
use etalon_support::{Failure, IoContext};
use futures_util::StreamExt;
use tempfile::NamedTempFile;

use super::bearer::Bearer;
use crate::answer::{Answer, answer};
use crate::app::{App, uploads};
use crate::problem::Problem;
use crate::task;

const STALL: Duration = Duration::from_secs(60);
/// So much more is read and dropped, since a client that is cut off mid-send never sees why.
const SURPLUS: u64 = 256 << 20;

/// Answers only once the results are on the disk.
pub(super) async fn import(
    State(app): State<App>,
    bearer: Result<Bearer, Problem>,
    Query(mut labels): Query<Labels>,
    body: Body,
) -> Result<(StatusCode, Answer<Imported>), Problem> {
    let limit = bearer.as_ref().map_or(0, |_| app.settings.upload_limit_mib);
    let received = receive(&app, body, limit).await;
    let Bearer(account) = bearer?;
    let file = received?;
    let name = labels.name.get_or_insert_with(|| "the upload".into());
    check_text("the file's name", name, 1000)?;
    let turn = app.importing.clone().lock_owned().await;
    let imported = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        task::import(&app, file.path(), account, labels)
    });
    let imported = imported.await.map_err(Failure::environment)??;
    let status = if imported.new {
        StatusCode::CREATED
    } else {
        StatusCode::OK
    };
    Ok((status, answer(imported)))
}

/// Writes the body to the disk, so that many uploads at once need no memory.
async fn receive(app: &App, body: Body, limit_mib: u32) -> Result<NamedTempFile, Problem> {
    let folder = uploads(&app.database);
    let limit = u64::from(limit_mib) << 20;
    let mut file = NamedTempFile::new_in(&folder).writing(&folder)?;
    let mut chunks = body.into_data_stream();
    let mut length = 0;
    let stalled = |_| {
        Problem(
            StatusCode::REQUEST_TIMEOUT,
            "the upload stalled for a minute; send it again".into(),
        )
    };
    while length <= limit + SURPLUS
        && let Some(chunk) = tokio::time::timeout(STALL, chunks.next())
            .await
            .map_err(stalled)?
    {
        let chunk = chunk.map_err(|_| Failure::input("the upload was cut; send it again"))?;
        length += chunk.len() as u64;
        if length <= limit {
            file.write_all(&chunk).writing(&folder)?;
        }
    }
    if length > limit {
        let message = format!(
            "the upload is over the limit of {limit_mib} MiB; split it, or raise `server.upload_limit_mib`"
        );
        return Err(Problem(StatusCode::PAYLOAD_TOO_LARGE, message));
    }
    Ok(file)
}
