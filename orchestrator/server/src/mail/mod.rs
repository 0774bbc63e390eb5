//! Tells people of a new regression, once, through an outbox in the database.

use std::collections::HashSet;
use std::time::Duration;

use etalon_history::{Database, Moment, Result, Sql, State, note, record, view};
use etalon_support::{Failure, Interrupt};
use etalon_workspace::MailSettings;
use lettre::address::Envelope;
use lettre::message::Mailbox;
use rusqlite::{Connection, params};

use crate::app::App;
use crate::background::backoff;
use relay::Relay;

mod message;
mod relay;

/// The last regression that was considered. It is absent while mail is off.
const MARK: &str = "mailed";
/// The last one that was found before mail was turned on.
const START: &str = "mailed after";
/// For this long, a regression that gains benchmarks or suspects is told to their people too.
const FRESH: Duration = Duration::from_secs(7 * 24 * 3600);
/// These attempts take five days.
const MOST_ATTEMPTS: u32 = 130;

pub(crate) struct Mailer<'a> {
    app: &'a App,
    settings: &'a MailSettings,
    from: Mailbox,
    relay: Relay,
    considered: HashSet<Outline>,
}

record! {
    /// What decides whom a regression concerns.
    #[derive(PartialEq, Eq, Hash)]
    struct Outline {
        id: i64,
        good: Option<i64>,
        bad: Option<i64>,
        changes: i64,
    }
}

record! {
    struct QueuedMail {
        id: i64,
        regression: i64,
        recipient: String,
        message: Vec<u8>,
        attempts: u32,
        /// Detection has ceased to find its regression while the mail waited.
        is_withdrawn: bool,
    }
}

fn mailbox(key: &str, text: &str) -> Result<Mailbox, Failure> {
    text.parse().map_err(|_| {
        Failure::input(format!(
            "server.mail.{key}: {text:?} is no mail address; write it as name@example.org"
        ))
    })
}

impl<'a> Mailer<'a> {
    /// Turning mail on announces nothing that was found before.
    pub(crate) fn new(app: &'a App) -> Result<Option<Self>, Failure> {
        let mailer = app
            .settings
            .mail
            .as_ref()
            .map(|settings| Self::connect(app, settings))
            .transpose()?;
        let sql = match mailer {
            Some(_) => {
                "INSERT OR IGNORE INTO marks SELECT ?, coalesce(max(id), 0) FROM regressions"
            }
            None => "DELETE FROM marks WHERE name = ?",
        };
        Database::open(&app.database)?.write(|db| db.run(sql, [MARK]).and(db.run(sql, [START])))?;
        Ok(mailer)
    }

    fn connect(app: &'a App, settings: &'a MailSettings) -> Result<Self, Failure> {
        for address in settings.owners.iter().flat_map(|owner| &owner.to) {
            mailbox("owners", address)?;
        }
        Ok(Self {
            app,
            settings,
            from: mailbox("from", &settings.from)?,
            relay: Relay::new(settings, app.secrets.smtp_password.as_deref())?,
            considered: HashSet::new(),
        })
    }

    pub(crate) fn step(&mut self, database: &mut Database, interrupt: &Interrupt) -> Result<()> {
        let outlines = |db: &Connection| {
            db.rows::<Outline>(
                "SELECT r.id, g.place AS good, b.place AS bad, (SELECT count(*) FROM changes WHERE regression = r.id) AS changes
                 FROM regressions r JOIN revisions g ON g.id = good JOIN revisions b ON b.id = bad
                 WHERE r.id > CAST(? AS INTEGER) OR (r.id > CAST(? AS INTEGER) AND state = 'detected' AND created + ? > ?)
                 ORDER BY r.id",
                params![db.mark(MARK)?, db.mark(START)?, FRESH.as_millis() as i64, Moment::now()],
            )
        };
        let outlines: Vec<Outline> = database.read(outlines)?;
        let current: HashSet<&Outline> = outlines.iter().collect();
        self.considered.retain(|outline| current.contains(outline));
        for outline in outlines {
            // Asking in a read first spares other writers while a regression stays provisional.
            if self.considered.contains(&outline)
                || database.read(|db| self.is_provisional(db, outline.id))?
            {
                continue;
            }
            if database.write(|db| self.consider(db, outline.id))? {
                self.considered.insert(outline);
            }
        }
        let due = |db: &Connection| {
            db.rows::<QueuedMail>(
                "SELECT o.*, condition = 'withdrawn' AS is_withdrawn
                 FROM outbox o JOIN regressions r ON r.id = regression WHERE due <= ? ORDER BY o.id LIMIT 20",
                [Moment::now()],
            )
        };
        for waiting in database.read(due)? {
            interrupt.check()?;
            if waiting.is_withdrawn {
                database.write(|db| db.run("DELETE FROM outbox WHERE id = ?", [waiting.id]))?;
            } else {
                self.send(database, &waiting, interrupt)?;
            }
        }
        Ok(())
    }

    fn is_provisional(&self, db: &Connection, id: i64) -> Result<bool> {
        view::is_provisional(db, id, |engine| self.app.tracked.contains(engine))
    }

    /// Gives false for a regression that must be considered again later.
    fn consider(&self, db: &Connection, id: i64) -> Result<bool> {
        if self.is_provisional(db, id)? {
            return Ok(false);
        }
        self.announce(db, id)?;
        let sql = "UPDATE marks SET value = max(CAST(value AS INTEGER), ?) WHERE name = ?";
        db.run(sql, params![id, MARK])?;
        Ok(true)
    }

    fn announce(&self, db: &Connection, id: i64) -> Result<()> {
        let details = view::case(db, id)?;
        let is_split_off =
            db.number("SELECT is_split_off FROM regressions WHERE id = ?", [id])? == 1;
        if is_split_off
            || details.regression.merged_into.is_some()
            || details.regression.state != State::Detected
        {
            return Ok(());
        }
        for (to, reason) in message::recipients(self.settings, &details) {
            let message = message::write(self.app, &self.from, &to, &details, reason)?;
            db.run(
                "INSERT OR IGNORE INTO outbox (regression, recipient, message, due) VALUES (?, ?, ?, ?)",
                params![id, to.email.to_string(), message, Moment::now()],
            )?;
        }
        Ok(())
    }

    /// A kill between sending and noting it sends the mail again, with the same `Message-ID`.
    fn send(
        &self,
        database: &mut Database,
        waiting: &QueuedMail,
        interrupt: &Interrupt,
    ) -> Result<()> {
        let to = mailbox("owners", &waiting.recipient)?;
        let envelope =
            Envelope::new(Some(self.from.email.clone()), vec![to.email]).map_err(Failure::input)?;
        let error = self
            .relay
            .send(envelope, waiting.message.clone(), interrupt)?
            .err();
        let attempts = waiting.attempts + 1;
        // 530 to 539 are about our login, which the server's keeper can mend.
        let is_refused = |error: &lettre::transport::smtp::Error| {
            error.is_permanent() && error.status().is_none_or(|code| u16::from(code) / 10 != 53)
        };
        let will_retry = error
            .as_ref()
            .is_some_and(|error| !is_refused(error) && attempts < MOST_ATTEMPTS);
        // Anyone may read the log, so it has no whole address.
        let person = waiting.recipient.split('@').next().unwrap_or_default();
        database.write(|db| {
            db.run(
                "UPDATE outbox SET attempts = ?, due = ?, error = ? WHERE id = ?",
                params![
                    attempts,
                    will_retry.then(|| Moment::now() + backoff(attempts)),
                    error.as_ref().map(ToString::to_string),
                    waiting.id
                ],
            )?;
            let text = match &error {
                Some(_) if will_retry => return Ok(()),
                Some(_) => format!("could not mail {person}@…"),
                None => format!("mailed {person}@…"),
            };
            note(db, waiting.regression, None, "mail", &text)
        })?;
        let next = if will_retry {
            "it will be tried again"
        } else {
            "check the address"
        };
        error.map_or(Ok(()), |error| {
            Err(Failure::environment(format!(
                "cannot mail {}: {error}; {next}",
                waiting.recipient
            ))
            .into())
        })
    }
}
