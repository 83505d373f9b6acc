//! What each database's errors mean for the batch that met them.

use sea_orm::{ConnAcquireErr, DbErr, RuntimeErr};
use sqlx::{error::DatabaseError, mysql::MySqlDatabaseError, sqlite::SqliteError};

use crate::domain::{Problem, Reason};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A unique index refused a row that another transaction had just written.
    Duplicate,
    Deadlock,
    /// Someone else has held a lock for too long.
    Blocked,
    /// The database will not take, or cannot give back, one command's data.
    Rejected,
    /// The connection broke, or the server cannot write.
    Lost,
    TimedOut,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct StoreError {
    pub fault: Fault,
    message: String,
}

impl StoreError {
    pub(super) fn new(fault: Fault, message: impl Into<String>) -> Self {
        Self { fault, message: message.into() }
    }
}

impl From<DbErr> for StoreError {
    fn from(error: DbErr) -> Self {
        let fault = match &error {
            DbErr::Conn(RuntimeErr::SqlxError(cause))
            | DbErr::Exec(RuntimeErr::SqlxError(cause))
            | DbErr::Query(RuntimeErr::SqlxError(cause)) => match &**cause {
                sqlx::Error::Database(cause) => classify(&**cause),
                sqlx::Error::ColumnDecode { .. } | sqlx::Error::Encode(_) => Fault::Rejected,
                sqlx::Error::PoolTimedOut => Fault::TimedOut,
                _ => Fault::Lost,
            },
            DbErr::ConnectionAcquire(ConnAcquireErr::Timeout) => Fault::TimedOut,
            DbErr::Type(_) => Fault::Rejected,
            _ => Fault::Lost,
        };
        Self::new(fault, error.to_string())
    }
}

fn classify(error: &dyn DatabaseError) -> Fault {
    if error.is_unique_violation() {
        return Fault::Duplicate;
    }
    let code = error.code().unwrap_or_default();
    if error.try_downcast_ref::<SqliteError>().is_some() {
        return match code.parse::<u32>().unwrap_or(0) & 0xff {
            5 | 6 => Fault::Blocked,
            18..=20 => Fault::Rejected,
            _ => Fault::Lost,
        };
    }
    let mysql_number =
        error.try_downcast_ref::<MySqlDatabaseError>().map(MySqlDatabaseError::number);
    match (mysql_number, &*code) {
        (Some(1020), _) | (_, "40001" | "40P01") if mysql_number != Some(1205) => Fault::Deadlock,
        (Some(1205), _) | (_, "55P03") => Fault::Blocked,
        (Some(3819), _) => Fault::Rejected,
        // The SQLSTATE classes for bad data, broken constraints and exceeded limits.
        _ if ["22", "23", "54"].iter().any(|class| code.starts_with(class)) => Fault::Rejected,
        _ => Fault::Lost,
    }
}

impl From<StoreError> for Problem {
    /// The cause goes to the log, not to the caller.
    fn from(error: StoreError) -> Self {
        tracing::warn!(%error, "database error");
        Reason::Unavailable.into()
    }
}
