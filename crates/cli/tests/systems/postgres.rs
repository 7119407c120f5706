//! PostgreSQL as a company runs it: over TLS with a private authority, with passwords, and behind PgBouncer.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use wellworn_testkit::{Authority, Home, Served};

use crate::{BINARY, add_skill, is_root, succeed};

const PASSWORD: &str = "it's: made up";
/// Neither server runs as root.
const NOBODY: u32 = 65534;

/// A server that takes `ana` by password and `robot` by certificate, both only over TLS, and `plain` only without.
struct Database {
    folder: tempfile::TempDir,
    authority: Authority,
    port: u16,
    servers: Vec<Child>,
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn postgres_program(name: &str) -> String {
    let versions = fs::read_dir("/usr/lib/postgresql").expect("PostgreSQL is installed");
    let newest = versions.map(|version| version.unwrap().path()).max().unwrap();
    format!("{}/bin/{name}", newest.display())
}

impl Database {
    fn start() -> Database {
        let folder = tempfile::tempdir().unwrap();
        let mut database =
            Database { folder, authority: Authority::create(), port: free_port(), servers: Vec::new() };
        database.hand_over(database.folder.path());
        succeed(database.command(&postgres_program("initdb")).args([
            "-D",
            "data",
            "-U",
            "admin",
            "-E",
            "UTF8",
            "--no-sync",
        ]));
        for name in ["root.crt", "localhost.crt", "localhost.key"] {
            database
                .write(&format!("data/{name}"), &fs::read_to_string(database.authority.file(name)).unwrap());
        }
        let access = "local all all trust\nhostssl all ana 127.0.0.1/32 scram-sha-256\n\
                      hostssl all robot 127.0.0.1/32 cert\nhostnossl all plain 127.0.0.1/32 trust\n";
        database.write("data/pg_hba.conf", access);
        let settings = format!(
            "port = {}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = '{}'\nfsync = off\nssl = on\n\
             ssl_cert_file = 'localhost.crt'\nssl_key_file = 'localhost.key'\nssl_ca_file = 'root.crt'\n",
            database.port,
            database.folder.path().display()
        );
        database.write("data/postgresql.conf", &settings);
        database.serve(&postgres_program("postgres"), &["-D", "data"], database.port);

        let roles = format!(
            "CREATE USER ana SUPERUSER PASSWORD $${PASSWORD}$$; CREATE USER robot SUPERUSER; CREATE USER plain SUPERUSER"
        );
        let mut psql = database.command(&postgres_program("psql"));
        psql.arg("-h").arg(database.folder.path());
        psql.args(["-p", &database.port.to_string(), "-U", "admin", "postgres", "-c", &roles]);
        eventually(|| psql.output().unwrap().status.success());
        database
    }

    /// Starts PgBouncer in transaction mode, with two connections that it hands out in turn. Returns its port.
    fn start_pooler(&mut self) -> u16 {
        let port = free_port();
        let settings = format!(
            "[databases]\npostgres = host=127.0.0.1 port={} user=plain\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\n\
             server_tls_sslmode = disable\ndefault_pool_size = 2\nserver_round_robin = 1\n",
            self.port
        );
        self.write("pgbouncer.ini", &settings);
        self.serve("/usr/sbin/pgbouncer", &["pgbouncer.ini"], port);
        port
    }

    fn serve(&mut self, program: &str, arguments: &[&str], port: u16) {
        let server = self.command(program).args(arguments).stderr(Stdio::null()).spawn();
        self.servers.push(server.unwrap_or_else(|error| panic!("{program}: {error}")));
        eventually(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(&self.folder);
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn write(&self, name: &str, text: &str) {
        let file = self.folder.path().join(name);
        fs::write(&file, text).unwrap();
        make_private(&file);
        self.hand_over(&file);
    }

    fn hand_over(&self, path: &Path) {
        if is_root() {
            chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        for (position, server) in self.servers.iter_mut().enumerate().rev() {
            // PostgreSQL must end its own children. The pooler ignores QUIT if the tests run in the background.
            let signal = if position == 0 { Signal::QUIT } else { Signal::KILL };
            // It may have stopped already.
            let _ = kill_process(Pid::from_child(server), signal);
            let _ = server.wait();
        }
    }
}

fn make_private(file: &Path) {
    fs::set_permissions(file, fs::Permissions::from_mode(0o600)).unwrap();
}

#[track_caller]
fn eventually(mut is_true: impl FnMut() -> bool) {
    for _ in 0..300 {
        if is_true() {
            return;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    panic!("it never happened");
}

fn home_on(url: &str) -> Home {
    let mut home = Home::on_sqlite(BINARY);
    home.set("WELLWORN_DATABASE_URL", url);
    home
}

#[test]
fn each_sslmode_checks_what_libpq_checks() {
    let database = Database::start();
    let stranger = Authority::create();
    let ours = format!("sslrootcert={}", database.authority.file("root.crt"));
    let theirs = format!("sslrootcert={}", stranger.file("root.crt"));
    // The certificate is for `localhost`, and not for the address.
    let cases = [
        ("ana@localhost", format!("sslmode=verify-full&{ours}"), None),
        ("ana@127.0.0.1", format!("sslmode=verify-full&{ours}"), Some("not valid for name")),
        ("ana@localhost", format!("sslmode=verify-full&{theirs}"), Some("invalid peer certificate")),
        ("ana@localhost", "sslmode=verify-full".into(), Some("invalid peer certificate")),
        ("ana@localhost", "sslrootcert=system".into(), Some("invalid peer certificate")),
        ("ana@127.0.0.1", format!("sslmode=verify-ca&{ours}"), None),
        ("ana@127.0.0.1", format!("sslmode=verify-ca&{theirs}"), Some("invalid peer certificate")),
        ("ana@127.0.0.1", "sslmode=verify-ca".into(), Some("name its file in `sslrootcert`")),
        ("ana@127.0.0.1", "sslmode=require".into(), None),
        ("ana@127.0.0.1", format!("sslmode=require&{theirs}"), Some("invalid peer certificate")),
        ("plain@127.0.0.1", "sslmode=require".into(), Some("pg_hba.conf")),
        ("ana@127.0.0.1", String::new(), None),
        ("plain@127.0.0.1", "sslmode=prefer".into(), None),
        ("ana@127.0.0.1", "sslmode=allow".into(), None),
        ("ana@127.0.0.1", "sslmode=disable".into(), Some("pg_hba.conf")),
        ("ana@127.0.0.1", "sslmode=secure".into(), Some("`sslmode` must be")),
    ];
    for (login, query, problem) in cases {
        let mut home = home_on(&format!("postgres://{login}:{}/postgres?{query}", database.port));
        home.set("PGPASSWORD", PASSWORD);
        let output = home.run(&["list"]);
        let is_as_expected = match problem {
            None => output.code == Some(0),
            Some(problem) => output.code == Some(1) && output.err.contains(problem),
        };
        assert!(is_as_expected && !output.err.contains(PASSWORD), "{login} {query}: {}", output.err);
    }
}

#[test]
fn variables_and_files_fill_in_what_the_url_leaves_out() {
    let database = Database::start();
    let root = database.authority.file("root.crt");
    let mut home = home_on("postgres:///postgres");
    home.set("PGHOST", "localhost");
    home.set("PGPORT", &database.port.to_string());
    home.set("PGUSER", "ana");
    home.set("PGSSLMODE", "verify-full");
    assert!(home.fails(&["list"]).contains("invalid peer certificate"));
    home.write("home/.postgresql/root.crt", fs::read(&root).unwrap());
    assert!(home.fails(&["list"]).contains("password"));
    home.write(
        "home/.pgpass",
        format!("other:*:*:*:wrong\nlocalhost:*:*:ana:{}\n", PASSWORD.replace(':', "\\:")),
    );
    make_private(&home.path("home/.pgpass"));
    add_skill(&home, "deploy");

    database.authority.certify("robot");
    home.set("PGUSER", "robot");
    home.set("PGSSLCERT", &database.authority.file("robot.crt"));
    home.set("PGSSLKEY", &database.authority.file("robot.key"));
    assert!(home.ok(&["read", "deploy"]).contains("make deploy"));

    // As in 0.1.0, `require` with roots of one's own checks the certificate and the name.
    for (host, code) in [("localhost", 0), ("127.0.0.1", 1)] {
        let mut home = home_on(&format!("postgres://ana@{host}:{}/postgres?sslmode=require", database.port));
        home.set("PGPASSWORD", PASSWORD);
        home.set("SSL_CERT_FILE", &root);
        assert_eq!(home.run(&["list"]).code, Some(code), "{host}");
    }
}

#[test]
fn it_works_behind_a_pooler_in_transaction_mode() {
    let mut database = Database::start();
    let home = home_on(&format!("postgres://ana@127.0.0.1:{}/postgres", database.start_pooler()));
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| home.ok(&["list"]));
        }
    });
    add_skill(&home, "deploy");
    home.ok(&["delete", "deploy", "--yes"]);
    home.ok(&["restore", "deploy"]);
    assert!(home.ok(&["read", "deploy"]).contains("make deploy"));
}

#[test]
fn statements_stay_prepared_only_on_a_direct_connection() {
    let mut database = Database::start();
    let pooled =
        format!("postgres://ana@127.0.0.1:{}/postgres?application_name=ours", database.start_pooler());
    let direct = format!("postgres://plain@127.0.0.1:{}/postgres?application_name=ours", database.port);
    let switched_off = format!("{direct}&prepared_statements=off");
    let first = home_on(&direct);
    first.ok(&["admin", "add-account", "ana"]);
    // Each token is labelled with what the connection that made it could see of itself.
    let trigger = "CREATE FUNCTION describe() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            NEW.label = current_setting('application_name') || ' prepared=' || EXISTS (SELECT FROM pg_prepared_statements);
            RETURN NEW;
        END $$;
        CREATE TRIGGER describe BEFORE INSERT ON credentials FOR EACH ROW EXECUTE FUNCTION describe()";
    succeed(database.command(&postgres_program("psql")).args([&direct, "-c", trigger]));
    let token = first.ok(&["admin", "token", "ana"]);

    for (url, is_prepared) in [(&pooled, false), (&switched_off, false), (&direct, true)] {
        let home = home_on(url);
        let server = Served::start(home.command(&["serve", "--listen", "127.0.0.1:0"]));
        let client = server.client().with_token(&token);
        for _ in 0..5 {
            client.get("/v1/account");
        }
        client.ok("POST /v1/account/tokens", "{}");
        let tokens = first.ok(&["admin", "tokens", "ana"]);
        assert!(tokens.trim_end().ends_with(&format!("ours prepared={is_prepared}")), "{url}: {tokens}");
    }
}

#[test]
fn the_health_check_answers_while_the_database_is_frozen() {
    let mut database = Database::start();
    let home = home_on(&format!("postgres://ana@127.0.0.1:{}/postgres", database.start_pooler()));
    let server = Served::start(home.command(&["serve", "--listen", "127.0.0.1:0"]));
    let health = || server.client().send("GET /healthz", "").status;
    assert_eq!(health(), 200);
    let pooler = Pid::from_child(&database.servers[1]);
    kill_process(pooler, Signal::STOP).unwrap();
    assert_eq!([health(), health()], [503, 503]);
    kill_process(pooler, Signal::CONT).unwrap();
    eventually(|| health() == 200);
}
