//! The store and the write path, on SQLite or on the test server's PostgreSQL.

use std::fs;

use wellworn_core::library::{
    Change, Draft, Library, Owner, ProposalStatus, RevisionAction, Skill, Source, State, Support,
    Surroundings, bundled,
};
use wellworn_core::project::Project;
use wellworn_core::store::{Accounts, LogKind, Store};
use wellworn_core::{Error, guard};
use wellworn_testkit::Home;

fn open(home: &Home) -> wellworn_core::Result<Store> {
    fs::create_dir_all(home.path("data")).unwrap();
    let store = home
        .database_url
        .as_deref()
        .map_or_else(|| Store::open_file(&home.path("data/wellworn.db")), Store::open_url)?;
    ["ana", "ben"].iter().try_for_each(|account| Accounts::of(&store).ensure(account))?;
    Ok(store)
}

fn project() -> Project {
    Project { id: "shop".into(), name: "shop".into(), root: "/srv/shop".into() }
}

fn with_library(test: impl FnOnce(&Library, &Home)) {
    let home = Home::new("");
    let store = open(&home).unwrap();
    let data = home.path("data");
    test(&Library::new(&store, "ana", project(), Surroundings::data_folder(&data)), &home);
}

fn text(body: &str) -> String {
    format!("---\nname: ship\ndescription: Ships.\n---\n{body}\n")
}

fn draft(change: Change, body: &str, target: Option<&Skill>) -> Draft {
    let target = target.map(|skill| skill.version.clone());
    Draft { target, ..Draft::new(change, text(body), guard::clean("why"), Support::default(), Source::Miner) }
}

fn learn(library: &Library, change: Change, body: &str) -> Skill {
    library
        .proposals()
        .open("ship", &draft(change, body, library.skills().find("ship").unwrap().as_ref()))
        .unwrap();
    library.approve("ship").unwrap()
}

#[test]
fn every_change_leaves_a_revision_and_its_file() {
    with_library(|library, _| {
        let path = library.path(&learn(library, Change::Create, "one")).unwrap();
        learn(library, Change::Patch, "two");
        assert_eq!(fs::read_to_string(&path).unwrap(), text("two"));
        let archived = learn(library, Change::Archive, "two");
        assert!(!path.exists() && library.path(&archived).unwrap().exists());
        let history: Vec<_> = library
            .skills()
            .history(&archived)
            .unwrap()
            .into_iter()
            .map(|revision| (revision.generation, revision.action, revision.owner, revision.state))
            .collect();
        let learned = |generation, action, state| (generation, action, Owner::Agent, state);
        assert_eq!(
            history,
            [
                learned(1, RevisionAction::Create, State::Active),
                learned(2, RevisionAction::Patch, State::Active),
                learned(3, RevisionAction::Archive, State::Archived)
            ]
        );
    });
}

#[test]
fn a_hand_edit_becomes_a_revision_and_makes_a_waiting_patch_stale() {
    with_library(|library, _| {
        let skill = learn(library, Change::Create, "one");
        library.proposals().open("ship", &draft(Change::Patch, "two", Some(&skill))).unwrap();
        fs::write(library.path(&skill).unwrap(), text("mine")).unwrap();
        assert!(matches!(library.approve("ship"), Err(Error::Conflict(_))));
        let skill = library.get("ship").unwrap();
        assert_eq!(
            (skill.owner, library.skills().content(&skill).unwrap().text().into_owned()),
            (Owner::User, text("mine"))
        );
        assert_eq!(library.proposals().all().unwrap()[1].status, ProposalStatus::Stale);
    });
}

#[test]
fn publishing_is_finished_after_a_crash() {
    with_library(|library, home| {
        let path = library.path(&learn(library, Change::Create, "one")).unwrap();
        learn(library, Change::Patch, "two");
        for left_on_disk in ["one", "two"] {
            fs::write(&path, text(left_on_disk)).unwrap();
            home.sql("UPDATE skills SET published_generation = 1");
            library.sync_from_disk().unwrap();
            let skill = library.get("ship").unwrap();
            assert_eq!(
                (skill.version.generation, skill.owner, fs::read_to_string(&path).unwrap()),
                (2, Owner::Agent, text("two"))
            );
        }
        fs::remove_dir_all(home.path("data/projects")).unwrap();
        library.sync_from_disk().unwrap();
        assert_eq!((library.get("ship").unwrap().state, path.exists()), (State::Active, true));
    });
}

#[test]
fn a_malformed_proposal_is_quarantined_and_blocks_nothing() {
    with_library(|library, home| {
        library.proposals().open("ship", &draft(Change::Create, "one", None)).unwrap();
        assert!(library.proposals().open("ship", &draft(Change::Create, "two", None)).is_err());
        home.sql("UPDATE proposals SET content = '{'");
        assert!(library.proposals().pending().unwrap().is_empty());
        library.proposals().quarantine_unreadable().unwrap();
        assert_eq!(library.log().entries().unwrap()[0].kind, LogKind::Quarantined);
        learn(library, Change::Create, "two");
    });
}

#[test]
fn accounts_see_only_their_own() {
    let home = Home::new("");
    let store = open(&home).unwrap();
    let [ana, ben] =
        ["ana", "ben"].map(|account| Library::new(&store, account, project(), Surroundings::bare_server()));
    learn(&ana, Change::Create, "one");
    ana.proposals().open("next", &draft(Change::Create, "two", None)).unwrap();
    assert!(ben.skills().visible().unwrap().is_empty() && ben.proposals().pending().unwrap().is_empty());
    assert!(matches!(ben.approve("next"), Err(Error::NoSuchProposal(_))));
}

#[test]
fn racing_first_runs_migrate_once_and_approve_once() {
    let home = Home::new("");
    let attempt = || {
        let store = open(&home).unwrap();
        let library = Library::new(&store, "ana", project(), Surroundings::bare_server());
        let proposed = library.proposals().open("ship", &draft(Change::Create, "one", None));
        assert!(matches!(proposed, Ok(_) | Err(Error::Invalid(_))), "{proposed:?}");
        library.approve("ship").is_ok()
    };
    let approved = std::thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(attempt)).map(|thread| thread.join().unwrap())
    });
    assert_eq!(approved.iter().filter(|is_approved| **is_approved).count(), 1);
}

#[test]
fn a_newer_format_is_refused() {
    let home = Home::new("");
    open(&home).unwrap();
    home.sql("INSERT INTO migrations VALUES (999, 0)");
    assert!(matches!(open(&home), Err(Error::NewerFormat { found: 999, .. })));
}

#[test]
fn a_bundled_skill_is_replaced_only_when_its_version_rises() {
    with_library(|library, _| {
        let install =
            |version, body| bundled::install_pack(library, &[("ship", version, &text(body))]).unwrap();
        let body = || {
            library.sync_from_disk().unwrap();
            library.open("ship").unwrap().content.parse().unwrap().body
        };
        install(1, "one");
        fs::write(library.path(&library.get("ship").unwrap()).unwrap(), text("mine")).unwrap();
        assert_eq!((install(1, "one").len(), body()), (0, "mine\n".into()));
        assert!(install(2, "two")[0].contains("replaced your edit"));
        assert_eq!(
            library.skills().history(&library.get("ship").unwrap()).unwrap()[1].content.text(),
            text("mine")
        );
        assert_eq!((install(3, "three").len(), install(2, "two").len(), body()), (0, 0, "three\n".into()));
        library.delete(&library.get("ship").unwrap()).unwrap();
        install(4, "four");
        assert_eq!(library.get("ship").unwrap().state, State::Archived);
    });
}
