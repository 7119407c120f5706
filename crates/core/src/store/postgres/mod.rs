//! PostgreSQL. No lock outlives a transaction, so a pooler may give each transaction another connection.
//!
//! Planning a statement costs more than running it. So statements are kept prepared, but only on a connection
//! that has shown itself to be direct: behind a pooler they would be lost, or be taken for another client's.

mod parameters;
mod tls;

use std::cell::RefCell;
use std::collections::HashMap;
use std::error::Error;
use std::path::Path;

use postgres::config::SslMode;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use postgres::{Client, Config, NoTls, Statement};

use super::{Driver, DriverError, Row, Value};
use parameters::ConnectionParameters;
pub use parameters::{POSTGRES_VARIABLES, with_postgres_defaults};
use tls::TlsSettings;

const APPLICATION_NAME: &str = "wellworn";
const CONNECT_SECONDS: &str = "5";
/// Where builds of libpq look for a local server.
const SOCKET_FOLDERS: &str = if cfg!(unix) { "/var/run/postgresql,/tmp" } else { "localhost" };

pub(super) struct Postgres {
    client: RefCell<Client>,
    keeps_statements: bool,
    /// `None` for one that has run only once.
    statements: RefCell<HashMap<StatementKey, Option<Statement>>>,
}

#[derive(PartialEq, Eq, Hash)]
struct StatementKey {
    sql: String,
    parameter_types: Vec<Type>,
}

impl Postgres {
    pub fn connect(address: &str) -> Result<Postgres, DriverError> {
        Postgres::try_connect(address).map_err(|error| unavailable(&*error))
    }

    fn try_connect(address: &str) -> Result<Postgres, Box<dyn Error>> {
        let mut parameters = ConnectionParameters::parse(address)?;
        let may_prepare = match parameters.take("prepared_statements").as_deref() {
            None | Some("auto") => true,
            Some("off") => false,
            Some(_) => return Err("`prepared_statements` must be auto or off".into()),
        };
        // PostgreSQL remembers the name that a connection was opened under. A pooler opens its own connections,
        // and only sets its clients' names on them. So a name made up just now tells the two apart.
        let lasting_name = parameters.take("application_name").unwrap_or(APPLICATION_NAME.to_owned());
        let opening_name = format!("{APPLICATION_NAME}-{}", crate::digest::random_id(8));
        parameters.set("application_name", &opening_name);
        let mut client = connect(parameters)?;
        // Setting it to NULL goes back to the name at the opening, and returns that.
        let sql =
            "SELECT set_config('application_name', NULL, false), set_config('application_name', $1, false)";
        let names = client.query_typed_one(sql, &[(&lasting_name, Type::TEXT)])?;
        let is_direct = names.try_get::<_, &str>(0)? == opening_name;
        Ok(Postgres {
            client: RefCell::new(client),
            keeps_statements: may_prepare && is_direct,
            statements: RefCell::default(),
        })
    }

    /// Preparing takes a round trip of its own, so it waits for a statement's second use.
    fn prepared(&self, sql: &str, params: &[Value]) -> Result<Option<Statement>, DriverError> {
        if !self.keeps_statements {
            return Ok(None);
        }
        let key = StatementKey { sql: sql.to_owned(), parameter_types: params.iter().map(type_of).collect() };
        let mut statements = self.statements.borrow_mut();
        let statement = match statements.get(&key) {
            Some(Some(statement)) => return Ok(Some(statement.clone())),
            Some(None) => Some(self.client.borrow_mut().prepare_typed(sql, &key.parameter_types)?),
            None => None,
        };
        statements.insert(key, statement.clone());
        Ok(statement)
    }
}

fn connect(mut parameters: ConnectionParameters) -> Result<Client, Box<dyn Error>> {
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
        let statement = self.prepared(sql, params)?;
        let mut client = self.client.borrow_mut();
        let mut rows = match &statement {
            Some(statement) => client.query_raw(statement, params)?,
            None => client.query_typed_raw(sql, params.iter().map(|value| (value, type_of(value))))?,
        };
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
