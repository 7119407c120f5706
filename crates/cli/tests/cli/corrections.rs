//! Rules that are said as corrections, with no "always" and no phrase in common.

use wellworn_testkit::{Home, Transcript};

use crate::mine;
use crate::topics::{add, bodies, learned, only_body, session};

fn corrected(day: i64, words: &str) -> Transcript {
    let worked = session(day).prompt(&format!("Fix ticket {day}.")).edit(&format!("src/{day}.ts"));
    worked.answer("Done.").prompt(words).edit(&format!("src/{day}.ts")).answer("Done.")
}

fn after(messages: &[&str]) -> Home {
    learned((1..).zip(messages).map(|(day, words)| corrected(day, words)))
}

#[test]
fn corrections_that_share_one_rare_word_are_one_rule() {
    for messages in [
        ["you put emojis in the log lines again", "no emojis in code, ever"],
        ["otra vez has dejado comentarios obvios", "no pongas comentarios que repiten el código"],
    ] {
        let body = only_body(&after(&messages));
        assert!(body.contains("in 2 sessions") && body.contains(messages[1]), "{body}");
    }
}

#[test]
fn talk_about_the_product_is_no_rule_whatever_its_words() {
    let messages = [
        "the banner is too wide again",
        "never show the banner on checkout",
        "never show a user's old reviews",
    ];
    assert_eq!(bodies(&after(&messages)), [""; 0]);
}

#[test]
fn the_name_of_a_correction_keeps_its_no() {
    assert_eq!(
        after(&["you put emojis in the log lines again", "no emojis in code, ever"]).names(&["pending"]),
        ["no-emojis-in-code"]
    );
}

#[test]
fn a_rejected_correction_stays_rejected_when_it_is_said_again() {
    let home = after(&["Stop apologizing, it wastes my time."]);
    let names = home.names(&["pending"]);
    assert_eq!(names, ["stop-apologizing"]);
    home.ok(&["reject", &names[0]]);
    add(&home, [corrected(5, "you keep apologizing in every reply")]);
    mine(&home);
    assert_eq!(bodies(&home), [""; 0]);
}

#[test]
fn a_correction_that_was_overturned_is_not_drafted() {
    let body = only_body(&after(&["Stop using semicolons.", "Always use semicolons."]));
    assert!(body.contains("Always use semicolons") && !body.contains("Stop"), "{body}");
}

#[test]
fn nor_is_one_that_the_user_took_back() {
    for later in ["Actually, apologizing is fine.", "apologize when you break things, from now on"] {
        let drafts = bodies(&after(&["Stop apologizing, it wastes my time.", later]));
        assert!(drafts.iter().all(|body| !body.contains("Stop apologizing")), "{drafts:?}");
    }
}

#[test]
fn only_the_correction_is_quoted_and_not_the_rest_of_its_message() {
    let body = only_body(&after(&["Stop apologizing, it wastes my time. I was at the dentist all morning."]));
    assert!(body.contains("Stop apologizing") && !body.contains("dentist"), "{body}");
}

#[test]
fn the_order_is_the_rule_and_not_the_complaint() {
    let home = after(&["Never, ever force push to a shared branch.", "you force pushed again"]);
    assert!(only_body(&home).contains("> “Never, ever force push"));
    let names =
        after(&["you put emojis in the log lines again", "no more emojis in code"]).names(&["pending"]);
    assert!(names.len() == 1 && !names[0].starts_with("more"), "{names:?}");
}

#[test]
fn a_correction_that_was_put_as_a_question_can_be_taken_back_too() {
    let asked =
        ["why are there emojis in the log lines again?", "why did you put emojis in the commit again?"];
    assert_eq!(bodies(&after(&asked)).len(), 1);
    let drafts = bodies(&after(&[asked[0], asked[1], "Actually, emojis are fine."]));
    assert!(drafts.iter().all(|body| !body.contains("why")), "{drafts:?}");
}

#[test]
fn an_order_for_what_was_missed_takes_nothing_back() {
    let drafts = bodies(&after(&[
        "why did you skip the docstrings again?",
        "why are the docstrings missing again?",
        "Actually, add docstrings to this module first.",
    ]));
    assert!(drafts.concat().contains("docstrings"), "{drafts:?}");
}

#[test]
fn asking_the_agent_to_forget_a_rule_does_not_draft_it() {
    let worked = session(1).prompt("Fix ticket 1.").edit("src/1.ts").answer("Done.");
    let forgotten = worked
        .prompt("Forget the invoice preview rule, delete it from your memory.")
        .edit("../../home/ada/.claude/projects/shop/memory/feedback_preview_invoices.md");
    assert_eq!(bodies(&learned([forgotten])), [""; 0]);
}

#[test]
fn a_sentence_that_only_points_at_something_is_no_rule() {
    assert_eq!(bodies(&after(&["we dont merge those."])), [""; 0]);
}

#[test]
fn a_rule_is_named_by_the_clause_that_says_what_to_do() {
    let names = after(&["check small screens before you say it is done, every time"]).names(&["pending"]);
    assert!(names[0].starts_with("check-small-screens"), "{names:?}");
}

#[test]
fn a_message_that_the_agent_saved_in_its_own_memory_is_a_rule() {
    let saved = |words: &str, note: &str| {
        let worked = session(1).prompt("Fix ticket 1.").edit("src/1.ts").answer("Done.");
        learned([worked
            .prompt(words)
            .create(&format!("../../home/ada/.claude/projects/shop/memory/{note}.md"))])
    };
    let words = "The invoice gets a PDF preview first. Accounts want to see that.";
    let home = saved(words, "feedback_preview_invoices");
    assert_eq!(home.names(&["pending"]), ["preview-invoices"]);
    assert!(only_body(&home).contains(words));

    for (words, note) in [
        (words, "project_invoice_design"),
        (words, "feedback_squash_merges"),
        ("Does the invoice get a preview? Accounts want an invoice preview.", "feedback_preview_invoices"),
    ] {
        assert_eq!(bodies(&saved(words, note)), [""; 0], "{note}");
    }
}
