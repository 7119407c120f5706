//! `sync` between scratch homes, through a bare repository beside them.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};
use wellworn_testkit::{Home, Random, RunOutput};

use crate::{LESSON, field, home, home_with_draft, new_skill, skill};

const ORIGIN: &str = "git@example.com:Acme/shop.git";

/// A bare repository, in a scratch folder of its own.
struct Remote(Home);

impl Remote {
    fn new() -> Remote {
        let place = Home::on_sqlite(crate::BINARY);
        place.git("skills.git", &["init", "-q", "--bare"]);
        Remote(place)
    }

    fn url(&self) -> String {
        self.0.arg("skills.git")
    }

    /// A home that has synced once, and whose project has this origin.
    fn machine(&self, origin: &str) -> Home {
        let home = home();
        give_origin(&home, "shop", origin);
        home.ok(&["sync", &self.url(), "--yes"]);
        home
    }

    /// All that it has ever been sent.
    fn everything(&self) -> String {
        let mut git = self.0.program("git");
        RunOutput::from(git.args(["--git-dir", &self.url(), "log", "--all", "-p"]).output().unwrap()).out
    }

    /// Changes the branch as a person would, in a clone at `clone`.
    fn edit(&self, change: impl FnOnce(&Home)) {
        self.0.git(".", &["clone", "-q", "-b", "wellworn", "skills.git", "clone"]);
        change(&self.0);
        self.0.git("clone", &["add", "-A"]);
        self.0.git("clone", &["commit", "-qm", "By hand"]);
        self.0.git("clone", &["push", "-q"]);
    }
}

fn give_origin(home: &Home, folder: &str, origin: &str) {
    home.repository(folder);
    home.git(folder, &["remote", "add", "origin", origin]);
}

fn new_personal(home: &Home, name: &str, body: &str) {
    home.ok(&["new", name, "--scope", "personal", "--file", &home.write("input.md", skill(name, body))]);
}

fn edit(home: &Home, name: &str, body: &str) {
    home.ok(&["edit", name, "--file", &home.write("input.md", skill(name, body))]);
}

/// Each skill that was not in step, as "NAME RESULT".
fn sync(home: &Home, options: &[&str]) -> Vec<String> {
    let report = home.json(&[&["sync"], options].concat());
    let line = |skill: &Value| format!("{} {}", skill["name"], skill["result"]).replace('"', "");
    report["skills"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn skills_travel_with_their_owner_and_deletions_and_nothing_else_does() {
    let remote = Remote::new();
    let laptop = home_with_draft();
    give_origin(&laptop, "shop", ORIGIN);
    laptop.ok(&["approve-all"]);
    new_personal(&laptop, "tidy", "Tidy up.");
    laptop.write("data/personal/skills/tidy/bin/run", [0, 159, 146]);
    new_personal(&laptop, "regret", "Never meant to keep this.");
    laptop.ok(&["delete", "regret", "--yes"]);

    let asked = laptop.run(&["sync", &remote.url()]);
    assert!(
        asked.code == Some(2) && asked.out.contains(LESSON) && asked.out.contains("tidy"),
        "{}",
        asked.out
    );
    assert!(remote.everything().is_empty() && laptop.fails(&["sync"]).contains("name a git remote"));
    laptop.ok(&["sync", &remote.url(), "--yes"]);
    for private in ["Get the tests passing", "regret", "godot", &laptop.arg("")] {
        assert!(!remote.everything().contains(private), "{private}");
    }

    let desktop = remote.machine("https://ana@example.com/acme/shop");
    assert_eq!([field(&desktop, LESSON, "owner"), field(&desktop, "tidy", "scope")], ["agent", "personal"]);
    assert_eq!(fs::read(desktop.path("data/personal/skills/tidy/bin/run")).unwrap(), [0, 159, 146]);
    assert!(desktop.ok(&["read", LESSON, "--json"]).contains("Cannot find module"));
    assert!(sync(&desktop, &[]).is_empty() && sync(&laptop, &[]).is_empty());

    desktop.ok(&["delete", "tidy", "--yes"]);
    desktop.ok(&["promote", LESSON, "--scope", "personal"]);
    sync(&desktop, &[]);
    sync(&laptop, &[]);
    assert_eq!([field(&laptop, "tidy", "state"), field(&laptop, LESSON, "scope")], ["archived", "personal"]);
    laptop.ok(&["undo", "tidy", "--yes"]);
    assert_eq!([sync(&laptop, &[]), sync(&desktop, &[])], [["tidy sent"], ["tidy received"]]);
    assert_eq!(field(&desktop, "tidy", "state"), "active");
}

#[test]
fn when_both_sides_changed_a_skill_both_texts_are_kept_and_the_user_chooses() {
    let remote = Remote::new();
    let [laptop, desktop] = [remote.machine(ORIGIN), remote.machine(ORIGIN)];
    new_skill(&laptop, "ship", &skill("ship", "Base."));
    sync(&laptop, &[]);
    sync(&desktop, &[]);
    for (choice, winner) in [("--keep-mine", "Desktop"), ("--keep-theirs", "Laptop")] {
        edit(&laptop, "ship", &format!("Laptop {choice}"));
        edit(&desktop, "ship", &format!("Desktop {choice}"));
        sync(&laptop, &[]);
        assert_eq!(sync(&desktop, &[]), ["ship conflict"]);
        let history = desktop.ok(&["history", "ship", "--json"]);
        assert!(history.contains(&format!("Laptop {choice}")));
        assert_eq!(field(&desktop, "ship", "body"), format!("Desktop {choice}\n"));
        assert!(desktop.ok(&["sync"]).contains(&format!("+Laptop {choice}")));
        assert_eq!(desktop.ok(&["history", "ship", "--json"]), history);

        assert_eq!(sync(&desktop, &[choice, "ship"]), ["ship merged"]);
        sync(&laptop, &[]);
        for home in [&laptop, &desktop] {
            assert_eq!(field(home, "ship", "body"), format!("{winner} {choice}\n"));
        }
    }
}

#[test]
fn a_secret_and_an_excluded_project_stay_behind() {
    let remote = Remote::new();
    let home = remote.machine(ORIGIN);
    home.ok(&["config", "set", "exclude", "[\"shop\"]"]);
    new_skill(&home, "client", &skill("client", "Their way."));
    new_personal(&home, "leaky", "Run `DB_PASSWORD=hunter2x make`.");
    new_personal(&home, "fine", "Run `make`.");
    let error = home.fails(&["sync"]);
    assert!(error.contains("seems to hold a secret") && error.contains("it is excluded"), "{error}");
    assert_eq!(sync(&home, &[]), ["leaky still-refused"]);
    edit(&home, "leaky", "Run `make` with the password set.");
    assert_eq!(sync(&home, &[]), ["leaky sent"]);
    let sent = remote.everything();
    assert!(sent.contains("fine") && !["hunter2x", "client", "acme"].iter().any(|word| sent.contains(word)));
}

#[test]
fn an_ambiguous_project_waits_until_the_user_says_which_it_is() {
    let remote = Remote::new();
    let laptop = remote.machine(ORIGIN);
    new_skill(&laptop, "ship", &skill("ship", "Tag it."));
    sync(&laptop, &[]);
    let stranger = remote.machine("git@example.com:other/shop.git");
    assert!(!stranger.names(&["list"]).contains(&"ship".into()));

    let aliased = remote.machine("work:acme/shop");
    let left = aliased.json(&["sync"])["left_behind"][0].take();
    assert!(left["why"] == "ambiguous" && !aliased.names(&["list"]).contains(&"ship".into()));
    let folder = left["candidates"][0].as_str().unwrap();
    assert!(aliased.fails(&["sync", "--match", "../up"]).contains(folder));
    assert_eq!(sync(&aliased, &["--match", folder]), ["ship received"]);

    // A second clone may be another client's copy of one template.
    give_origin(&laptop, "copy", ORIGIN);
    assert_eq!(laptop.json(&["sync", "--project", "../copy"])["left_behind"][0]["why"], "ambiguous");
    let file = laptop.write("input.md", skill("seed", "Seed it."));
    laptop.ok(&["new", "seed", "--file", &file, "--project", "../copy"]);
    edit(&laptop, "ship", "Tag it twice.");
    sync(&laptop, &["--project", "../copy", "--match", folder]);
    assert_eq!(field(&laptop, "seed", "body"), "Seed it.\n");
    assert!(laptop.ok(&["read", "ship", "--project", "../copy"]).contains("twice"));
}

#[cfg(unix)]
#[test]
fn being_offline_a_refused_push_and_an_emptied_remote_lose_nothing() {
    let remote = Remote::new();
    let home = remote.machine(ORIGIN);
    new_personal(&home, "tidy", "Tidy up.");
    fs::rename(remote.url(), remote.0.path("away")).unwrap();
    assert!(home.fails(&["sync"]).contains("cannot read"));
    fs::rename(remote.0.path("away"), remote.url()).unwrap();
    let hook = remote.0.write("skills.git/hooks/pre-receive", "#!/bin/sh\necho closed today; exit 1\n");
    wellworn_core::files::set_executable(hook.as_ref(), true).unwrap();
    assert!(home.fails(&["sync"]).contains("closed today"));
    fs::remove_file(hook).unwrap();
    assert_eq!(sync(&home, &[]), ["tidy sent"]);

    remote.0.git("skills.git", &["branch", "-D", "wellworn"]);
    fs::remove_dir_all(home.path("data/sync")).unwrap();
    assert_eq!(sync(&home, &[]), ["tidy sent"]);
}

#[cfg(unix)]
#[test]
fn an_edit_on_the_remote_arrives_and_a_bad_file_there_harms_nothing() {
    let remote = Remote::new();
    let home = remote.machine(ORIGIN);
    for name in ["edited", "broken", "future", "astray"] {
        new_personal(&home, name, "Before.");
    }
    sync(&home, &[]);
    remote.edit(|place| {
        place.write("clone/personal/edited/SKILL.md", skill("edited", "After."));
        place.write("clone/personal/added/SKILL.md", skill("added", "By hand."));
        std::os::unix::fs::symlink(home.path("input.md"), place.path("clone/personal/added/link")).unwrap();
        place.write("clone/personal/broken/SKILL.md", "No frontmatter.");
        place.write("clone/personal/future/.wellworn-sync.json", json!({"format": 99}).to_string());
        place.write("clone/personal/astray/..\\up", "Out.");
    });
    let error = home.fails(&["sync"]);
    for cause in ["does not start with frontmatter", "a newer Wellworn", "cannot have a file named"] {
        assert!(error.contains(cause), "{error}");
    }
    let bodies = ["edited", "added", "broken", "future"].map(|name| field(&home, name, "body"));
    assert_eq!(bodies, ["After.\n", "By hand.\n", "Before.\n", "Before.\n"]);
    assert!(!home.path("data/personal/skills/added/link").exists());
    edit(&home, "edited", "Later still.");
    assert!(sync(&home, &[]).contains(&"edited sent".into()));
}

#[test]
fn the_worker_syncs_only_if_it_is_let_and_survives_being_offline() {
    let remote = Remote::new();
    let home = remote.machine(ORIGIN);
    new_personal(&home, "tidy", "Tidy up.");
    home.ok(&["worker"]);
    assert!(remote.everything().is_empty());
    home.ok(&["config", "set", "sync.auto", "true"]);
    home.ok(&["worker"]);
    assert!(remote.everything().contains("Tidy up."));
    fs::remove_dir_all(remote.url()).unwrap();
    home.ok(&["worker"]);
    assert!(home.read("data/spool/worker/trouble.log").contains("sync: cannot read"));
}

#[test]
fn a_skill_that_follows_the_repository_does_so_on_every_machine() {
    let remote = Remote::new();
    let [laptop, desktop] = [remote.machine(ORIGIN), remote.machine(ORIGIN)];
    new_skill(&laptop, "ship", &skill("ship", "Mine."));
    laptop.ok(&["export", "--repo"]);
    sync(&laptop, &[]);
    sync(&desktop, &[]);
    desktop.write("shop/.agents/skills/ship/SKILL.md", skill("ship", "A teammate's."));
    assert_eq!(field(&desktop, "ship", "body"), "A teammate's.\n");
}

/// Stands in for git, and kills its caller just before or just after the call that `../kill` counts down to.
#[cfg(unix)]
const KILLING_GIT: &str = r#"#!/bin/sh
count=-1; [ ! -f "$HOME/../kill" ] || read count < "$HOME/../kill"
[ "$count" -lt 0 ] || echo $((count - 2)) > "$HOME/../kill"
[ "$count" != 0 ] || { kill -9 $PPID; exit 1; }
REAL_GIT "$@"; status=$?
[ "$count" != 1 ] || kill -9 $PPID
exit $status
"#;

/// The body of each skill in use.
fn library(home: &Home) -> BTreeMap<String, String> {
    let mut bodies = BTreeMap::new();
    for entry in home.json(&["list"]).as_array().unwrap().iter().filter(|entry| entry["scope"] != "bundled") {
        let text = fs::read_to_string(entry["path"].as_str().unwrap()).unwrap();
        bodies.insert(format!("{} {}", entry["scope"], entry["name"]), text);
    }
    bodies
}

#[cfg(unix)]
#[test]
fn three_homes_agree_in_the_end_and_lose_no_text_whatever_is_edited_deleted_or_killed() {
    const SKILLS: [(&str, &str); 3] = [("ship", "project"), ("seed", "project"), ("tidy", "personal")];
    let seeds = std::env::var("WELLWORN_TEST_SEEDS").map_or(3, |seeds| seeds.parse().unwrap());
    let mut kills = 0;
    let mut conflicts = 0;
    for seed in 0..seeds {
        let mut random = Random(seed);
        let remote = Remote::new();
        let homes = [(); 3].map(|()| remote.machine(ORIGIN));
        for home in &homes {
            let git = fs::read_link(home.path("bin/git")).unwrap();
            fs::remove_file(home.path("bin/git")).unwrap();
            let script = KILLING_GIT.replace("REAL_GIT", git.to_str().unwrap());
            wellworn_core::files::set_executable(home.write("bin/git", script).as_ref(), true).unwrap();
        }
        let mut written = Vec::new();
        for step in 0..45 {
            let home = &homes[random.below(3)];
            let (name, scope) = SKILLS[random.below(3)];
            match random.below(10) {
                0..=3 => {
                    let body = format!("Text {step}.");
                    let file = home.write("input.md", skill(name, &body));
                    if home.run(&["edit", name, "--file", &file]).code != Some(0) {
                        home.ok(&["new", name, "--scope", scope, "--file", &file]);
                    }
                    written.push((home, name, body));
                }
                4 => drop(home.run(&["delete", name, "--yes"])),
                5 | 6 => drop(sync(home, &[])),
                7 | 8 => {
                    home.write("kill", format!("{}\n", random.below(20)));
                    kills += usize::from(home.run(&["sync"]).code.is_none());
                    fs::remove_file(home.path("kill")).unwrap();
                }
                _ => {
                    // This one can land anywhere, as in the middle of a transaction.
                    let mut running = home
                        .command(&["sync", "--json"])
                        .stdout(std::process::Stdio::null())
                        .spawn()
                        .unwrap();
                    std::thread::sleep(std::time::Duration::from_millis(random.below(120) as u64));
                    running.kill().unwrap();
                    running.wait().unwrap();
                }
            }
        }
        for home in homes.iter().chain(&homes) {
            for result in sync(home, &[]) {
                if let Some(name) = result.strip_suffix(" conflict") {
                    conflicts += 1;
                    sync(home, &[["--keep-mine", "--keep-theirs"][random.below(2)], name]);
                }
            }
        }
        let agreed = library(&homes[0]);
        for home in &homes {
            assert!(sync(home, &[]).is_empty(), "seed {seed}");
            assert_eq!(library(home), agreed, "seed {seed}");
        }
        let sent = remote.everything();
        for (home, name, body) in written {
            let history = home.json(&["history", name]);
            let revisions = history.as_array().unwrap();
            let at = revisions.iter().position(|revision| revision["body"] == format!("{body}\n"));
            let at = at.unwrap_or_else(|| panic!("seed {seed} lost {body}"));
            // A text is replaced unasked only by one that came after it, and so after it was sent.
            let next_reason =
                revisions.get(at + 1).and_then(|next| next["reason"].as_str()).unwrap_or_default();
            if ["from another machine", "deleted on another machine"].contains(&next_reason) {
                assert!(sent.contains(&body), "seed {seed} replaced {body}, which no other machine had seen");
            }
        }
    }
    assert!(kills > 0 && conflicts > 0, "{kills} kills and {conflicts} conflicts");
}
