//! Made-up secrets in many shapes, and harmless text that looks like them. The values are generated
//! here, so that no scanner takes this file for a leak.

use wellworn_core::guard::{clean, has_secret};

/// `{A40}` stands for 40 letters and digits, `{H32}` for hex, `{U16}` for capitals and digits,
/// `{B44}` for base64, and `{P}` for a password that a person made up.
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
];

struct Random(u64);

impl Random {
    fn text(&mut self, alphabet: &str, length: usize) -> String {
        let mut next = || {
            self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            alphabet.as_bytes()[(self.0 >> 33) as usize % alphabet.len()] as char
        };
        (0..length).map(|_| next()).collect()
    }

    /// The shape filled in, and the values that fill it.
    fn fill(&mut self, shape: &str) -> (String, Vec<String>) {
        const ALPHANUMERIC: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789abcdefghijklmnopqrstuvwxyz";
        let (mut text, mut values) = (shape.to_owned(), Vec::new());
        while let Some(start) = ["{A", "{H", "{U", "{B", "{P"].iter().find_map(|open| text.find(open)) {
            let end = start + text[start..].find('}').unwrap();
            let length = text[start + 2..end].parse().unwrap_or_default();
            let value = match &text[start + 1..start + 2] {
                "A" => self.text(ALPHANUMERIC, length),
                "H" => self.text("0123456789abcdef", length),
                "U" => self.text(&ALPHANUMERIC[..36], length),
                "B" => self.text(ALPHANUMERIC, 1) + &self.text(&format!("{ALPHANUMERIC}+/"), length - 1),
                _ => format!("Marmot{}!blue", self.text("0123456789", 2)),
            };
            text.replace_range(start..=end, &value);
            values.push(value);
        }
        (text, values)
    }
}

#[test]
fn made_up_secrets_are_redacted() {
    let (mut random, mut missed) = (Random(1), Vec::new());
    for shape in SHAPES.iter().flat_map(|shape| [shape; 20]) {
        let (text, values) = random.fill(shape);
        let cleaned = clean(&format!("before {text} after"));
        assert!(cleaned.starts_with("before ") && !has_secret(&cleaned), "{cleaned}");
        missed.extend(values.iter().any(|value| cleaned.contains(&value[value.len() - 8..])).then_some(text));
    }
    println!("{} shapes, 20 values each, {} missed", SHAPES.len(), missed.len());
    assert!(missed.len() * 200 <= SHAPES.len() * 20, "{missed:#?}");
}

#[test]
fn placeholders_and_ordinary_text_pass() {
    assert_eq!(HARMLESS.iter().filter(|text| has_secret(text)).collect::<Vec<_>>(), [&""; 0]);
}
