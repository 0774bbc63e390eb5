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
        Self((self.0).saturating_add(span.as_millis().try_into().unwrap_or(i64::MAX)))
    }
}

/// A time with no zone is in UTC.
impl FromStr for Moment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let in_utc = |_| TimeZone::UTC.to_timestamp(text.parse::<civil::DateTime>()?);
        match text.parse::<Timestamp>().or_else(in_utc) {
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
