use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::KeyCode;
use ratatui::style::Color;
use wellworn_core::guard;
use wellworn_core::instance::Instance;
use wellworn_core::library::{Change, Draft, Library, Owner, Scope, Source, State, Support, Surroundings};
use wellworn_core::service::Workspace;
use wellworn_core::settings::Settings;
use wellworn_core::store::Store;

use super::state::Browser;
use super::view;

fn text(name: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: Use for {name}.\n---\n{body}\n")
}

fn with_library(test: impl FnOnce(&Workspace, &Library)) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open_file(&folder.path().join("db")).unwrap();
    let instance = Instance::prepare(&store).unwrap();
    let account = instance.members().add("ana", false).unwrap();
    let project = instance.project(&account, "shop", true).unwrap();
    let workspace = Workspace::on_server(instance, &account, project.clone(), &Settings::default()).unwrap();
    let library = Library::new(&store, &account.id, project, Surroundings::bare_server());
    let notes = library.create("notes", Scope::Personal, text("notes", "Old.").as_bytes()).unwrap();
    library
        .edit(&notes, text("notes", "# Notes\n\n1. Be **brief**.\x1b[2J\x07 &#27;[0m").as_bytes())
        .unwrap();
    let support = Support {
        sessions: 2,
        hosts: vec!["pi".into()],
        commands: vec![guard::clean("make ship")],
        ..Support::default()
    };
    for name in ["seed", "ship"] {
        let text = text(name, &format!("1. Run `make {name}`."));
        let reason = guard::clean("It recurs.");
        let draft = Draft::new(Change::Create, text, reason, support.clone(), Source::Miner);
        library.proposals().open(name, &draft).unwrap();
    }
    test(&workspace, &library);
}

fn screen(browser: &mut Browser, keys: &str) -> TestBackend {
    for key in keys.chars() {
        let code = [('\t', KeyCode::Tab), ('\n', KeyCode::Enter)]
            .into_iter()
            .find(|(typed, _)| *typed == key)
            .map_or(KeyCode::Char(key), |(_, code)| code);
        browser.press(code.into()).unwrap();
    }
    let mut terminal = Terminal::new(TestBackend::new(80, 24)).unwrap();
    terminal.draw(|frame| view::draw(frame, browser)).unwrap();
    terminal.backend().clone()
}

#[test]
fn screens() {
    with_library(|workspace, _| {
        let mut browser = Browser::new(workspace, true).unwrap();
        insta::assert_snapshot!("pending", screen(&mut browser, "j"));
        insta::assert_snapshot!("evidence", screen(&mut browser, "\t"));
        insta::assert_snapshot!("search", screen(&mut browser, "\t\t/not"));
        insta::assert_snapshot!("undo", screen(&mut browser, "\nu"));
    });
}

#[test]
fn keys_approve_reject_promote_delete_and_undo() {
    with_library(|workspace, library| {
        let mut browser = Browser::new(workspace, true).unwrap();
        let mut after = |keys: &str| {
            screen(&mut browser, keys);
            let seed = library.get("seed").unwrap();
            (seed.owner, seed.shelf.scope, seed.state)
        };
        assert_eq!(after("ar"), (Owner::Agent, Scope::Project, State::Active));
        assert!(
            library.proposals().pending().unwrap().is_empty()
                && library.skills().find("ship").unwrap().is_none()
        );
        assert_eq!(after("hdn"), (Owner::Agent, Scope::Project, State::Active));
        assert_eq!(after("pa"), (Owner::User, Scope::Personal, State::Active));
        assert_eq!(after("dy"), (Owner::User, Scope::Personal, State::Archived));
        assert_eq!(after("huy"), (Owner::User, Scope::Personal, State::Active));
    });
}

#[test]
fn the_selection_follows_an_edited_skill_into_the_curated_list() {
    with_library(|workspace, library| {
        let mut browser = Browser::new(workspace, true).unwrap();
        screen(&mut browser, "aah");
        library.edit(&library.get("seed").unwrap(), text("seed", "Mine.").as_bytes()).unwrap();
        browser.report(Ok("Saved seed.".into())).unwrap();
        screen(&mut browser, "dy");
        let state = |name| library.get(name).unwrap().state;
        assert_eq!(
            [state("seed"), state("ship"), state("notes")],
            [State::Archived, State::Active, State::Active]
        );
    });
}

#[test]
fn no_colour_and_no_control_characters() {
    with_library(|workspace, _| {
        let mut browser = Browser::new(workspace, false).unwrap();
        for keys in ["hh", "\t\t"] {
            let screen = screen(&mut browser, keys);
            assert!(screen.to_string().contains("brief"));
            assert!(screen.buffer().content.iter().all(|cell| cell.fg == Color::Reset
                && cell.bg == Color::Reset
                && !cell.symbol().contains(char::is_control)));
        }
    });
}
