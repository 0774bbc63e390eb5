//! Who is told of a regression, and in what words.

use std::collections::BTreeMap;
use std::time::Duration;

use etalon_history::view::RegressionDetails;
use etalon_history::{ChangeKind, Moment, text};
use etalon_support::{Failure, Result, columns, one_line, short_rev};
use etalon_workspace::{MailSettings, Owner};
use lettre::Message;
use lettre::message::Mailbox;
use lettre::message::header::{ContentType, HeaderName, HeaderValue, MIME_VERSION_1_0};

use crate::app::App;

/// With more suspects than this, each author is most likely innocent.
const MOST_SUSPECTS: i64 = 50;
/// Importing old results wakes no author.
const OLDEST: Duration = Duration::from_secs(30 * 24 * 3600);
const LISTED: usize = 20;

/// Gives each recipient, with the reason why they are told.
pub(super) fn recipients(
    settings: &MailSettings,
    details: &RegressionDetails,
) -> Vec<(Mailbox, &'static str)> {
    let is_recent = details
        .regression
        .date
        .is_some_and(|date| date + OLDEST > Moment::now());
    let tells_authors = settings.authors && is_recent && details.suspect_count <= MOST_SUSPECTS;
    let suspects = details
        .suspects
        .iter()
        .filter(|commit| tells_authors && !commit.email.contains("noreply"));
    let authors =
        suspects.filter_map(|commit| Some(Mailbox::new(None, commit.email.parse().ok()?)));
    let benchmarks = || details.changes.iter().map(|change| &change.benchmark);
    let owns = |owner: &&Owner| benchmarks().any(|name| owner.benchmark.matches(name));
    let owners = settings.owners.iter().filter(owns);
    let owners = owners
        .flat_map(|owner| &owner.to)
        .filter_map(|to| to.parse().ok());
    let mut by_address = BTreeMap::new();
    let mut add =
        |to: Mailbox, reason| by_address.insert(to.email.to_string().to_lowercase(), (to, reason));
    for to in owners {
        add(to, "you own one of these benchmarks");
    }
    for to in authors {
        add(to, "you wrote one of these commits");
    }
    by_address.into_values().collect()
}

fn listing<const N: usize>(rows: impl Iterator<Item = [String; N]>, count: usize) -> String {
    let table = columns(&rows.take(LISTED).collect::<Vec<_>>(), &[]);
    let more = count
        .checked_sub(LISTED + 1)
        .map(|more| format!("and {} more", more + 1));
    table
        .lines()
        .chain(more.as_deref())
        .map(|line| format!("  {line}\n"))
        .collect()
}

pub(super) fn write(
    app: &App,
    from: &Mailbox,
    to: &Mailbox,
    details: &RegressionDetails,
    reason: &str,
) -> Result<Vec<u8>> {
    let regression = &details.regression;
    let changes = details.changes.iter().map(|change| {
        let flags = change.engine_flags.clone().unwrap_or_default();
        [
            text::amount(change),
            change.benchmark.clone(),
            text::metric(change),
            change.machine.clone(),
            flags,
            change.conditions.clone().unwrap_or_default(),
        ]
    });

    let heading = format!(
        "{} got worse between {} and {}:",
        regression.engine,
        short_rev(&regression.good),
        short_rev(&regression.bad)
    );
    let changes = listing(changes, details.changes.len());
    let mut body = format!("{}\n\n{changes}\n", one_line(&heading));
    if regression.kind == ChangeKind::Failure {
        let messages: Vec<_> = text::messages(&details.changes).collect();
        let count = messages.len();
        body += &format!(
            "What went wrong:\n\n{}\n",
            listing(messages.into_iter(), count)
        );
    }
    if let Some(cause) = regression.cause {
        body += &format!("The {cause} changed there too, so no commit is a suspect.\n\n");
    }
    let (heading, task) = if details.suspect_count == 1 {
        ("The suspect", "confirm it")
    } else {
        ("The suspects", "find the commit")
    };
    if details.suspect_count > 0 {
        let suspects = details.suspects.iter().map(|commit| {
            let [id, author, subject] = commit.cells();
            [id, author, subject, commit.url.clone().unwrap_or_default()]
        });
        let suspects = listing(suspects, details.suspect_count as usize);
        body += &format!("{heading}:\n\n{suspects}\n");
    }
    if let Some(command) = details.bisect.as_deref().map(one_line) {
        let how = if regression.kind == ChangeKind::Failure {
            "in the engine's checkout"
        } else {
            "with --repo unless etalon.yaml names the repository"
        };
        body += &format!("To {task}, run this {how}:\n\n  {command}\n\n");
    }
    let link = app.link(&format!("regressions/{}", regression.id));
    body += &format!("Graphs and triage: {link}\n\n");
    body += &format!("You get this because {reason}. It is the only mail about this regression.\n");
    let automatic = HeaderValue::new(
        HeaderName::new_from_ascii_str("Auto-Submitted"),
        "auto-generated".into(),
    );
    let message = Message::builder()
        .from(from.clone())
        .to(to.clone())
        .subject(one_line(&format!(
            "[{}] Regression #{}: {}",
            regression.engine, regression.id, regression.title
        )))
        .message_id(None)
        .raw_header(automatic)
        .header(MIME_VERSION_1_0)
        .header(ContentType::TEXT_PLAIN)
        .body(body);
    Ok(message.map_err(Failure::input)?.formatted())
}
