//! PostgreSQL. Nothing outlives a transaction on the server's side, neither a prepared statement nor a
//! lock, so a pooler may give each transaction another connection.

mod parameters;
mod tls;

use std::cell::RefCell;
use std::error::Error;
use std::path::Path;

use postgres::config::SslMode;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use postgres::{Client, Config, NoTls};

use super::{Driver, DriverError, Row, Value};
use parameters::ConnectionParameters;
pub use parameters::{POSTGRES_VARIABLES, with_postgres_defaults};
use tls::TlsSettings;

const CONNECT_SECONDS: &str = "5";
/// Where builds of libpq look for a local server.
const SOCKET_FOLDERS: &str = if cfg!(unix) { "/var/run/postgresql,/tmp" } else { "localhost" };

pub(super) struct Postgres {
    client: RefCell<Client>,
}

impl Postgres {
    pub fn connect(address: &str) -> Result<Postgres, DriverError> {
        let client = connect(address).map_err(|error| unavailable(&*error))?;
        Ok(Postgres { client: RefCell::new(client) })
    }
}

fn connect(address: &str) -> Result<Client, Box<dyn Error>> {
    let mut parameters = ConnectionParameters::parse(address)?;
    parameters.set_default("connect_timeout", CONNECT_SECONDS);
    if parameters.get("hostaddr").is_none() {
        parameters.set_default("host", SOCKET_FOLDERS);
    }
    if let Some(file) = parameters.take("passfile")
        && let Some(password) = parameters.password_in(Path::new(&file))
    {
        parameters.set_default("password", &password);
    }
    let tls = TlsSettings::take_from(&mut parameters)?;
    let mut config: Config = parameters.to_text().parse()?;

    let mut attempt = |mode: SslMode| -> Result<Client, Box<dyn Error>> {
        config.ssl_mode(mode);
        Ok(if mode == SslMode::Disable {
            config.connect(NoTls)?
        } else {
            config.connect(tls.connector()?)?
        })
    };
    let (first, second) = tls.attempts();
    let first_try = attempt(first);
    if first_try.is_err()
        && let Some(second) = second
        && let Ok(client) = attempt(second)
    {
        return Ok(client);
    }
    first_try
}

/// The server and database that `address` names, without its user and password.
pub(super) fn location(address: &str) -> String {
    let parameters = ConnectionParameters::parse(address).unwrap_or_default();
    // A password with a bare `@` in it spills into the host.
    let host = parameters.get("host").unwrap_or_default().rsplit('@').next().unwrap_or_default();
    format!("postgres://{host}/{}", parameters.get("dbname").unwrap_or_default())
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
        let mut client = self.client.borrow_mut();
        let mut rows = client.query_typed_raw(sql, params.iter().map(|value| (value, type_of(value))))?;
        while let Some(row) = rows.next()? {
            let mut values = Vec::new();
            for (index, column) in row.columns().iter().enumerate() {
                values.push(match *column.type_() {
                    Type::INT8 => row.try_get::<_, Option<i64>>(index)?.into(),
                    Type::BYTEA => {
                        let bytes: Option<Vec<u8>> = row.try_get(index)?;
                        bytes.map_or(Value::Null, |bytes| Value::Bytes(bytes.into()))
                    }
                    _ => row.try_get::<_, Option<String>>(index)?.into(),
                });
            }
            each(Row(values.into_iter()))?;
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
        Ok(self.client.borrow_mut().query_typed_opt(query, &[(&name, Type::TEXT)])?.is_some())
    }
}

fn type_of(value: &Value) -> Type {
    match value {
        Value::Null => Type::UNKNOWN,
        Value::Int(_) => Type::INT8,
        Value::Text(_) => Type::TEXT,
        Value::Bytes(_) => Type::BYTEA,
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
        unavailable(&error)
    }
}

fn unavailable(error: &dyn Error) -> DriverError {
    let cause = error.source().map(|source| format!(": {source}")).unwrap_or_default();
    DriverError::Unavailable(format!("{error}{cause}"))
}
