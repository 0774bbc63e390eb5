//! The mail server: how it may be reached, and handing it a mail.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use etalon_support::{Failure, Interrupt, Result};
use etalon_workspace::MailSettings;
use lettre::address::Envelope;
use lettre::transport::smtp;
use lettre::transport::smtp::authentication::Credentials;
use lettre::{SmtpTransport, Transport};
use url::Url;

use crate::background::GRACE;
use crate::http::is_loopback;

/// RFC 5321, section 4.5.3.2, asks for this long for the reply to a message, and less for the
/// others. A relay that is given up on sooner may still deliver, and then gets the mail again.
const REPLY_TIMEOUT: Duration = Duration::from_secs(600);
const FORMS: &str = "write smtps://HOST, or smtp://HOST:PORT?tls=required";

pub(super) struct Relay(SmtpTransport);

impl Relay {
    pub(super) fn new(settings: &MailSettings, password: Option<&str>) -> Result<Self> {
        let refuse = |why: &str| Failure::input(format!("server.mail.smtp {why}"));
        let no_address = || refuse(&format!("is no mail server's address; {FORMS}"));
        let url = Url::parse(&settings.smtp).map_err(|_| no_address())?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(refuse(
                "holds a login, which is no secret there; move it to `server.mail.user` and ETALON_SMTP_PASSWORD",
            ));
        }
        // The library passes over a query that it does not know, and then uses no TLS.
        let is_encrypted = match url.query() {
            None | Some("tls=opportunistic") => url.scheme() == "smtps",
            Some("tls=required") => true,
            Some(other) => {
                return Err(refuse(&format!(
                    "has the unknown option {other:.40?}; {FORMS}"
                )));
            }
        };
        etalon_store::choose_tls_provider();
        let mut builder = SmtpTransport::from_url(&settings.smtp).map_err(|_| no_address())?;
        if let Some(user) = &settings.user {
            if !is_encrypted && !is_loopback(&url) {
                return Err(refuse(&format!(
                    "does not require TLS, so the password could be sent unencrypted; {FORMS}"
                )));
            }
            let password = password.ok_or_else(|| {
                Failure::input("server.mail.user needs a password; set ETALON_SMTP_PASSWORD")
            })?;
            builder = builder.credentials(Credentials::new(user.clone(), password.to_owned()));
        }
        Ok(Self(builder.timeout(Some(REPLY_TIMEOUT)).build()))
    }

    /// Gives the relay's answer. A server that is told to stop waits only briefly for it.
    pub(super) fn send(
        &self,
        envelope: Envelope,
        message: Vec<u8>,
        interrupt: &Interrupt,
    ) -> Result<Result<(), smtp::Error>> {
        let transport = self.0.clone();
        let (sender, answer) = mpsc::channel();
        std::thread::spawn(move || sender.send(transport.send_raw(&envelope, &message).map(drop)));
        loop {
            if let Err(stopping) = interrupt.check() {
                return answer.recv_timeout(GRACE).map_err(|_| stopping);
            }
            match answer.recv_timeout(Interrupt::POLL) {
                Err(RecvTimeoutError::Timeout) => {}
                received => return received.map_err(Failure::environment),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Making a relay connects to nothing.
    fn refusal(smtp: &str, user: Option<&str>) -> Option<String> {
        let settings = MailSettings {
            smtp: smtp.into(),
            user: user.map(String::from),
            from: "etalon@example.org".into(),
            authors: false,
            owners: Vec::new(),
        };
        Relay::new(&settings, Some("secret"))
            .err()
            .map(|failure| failure.message)
    }

    #[test]
    fn a_password_needs_tls_or_loopback() {
        for smtp in [
            "smtps://mail.example.org",
            "smtp://mail.example.org:587?tls=required",
            "smtp://127.0.0.1:587",
            "smtp://localhost",
        ] {
            assert_eq!(refusal(smtp, Some("me")), None, "{smtp}");
        }
        assert_eq!(refusal("smtp://mail.example.org", None), None);
        for (smtp, cause) in [
            ("smtp://mail.example.org:587", "unencrypted"),
            ("smtp://mail.example.org:465", "unencrypted"),
            ("smtp://localhost.example.org", "unencrypted"),
            ("smtp://mail.example.org?tls=opportunistic", "unencrypted"),
            ("smtp://mail.example.org?tsl=required", "unknown option"),
            ("smtp://mail.example.org?TLS=required", "unknown option"),
            ("smtp://mail.example.org?tls=require", "unknown option"),
            ("smtp://me:hunter2@mail.example.org", "holds a login"),
            ("mail.example.org:587", "no mail server's address"),
        ] {
            let message = refusal(smtp, Some("me")).unwrap();
            assert!(
                message.contains(cause) && !message.contains("hunter2"),
                "{smtp}: {message}"
            );
        }
    }
}
