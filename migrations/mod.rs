//! The schema's history, for all three databases. A released migration never changes.

mod dialect;
mod m0001_create_tables;

use sea_orm_migration::prelude::*;

pub struct Migrator;

#[async_trait::async_trait]
impl MigratorTrait for Migrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        vec![Box::new(m0001_create_tables::Migration)]
    }

    /// Not SeaORM's usual name, which another program in the same database may be using.
    fn migration_table_name() -> DynIden {
        "couponce_migrations".into_iden()
    }
}
