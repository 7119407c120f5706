//! `wellworn --help`, with the commands grouped by job. clap can only list them under one heading.

use clap::CommandFactory;

/// The everyday commands come first.
const GROUPS: &[(&str, &[&str])] = &[
    ("Get started", &["learn", "setup", "doctor"]),
    ("Decide on proposed skills", &["pending", "approve", "approve-all", "reject"]),
    ("See your skills", &["list", "read", "stats", "why", "history", "recall", "ui"]),
    ("Write and change skills", &["new", "edit", "rename", "delete", "restore", "undo", "revert", "check"]),
    ("Share skills", &["export", "trust", "sync", "import"]),
    ("Steer how a skill is used", &["promote", "set", "feedback", "revive"]),
    ("Watch and control learning", &["status", "log", "review", "sessions", "backtest", "eval"]),
    ("Settings and projects", &["config", "projects", "link", "forget"]),
    ("Run a server", &["serve", "admin"]),
    ("For agents and shells", &["mcp", "hook", "worker", "completions", "man"]),
];

/// The command line's parser, with the grouped help.
pub fn command() -> clap::Command {
    let command = crate::Cli::command();
    let header = *command.get_styles().get_header();
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{{before-help}}{header}Options:{header:#}\n{{options}}{{after-help}}"
    );
    let groups = grouped_commands(&command);
    command.help_template(template).before_help(groups)
}

fn grouped_commands(command: &clap::Command) -> String {
    let header = command.get_styles().get_header();
    let literal = command.get_styles().get_literal();
    let width = command.get_subcommands().map(|subcommand| subcommand.get_name().len()).max().unwrap_or(0);
    let mut groups = Vec::new();
    for (title, names) in GROUPS {
        let mut group = format!("{header}{title}:{header:#}");
        for name in *names {
            if let Some(about) = command.find_subcommand(name).and_then(clap::Command::get_about) {
                group += &format!("\n  {literal}{name:width$}{literal:#}  {about}");
            }
        }
        groups.push(group);
    }
    groups.join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_listed_once() {
        let mut command = command();
        let help = command.render_help().to_string();
        let mut visible = Vec::new();
        for subcommand in command.get_subcommands() {
            if !subcommand.is_hide_set() && subcommand.get_name() != "help" {
                visible.push(subcommand.get_name());
            }
        }
        for name in &visible {
            assert_eq!(help.matches(&format!("\n  {name} ")).count(), 1, "put `{name}` in one of the groups");
        }
        for name in GROUPS.iter().flat_map(|(_, names)| *names) {
            assert!(visible.contains(name), "there is no command `{name}`");
        }
    }
}
