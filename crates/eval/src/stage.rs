//! A case as a scratch project with its own store, so that production code can review it.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use wellworn_core::evidence::{Evidence, ReadingRecord, Transcripts};
use wellworn_core::files;
use wellworn_core::guard::Clean;
use wellworn_core::learn::Histories;
use wellworn_core::learn::admit::{Admission, Verdict};
use wellworn_core::learn::review::{
    Batch, CHARS_PER_HISTORY, CallError, Circumstances, Job, Mode, Origin, Prompt, Proposed, ReviewQueue,
    ReviewRunner, Reviewer, Seen, Turns,
};
use wellworn_core::library::{Change, Draft, Library, Mark, Scope, Source, Support, Surroundings};
use wellworn_core::project::{Checkout, Project, Projects, Roots};
use wellworn_core::recall::{Audience, Conversation, Message, Recall, SearchIndex, Stack, published_layers};
use wellworn_core::settings::Settings;
use wellworn_core::skill::{SkillFile, Traits};
use wellworn_core::store::{Accounts, Store};

use crate::corpus::{CorpusSkill, EvalCase, Standing};
use crate::script;

const ACCOUNT: &str = "eval";
const MESSAGE_BYTES: usize = 10_000;

pub struct Stage {
    store: Store,
    project: Project,
    data: PathBuf,
    by_topic: bool,
    _folder: tempfile::TempDir,
}

/// What came of a review.
pub struct Reviewed {
    pub answer: Result<Vec<Proposed>, CallError>,
    pub admissions: Vec<Admission>,
    /// The lines that admission wanted a person to see.
    pub marks: Vec<Mark>,
}

/// What a hook would do with one skill for one prompt.
pub struct RecallResult {
    /// The skill is sent, or a pointer to it.
    pub is_sent: bool,
    pub why: String,
}

impl Stage {
    pub fn set(case: &EvalCase) -> Result<Stage> {
        Stage::build(case).with_context(|| format!("cannot set up the case {}", case.name))
    }

    fn build(case: &EvalCase) -> Result<Stage> {
        let folder = tempfile::Builder::new().prefix("wellworn-eval").tempdir()?;
        let root = folder.path().join(&case.project);
        let data = folder.path().join("data");
        // Its own repository, in case the scratch folder lies inside another.
        files::replace(&root.join(".git/HEAD"), b"ref: refs/heads/main\n")?;
        for (name, text) in &case.files {
            files::replace(&root.join(name), text.as_bytes())?;
        }
        let store = Store::open_file(&folder.path().join("wellworn.db"))?;
        Accounts::of(&store).ensure(ACCOUNT)?;
        let checkout = Checkout::of(&root, folder.path())?;
        let project = Projects { store: &store, account: ACCOUNT }.open(&checkout, Roots { data: &data })?;
        let stage = Stage { store, project, data, by_topic: case.by_topic, _folder: folder };
        for skill in &case.skills {
            stage.add_skill(skill)?;
        }
        stage.record_sessions(case)?;
        Ok(stage)
    }

    fn library(&self) -> Library<'_> {
        let checkout = Some(self.project.root.clone());
        let surroundings = Surroundings::Machine { data: &self.data, checkout, external_folders: Vec::new() };
        Library::new(&self.store, ACCOUNT, self.project.clone(), surroundings)
    }

    fn add_skill(&self, skill: &CorpusSkill) -> Result<()> {
        let CorpusSkill { name, description, triggers, body, standing } = skill.clone();
        let traits = Traits { triggers, ..Traits::default() };
        let text = SkillFile { name, description, traits, body }.render();
        let library = self.library();
        let draft = Draft::new(Change::Create, text, Clean::default(), Support::default(), Source::Reviewer);
        let propose = || library.proposals().open(&skill.name, &draft);
        match standing {
            Standing::Curated => {
                library.create(&skill.name, Scope::Project, draft.text.as_bytes())?;
            }
            Standing::Learned => {
                library.approve(&propose()?)?;
            }
            Standing::Rejected => {
                library.proposals().reject(&propose()?)?;
            }
            Standing::Pending => {
                propose()?;
            }
        }
        Ok(())
    }

    fn record_sessions(&self, case: &EvalCase) -> Result<()> {
        let root = format!("/srv/{}", case.project);
        let library = self.library();
        for (day, text) in case.sessions.iter().enumerate() {
            let session = script::session(text, &root, day)?;
            let evidence = Evidence::of(&session, &root);
            Transcripts(library.partition()).record(
                &session.id,
                &ReadingRecord::default(),
                Some(&evidence),
            )?;
            let turns = Turns::of(&session, &root, Some(&self.project.root), self.store.now());
            ReviewQueue(library.partition()).enqueue(&turns)?;
        }
        Ok(())
    }

    fn batch(&self, library: &Library) -> Result<Batch> {
        if self.by_topic {
            let history = Histories::default().whole(library)?;
            let mut batch = Batch::of_topics(Origin::default());
            batch.history =
                Some(history.best("", &Seen::default(), CHARS_PER_HISTORY, library.checkout(), false));
            return Ok(batch);
        }
        let mut batches = ReviewQueue(library.partition()).batches(&Settings::default())?;
        ensure!(batches.len() == 1, "a case must make one packet, not {}", batches.len());
        Ok(batches.remove(0))
    }

    pub fn prompt(&self) -> Result<Prompt> {
        let library = self.library();
        let packet = ReviewRunner::new(&library, self, Mode::Typed).packet(&self.batch(&library)?)?;
        Ok(Job::new(packet).prompt().clone())
    }

    /// Runs the review, and then approves what waits, as a user who agreed with it would.
    pub fn review(&self, reviewer: &dyn Reviewer) -> Result<Reviewed> {
        let library = self.library();
        let runner = ReviewRunner::new(&library, self, Mode::Typed);
        let report =
            runner.run(&self.batch(&library)?, reviewer)?.context("another review holds the case")?;
        let answer = report.answer.context("a case must need a call")?;
        let mut marks = Vec::new();
        for waiting in report.changes.iter().filter(|change| change.verdict == Verdict::Waiting) {
            marks.extend(library.proposals().pending_named(&waiting.name)?.draft.marks);
            library.approve(&waiting.name)?;
        }
        Ok(Reviewed { answer, admissions: report.changes, marks })
    }

    pub fn recall(&self, skill: &str, prompt: &str) -> RecallResult {
        let now = self.store.now();
        let index = SearchIndex::new(published_layers(&self.data, Some(&self.project.id), now));
        let audience = Audience::new(None, "linux", Stack::default);
        let settings = Settings::default();
        let recall = Recall {
            index: &index,
            audience: &audience,
            settings: &settings,
            open: &|card| index.open(card),
            now,
        };
        let sent =
            recall.for_prompt(prompt, None, &mut Conversation::default(), &mut Message::new(MESSAGE_BYTES));
        let is_sent = sent.triggered.iter().chain(&sent.suggested).any(|name| name == skill);
        let why = match sent.explanation.into_iter().find(|explained| explained.name == skill) {
            Some(explained) => explained.why,
            None => "nothing in it matches".to_owned(),
        };
        RecallResult { is_sent, why }
    }
}

impl Circumstances for Stage {
    fn how_to_retry(&self) -> &'static str {
        "run the case again"
    }

    fn current_settings(&self) -> wellworn_core::Result<Settings> {
        Ok(Settings::default())
    }

    fn current_library(&self) -> wellworn_core::Result<Library<'_>> {
        Ok(self.library())
    }
}
