//! Saving text that a person has typed into a form.
//!
//! A form differs from a file in two ways. It does not keep line endings, so those of the stored file are put
//! back. And nobody runs `check` on it, so what `check` would newly find is shown before anything is stored:
//! a pasted token must not reach the history, from which no edit removes it.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::Workspace;
use super::proposals::{self, ProposalCard};
use super::skills::{self, OwnScope, SkillKey};
use crate::library::{Content, OpenSkill, named};
use crate::skill::{self, Finding, SkillFile};
use crate::{Error, Result, digest, text};

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub struct TypedSkill<'a> {
    pub name: &'a str,
    /// The whole file, with any line endings.
    pub text: &'a str,
    /// The person has seen the findings, and wants it saved all the same.
    pub accepts_findings: bool,
}

pub enum Saving<T> {
    Saved(T),
    /// Nothing was stored, because the text has these faults and did not have them before.
    HeldBack(Vec<Finding>),
}

pub fn create(workspace: &Workspace, scope: OwnScope, typed: &TypedSkill) -> Result<Saving<OpenSkill>> {
    skill::check_name(typed.name)?;
    let content = named(typed.name, Content::new(with_line_feeds(typed.text)))?;
    let findings = typed.new_findings(&content.file, &[]);
    if !findings.is_empty() {
        return Ok(Saving::HeldBack(findings));
    }
    Ok(Saving::Saved(skills::create(workspace, typed.name, scope, &content.file)?))
}

/// Changes a skill's text, its name or both, unless it has moved on from `seen_revision`.
pub fn edit(
    workspace: &Workspace,
    key: SkillKey,
    seen_revision: Option<i64>,
    typed: &TypedSkill,
) -> Result<Saving<OpenSkill>> {
    let (skill, before) = skills::open_own(workspace, key, seen_revision)?;
    let file = in_the_form_of(&before.content.file, typed.text);
    let mut as_stored = Content::new(file.clone());
    if typed.name != skill.name {
        skill::check_name(typed.name)?;
        as_stored = named(typed.name, as_stored)?;
    }
    let findings = typed.new_findings(&as_stored.file, &skill::lint(&skill.name, &before.content.file));
    if !findings.is_empty() {
        return Ok(Saving::HeldBack(findings));
    }
    Ok(Saving::Saved(skills::edit_and_rename(workspace, &skill, &file, typed.name)?))
}

/// A proposal has no revisions, so this stands for its text in the check for a conflict.
pub fn fingerprint(proposal: &ProposalCard) -> String {
    digest::marker(&[&proposal.text])
}

/// Changes a waiting proposal's text, unless that no longer has the [`fingerprint`] `seen`.
pub fn edit_proposal(
    workspace: &Workspace,
    id: &str,
    seen: Option<&str>,
    typed: &TypedSkill,
) -> Result<Saving<ProposalCard>> {
    workspace.library.write(|| {
        let before = proposals::pending_named(workspace, id)?;
        if seen.is_some_and(|seen| seen != fingerprint(&before)) {
            return Err(Error::Conflict(before.name));
        }
        let file = in_the_form_of(before.text.as_bytes(), typed.text);
        let findings = typed.new_findings(&file, &skill::lint(&before.name, before.text.as_bytes()));
        if !findings.is_empty() {
            return Ok(Saving::HeldBack(findings));
        }
        Ok(Saving::Saved(proposals::edit(workspace, id, &file)?))
    })
}

impl TypedSkill<'_> {
    fn new_findings(&self, file: &[u8], known: &[Finding]) -> Vec<Finding> {
        // A file that does not load cannot be saved all the same. The library refuses it, and says why.
        if self.accepts_findings || SkillFile::read(file).is_err() {
            return Vec::new();
        }
        let mut findings = skill::lint(self.name, file);
        findings.retain(|finding| !known.contains(finding));
        findings
    }
}

pub fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// `typed` as a file that differs from `original` only where the person changed it. A line that stays keeps
/// its ending, and a new one gets the ending that most lines have.
fn in_the_form_of(original: &[u8], typed: &str) -> Vec<u8> {
    let old_text = text::decode(original);
    let old_plain = with_line_feeds(&old_text);
    let new_plain = with_line_feeds(typed);
    if old_plain == new_plain {
        return original.to_vec();
    }
    let old_lines: Vec<&str> = old_text.split_inclusive('\n').collect();
    let is_mostly_crlf = 2 * old_text.matches("\r\n").count() > old_text.matches('\n').count();
    let ending = if is_mostly_crlf { "\r\n" } else { "\n" };

    let mut file = String::new();
    if original.starts_with(BYTE_ORDER_MARK.as_bytes()) {
        file.push_str(BYTE_ORDER_MARK);
    }
    let old_plain_lines: Vec<&str> = old_plain.split_inclusive('\n').collect();
    let new_plain_lines: Vec<&str> = new_plain.split_inclusive('\n').collect();
    let diff =
        TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(&old_plain_lines, &new_plain_lines);
    for change in diff.iter_all_changes() {
        match (change.tag(), change.old_index()) {
            (ChangeTag::Delete, _) => {}
            (ChangeTag::Equal, Some(index)) => file.push_str(old_lines[index]),
            _ => file.push_str(&change.value().replace('\n', ending)),
        }
    }
    file.into_bytes()
}

#[cfg(test)]
mod tests {
    use super::in_the_form_of;

    #[test]
    fn only_the_lines_that_were_typed_change() {
        // The stored file, what a browser sends, and the file after saving.
        let cases = [
            ("a\nb\n", "a\r\nnew\r\nb\r\n", "a\nnew\nb\n"),
            ("a\r\nb\r\n", "a\r\nnew\r\nb\r\n", "a\r\nnew\r\nb\r\n"),
            ("a\r\nb\nc\r\n", "a\r\nb\r\nc\r\nnew\r\n", "a\r\nb\nc\r\nnew\r\n"),
            ("\u{feff}a\r\nb", "a\r\nb\r\nnew", "\u{feff}a\r\nb\r\nnew"),
            ("", "new\r\n", "new\n"),
        ];
        for (stored, typed, saved) in cases {
            assert_eq!(String::from_utf8(in_the_form_of(stored.as_bytes(), typed)).unwrap(), saved);
        }
    }
}
