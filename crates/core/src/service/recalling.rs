//! A project's skills on this machine, as one host sees them.

use super::{Installation, Workspace, outcomes, skills};
use crate::library::State;
use crate::project::Checkout;
use crate::recall::{Audience, Layer, Recall, SearchIndex, Stack, layers_in_checkout, wrap};
use crate::search::Card;
use crate::settings::Settings;
use crate::time::Millis;
use crate::upkeep::Testimony;
use crate::{Error, Result};

pub struct Recalling<'a> {
    index: SearchIndex,
    checkout: &'a Checkout,
    settings: Settings,
    host: Option<&'a str>,
    now: Millis,
}

impl<'a> Recalling<'a> {
    /// For a hook: from the published files alone, without the database. With no `project`, the shared skills.
    pub fn quick(
        installation: &Installation,
        checkout: &'a Checkout,
        project: Option<&str>,
        settings: Settings,
        host: &'a str,
    ) -> Recalling<'a> {
        let now = installation.clock.now();
        let mut layers = layers_in_checkout(&installation.data, project, &checkout.worktree, now);
        layers.extend(Layer::of_agent_folders(&installation.data));
        let index = SearchIndex::new(layers);
        Recalling { index, checkout, settings, host: Some(host), now }
    }

    /// For a command, which can afford to take in edits and other tools' skills first.
    pub fn thorough(workspace: &'a Workspace, host: Option<&'a str>) -> Result<Recalling<'a>> {
        let library = &workspace.library;
        let now = workspace.now();
        let data = &workspace.machine()?.installation.data;
        let checkout =
            workspace.checkout().ok_or_else(|| Error::Invalid("the project has no folder here".into()))?;
        let mut layers = layers_in_checkout(data, Some(&library.project.id), &checkout.worktree, now);
        if layers.iter().any(|layer| layer.is_stale) {
            library.sync_from_disk()?;
            library.indexer().merge_due()?;
            layers = layers_in_checkout(data, Some(&library.project.id), &checkout.worktree, now);
        }
        layers.push(Layer::of(library.external_segment()));
        Ok(Recalling {
            index: SearchIndex::new(layers),
            checkout,
            settings: workspace.settings()?,
            host,
            now,
        })
    }

    /// Whether the files have changed since the library last looked.
    pub fn is_stale(&self) -> bool {
        self.index.is_stale()
    }

    pub fn with<T>(&self, work: impl FnOnce(&Recall) -> T) -> T {
        let audience = audience(self.host, self.checkout, &self.settings);
        let open = |card: &Card| self.index.open(card);
        work(&Recall {
            index: &self.index,
            audience: &audience,
            settings: &self.settings,
            open: &open,
            now: self.now,
        })
    }
}

/// A host on this machine, at work in `checkout`.
pub(super) fn audience<'a>(
    host: Option<&'a str>,
    checkout: &'a Checkout,
    settings: &'a Settings,
) -> Audience<'a> {
    let stack = || match &*settings.engine {
        "" => Stack::detect(&checkout.folder, &checkout.worktree),
        named => Stack::named(named),
    };
    Audience { checkout: Some(&checkout.worktree), ..Audience::new(host, std::env::consts::OS, stack) }
}

/// A skill's body in its wrapper, for an agent that asks for it over MCP. With no `host`, no transcript will
/// tell of this use, so it is recorded here.
pub fn load(workspace: &Workspace, name: &str, host: Option<&str>, connection: &str) -> Result<String> {
    let open = skills::open(workspace, name)?;
    if open.entry.state == State::Archived {
        return Err(Error::Invalid(format!("{name} is archived")));
    }
    let file =
        open.content.parse().map_err(|problem| Error::Invalid(format!("{name} does not load: {problem}")))?;
    let with_warnings = |recall: &Recall| {
        let card = recall.index.named(name)?;
        Some(recall.audience.with_warnings(&card, &file.body))
    };
    let body = Recalling::thorough(workspace, host)?.with(with_warnings).unwrap_or(file.body);
    if host.is_none() && open.stored.is_some() {
        outcomes::record(
            workspace,
            name,
            Testimony::Agent { connection, succeeded: None, has_transcript: false },
        )?;
    }
    Ok(wrap(name, open.entry.path.as_deref(), &body))
}
