//! The `submissions` table: web forms that have been sent, and what each was answered.
//!
//! An answer may hold a new token or a session's cookie, and the database must never hold those. So it is
//! encrypted with a key made from the request itself, which only a repeat of that request can make again.

use aws_lc_rs::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};

use super::{Store, params};
use crate::time::{DAY, HOUR, MINUTE, Millis};
use crate::{Result, digest};

/// A form that has had no answer for this long was sent to a process that died.
const LONGEST_WORK: Millis = 2 * MINUTE;
const ANSWER_KEPT: Millis = HOUR;
/// As long as a session lasts.
const MARKER_KEPT: Millis = 14 * DAY;

/// One sending of one form.
pub struct Submission {
    marker: String,
    key: LessSafeKey,
}

/// What has become of a [`Submission`].
pub enum SubmissionState {
    /// It has not been sent, or it failed.
    Unknown,
    UnderWay,
    Answered(Vec<u8>),
    /// It was sent, and there is no answer to show.
    AnswerGone,
}

impl Submission {
    /// `parts` tell it from every other. One of them must be a random value that is stored nowhere.
    pub fn of(parts: &[&str]) -> Submission {
        let key_bytes = digest::hash_parts(&[&["key"], parts].concat());
        let key = UnboundKey::new(&CHACHA20_POLY1305, &key_bytes).expect("a digest is as long as a key");
        Submission { marker: digest::marker(&[&["marker"], parts].concat()), key: LessSafeKey::new(key) }
    }

    /// The nonce, and then the encrypted answer.
    fn seal(&self, mut answer: Vec<u8>) -> Vec<u8> {
        let mut nonce = [0; NONCE_LEN];
        getrandom::fill(&mut nonce).expect("the system has a random source");
        self.key
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut answer)
            .expect("an answer is far below the cipher's limit");
        [&nonce[..], &answer].concat()
    }

    fn unseal(&self, sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, encrypted) = sealed.split_first_chunk::<NONCE_LEN>()?;
        let mut buffer = encrypted.to_vec();
        let answer = self.key.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), &mut buffer);
        Some(answer.ok()?.to_vec())
    }
}

#[derive(Clone, Copy)]
pub struct Submissions<'a> {
    store: &'a Store,
}

impl<'a> Submissions<'a> {
    pub fn of(store: &'a Store) -> Submissions<'a> {
        Submissions { store }
    }

    /// Whether the caller is the first with this submission. It must then record an answer, or release it.
    pub fn claim(self, submission: &Submission) -> Result<bool> {
        let sql = "INSERT INTO submissions (marker, sent_at) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        Ok(self.store.count_changed(sql, params![&submission.marker, self.store.now()])? > 0)
    }

    pub fn record_answer(self, submission: &Submission, answer: Vec<u8>) -> Result<()> {
        let sealed = submission.seal(answer);
        let sql = "UPDATE submissions SET answer = $2 WHERE marker = $1";
        self.store.execute(sql, params![&submission.marker, &sealed[..]])
    }

    /// Lets a submission that failed be sent again.
    pub fn release(self, submission: &Submission) -> Result<()> {
        self.store.execute("DELETE FROM submissions WHERE marker = $1", params![&submission.marker])
    }

    pub fn state(self, submission: &Submission) -> Result<SubmissionState> {
        let sql = "SELECT sent_at, answer FROM submissions WHERE marker = $1";
        let found = self
            .store
            .first(sql, params![&submission.marker], |row| Ok((row.int()?, row.optional_bytes()?)))?;
        let Some((sent_at, sealed)) = found else { return Ok(SubmissionState::Unknown) };
        let age = self.store.now() - sent_at;
        Ok(match sealed.and_then(|sealed| submission.unseal(&sealed)) {
            Some(answer) if age < ANSWER_KEPT => SubmissionState::Answered(answer),
            None if age < LONGEST_WORK => SubmissionState::UnderWay,
            _ => SubmissionState::AnswerGone,
        })
    }

    pub fn remove_expired(self) -> Result<()> {
        let now = self.store.now();
        let erase_answers = "UPDATE submissions SET answer = NULL WHERE answer IS NOT NULL AND sent_at < $1";
        self.store.execute(erase_answers, params![now - ANSWER_KEPT])?;
        self.store.execute("DELETE FROM submissions WHERE sent_at < $1", params![now - MARKER_KEPT])
    }
}
