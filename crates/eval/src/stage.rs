//! A case as a scratch project with its own store, so that production code can review it.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use wellworn_core::evidence::Evidence;
use wellworn_core::files;
use wellworn_core::guard::Clean;
use wellworn_core::learn::admit::{Admission, Verdict};
use wellworn_core::learn::review::{
    Batch, CallError, Job, Mode, Prompt, Proposed, Reviewer, Reviews, Turns, consult,
};
use wellworn_core::learn::{Ledger, Reading};
use wellworn_core::library::{Change, Draft, Library, Mark, Scope, Source, Support};
use wellworn_core::project::{Checkout, Project, Projects};
use wellworn_core::recall::{Audience, Conversation, Message, Recall, Shelves, Stack, published_layers};
use wellworn_core::settings::Settings;
use wellworn_core::skill::{SkillFile, Traits};
use wellworn_core::store::Store;

use crate::corpus::{Case, Skill, Standing};
use crate::script;

const ACCOUNT: &str = "eval";
const MESSAGE_BYTES: usize = 10_000;

pub struct Stage {
    store: Store,
    project: Project,
    data: PathBuf,
    _folder: tempfile::TempDir,
}

/// What came of a review.
pub struct Reviewed {
    pub answer: Result<Vec<Proposed>, CallError>,
    pub admissions: Vec<Admission>,
    /// The lines that admission wanted a person to see.
    pub marks: Vec<Mark>,
}

impl Stage {
    pub fn set(case: &Case) -> Result<Stage> {
        Stage::build(case).with_context(|| format!("cannot set up the case {}", case.name))
    }

    fn build(case: &Case) -> Result<Stage> {
        let folder = tempfile::Builder::new().prefix("wellworn-eval").tempdir()?;
        let (root, data) = (folder.path().join(&case.project), folder.path().join("data"));
        // Its own repository, in case the scratch folder lies inside another.
        files::replace(&root.join(".git/HEAD"), b"ref: refs/heads/main\n")?;
        for (name, text) in &case.files {
            files::replace(&root.join(name), text.as_bytes())?;
        }
        let store = Store::open_file(&folder.path().join("wellworn.db"))?;
        store.ensure_account(ACCOUNT)?;
        let project = Projects { store: &store, account: ACCOUNT }.open(&Checkout::of(&root)?)?;
        let stage = Stage { store, project, data, _folder: folder };
        case.skills.iter().try_for_each(|skill| stage.shelve(skill))?;
        stage.record(case)?;
        Ok(stage)
    }

    fn library(&self) -> Library<'_> {
        Library::new(&self.store, ACCOUNT, self.project.clone(), Some(&self.data))
            .in_checkout(self.project.root.clone(), Vec::new())
    }

    fn shelve(&self, skill: &Skill) -> Result<()> {
        let Skill { name, description, triggers, body, standing } = skill.clone();
        let traits = Traits { triggers, ..Traits::default() };
        let text = SkillFile { name, description, traits, body }.render();
        let (library, name) = (self.library(), &skill.name);
        let draft = Draft::new(Change::Create, text, Clean::default(), Support::default(), Source::Reviewer);
        let propose = || library.propose(name, &draft);
        Ok(match standing {
            Standing::Curated => library.create(name, Scope::Project, draft.text.as_bytes()).map(drop),
            Standing::Learned => library.approve(&propose()?).map(drop),
            Standing::Rejected => library.reject(&propose()?).map(drop),
            Standing::Pending => propose().map(drop),
        }?)
    }

    fn record(&self, case: &Case) -> Result<()> {
        let root = format!("/srv/{}", case.project);
        let reading = |(day, text): (usize, &String)| {
            let session = script::session(text, &root, day)?;
            Ok(Reading {
                project: self.project.id.clone(),
                marker: session.id.clone(),
                stamp: String::new(),
                evidence: Some(Evidence::of(&session, &root)),
                turns: Some(Turns::of(&session, &root, Some(&self.project.root), "")),
            })
        };
        let readings = case.sessions.iter().enumerate().map(reading).collect::<Result<Vec<_>>>()?;
        Ok(Ledger { store: &self.store, account: ACCOUNT }.record(&readings)?)
    }

    fn with_batch<T>(&self, work: impl FnOnce(&Reviews, &Batch) -> Result<T>) -> Result<T> {
        let (library, settings) = (self.library(), || Ok(Settings::default()));
        let reviews = Reviews::new(&library, &settings, Mode::Typed);
        match &reviews.batches()?[..] {
            [batch] => work(&reviews, batch),
            batches => bail!("a case must make one packet, not {}", batches.len()),
        }
    }

    pub fn prompt(&self) -> Result<Prompt> {
        self.with_batch(|reviews, batch| Ok(Job::new(reviews.packet(batch)?).prompt().clone()))
    }

    /// Runs the review, and then approves what waits, as a user who agreed with it would.
    pub fn review(&self, reviewer: &dyn Reviewer) -> Result<Reviewed> {
        self.with_batch(|reviews, batch| {
            let deadline = Duration::from_secs(reviews.settings()?.deadline_seconds);
            // Long enough for a call and its repair, so that it needs no renewing.
            let lease = 3 * deadline.as_millis() as i64;
            let started = reviews.start(batch, &reviewer.profile(), lease)?;
            let (job, receipt) = started.ok().context("a case must need a call")?;
            let consultation = consult(&job, reviewer, deadline);
            let answer = consultation.answer.clone();
            let admissions = reviews.finish(&job, receipt, consultation)?.changes;
            let mut marks = Vec::new();
            for waiting in admissions.iter().filter(|it| it.verdict == Verdict::Waiting) {
                marks.extend(reviews.library.pending_named(&waiting.name)?.draft.marks);
                reviews.library.approve(&waiting.name)?;
            }
            Ok(Reviewed { answer, admissions, marks })
        })
    }

    /// Whether a hook would send the skill, or a pointer to it, for this prompt; and why.
    pub fn recall(&self, skill: &str, prompt: &str) -> (bool, String) {
        let shelves = Shelves::new(published_layers(&self.data, Some(&self.project.id)));
        let (audience, settings) = (Audience::new(None, "linux", Stack::default), Settings::default());
        let recall = Recall {
            shelves: &shelves,
            audience: &audience,
            settings: &settings,
            open: &|card| shelves.open(card),
        };
        let sent =
            recall.for_prompt(prompt, None, &mut Conversation::default(), &mut Message::new(MESSAGE_BYTES));
        let is_sent = sent.triggered.iter().chain(&sent.suggested).any(|name| name == skill);
        let explained = sent.explanation.into_iter().find(|it| it.name == skill);
        (is_sent, explained.map_or("nothing in it matches".into(), |it| it.why))
    }
}
