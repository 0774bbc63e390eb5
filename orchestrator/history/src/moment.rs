use std::ops::Add;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};
use serde::{Deserialize, Serialize};

/// Milliseconds since 1970 in the database, and RFC 3339 everywhere else.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, derive_more::Display,
)]
#[serde(into = "String", try_from = "String")]
#[display("{}", Timestamp::from_millisecond(*_0).unwrap_or(Timestamp::MAX))]
pub struct Moment(pub(crate) i64);

impl Moment {
    pub fn now() -> Self {
        SystemTime::now().into()
    }
}

impl From<SystemTime> for Moment {
    fn from(time: SystemTime) -> Self {
        Self(Timestamp::try_from(time).map_or(0, Timestamp::as_millisecond))
    }
}

impl Add<Duration> for Moment {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(
            self.0
                .saturating_add(span.as_millis().try_into().unwrap_or(i64::MAX)),
        )
    }
}

/// How git writes dates, besides RFC 3339: `%ci`, its default, and `%cD`.
const SPELLINGS: [&str; 3] = ["%F %T %z", "%a %b %d %T %Y %z", "%a, %d %b %Y %T %z"];

/// A time with no zone is in UTC.
impl FromStr for Moment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let in_utc = |_| TimeZone::UTC.to_timestamp(text.parse::<civil::DateTime>()?);
        let spelt = |_| {
            let mut times = SPELLINGS
                .iter()
                .map(|format| Timestamp::strptime(format, text));
            times.find_map(Result::ok).ok_or(())
        };
        match text.parse::<Timestamp>().or_else(in_utc).or_else(spelt) {
            Ok(time) => Ok(Self(time.as_millisecond())),
            Err(_) => Err(format!(
                "{text:.60?} is no date; write it as 2026-01-31 or 2026-01-31T12:00:00Z"
            )),
        }
    }
}

impl TryFrom<String> for Moment {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Moment> for String {
    fn from(moment: Moment) -> Self {
        moment.to_string()
    }
}

impl ToSql for Moment {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(slot)
    }
}

impl FromSql for Moment {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_of_gits_spellings_of_a_date_is_the_same_moment() {
        for text in [
            "2026-03-04 12:00:00 +0100",
            "Wed Mar 4 12:00:00 2026 +0100",
            "Wed, 4 Mar 2026 12:00:00 +0100",
            "2026-03-04T12:00:00+01:00",
        ] {
            assert_eq!(
                text.parse::<Moment>().unwrap().to_string(),
                "2026-03-04T11:00:00Z"
            );
        }
    }
}
