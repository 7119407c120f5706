use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use postgres::config::SslMode;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use postgres::{Client, Config, NoTls, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Driver, DriverError, Row, Value};

pub(super) struct Postgres {
    client: RefCell<Client>,
    statements: RefCell<HashMap<String, Statement>>,
}

impl Postgres {
    pub fn connect(url: &str) -> Result<Postgres, DriverError> {
        let mut config = url.parse::<Config>()?;
        config.connect_timeout(Duration::from_secs(5));
        let client = match config.get_ssl_mode() {
            SslMode::Require => config.connect(verified_tls()?)?,
            _ => config.connect(NoTls)?,
        };
        Ok(Postgres { client: RefCell::new(client), statements: RefCell::default() })
    }
}

/// TLS that trusts the system's roots, or those in `SSL_CERT_FILE`, and checks the server's name.
fn verified_tls() -> Result<MakeRustlsConnect, DriverError> {
    MakeRustlsConnect::with_native_certs()
        .map(|(tls, _unreadable)| tls)
        .map_err(|errors| DriverError::Unavailable(format!("no root certificate can be read: {errors:?}")))
}

/// The server and database that `url` names, without its user and password.
pub(super) fn location(url: &str) -> String {
    let config = url.parse::<Config>().unwrap_or_default();
    let host = match config.get_hosts().first() {
        Some(postgres::config::Host::Tcp(name)) => name,
        _ => "",
    };
    format!("postgres://{host}/{}", config.get_dbname().unwrap_or_default())
}

fn locking(lock: &str) -> String {
    format!("SELECT pg_advisory_xact_lock({})", crate::digest::key(&[lock]) >> 1)
}

impl Driver for Postgres {
    fn run(
        &self,
        sql: &str,
        params: &[Value],
        each: &mut dyn FnMut(Row) -> Result<(), DriverError>,
    ) -> Result<u64, DriverError> {
        let (mut client, mut statements) = (self.client.borrow_mut(), self.statements.borrow_mut());
        if !statements.contains_key(sql) {
            statements.insert(sql.to_owned(), client.prepare(sql)?);
        }
        let mut rows = client.query_raw(&statements[sql], params)?;
        while let Some(row) = rows.next()? {
            let values = row.columns().iter().enumerate().map(|(index, column)| match *column.type_() {
                Type::INT8 => row.try_get::<_, Option<i64>>(index).map(Value::from),
                Type::BYTEA => row
                    .try_get::<_, Option<Vec<u8>>>(index)
                    .map(|it| it.map_or(Value::Null, |bytes| Value::Bytes(bytes.into()))),
                _ => row.try_get::<_, Option<String>>(index).map(Value::from),
            });
            each(Row(values.collect::<Result<Vec<_>, _>>()?.into_iter()))?;
        }
        Ok(rows.rows_affected().unwrap_or_default())
    }

    fn batch(&self, sql: &str) -> Result<(), DriverError> {
        Ok(self.client.borrow_mut().batch_execute(sql)?)
    }

    fn begin_write(&self, lock: &str) -> Result<(), DriverError> {
        self.batch(&format!("BEGIN; {}", locking(lock)))
    }

    fn also_lock(&self, lock: &str) -> Result<(), DriverError> {
        self.batch(&locking(lock))
    }

    fn begin_read(&self) -> Result<(), DriverError> {
        self.batch("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    }

    fn has_table(&self, name: &str) -> Result<bool, DriverError> {
        let query = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = $1";
        Ok(self.client.borrow_mut().query_opt(query, &[&name])?.is_some())
    }
}

impl ToSql for Value<'_> {
    fn to_sql(
        &self,
        kind: &Type,
        out: &mut bytes::BytesMut,
    ) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        match self {
            Value::Null => Ok(IsNull::Yes),
            Value::Int(number) => number.to_sql_checked(kind, out),
            // PostgreSQL text cannot hold a NUL.
            Value::Text(text) => text.replace('\0', "\u{fffd}").to_sql_checked(kind, out),
            Value::Bytes(bytes) => (&**bytes).to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl From<postgres::Error> for DriverError {
    fn from(error: postgres::Error) -> DriverError {
        let cause = std::error::Error::source(&error).map(|source| format!(": {source}")).unwrap_or_default();
        DriverError::Unavailable(format!("{error}{cause}"))
    }
}
