//! Opens, migrates and backs up the database.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use etalon_support::{AtomicFile, Failure, IoContext};
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use crate::{Error, Result, Sql, order};

/// A database's version is how many of these it has had. One that was released never changes.
const MIGRATIONS: [&str; 4] = [
    include_str!("../migrations/1-history.sql"),
    include_str!("../migrations/2-server.sql"),
    include_str!("../migrations/3-conditions.sql"),
    include_str!("../migrations/4-trends.sql"),
];
const APPLICATION: i64 = u32::from_be_bytes(*b"ETAL") as i64;
/// Writers take turns, and a large import has a long one.
const BUSY_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Database {
    connection: Connection,
    path: PathBuf,
}

impl Database {
    /// Creates or migrates the database as need be. Only its owner may read it.
    pub fn open(path: &Path) -> Result<Self, Failure> {
        Self::connect(path).map_err(|error| match error {
            Error::Storage(cause) if cause.sqlite_error_code() == Some(ErrorCode::NotADatabase) => {
                not_a_history().about(path.display())
            }
            error => Failure::from(error).about(path.display()),
        })
    }

    fn connect(path: &Path) -> Result<Self> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder).writing(folder)?;
        // Closing a file drops all of the process's locks on it, so an existing one is not opened.
        let mut options = File::options();
        match options.write(true).create_new(true).mode(0o600).open(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            created => drop(created.writing(path)?),
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(64);
        let path = path.to_owned();
        let mut database = Self { connection, path };
        let is_current = database.read(version)? == MIGRATIONS.len();
        let journal: Option<String> = database.connection.value("PRAGMA journal_mode", [])?;
        database.connection.execute_batch(
            "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;
             PRAGMA cache_size = -32768; PRAGMA journal_size_limit = 67108864;",
        )?;
        if !is_current || journal.as_deref() != Some("wal") {
            database.migrate()?;
        }
        Ok(database)
    }

    /// Backs the database up first, so that the earlier release can still use the copy.
    fn migrate(&mut self) -> Result<()> {
        // SQLite does not wait when two processes change the journal's mode at once.
        let lock = self.path.with_added_extension("migrating");
        let _lock = File::create(&lock)
            .and_then(|file| file.lock().map(|()| file))
            .writing(&lock)?;
        let from = self.read(version)?;
        let copy = self.path.with_added_extension(format!("v{from}"));
        if (1..MIGRATIONS.len()).contains(&from) && !copy.exists() {
            self.back_up(&copy)?;
        }
        self.connection
            .value::<String>("PRAGMA journal_mode = WAL", [])?;
        self.write(|db| {
            for migration in &MIGRATIONS[from..] {
                db.execute_batch(migration)?;
            }
            // The earlier release may have read the names of revisions differently.
            order::renumber_all(db)?;
            db.pragma_update(None, "application_id", APPLICATION)?;
            Ok(db.pragma_update(None, "user_version", MIGRATIONS.len())?)
        })
    }

    /// `work` sees one state of the database, whoever writes meanwhile.
    pub fn read<T>(&mut self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        work(&*self.connection.transaction()?)
    }

    /// All of `work` is on the disk when this returns, or none of it if it fails.
    pub fn write<T>(&mut self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let behaviour = TransactionBehavior::Immediate;
        let transaction = self.connection.transaction_with_behavior(behaviour)?;
        // A later release may have migrated it since it was opened.
        version(&transaction)?;
        let done = work(&transaction)?;
        transaction.commit()?;
        Ok(done)
    }

    /// Writes a consistent copy to a new file, even while others write.
    pub fn back_up(&self, copy: &Path) -> Result<()> {
        let name = copy.display();
        if copy.symlink_metadata().is_ok() {
            return Err(Error::input(format!("{name} exists; name a new file")));
        }
        AtomicFile::write_new(copy, |draft| {
            let target = draft.as_os_str().as_encoded_bytes();
            self.connection
                .run("VACUUM INTO CAST(? AS TEXT)", [target])?;
            Ok(())
        })
    }
}

/// Gives the schema's version, and refuses a database that this release must not write to.
fn version(db: &Connection) -> Result<usize> {
    let found = db.number("PRAGMA user_version", [])? as usize;
    let is_history = match found {
        0 => db.number("SELECT count(*) FROM sqlite_schema", [])? == 0,
        _ => db.number("PRAGMA application_id", [])? == APPLICATION,
    };
    match found {
        _ if !is_history => Err(not_a_history().into()),
        _ if found <= MIGRATIONS.len() => Ok(found),
        _ => Err(Error::input(format!(
            "the database has version {found}, from a newer release, and this one reads up to {}; upgrade Etalon",
            MIGRATIONS.len()
        ))),
    }
}

fn not_a_history() -> Failure {
    Failure::input("it is not Etalon's history; move it away, or put a backup in its place")
}
