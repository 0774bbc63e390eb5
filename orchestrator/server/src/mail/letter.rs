//! Who is told of a regression, and in what words.

use std::collections::BTreeMap;
use std::time::Duration;

use etalon_history::Moment;
use etalon_history::view::Case;
use etalon_model::{one_line, short_rev};
use etalon_report::{columns, words};
use etalon_workspace::{Failure, MailSettings, Result};
use lettre::Message;
use lettre::message::Mailbox;
use lettre::message::header::{ContentType, HeaderName, HeaderValue, MIME_VERSION_1_0};

use crate::app::App;

/// With more suspects than this, each author is most likely innocent.
const MOST_SUSPECTS: i64 = 50;
/// Importing old results wakes no author.
const OLDEST: Duration = Duration::from_secs(30 * 24 * 3600);
const LISTED: usize = 20;

/// Each with the reason.
pub(super) fn recipients(settings: &MailSettings, case: &Case) -> Vec<(Mailbox, &'static str)> {
    let is_recent = case
        .regression
        .date
        .is_some_and(|date| date + OLDEST > Moment::now());
    let tells_authors = settings.authors && is_recent && case.suspect_count <= MOST_SUSPECTS;
    let suspects = case
        .suspects
        .iter()
        .filter(|own| tells_authors && !own.email.contains("noreply"));
    let authors = suspects.filter_map(|own| Some(Mailbox::new(None, own.email.parse().ok()?)));
    let owns = |owner: &&etalon_workspace::Owner| {
        case.changes
            .iter()
            .any(|own| owner.benchmark.matches(&own.benchmark))
    };
    let owners = settings
        .owners
        .iter()
        .filter(owns)
        .flat_map(|owner| &owner.to);
    let all = (owners
        .filter_map(|own| own.parse().ok())
        .map(|to| (to, "you own one of these benchmarks")))
    .chain(authors.map(|to| (to, "you wrote one of these commits")));
    let by_address = all.map(|own: (Mailbox, _)| (own.0.email.to_string().to_lowercase(), own));
    BTreeMap::from_iter(by_address).into_values().collect()
}

fn listing<const N: usize>(rows: impl Iterator<Item = [String; N]>, count: usize) -> String {
    let table = columns(&Vec::from_iter(rows.take(LISTED)), &[]);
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
    (from, to): (&Mailbox, &Mailbox),
    case: &Case,
    reason: &str,
) -> Result<Vec<u8>> {
    let own = &case.regression;
    let percent = |ratio: Option<f64>| ratio.map(words::percent).unwrap_or_default();
    let changes = case.changes.iter().map(|own| {
        let flags = own.engine_flags.clone().unwrap_or_default();
        [
            percent(own.ratio),
            own.benchmark.clone(),
            format!("{}/{}", own.phase, own.event),
            own.machine.clone(),
            flags,
            own.conditions.clone().unwrap_or_default(),
        ]
    });
    let suspects = (case.suspects.iter()).map(|own| {
        [
            short_rev(&own.id).into(),
            own.author.clone(),
            own.subject.clone(),
        ]
    });
    let heading = format!(
        "{} got worse after {}, and by {}:",
        own.engine,
        short_rev(&own.good),
        short_rev(&own.bad)
    );
    let blocks = [
        Some(format!(
            "{}\n\n{}",
            one_line(&heading),
            listing(changes, case.changes.len())
        )),
        (case.suspect_count > 0).then(|| {
            format!(
                "The suspects:\n\n{}",
                listing(suspects, case.suspect_count as usize)
            )
        }),
        (case.bisect.clone()).map(|command| {
            format!(
                "To find the commit and the function:\n\n  {}\n",
                one_line(&command)
            )
        }),
        Some(format!(
            "Graphs and triage: {}\n",
            app.link(&format!("regressions/{}", own.id))
        )),
        Some(format!(
            "You get this because {reason}. It is the only mail about this regression.\n"
        )),
    ];
    let automatic = HeaderValue::new(
        HeaderName::new_from_ascii_str("Auto-Submitted"),
        "auto-generated".into(),
    );
    let message = Message::builder()
        .from(from.clone())
        .to(to.clone())
        .subject(one_line(&format!(
            "[{}] Regression #{}: {} {}",
            own.engine,
            own.id,
            own.title,
            percent(own.ratio)
        )))
        .message_id(None)
        .raw_header(automatic)
        .header(MIME_VERSION_1_0)
        .header(ContentType::TEXT_PLAIN)
        .body(Vec::from_iter(blocks.into_iter().flatten()).join("\n"));
    Ok(message.map_err(Failure::input)?.formatted())
}
