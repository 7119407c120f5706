//! Tests run on SQLite, and on PostgreSQL when `WELLWORN_TEST_DATABASE_URL` names a server.

use std::path::Path;

/// The address of a new, empty schema on the test server, if there is a server.
pub(crate) fn fresh_url(name: &str) -> Option<String> {
    let url = std::env::var("WELLWORN_TEST_DATABASE_URL").ok()?;
    let schema = name.to_lowercase();
    let mut client = postgres::Client::connect(&url, postgres::NoTls).expect("the test server is running");
    client.batch_execute(&format!("CREATE SCHEMA {schema}")).unwrap();
    Some(format!("{url}{}options=-csearch_path%3D{schema}", if url.contains('?') { '&' } else { '?' }))
}

/// Runs one statement, and returns the first column of each row, which must be text.
pub(crate) fn query(url: Option<&str>, file: &Path, sql: &str) -> Vec<String> {
    if let Some(url) = url {
        let rows = postgres::Client::connect(url, postgres::NoTls).unwrap().query(sql, &[]).unwrap();
        return rows.iter().map(|row| row.get(0)).collect();
    }
    let database = rusqlite::Connection::open(file).unwrap();
    let mut statement = database.prepare(sql).unwrap();
    statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

pub(crate) fn load(url: Option<&str>, file: &Path, sql: &str) {
    match url {
        Some(url) => {
            let sql = sql.replace(", X'", ", '\\x");
            postgres::Client::connect(url, postgres::NoTls).unwrap().batch_execute(&sql).unwrap();
        }
        None => rusqlite::Connection::open(file).unwrap().execute_batch(sql).unwrap(),
    }
}
