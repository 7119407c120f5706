//! All of a skill that travels, and its files on the branch.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Commit;
use crate::library::{OtherFile, Owner, SKILL_FILE, State, stays_inside};
use crate::skill::SkillFile;
use crate::{Error, Result, digest, text};

const HEADER_FILE: &str = ".wellworn-sync.json";
const FORMAT: u64 = 1;

/// A mark for each change that went into a version. A later version has all of an earlier one's.
pub(super) type Lineage = BTreeSet<String>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Parcel {
    pub owner: Owner,
    pub state: State,
    /// The file of the project's repository that it follows.
    pub follows: Option<String>,
    pub file: Vec<u8>,
    /// In the order of their names.
    pub other_files: Vec<OtherFile>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: u64,
    owner: Owner,
    state: State,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    follows: Option<String>,
    /// Of the parcel as it was sent, which tells whether someone has edited it on the remote since.
    fingerprint: String,
    lineage: Lineage,
}

/// What can be read of a header of any format.
#[derive(Deserialize)]
struct HeaderFormat {
    format: u64,
}

impl Parcel {
    /// A deletion carries no text.
    pub fn deletion() -> Parcel {
        Parcel {
            owner: Owner::User,
            state: State::Archived,
            follows: None,
            file: Vec::new(),
            other_files: Vec::new(),
        }
    }

    pub fn is_deletion(&self) -> bool {
        self.state == State::Archived
    }

    pub fn text(&self) -> String {
        text::decode(&self.file).into_owned()
    }

    pub fn fingerprint(&self) -> String {
        let mut parts = vec![
            self.owner.to_string(),
            self.state.to_string(),
            self.follows.clone().unwrap_or_default(),
            digest::sha256(&self.file),
        ];
        for file in &self.other_files {
            parts.push(format!("{} {} {}", file.name, file.is_executable, digest::sha256(&file.bytes)));
        }
        digest::marker(&[&parts.join("\n")])
    }

    /// What two versions come to without asking, if their files are the same.
    pub fn merged_with(&self, other: &Parcel) -> Option<Parcel> {
        if self.file != other.file || self.other_files != other.other_files {
            return None;
        }
        Some(Parcel {
            owner: if self.owner == Owner::User { Owner::User } else { other.owner },
            state: if self.state == State::Active { State::Active } else { other.state },
            follows: self.follows.clone().or(other.follows.clone()),
            ..self.clone()
        })
    }

    /// Replaces `folder` of the branch.
    pub fn write(&self, lineage: &Lineage, folder: &str, commit: &mut Commit) {
        let header = Header {
            format: FORMAT,
            owner: self.owner,
            state: self.state,
            follows: self.follows.clone(),
            fingerprint: self.fingerprint(),
            lineage: lineage.clone(),
        };
        let header = format!("{:#}\n", serde_json::json!(header));
        commit.remove(folder);
        commit.add(&format!("{folder}/{HEADER_FILE}"), header.as_bytes(), false);
        if !self.is_deletion() {
            commit.add(&format!("{folder}/{SKILL_FILE}"), &self.file, false);
        }
        for file in &self.other_files {
            commit.add(&format!("{folder}/{}", file.name), &file.bytes, file.is_executable);
        }
    }

    /// Reads the files of a skill's folder on the branch.
    pub fn read(mut files: Vec<OtherFile>) -> Result<(Parcel, Lineage)> {
        let mut take =
            |name: &str| files.extract_if(.., |file| file.name == name).next().map(|file| file.bytes);
        let header = take(HEADER_FILE).map(|bytes| read_header(&text::decode(&bytes))).transpose()?;
        let mut parcel = Parcel::deletion();
        if let Some(file) = take(SKILL_FILE) {
            SkillFile::read(&file).map_err(|problem| Error::Invalid(problem.to_string()))?;
            files.sort_by(|a, b| a.name.cmp(&b.name));
            parcel = Parcel { state: State::Active, file, other_files: files, ..parcel };
        } else if header.is_none() {
            return Err(Error::Invalid(format!("it has no {SKILL_FILE}")));
        }
        let mut lineage = Lineage::new();
        let mut sent_as = String::new();
        if let Some(header) = header {
            if !parcel.is_deletion() && header.state != State::Archived {
                parcel =
                    Parcel { owner: header.owner, state: header.state, follows: header.follows, ..parcel };
            }
            lineage = header.lineage;
            sent_as = header.fingerprint;
        }
        parcel.check_paths()?;
        if parcel.fingerprint() != sent_as {
            // A person has changed it on the remote. Every machine must come to the same mark for that.
            parcel.owner = Owner::User;
            lineage.insert(digest::marker(&[&serde_json::json!(lineage).to_string(), &parcel.fingerprint()]));
        }
        Ok((parcel, lineage))
    }

    /// Refuses a name that would lead out of the skill's folder, or take the place of one of its own files.
    pub fn check_paths(&self) -> Result<()> {
        let is_reserved = |name: &str| {
            let first = name.split('/').next().unwrap_or_default();
            first.eq_ignore_ascii_case(SKILL_FILE) || first == HEADER_FILE
        };
        let names = || self.other_files.iter().map(|file| &file.name);
        let leads_out = names().chain(&self.follows).find(|path| !stays_inside(path));
        match leads_out.or(names().find(|name| is_reserved(name))) {
            Some(path) => Err(Error::Invalid(format!("a skill cannot have a file named {path:?}"))),
            None => Ok(()),
        }
    }
}

fn read_header(json: &str) -> Result<Header> {
    if serde_json::from_str(json).is_ok_and(|HeaderFormat { format }| format > FORMAT) {
        return Err(Error::Invalid("a newer Wellworn wrote it; upgrade this one".into()));
    }
    serde_json::from_str(json)
        .map_err(|problem| Error::Invalid(format!("its {HEADER_FILE} is damaged: {problem}")))
}
