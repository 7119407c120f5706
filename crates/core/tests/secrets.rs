//! Made-up secrets in many shapes, and harmless text that looks like them. The values are generated
//! here, so that no scanner takes this file for a leak.

use wellworn_core::guard::{clean, has_secret};

/// `{A40}` stands for 40 letters and digits, `{H32}` for hex, `{U16}` for capitals and digits,
/// and `{B44}` for base64. `{P}` is a password that a person made up, `{N}` one that is not ASCII, and
/// `{W}` a plain word.
const SHAPES: &[&str] = &[
    "ghp_{A36}",
    "gho_{A36}",
    "ghs_{A36}",
    "github_pat_11{A20}_{A59}",
    "glpat-{A20}",
    "sk-{A48}",
    "sk-proj-{A64}",
    "sk-ant-api03-{A80}",
    "sk-or-v1-{H64}",
    "sk_live_{A24}",
    "rk_test_{A24}",
    "whsec_{A32}",
    "xoxb-1234567890-9876543210-{A24}",
    "xapp-1-A01-123-{H64}",
    "AKIA{U16}",
    "ASIA{U16}",
    "AIza{A35}",
    "ya29.{A60}",
    "GOCSPX-{A28}",
    "npm_{A36}",
    "pypi-AgEI{A70}",
    "dckr_pat_{A27}",
    "hf_{A34}",
    "gsk_{A52}",
    "xai-{A80}",
    "SG.{A22}.{A43}",
    "shpat_{H32}",
    "dop_v1_{H64}",
    "hvs.{A90}",
    "dp.pt.{A43}",
    "lin_api_{A40}",
    "ntn_{A46}",
    "PMAK-{H24}-{H34}",
    "ATATT3x{A100}",
    "sbp_{H40}",
    "dapi{H32}",
    "tskey-auth-{A12}-{A32}",
    "AGE-SECRET-KEY-1{U58}",
    "123456789:AA{A33}",
    "eyJ{A20}.eyJ{A40}.{A43}",
    "postgres://app:{P}@db.internal/shop",
    "redis://:{A20}@cache:6379",
    "mongodb+srv://u:{P}@c0.example.net",
    "https://{H40}@git.example.com/shop.git",
    "https://hooks.slack.com/services/T01/B02/{A24}",
    "https://discord.com/api/webhooks/1234/{A68}",
    "https://x.blob.core.windows.net/c?sv=2024&sig={A43}%3D",
    "https://api.example.com/v1?access_token={A32}&page=2",
    "https://maps.example.com/?key={A32}",
    "tool --password {P}",
    "gh secret set API --body {P}",
    "kubectl create secret generic db --from-literal=db={P}",
    "aws ssm put-parameter --type SecureString --value {P}",
    "cargo login {A32}",
    "twine upload -u a -p {P}",
    "dotnet nuget push a.nupkg -k {P}",
    "git clone https://Marmot{H8}7@github.com/a/b",
    "htpasswd -bc users web {P}",
    "unzip -P {P} a.zip",
    "ldapsearch -x -w {P}",
    "rabbitmqctl add_user web {P}",
    "smbclient //a/b -U web%{P}",
    "**Password**: `{P}`",
    "password:\n{P}",
    "\n| User | Password |\n|---|---|\n| web | {P} |",
    "tool --password='{P}'",
    "tool --token {H32}",
    "tool --api-key={A24}",
    "tool --client-secret \"{A30}\"",
    "mysql -u root -p{P} shop",
    "sshpass -p {P} ssh host",
    "docker login -u ci -p {P} example.com",
    "redis-cli -h cache -a {P} ping",
    "curl -s -u ci:{P} https://example.com",
    "echo {A30} | docker login --password-stdin",
    "openssl enc -pass pass:{P}",
    "keytool -storepass {P}",
    "Authorization: Bearer {A40}",
    "-H 'Authorization: Basic {B28}'",
    "authorization: token {H40}",
    "X-Api-Key: {A32}",
    "PRIVATE-TOKEN: {A20}",
    "Cookie: theme=dark; sid={A32}",
    "AWS_SECRET_ACCESS_KEY={B40}",
    "aws_secret_access_key = {B40}",
    "export DB_PASSWORD={P}",
    "PGPASSWORD={P} psql",
    "SECRET_KEY_BASE={H64}",
    "DD_APP_KEY={H40}",
    "\"apiKey\": \"{A32}\"",
    "{\\\"client_secret\\\":\\\"{A32}\\\"}",
    "password: {P}",
    "const token = '{H32}';",
    "Server=db;User Id=sa;Password={P};",
    "AccountName=x;AccountKey={B86}==;",
    "//example.com/:_authToken={H36}",
    "\"auth\": \"{B32}\"",
    "<password>{P}</password>",
    "machine example.com login ci password {P}",
    "The password is {P}.",
    "CREATE USER app IDENTIFIED BY '{P}';",
    "client-key-data: {B80}",
    "-----BEGIN RSA PRIVATE KEY-----\n{B64}\n{B64}\nab==\n-----END RSA PRIVATE KEY-----",
    "-----BEGIN OPENSSH PRIVATE KEY-----\n{B70}\n{B70}",
    "\"private_key\": \"-----BEGIN PRIVATE KEY-----\\n{B64}\\n-----END PRIVATE KEY-----\\n\"",
    "-----BEGIN PGP PRIVATE KEY BLOCK-----\nVersion: 2\n\n{B64}\n-----END PGP PRIVATE KEY BLOCK-----",
    "DB_PW={W}",
    "db_pw={P}",
    "dbPw = \"{P}\"",
    "MAPS_KEY={P}",
    "PASSWORD_PROD={P}",
    "Passwort: {P}",
    "Datenbankpasswort = {N}",
    "Passwort: {W}\n",
    "contraseña: {P}",
    "CONTRASEÑA={P}",
    "mot de passe : {P}",
    "Пароль: {N}",
    "пароль от базы — {P}",
    "密码：{P}，然后登录",
    "数据库密码是{P}。",
    "パスワードは{P}です",
    "비밀번호는 {P}입니다",
    "รหัสผ่านคือ{P}",
    "كلمة المرور: {P}",
    "पासवर्ड: {P}",
    "password：{N}",
    "password: {N}",
    "DB_PASSWORD={N}",
    "{\"senha\": \"{W}\"}",
    "the admin password is {P}",
    "the password for the staging database is {P}, I think",
    "my password is \"{W}\"",
    "das Kennwort lautet {P}",
    "log in with {P} as the password",
    "{P} is the root password",
    "my pw is {P}",
    "curl -H \"X-Auth: {P}\"",
    "curl -H 'X-Shop: {A24}'",
    "curl -b \"session={P}\"",
    "curl -b 'theme=dark; remember={P}'",
    "Set-Cookie: id={P}; HttpOnly",
    "sqlplus scott/{W}@db",
    "expdp system/{P}@//db:1521/shop",
    "connect scott/{P}@db",
    "app:{W}@tcp(db:3306)/shop",
    "lftp web:{P}@files.example.com",
    "security unlock-keychain -p {W} build.keychain",
    "security add-generic-password -a me -s shop -w {W}",
    "dotnet user-secrets set Db:Pass {W}",
    "dotnet user-secrets set \"Mail:Smtp\" \"{P}\"",
    "mc alias set local http://localhost:9000 admin {W}",
    "heroku config:set A=1 STRIPE={P} -a shop",
    "fly secrets set MAILER={P}",
    "echo 'web:{W}' | sudo chpasswd",
    "echo {W} | sudo -S make install",
    "any-tool -u admin -p {P}",
    "redis-cli config set requirepass {P}",
    "\n| Kennwort | {P} |",
    "{A32}",
    "the admin password is {W}.",
    "user=bob&password={W}&next=1",
    "$env:DB_PW = \"{W}\"",
    "ENV DB_PASSWORD {P}",
    "define('DB_PASSWORD', '{P}');",
    "- name: DB_PASSWORD\n  value: {P}",
    "<add key=\"DbPassword\" value=\"{P}\" />",
    "ConvertTo-SecureString \"{W}\" -AsPlainText",
    "net user bob {W} /add",
    "7z x -p{W} a.7z",
    "ssh-keygen -t ed25519 -N '{W}'",
    "curl -H 'X-Auth: {W}'",
    "curl -b session={W}",
    "curl localhost:8080/hook/{A32}",
    "{H32}",
    "{H64}",
    "{U32}",
    "{B40}",
    "{A24}",
    "password: x&{P};y",
    "./deploy.sh staging {A32}",
    "https://rpc.example.com/v3/{H32}",
    "any label at all: {A20}",
];

const HARMLESS: &[&str] = &[
    "curl -H \"Authorization: Bearer $TOKEN\"",
    "API_KEY=<your-key>",
    "export TOKEN=${GITHUB_TOKEN}",
    "password: ${{ secrets.DB_PASSWORD }}",
    "TOKEN=$(gh auth token)",
    "const apiKey = process.env.API_KEY;",
    "password: string;",
    "max_tokens: 4096",
    "sk-your-api-key-goes-here",
    "postgres://user:password@localhost/db",
    "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
    "mkdir -p build",
    "gh auth token | sha256sum",
    "https://deploy-bot2@github.com/a/b",
    "docker run -p 8080:80 shop",
    "git checkout 3f9a21c4e8b7d6a5f4e3d2c1b0a9f8e7d6c5b4a3",
    "The token is refreshed every hour.",
    "--password-stdin",
    "task-runner-configuration-v2",
    "token = tokenizer.encode(text)",
    "Reset the password before logging in.",
    "https://example.com:8443/a@b",
    "12 pass: all good",
    "cat /tmp/build-Zk3vQ9xLp2WmT7rY/out.log",
    "ls node_modules/.cache/5d41402abc4b2a76b9719d911017c592",
    "open dist/index-Zk3vQ9xLp2Wm.js",
    "git show 3f9a21c:src/main.rs origin/fix/SHOP-1234-retry",
    "pytest tests/test_auth.py::TestOAuth2Login::test_password_reset_v2",
    "go test -run TestParseUtf8ToJsonV2WithBOM ./...",
    "cargo test -p shop-api2 token_refresh",
    "dotnet test --filter HTTPClientTLS13HandshakeTests",
    "docker pull shop@sha256:2c26b46b68ffc68ff99b453c1d30413413422d706483bfa0f98a5e886266e7ae",
    "kubectl logs api-7d9f8b6c5d-x2k4q",
    "npm i @scope/pkg2@1.2.3-beta.4 actions/checkout@v4",
    "rustup target add aarch64-unknown-linux-gnu armv7-unknown-linux-gnueabihf",
    "ollama run Qwen2.5-Coder-32B-Instruct-Q4_K_M",
    "open 123e4567-e89b-12d3-a456-426614174000",
    "gh api graphql -f threadId=Zk3vQ9xLp2WmT7rY -f other=PRRT_kwDOZk3vQ9xLp2Wm",
    "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1b2c3d4e5f6",
    "The password is hashed with Argon2id or PBKDF2.",
    "Das Passwort ist falsch.",
    "The password is incorrect.",
    "If the password is expired, ask.",
    "connect(password=db_password)",
    "密码必须至少包含8个字符",
    "password_file: /run/secrets/db",
    "PWD=/srv/shop make upward=1",
    "author: jsmith1990",
    "PASS src/login.test.ts",
    "export SHOP=$PWD RUNS=/srv/runs2",
    "cmake -B build -DTRIPLET=x64-linux",
];

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }

    fn text(&mut self, alphabet: &str, length: usize) -> String {
        (0..length).map(|_| char::from(alphabet.as_bytes()[self.below(alphabet.len())])).collect()
    }

    /// The shape filled in, and the values that fill it.
    fn fill(&mut self, shape: &str) -> (String, Vec<String>) {
        const ALPHANUMERIC: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789abcdefghijklmnopqrstuvwxyz";
        let mut text = shape.to_owned();
        let mut values = Vec::new();
        while let Some(start) =
            ["{A", "{H", "{U", "{B", "{P", "{N", "{W"].iter().find_map(|open| text.find(open))
        {
            let end = start + text[start..].find('}').unwrap();
            let length = text[start + 2..end].parse().unwrap_or_default();
            let value = match &text[start + 1..start + 2] {
                "A" => self.text(ALPHANUMERIC, length),
                "H" => self.text("0123456789abcdef", length),
                "U" => self.text(&ALPHANUMERIC[..36], length),
                "B" => self.text(ALPHANUMERIC, 1) + &self.text(&format!("{ALPHANUMERIC}+/"), length - 1),
                "N" => format!("ЗимнийGrüße{}", self.text("0123456789", 4)),
                "W" => "sunshine".to_owned(),
                _ => {
                    let (word, ending) =
                        [("Marmot", "!blue"), ("Marmot", "blue"), ("marmot20", "")][self.below(3)];
                    format!("{word}{}{ending}", self.text("0123456789", 2))
                }
            };
            text.replace_range(start..=end, &value);
            values.push(value);
        }
        (text, values)
    }
}

#[test]
fn made_up_secrets_are_redacted() {
    let mut random = Random(1);
    let mut missed = Vec::new();
    for shape in SHAPES {
        let missed_before = missed.len();
        for _ in 0..20 {
            let (text, values) = random.fill(shape);
            let cleaned = clean(&format!("before {text} after"));
            assert!(cleaned.starts_with("before ") && !has_secret(&cleaned), "{cleaned}");
            if values
                .iter()
                .any(|value| cleaned.contains(&value[value.floor_char_boundary(value.len() - 8)..]))
            {
                missed.push(text);
            }
        }
        // A random value now and then reads as words. A shape that is not known misses far more.
        assert!(missed.len() - missed_before <= 3, "{:#?}", &missed[missed_before..]);
    }
    println!("{} shapes, 20 values each, {} missed: {missed:#?}", SHAPES.len(), missed.len());
    assert!(missed.len() * 200 <= SHAPES.len() * 20);
}

#[test]
fn placeholders_and_ordinary_text_pass() {
    let changed: Vec<_> = HARMLESS.iter().filter(|text| &*clean(text) != **text).collect();
    assert!(changed.is_empty(), "{changed:#?}");
}

#[test]
fn only_the_secret_goes() {
    for (text, expected) in [
        ("DB_PW=sunshine make migrate", "DB_PW=[REDACTED] make migrate"),
        ("密码是hunter2，然后登录", "密码是[REDACTED]，然后登录"),
        ("The admin password is hunter2. Go on.", "The admin password is [REDACTED]. Go on."),
        ("log in as bob / Winter2031!", "log in as bob / [REDACTED]"),
        ("sqlplus scott/tiger@db @setup.sql", "sqlplus scott/[REDACTED]@db @setup.sql"),
    ] {
        assert_eq!(&*clean(text), expected);
    }
}
