//! Runs the migrations under a lock, which SeaORM's migrator does not take.

use std::{fs::OpenOptions, path::Path, time::Duration};

use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, DbErr, Statement};
use sea_orm_migration::MigratorTrait;

use super::{
    DatabaseUrl, Fault, Purpose, StoreError, migrations::Migrator, pool::PATIENCE, transaction,
};

pub(super) async fn run(url: &DatabaseUrl) -> Result<(), StoreError> {
    let unreachable = |cause: &dyn ToString| StoreError::new(Fault::Lost, cause.to_string());
    // Held until the end: SQLite does not wait when two processes switch a new file to WAL at once.
    let _turn = url.file().map(create_and_wait).transpose().map_err(|error| unreachable(&error))?;
    let connected =
        tokio::time::timeout(PATIENCE + Duration::from_secs(5), url.try_connect()).await;
    connected
        .map_err(|_| unreachable(&"it did not answer"))?
        .map_err(|error| unreachable(&error))?;

    let db = url.pool(Purpose::Migrate);
    let result = migrate(&db).await;
    // Closing the session is also what releases MySQL's lock.
    db.close().await?;
    Ok(result?)
}

/// Creates the file for its owner alone, since it holds secrets, and waits for other starts.
fn create_and_wait(path: &Path) -> std::io::Result<std::fs::File> {
    let mut options = OpenOptions::new();
    options.create(true).append(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    if !path.exists() {
        options.open(path)?;
    }
    // A file of its own: closing the database file would drop SQLite's locks on it.
    let turn = options.open(path.with_added_extension("lock"))?;
    turn.lock()?;
    Ok(turn)
}

async fn migrate(db: &DatabaseConnection) -> Result<(), DbErr> {
    let backend = db.get_database_backend();
    let (lock, lax) = match backend {
        DbBackend::Postgres => (
            "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(hashtext('couponce'))",
            "SELECT 1 WHERE current_setting('fsync') = 'off'",
        ),
        DbBackend::MySql => (
            "SELECT GET_LOCK(MD5(CONCAT('couponce ', DATABASE())), 3600)",
            "SELECT 1 FROM DUAL WHERE @@innodb_flush_log_at_trx_commit NOT IN (1, 3)",
        ),
        _ => ("SELECT 1", "SELECT 1 WHERE 0"),
    };
    if db.query_one_raw(Statement::from_string(backend, lax)).await?.is_some() {
        tracing::warn!(
            "the database does not flush each commit to disk, so a power cut can lose acknowledged claims"
        );
    }
    let tx = transaction::begin_writing(db).await?;
    tx.execute_unprepared(lock).await?;
    Migrator::up(&tx, None).await?;
    tx.commit().await
}
