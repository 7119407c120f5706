//! Secrets that a word beside them gives away: `DB_PW=…`, `Passwort: …`, "the admin password is …".
//!
//! Only the telling words are listed by language. What follows one is read in the same way for all: either
//! a sign such as `=` or `：` and a value, or a few words among which one looks like a password.

use std::sync::LazyLock;

use super::assignment::{Assignment, is_plain_word, value_at};
use super::clues::SecretClues;
use super::value::Suspicion;
use crate::literals::{LiteralHit, without_overlaps};
use crate::text::among;

/// What a word says of the value beside it.
#[derive(Clone, Copy, PartialEq)]
enum Telling {
    /// It means "password". It counts inside a longer word too, for compounds and endings.
    Password,
    /// It is short for "password".
    ShortPassword,
    /// It means "secret" or "token", which are seldom plain words.
    Secret,
    /// It often names a secret, and often something else.
    Key,
    /// Every `name=value` in the rest of the line may be a secret.
    Settings,
}

/// Commas part the words. Where a language changes the ending, only the stem is given.
const WORDS: &[(Telling, &str)] = &[
    (
        Telling::Password,
        "password,passwd,passphrase,passcode,passwort,kennwort,wachtwoord,wagwoord,mot de passe,mot_de_passe,motdepasse,\
         contraseña,contrasena,contrasenya,senha,palavra-passe,parola,parolă,lösenord,losenord,passord,adgangskode,\
         kodeord,salasana,lykilorð,hasło,haslo,hasła,heslo,geslo,lozink,jelszó,jelszo,slaptažod,parool,şifre,sifre,\
         kata sandi,kata laluan,mật khẩu,mat khau,nenosiri,пароль,пароля,паролем,парола,лозинк,κωδικό,סיסמ,\
         كلمة المرور,كلمة السر,رمز عبور,گذرواژه,پاس ورڈ,पासवर्ड,পাসওয়ার্ড,கடவுச்சொல்,รหัสผ่าน,პაროლ,գաղտնաբառ,\
         密码,密碼,口令,パスワード,暗証番号,비밀번호,패스워드,암호",
    ),
    (
        Telling::ShortPassword,
        "pw,pwd,pword,pswd,psw,passw,sshpass,dbpass,dbpw,rootpw,bindpw,requirepass,psk,mdp",
    ),
    (
        Telling::Secret,
        "pass,masterauth,secret,token,authtoken,accesstoken,apikey,api key,api_key,api-key,accesskey,access key,access_key,access-key,\
         secretkey,secret key,secret_key,secret-key,privatekey,private_key,masterkey,master_key,\
         accountkey,signing_key,encryption_key,license_key,app_key,subscription-key,\
         credential,credentials,creds,auth,geheimnis,secreto,segredo,segreto,jeton,clave,chave,\
         секрет,токен,密钥,密鑰,秘钥,金鑰,令牌,トークン,シークレット,秘密鍵,토큰,시크릿",
    ),
    (
        Telling::Key,
        "key,sig,signature,session,sessionid,session_id,sessid,phpsessid,jsessionid,sid,salt,pat,pin,dsn,\
         schlüssel,clé,chiave,sleutel,klucz,anahtar,ключ,キー,키",
    ),
    (
        Telling::Settings,
        "cookie:,--cookie, -b ,config:set,config set,secrets set,secrets:set,secret set,env set,env:set,\
         vars set,variables set,kv put",
    ),
];

/// Words for "is", after which a password need not be a strong one.
const COPULAS: &str = "is was ist lautet es est é è är er jest je это là adalah";
/// How far from its word a value is looked for. The limit keeps the search linear.
const REACH_BYTES: usize = 400;
const REACH_WORDS: usize = 6;

static SPELLINGS: LazyLock<Vec<(String, Telling)>> = LazyLock::new(|| {
    let mut spellings = Vec::new();
    for (telling, words) in WORDS {
        for word in words.split(',') {
            spellings.push((word.to_owned(), *telling));
            // The search ignores case only in ASCII.
            if !word.is_ascii() {
                let (first, rest) = word.split_at(word.ceil_char_boundary(1));
                spellings.push((word.to_uppercase(), *telling));
                spellings.push((first.to_uppercase() + rest, *telling));
            }
        }
    }
    spellings
});

pub(super) fn all() -> impl Iterator<Item = &'static str> {
    SPELLINGS.iter().map(|(spelling, _)| spelling.as_str())
}

/// A telling word in a text.
struct TellingWord<'a> {
    telling: Telling,
    before: &'a str,
    word: &'a str,
    after: &'a str,
}

/// `hits` are those of [`all`].
pub(super) fn find(text: &str, hits: Vec<LiteralHit>) -> Vec<&str> {
    let mut secrets = Vec::new();
    for mention in mentions(text, hits) {
        if mention.telling == Telling::Settings {
            secrets.extend(mention.settings());
        } else {
            secrets.extend(mention.assigned_secret());
            secrets.extend(mention.secrets_after());
            secrets.extend(mention.secret_before());
        }
    }
    secrets
}

/// Whether `text` is a short label for a secret, such as "Admin password".
pub(super) fn is_label(text: &str) -> bool {
    let names_secret = |mention: TellingWord| {
        // By itself "Auth" heads a list of methods.
        (mention.means_password() || mention.telling == Telling::Secret)
            && mention.after.is_empty()
            && !mention.word.eq_ignore_ascii_case("auth")
    };
    text.len() <= 40 && mentions(text, SecretClues::of(text).words).into_iter().any(names_secret)
}

fn mentions(text: &str, hits: Vec<LiteralHit>) -> Vec<TellingWord<'_>> {
    let mut mentions = Vec::new();
    let mut starts = Vec::new();
    for hit in without_overlaps(hits) {
        let mention = TellingWord {
            telling: SPELLINGS[hit.literal].1,
            before: &text[text.floor_char_boundary(hit.start.saturating_sub(REACH_BYTES / 2))..hit.start],
            word: &text[hit.start..hit.end],
            after: &text[hit.end..text.floor_char_boundary(hit.end + REACH_BYTES)],
        };
        if matches!(mention.telling, Telling::Password | Telling::Settings) || mention.is_whole_word() {
            mentions.push(mention);
            starts.push(hit.start);
        }
    }
    // In a text made of telling words, each would otherwise read its whole reach again.
    for (index, mention) in mentions.iter_mut().enumerate() {
        if let Some(later_start) = starts.get(index + REACH_WORDS) {
            let room = later_start - starts[index] - mention.word.len();
            mention.after = &mention.after[..room.min(mention.after.len())];
        }
    }
    mentions
}

impl<'a> TellingWord<'a> {
    /// True of `pw` in `DB_PW` and `dbPw`, and false of it in `upward`.
    fn is_whole_word(&self) -> bool {
        let is_joined = |left: &str, right: &str| match (left.chars().next_back(), right.chars().next()) {
            (Some(left), Some(right)) => {
                (left.is_lowercase() && right.is_lowercase())
                    || ((left.is_uppercase() || left.is_ascii_digit()) && right.is_alphabetic())
            }
            _ => false,
        };
        // The long ones are safe as the end of a name such as `GHTOKEN`.
        let starts_word =
            self.word.len() >= 5 || self.before.ends_with("\\n") || !is_joined(self.before, self.word);
        starts_word && !is_joined(self.word, self.after)
    }

    fn means_password(&self) -> bool {
        matches!(self.telling, Telling::Password | Telling::ShortPassword)
    }

    /// The secret in `NAME=value`, `"name": "value"` or `**Name**: value`.
    fn assigned_secret(&self) -> Option<&'a str> {
        let assignment = Assignment::parse(self.after)?;
        let place = self.place_of(&assignment);
        // Outside a command or an address, a password may hold signs such as `&` and `;`.
        let is_prose = assignment.gap == " " && !assignment.is_quoted && place != Suspicion::Possible;
        let whole_word = without_punctuation(assignment.whole_word);
        if is_prose && whole_word.len() > assignment.value.len() && Suspicion::Likely.holds_secret(whole_word)
        {
            return Some(whole_word);
        }
        place.holds_secret(assignment.value).then_some(assignment.value)
    }

    fn place_of(&self, assignment: &Assignment) -> Suspicion {
        let ending = assignment.name_ending;
        // `password_file` and `token_url` are about a secret, and need not hold one.
        if self.telling == Telling::Key || ending.contains(['_', '-']) || ending.len() > 8 {
            return Suspicion::Possible;
        }
        let is_variable = assignment.is_tight && self.is_variable_name();
        let is_written_out = self.means_password() && assignment.is_literal() && !is_label(assignment.value);
        if ending.is_empty() && (is_variable || is_written_out) {
            Suspicion::Password
        } else {
            Suspicion::Likely
        }
    }

    /// `PWD` and `PASS` by themselves are the shell's folder and a count of tests.
    fn is_variable_name(&self) -> bool {
        let is_part_of_name = self.before.ends_with(|c: char| c == '_' || c.is_ascii_uppercase());
        let is_in_capitals = !self.word.contains(char::is_lowercase);
        is_in_capitals && self.word != "AUTH" && (is_part_of_name || !among(self.word, "PWD PASS"))
    }

    /// As in `$PWD`, `/etc/passwd`, `PasswordInput` and `user:password@host`.
    fn is_part_of_code(&self) -> bool {
        let starts_hump = self.word.is_ascii() && self.after.starts_with(char::is_uppercase);
        starts_hump
            || self.before.ends_with(['$', '/'])
            || self.after.starts_with(['_', '-', '/', '.', '(', '=', '@', '|', '}'])
    }

    /// The secrets in "the password for admin is …" or "密码是…".
    fn secrets_after(&self) -> Vec<&'a str> {
        if self.telling == Telling::Key || self.is_part_of_code() {
            return Vec::new();
        }
        let is_password = self.means_password();
        let sentence = self.after.split(['\n', '。']).next().unwrap_or_default();
        let mut words = words(sentence).take(if is_password { REACH_WORDS } else { 3 }).peekable();
        let mut secrets = Vec::new();
        let mut previous = None;
        while let Some(word) = words.next() {
            let value = without_punctuation(word);
            let ends_clause =
                word.ends_with(['.', ',']) || words.peek().is_none() && sentence.ends_with(word);
            let is_quoted = word.starts_with(['"', '\'', '“', '«']);
            let place = match previous {
                Some("is") if is_password && ends_clause && is_plain_password(value) => Suspicion::Password,
                Some(link) if is_password && is_quoted && among(link, COPULAS) => Suspicion::Password,
                Some(link) if among(link, COPULAS) => Suspicion::Likely,
                None | Some("to") if is_password => Suspicion::Likely,
                _ => Suspicion::Possible,
            };
            if value.len() >= 6 && place.holds_secret(value) {
                secrets.push(value);
            }
            if !value.is_empty() {
                previous = Some(value);
            }
        }
        secrets
    }

    /// The secret in "use … as the password" or "… is the password".
    fn secret_before(&self) -> Option<&'a str> {
        if !self.means_password() {
            return None;
        }
        let sentence = self.before.rsplit(['\n', '。']).next()?;
        let mut earlier = words(sentence).rev().take(4).map(without_punctuation);
        earlier.find(|word| *word == "as" || among(word, COPULAS))?;
        earlier.next().filter(|value| Suspicion::Possible.holds_secret(value))
    }

    /// The secrets in `Cookie: a=…; b=…` or `config:set A=… B=…`.
    fn settings(&self) -> Vec<&'a str> {
        let is_other_programs_flag =
            self.word.trim().eq_ignore_ascii_case("-b") && !self.before.contains("curl");
        if is_other_programs_flag {
            return Vec::new();
        }
        let line = self.after.split(['\n', '|', '&', '`']).next().unwrap_or_default();
        let values = line.match_indices('=').map(|(sign, _)| value_at(&line[sign + 1..]));
        values.filter(|value| Suspicion::Likely.holds_secret(value)).collect()
    }
}

/// Whether the word that ends "the password is …" gives the password, and does not describe it.
fn is_plain_password(word: &str) -> bool {
    const STATES: &str = "correct incorrect invalid unknown absent present hidden public private random common \
        strong secure insecure unsafe unique simple mandatory necessary default sensitive optional different \
        forgotten written stolen chosen broken enough";
    let has_describing_ending =
        ["ed", "ing", "ly", "ble", "where"].iter().any(|ending| word.ends_with(ending));
    is_plain_word(word) && !has_describing_ending && !among(word, STATES)
}

/// Chinese, Japanese, Korean and Thai put no space between a word and the value beside it.
fn is_unspaced_script(c: char) -> bool {
    c >= '\u{2e80}' || ('\u{e00}'..='\u{e7f}').contains(&c)
}

fn words(sentence: &str) -> impl DoubleEndedIterator<Item = &str> {
    sentence.split(|c: char| c.is_whitespace() || is_unspaced_script(c)).filter(|word| !word.is_empty())
}

fn without_punctuation(word: &str) -> &str {
    let is_punctuation = |c: char| "\"'`“”«»*.,;:?()]}".contains(c);
    word.trim_matches(is_punctuation)
}
