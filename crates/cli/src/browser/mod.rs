//! The terminal browser.

mod state;
#[cfg(test)]
mod tests;
mod view;

use anyhow::Result;
use ratatui::crossterm::event::{self, Event, KeyEventKind};
use wellworn_core::library::Library;

use crate::app::App;
use crate::editor;
use state::{Browser, Next};

pub fn run(app: &App) -> Result<()> {
    let library = app.library()?;
    let mut browser = Browser::new(&library, app.env.get("NO_COLOR").is_none())?;
    // `init` also installs a panic hook that restores the terminal.
    while let Some(name) = ratatui::run(|terminal| browse(terminal, &mut browser))? {
        let outcome = edit(app, &library, &name);
        browser.report(outcome)?;
    }
    Ok(())
}

/// Runs until the user quits, or wants to edit the skill that it returns.
fn browse(terminal: &mut ratatui::DefaultTerminal, browser: &mut Browser) -> Result<Option<String>> {
    loop {
        terminal.draw(|frame| view::draw(frame, browser))?;
        let Event::Key(key) = event::read()? else { continue };
        match (key.kind != KeyEventKind::Release).then(|| browser.press(key)).transpose()? {
            Some(Next::Quit) => return Ok(None),
            Some(Next::Edit(name)) => return Ok(Some(name)),
            Some(Next::Stay) | None => {}
        }
    }
}

fn edit(app: &App, library: &Library, name: &str) -> Result<String> {
    let skill = library.own(name)?;
    let saved =
        editor::write(app, name, None, &library.content(&skill)?.file, |file| library.edit(&skill, file))?;
    Ok(if saved.is_some() { format!("Saved {name}.") } else { "No change.".into() })
}
