//! The terminal browser.

mod state;
#[cfg(test)]
mod tests;
mod view;

use anyhow::Result;
use ratatui::crossterm::event::{self, Event, KeyEventKind};
use wellworn_core::service::{Workspace, skills};

use crate::app::App;
use crate::editor;
use state::{Browser, Next};

pub fn run(app: &App) -> Result<()> {
    let workspace = app.workspace()?;
    let mut browser = Browser::new(&workspace, app.env.get("NO_COLOR").is_none())?;
    // `init` also installs a panic hook that restores the terminal.
    while let Some(name) = ratatui::run(|terminal| browse(terminal, &mut browser))? {
        let outcome = edit(app, &workspace, &name);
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

fn edit(app: &App, workspace: &Workspace, name: &str) -> Result<String> {
    let (skill, before) = skills::open_own(workspace, name, None)?;
    let saved =
        editor::write(app, name, None, &before.content.file, |file| skills::edit(workspace, &skill, file))?;
    Ok(if saved.is_some() { format!("Saved {name}.") } else { "No change.".into() })
}
