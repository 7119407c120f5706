//! What may leave this machine: never a secret, and for a team no path of this machine and no quote of a
//! conversation that the user has not seen and agreed to.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::{Content, Library, OtherFile, Owner, Proposal, Skill, Source};
use crate::skill::{OnFailure, SkillFile, edit};
use crate::{Error, Result, guard, text};

/// Fewer words in quotation marks are more likely a label or a value.
const QUOTE_WORDS: usize = 4;

/// Code is matched too, so that the quotation marks inside it are passed over.
static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"`[^`]*`|“(?<words>[^”]+)”|"(?<plain>[^"]+)""#).expect("valid pattern"));

/// A skill as a team may see it.
pub(super) struct ForTeam {
    pub content: Content,
    /// What was left out, in words.
    pub omissions: Vec<String>,
}

fn refuse<T>(why: impl Into<String>) -> Result<T> {
    Err(Error::Invalid(why.into()))
}

/// The skill's content, with the failures that only its proposals know written into its file, so that it is
/// recalled on them wherever it goes.
pub(crate) fn self_contained(library: &Library, skill: &Skill) -> Result<Content> {
    let content = library.skills().content(skill)?;
    let mut failures = Vec::new();
    for failure in library.proposals().behind(skill)?.iter().flat_map(|made| &made.draft.support.failures) {
        let failure = OnFailure::new(&failure.command, &failure.error).portable();
        if !failures.contains(&failure) {
            failures.push(failure);
        }
    }
    if failures.is_empty() || !content.parse().is_ok_and(|file| file.traits.on_failure.is_empty()) {
        return Ok(content);
    }
    match edit::with_trait(&content.text(), "on_failure", OnFailure::field_value(&failures).as_deref()) {
        Ok(text) => Ok(content.with_file(text)),
        Err(_) => Ok(content),
    }
}

fn check_has_no_secret(library: &Library, content: &Content) -> Result<()> {
    check_files_have_no_secret(&content.text(), &library.skills().other_files(content)?)
}

/// Refuses a package in which any file seems to hold a secret.
pub(crate) fn check_files_have_no_secret(skill_file: &str, other_files: &[OtherFile]) -> Result<()> {
    check_text_has_no_secret("it", skill_file)?;
    for OtherFile { name, bytes, .. } in other_files {
        if guard::is_sensitive_path(name) {
            return refuse(format!("its file {name} is of a kind that holds secrets"));
        }
        // Any image has runs of bytes that look like a key.
        if !bytes.contains(&0) {
            check_text_has_no_secret(&format!("its file {name}"), &text::decode(bytes))?;
        }
    }
    Ok(())
}

fn check_text_has_no_secret(what: &str, text: &str) -> Result<()> {
    if !guard::has_secret(text) {
        return Ok(());
    }
    match text.lines().position(guard::has_secret) {
        Some(index) => refuse(format!("{what} seems to hold a secret, on line {}", index + 1)),
        None => refuse(format!("{what} seems to hold a secret")),
    }
}

/// The lines that quote a conversation and that the skill cannot do without, as in a drafted rule.
pub(super) fn needed_quotes(library: &Library, skill: &Skill, content: &Content) -> Result<Vec<String>> {
    Ok(without_remarks(&content.text(), &Quotes::of(library, skill)?)?.needed_quotes)
}

/// `content` without paths of this machine, and with no quotes but the `agreed` lines. `home` is the user's
/// home folder.
pub(super) fn for_team(
    library: &Library,
    skill: &Skill,
    content: Content,
    home: &Path,
    agreed: &[String],
) -> Result<ForTeam> {
    check_has_no_secret(library, &content)?;
    for OtherFile { name, bytes, .. } in library.skills().other_files(&content)? {
        let script = text::decode(&bytes);
        // In a script `~` may not mean the same, so that is for its author to mend.
        if with_folder_replaced(&script, home, "~") != script {
            return refuse(format!("its file {name} has a path in your home folder"));
        }
    }
    let mut omissions = Vec::new();
    let original = content.text();
    let Unquoted { text: unquoted, needed_quotes } =
        without_remarks(&original, &Quotes::of(library, skill)?)?;
    if needed_quotes.iter().any(|line| !agreed.contains(line)) {
        return refuse(
            "it quotes your conversation; agree to share those words, as `--yes` does, or reword it with `wellworn edit`",
        );
    }
    if unquoted != original {
        omissions.push("quotes of your conversations that it does not need are left out".to_owned());
    }
    let portable = with_portable_failures(&unquoted);
    if portable != unquoted {
        omissions.push("the paths of this machine are left out of its `on_failure`".to_owned());
    }
    let mut shared = portable.clone();
    if let Some(checkout) = library.checkout() {
        shared = with_folder_replaced(&shared, checkout, ".");
        if let Ok(below_home) = checkout.strip_prefix(home) {
            shared = with_folder_replaced(&shared, &Path::new("~").join(below_home), ".");
        }
    }
    shared = guard::without_home_folders(&with_folder_replaced(&shared, home, "~")).into_owned();
    for (_, line) in portable.lines().zip(shared.lines()).filter(|(before, after)| before != after) {
        omissions.push(format!("a path of this machine is left out of {:?}", text::shorten(line.trim(), 80)));
    }
    if omissions.is_empty() {
        return Ok(ForTeam { content, omissions });
    }
    Ok(ForTeam { content: content.with_file(shared), omissions })
}

/// Refuses a change to a shared skill that would add what [`for_team`] keeps out.
pub(super) fn check_addition(
    library: &Library,
    skill: &Skill,
    before: &Content,
    after: &Content,
) -> Result<()> {
    if check_has_no_secret(library, before).is_ok() {
        check_has_no_secret(library, after)?;
    }
    let quotes = Quotes::of(library, skill)?;
    let old_text = before.text();
    for line in after.text().lines().filter(|line| !old_text.contains(line)) {
        check_text_has_no_secret("a new line", line)?;
        if guard::without_home_folders(line) != line {
            return refuse("it adds a path in a home folder");
        }
        if quotes.are_in(line) {
            return refuse("it adds a quote of a conversation");
        }
    }
    Ok(())
}

/// `text` with `short` wherever a path starts with all of `folder`.
fn with_folder_replaced(text: &str, folder: &Path, short: &str) -> String {
    if folder.components().count() < 2 {
        return text.to_owned();
    }
    let folder = spellings_of(&folder.to_string_lossy());
    let whole = Regex::new(&format!(r"(^|[^\w/.-]){folder}($|[^\w.-]|\.\s|\.$)")).expect("valid pattern");
    whole.replace_all(text, format!("${{1}}{short}${{2}}")).into_owned()
}

/// A pattern for `folder`. On Windows, `D:\shop` is also written `d:/shop`, `D:\\shop` and `/d/shop`.
fn spellings_of(folder: &str) -> String {
    let Some((drive, rest)) = folder.split_once(":\\") else { return regex::escape(folder) };
    let drive = regex::escape(drive);
    let parts: Vec<String> = rest.split('\\').map(regex::escape).collect();
    let separator = r"(?:/|\\{1,2})";
    format!("(?i:(?:{drive}:|/{drive}){separator}{})", parts.join(separator))
}

/// A skill that was learned earlier, or by another version, may still have such paths in its file.
fn with_portable_failures(file: &str) -> String {
    let Ok(parsed) = SkillFile::parse(file) else { return file.to_owned() };
    let portable: Vec<OnFailure> = parsed.traits.on_failure.iter().map(OnFailure::portable).collect();
    if portable == parsed.traits.on_failure {
        return file.to_owned();
    }
    let value = OnFailure::field_value(&portable);
    edit::with_trait(file, "on_failure", value.as_deref()).unwrap_or_else(|_| file.to_owned())
}

/// Tells which of a skill's quotations come from a conversation.
struct Quotes {
    proposals: Vec<Proposal>,
    /// A skill that was learned on another machine has no proposals here.
    is_learned_elsewhere: bool,
}

impl Quotes {
    fn of(library: &Library, skill: &Skill) -> Result<Quotes> {
        let mut proposals = library.proposals().behind(skill)?;
        let is_learned_elsewhere = proposals.is_empty() && skill.owner == Owner::Agent;
        proposals
            .extend(library.proposals().pending()?.into_iter().filter(|open| open.draft.is_about(skill)));
        Ok(Quotes { proposals, is_learned_elsewhere })
    }

    fn are_in(&self, line: &str) -> bool {
        if let Some(words) = line.trim_start().strip_prefix('>')
            && self.were_said(words.trim())
        {
            return true;
        }
        QUOTED.captures_iter(line).any(|found| match (found.name("words"), found.name("plain")) {
            (Some(words), _) => self.were_drafted(&found[0]) || self.were_said(words.as_str()),
            (_, Some(words)) => self.were_said(words.as_str()),
            _ => false,
        })
    }

    /// A draft that needs no model has these quotation marks only around someone's words.
    fn were_drafted(&self, quotation: &str) -> bool {
        let has_it =
            |made: &Proposal| made.draft.source != Source::Reviewer && made.draft.text.contains(quotation);
        self.is_learned_elsewhere || self.proposals.iter().any(has_it)
    }

    fn were_said(&self, words: &str) -> bool {
        let mut evidence = self
            .proposals
            .iter()
            .flat_map(|made| made.draft.support.quotes.iter().chain([&made.draft.reason]));
        words.split_whitespace().count() >= QUOTE_WORDS && evidence.any(|quote| quote.contains(words))
    }
}

/// A skill's file without the remarks that quote a conversation.
struct Unquoted {
    text: String,
    /// The lines that still quote one, because they are the description, a step or the rule itself.
    needed_quotes: Vec<String>,
}

fn without_remarks(file: &str, quotes: &Quotes) -> Result<Unquoted> {
    let parsed = SkillFile::parse(file).map_err(|problem| Error::Invalid(problem.to_string()))?;
    let mut needed_quotes = Vec::new();
    if quotes.are_in(&parsed.description) {
        needed_quotes.push(parsed.description.clone());
    }
    let mut kept: Vec<String> = Vec::new();
    let mut is_in_code = false;
    let mut has_dropped_any = false;
    for paragraph in parsed.body.replace("\r\n", "\n").split("\n\n") {
        let mut lines = Vec::new();
        for line in paragraph.lines() {
            is_in_code ^= line.trim_start().starts_with("```");
            if is_in_code || !quotes.are_in(line) {
                lines.push(line);
                continue;
            }
            let is_step = line.trim_start().starts_with(|first: char| first == '>' || first.is_ascii_digit());
            let has_command = QUOTED.find_iter(line).any(|span| span.as_str().starts_with('`'));
            if is_step || has_command {
                needed_quotes.push(line.trim().to_owned());
                lines.push(line);
            } else {
                has_dropped_any = true;
            }
        }
        if !lines.is_empty() || paragraph.is_empty() {
            kept.push(lines.join("\n"));
        } else {
            // "At other times:" would lead up to nothing.
            kept.pop_if(|lead| lead.ends_with(':') && !lead.contains('\n'));
        }
    }
    let mut text = file.to_owned();
    if has_dropped_any {
        text = edit::with_body(file, &kept.join("\n\n"))
            .map_err(|problem| Error::Invalid(problem.to_string()))?;
    }
    Ok(Unquoted { text, needed_quotes })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_windows_folder_is_known_in_each_spelling() {
        let pattern = regex::Regex::new(&format!("^{}$", super::spellings_of(r"D:\work\shop"))).unwrap();
        for spelling in [r"D:\work\shop", r"D:\\work\\shop", "d:/work/shop", "/d/Work/shop"] {
            assert!(pattern.is_match(spelling), "{spelling}");
        }
        assert!(!pattern.is_match(r"C:\work\shop"));
    }
}
