//! Runs one test body on each database.

/// Turns each `async fn name(backend: Backend)` into the tests `name::sqlite`, `name::postgres`
/// and `name::mysql`. Start the list with `with_redis:` if the bodies start Redis too.
macro_rules! on_every_database {
    (with_redis: $($name:ident),+ $(,)?) => {
        $(mod $name {
            on_database!($name, sqlite, Sqlite, "needs Redis");
            on_database!($name, postgres, Postgres, "needs PostgreSQL and Redis");
            on_database!($name, mysql, MySql, "needs MariaDB or MySQL, and Redis");
        })+
    };
    ($($name:ident),+ $(,)?) => {
        $(mod $name {
            on_database!($name, sqlite, Sqlite);
            on_database!($name, postgres, Postgres, "needs PostgreSQL");
            on_database!($name, mysql, MySql, "needs MariaDB or MySQL");
        })+
    };
}

/// The same without SQLite, for what only happens to a server.
macro_rules! on_database_servers {
    ($($name:ident),+ $(,)?) => {
        $(mod $name {
            on_database!($name, postgres, Postgres, "needs PostgreSQL, and perhaps Redis");
            on_database!($name, mysql, MySql, "needs MariaDB or MySQL, and perhaps Redis");
        })+
    };
}

macro_rules! on_database {
    ($body:ident, $test:ident, $backend:ident $(, $reason:literal)?) => {
        #[tokio::test(flavor = "multi_thread")]
        $(#[ignore = $reason])?
        async fn $test() {
            Box::pin(super::$body($crate::support::Backend::$backend)).await;
        }
    };
}
