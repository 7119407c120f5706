//! What `recall`, hooks and the MCP tools share: a project's skills, as one host sees them.

use wellworn_core::project::Checkout;
use wellworn_core::recall::{Audience, Card, Recall, Shelves, Stack, published_layers};
use wellworn_core::settings::Settings;

use crate::app::App;

pub struct Recalling<'a> {
    pub shelves: Shelves,
    pub checkout: &'a Checkout,
    pub settings: Settings,
    pub host: Option<&'a str>,
}

impl<'a> Recalling<'a> {
    /// For a command, which can afford to take in edits and other tools' skills first.
    pub fn thorough(app: &'a App, host: Option<&'a str>) -> anyhow::Result<Recalling<'a>> {
        let library = app.library()?;
        let mut layers = published_layers(&app.data, Some(&library.project.id));
        if layers.iter().any(|layer| layer.is_stale) {
            library.tidy()?;
            layers = published_layers(&app.data, Some(&library.project.id));
        }
        layers.push(library.external_layer());
        Ok(Recalling {
            shelves: Shelves::new(layers),
            checkout: app.checkout()?,
            settings: app.settings()?,
            host,
        })
    }

    pub fn with<T>(&self, work: impl FnOnce(&Recall) -> T) -> T {
        let stack = || match &*self.settings.engine {
            "" => Stack::detect(&self.checkout.folder, &self.checkout.worktree),
            named => Stack::named(named),
        };
        let mut audience = Audience::new(self.host, std::env::consts::OS, stack);
        audience.checkout = Some(&self.checkout.worktree);
        let open = |card: &Card| self.shelves.open(card);
        work(&Recall { shelves: &self.shelves, audience: &audience, settings: &self.settings, open: &open })
    }
}
