use crate::home;

#[test]
fn config_keeps_comments_and_only_saves_what_was_set() {
    let home = home();
    home.write("data/config.toml", "\u{feff}# Mine.\nmax_changes = 2 # for now\n");
    [["max_changes", "3"], ["approval.create", "ask"], ["every_tool_calls", "100"]]
        .iter()
        .for_each(|[key, value]| drop(home.ok(&["config", "set", key, value])));
    assert_eq!(
        home.read("data/config.toml"),
        "# Mine.\nmax_changes = 3 # for now\nevery_tool_calls = 100\n\n[approval]\ncreate = \"ask\"\n"
    );
    home.ok(&["config", "unset", "max_changes"]);
    assert_eq!(home.ok(&["config", "get", "max_changes"]), "1\n");
    assert!(home.ok(&["config", "explain", "approval.create"]).contains("(default: \"auto\")"));
}

#[test]
fn a_setting_can_be_for_one_project() {
    let home = home();
    home.repository("blog");
    home.ok(&["config", "set", "strict", "true", "--here"]);
    assert_eq!(
        [
            home.json(&["config", "get", "strict"]),
            home.json(&["config", "get", "strict", "--project", "../blog"])
        ],
        [true, false]
    );
}

#[test]
fn a_bad_key_or_value_is_named() {
    let home = home();
    assert!(home.fails(&["config", "set", "max_change", "2"]).contains("did you mean `max_changes`"));
    assert!(
        home.fails(&["config", "set", "max_changes", "-1"]).contains("`max_changes` must be a whole number")
    );
    assert!(!home.path("data/config.toml").exists());
    for (content, problem) in [
        ("strict = 'yes'", "`strict` must be true or false, not 'yes'"),
        ("[daily]\neuro = 1", "no setting `daily.euro`"),
        ("\nstrict =", "line 2"),
    ] {
        home.write("data/config.toml", content);
        let error = home.fails(&["review"]);
        assert!(error.contains("config.toml") && error.contains(problem), "{error}");
    }
}
