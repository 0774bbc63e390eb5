//! Queries in one line each, with their statements kept prepared.

use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, Row};

use crate::Result;

pub trait FromRow: Sized {
    fn from_row(row: &Row) -> rusqlite::Result<Self>;
}

/// Declares a struct whose fields are read from the columns of the same names.
#[macro_export]
macro_rules! record {
    ($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[$field_meta:meta])* $shown:vis $field:ident: $kind:ty),* $(,)?
    }) => {
        $(#[$meta])* $vis struct $name { $($(#[$field_meta])* $shown $field: $kind),* }

        impl $crate::FromRow for $name {
            fn from_row(row: &rusqlite::Row) -> rusqlite::Result<Self> {
                Ok(Self { $($field: row.get(stringify!($field))?),* })
            }
        }
    };
}

/// Stores an enum under its variants' names. It must convert to `&str`, and parse.
macro_rules! stored_by_name {
    ($name:ty) => {
        impl rusqlite::ToSql for $name {
            fn to_sql(&self, slot: rusqlite::types::Assign) -> rusqlite::Result<()> {
                <&str>::from(*self).to_sql(slot)
            }
        }

        impl rusqlite::types::FromSql for $name {
            fn column_result(
                value: rusqlite::types::ValueRef,
            ) -> rusqlite::types::FromSqlResult<Self> {
                let parsed = value.as_str()?.parse();
                parsed.map_err(|_| rusqlite::types::FromSqlError::InvalidType)
            }
        }
    };
}
pub(crate) use stored_by_name;

pub trait Sql {
    /// Gives how many rows it changed.
    fn run(&self, sql: &str, params: impl Params) -> Result<usize>;
    fn rows<T: FromRow>(&self, sql: &str, params: impl Params) -> Result<Vec<T>>;
    fn column<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>>;
    /// The first column of the first row, if there is one.
    fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>>;

    fn row<T: FromRow>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.rows(sql, params)?.into_iter().next())
    }

    /// For a statement that always gives one, such as a count or a new row's id.
    fn number(&self, sql: &str, params: impl Params) -> Result<i64> {
        let found = self.value(sql, params)?;
        Ok(found.ok_or(rusqlite::Error::QueryReturnedNoRows)?)
    }

    /// A mark is a note of how far some work has come.
    fn mark(&self, name: &str) -> Result<Option<String>> {
        self.value("SELECT value FROM marks WHERE name = ?", [name])
    }

    fn set_mark(&self, name: &str, value: &str) -> Result<()> {
        self.run("REPLACE INTO marks VALUES (?, ?)", [name, value])
            .map(drop)
    }
}

impl Sql for Connection {
    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.prepare_cached(sql)?.execute(params)?)
    }

    fn rows<T: FromRow>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        let mut statement = self.prepare_cached(sql)?;
        let rows = statement.query_map(params, T::from_row)?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    fn column<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        let mut statement = self.prepare_cached(sql)?;
        let values = statement.query_map(params, |row| row.get(0))?;
        Ok(values.collect::<rusqlite::Result<_>>()?)
    }

    fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        let mut statement = self.prepare_cached(sql)?;
        Ok(statement.query_row(params, |row| row.get(0)).optional()?)
    }
}
