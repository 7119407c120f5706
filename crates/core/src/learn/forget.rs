//! Erases what was kept of a project's conversations.

use crate::guard::{self, Clean};
use crate::library::{Draft, Library, Support};
use crate::store::{Value, params};
use crate::{Result, time};

impl Library<'_> {
    /// Erases the project's evidence, and returns from how many transcripts it came. Skills stay, and
    /// so do decisions, so that nothing that was rejected comes back.
    pub fn forget(&self) -> Result<u64> {
        self.write(|| {
            let project = params![self.account, &self.project.id];
            let run = |sql: &str| self.store.execute(&sql.replace("OURS", "account_id = $1 AND project_id = $2"), project);
            run("DELETE FROM transcript_folders WHERE account_id = $1 AND marker IN (SELECT marker FROM transcripts WHERE OURS)")?;
            run("DELETE FROM transcripts WHERE OURS AND evidence IS NULL")?;
            let transcripts = run("DELETE FROM transcripts WHERE OURS")?;
            run("DELETE FROM exchanges WHERE OURS AND turn IS NOT NULL")?;
            run("DELETE FROM claims WHERE OURS")?;
            run("DELETE FROM sessions WHERE OURS")?;
            run("DELETE FROM log WHERE OURS")?;
            run("DELETE FROM proposals WHERE OURS AND status = 'quarantined'")?;
            run("UPDATE revisions SET reason = 'its evidence was forgotten' WHERE proposal_id IN (SELECT id FROM proposals WHERE OURS)")?;
            for proposal in self.proposals()? {
                let draft = Draft { reason: guard::clean("Its evidence was forgotten."), support: Support::default(), ..proposal.draft };
                self.store.execute("UPDATE proposals SET content = $2 WHERE id = $1", params![&proposal.id, Value::json(&draft)])?;
            }
            for receipt in self.receipts()? {
                self.save_receipt(&super::review::Receipt { detail: Clean::default(), sessions: Vec::new(), ..receipt })?;
            }
            // Otherwise background learning would read it all again.
            if self.note(super::review::LEARNING_SINCE)?.is_some_and(|since| since != "off") {
                self.set_note(super::review::LEARNING_SINCE, &time::now().to_string())?;
            }
            Ok(transcripts)
        })
    }
}
