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
    loop {
        let outcome = match ratatui::run(|terminal| browse(terminal, &mut browser))? {
            Next::Edit(name) => edit(app, &workspace, &name),
            Next::EditProposal(name) => edit_proposal(app, &workspace, &name),
            Next::Quit | Next::Stay => return Ok(()),
        };
        browser.report(outcome)?;
    }
}

/// Runs until the user quits, or wants their editor.
fn browse(terminal: &mut ratatui::DefaultTerminal, browser: &mut Browser) -> Result<Next> {
    loop {
        terminal.draw(|frame| view::draw(frame, browser))?;
        let Event::Key(key) = event::read()? else { continue };
        match (key.kind != KeyEventKind::Release).then(|| browser.press(key)).transpose()? {
            Some(Next::Stay) | None => {}
            Some(next) => return Ok(next),
        }
    }
}

fn edit_proposal(app: &App, workspace: &Workspace, name: &str) -> Result<String> {
    let card = wellworn_core::service::proposals::pending_named(workspace, name)?;
    let saved = editor::rewrite_proposal(app, workspace, &card, None)?;
    Ok(if saved.is_some() { format!("Saved {}. It still waits.", card.name) } else { "No change.".into() })
}

fn edit(app: &App, workspace: &Workspace, name: &str) -> Result<String> {
    let (skill, before) = skills::open_own(workspace, name, None)?;
    let saved =
        editor::write(app, name, None, &before.content.file, |file| skills::edit(workspace, &skill, file))?;
    Ok(if saved.is_some() { format!("Saved {name}.") } else { "No change.".into() })
}
