//! Prompts as files and answers as files, for a model that cannot be called from here.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use wellworn_core::learn::review::{CallError, Reply, Usage};
use wellworn_core::{Error, digest, files};

use crate::contender::{Question, Respondent, with_doctrine};
use crate::stage::Stage;
use crate::{Corpus, EvalCase};

/// Holds `ID.txt` for each prompt and `ID.json` for its answer.
pub struct Folder(pub PathBuf);

impl Folder {
    pub fn write_prompts(&self, corpus: &Corpus, doctrine: Option<&str>) -> Result<()> {
        // Old answers beside new prompts would be scored as answers to them.
        ensure!(files::entries(&self.0).is_empty(), "{} is not empty", self.0.display());
        for case in &corpus.cases {
            let path = self.file(case, false, "txt");
            let prompt = with_doctrine(&Stage::set(case)?.prompt()?, doctrine);
            files::replace(&path, prompt.whole().as_bytes()).map_err(Error::file(&path))?;
        }
        Ok(())
    }

    /// Checks that this is a folder that `write_prompts` made.
    pub fn opened(self, corpus: &Corpus) -> Result<Folder> {
        let has_prompts = corpus.cases.iter().all(|case| self.file(case, false, "txt").is_file());
        ensure!(has_prompts, "{} lacks the prompts that `wellworn eval prompts` writes", self.0.display());
        Ok(self)
    }

    /// A case's name tells its label, so a digest stands for it.
    fn file(&self, case: &EvalCase, is_repair: bool, extension: &str) -> PathBuf {
        let repair = if is_repair { "-repair" } else { "" };
        self.0.join(format!("{}{repair}.{extension}", &digest::marker(&[&case.name])[..8]))
    }
}

impl Respondent for Folder {
    fn name(&self) -> String {
        self.0.display().to_string()
    }

    fn answer(&self, Question { case, is_repair, prompt, .. }: &Question) -> Result<Reply, CallError> {
        let failed = |path: &PathBuf, error| CallError::Failed(format!("{}: {error}", path.display()));
        let read = |path: PathBuf| files::read_text(&path).map_err(|error| failed(&path, error));
        let asked = self.file(case, *is_repair, "txt");
        let answered = self.file(case, *is_repair, "json");
        if *is_repair && !answered.exists() {
            // The folder's prompts may have another doctrine than this binary's.
            let first = read(self.file(case, false, "txt"))?;
            let marker = prompt.user.lines().next().unwrap_or_default();
            let doctrine = first.split_once(&format!("\n{marker}\n")).map(|(doctrine, _)| doctrine);
            files::replace(&asked, with_doctrine(prompt, doctrine).whole().as_bytes())
                .map_err(|error| failed(&asked, error))?;
            return Err(CallError::Failed(format!(
                "the answer is invalid; {} asks for its repair",
                asked.display()
            )));
        }
        let text = read(answered)?;
        Ok(Reply { usage: Some(Usage::estimate(&read(asked)?, &text)), text, model: None })
    }
}
