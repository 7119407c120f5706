//! Seeded properties, and a fuzzer for our own parsers. WELLWORN_FUZZ_ROUNDS makes the run longer.

use wellworn_core::guard::{self, has_secret, redact};
use wellworn_core::recall::{Stack, wrap};
use wellworn_core::settings::Settings;
use wellworn_core::shell::simple_commands;
use wellworn_core::skill::{OnFailure, SkillFile, Traits, edit, lint, standardised};
use wellworn_testkit::Random;

const PIECES: &[&str] = &[
    "a",
    "word",
    " ",
    " ",
    "\n",
    "\r\n",
    "\t",
    ": ",
    ":",
    "#",
    "- ",
    "---",
    "\"",
    "'",
    "\\",
    "`",
    "```",
    "$",
    "$$",
    "${",
    "$(",
    ")",
    "(",
    "[",
    "]",
    "{",
    "}",
    ",",
    "&",
    "&&",
    "|",
    ">",
    "<",
    "<<E",
    "*",
    "!",
    "%",
    "@",
    "=",
    ".",
    "^",
    ">=",
    "1",
    "0x",
    "null",
    "true",
    "é",
    "İ",
    "日本",
    "🙂",
    "\u{feff}",
    "\u{202e}",
    "\u{1b}[",
    "\u{85}",
    "description: ",
    "metadata:",
    "triggers: ",
    "cd ",
    "sudo ",
    "token=",
    "://",
    "</wellworn-skill>",
];

fn check(property: impl Fn(&mut Random)) {
    let rounds = std::env::var("WELLWORN_FUZZ_ROUNDS").map_or(1500, |rounds| rounds.parse().unwrap());
    (0..rounds).for_each(|seed| property(&mut Random(seed)));
}

fn line(random: &mut Random) -> String {
    format!("x{}x", wellworn_core::text::one_line(&guard::printable(&random.text(PIECES, 8))))
}

#[test]
fn a_written_skill_reads_back_the_same_and_an_edit_changes_one_part() {
    check(|random| {
        let traits = Traits {
            triggers: vec![line(random), line(random) + "y"],
            before: vec![line(random)],
            on_failure: (0..random.below(4)).map(|_| OnFailure::new(&line(random), &line(random))).collect(),
            engine_version: Some(line(random)),
            is_manual: random.below(2) == 0,
            ..Traits::default()
        };
        let file = SkillFile {
            name: "a-skill".into(),
            description: line(random),
            traits,
            body: format!("x{}x\n", random.text(PIECES, 20).replace('\r', "")),
        };
        let text = file.render();
        assert_eq!(SkillFile::parse(&text).as_ref(), Ok(&file), "{text}");
        let description = line(random);
        let body = line(random) + "\n";
        let edited =
            edit::with_body(&edit::with_field(&text, "description", Some(&description)).unwrap(), &body)
                .unwrap();
        assert_eq!(SkillFile::parse(&edited), Ok(SkillFile { description, body, ..file }), "{edited}");
    });
}

#[test]
fn redaction_removes_a_token_wherever_it_stands() {
    check(|random| {
        let tail: String = (0..36)
            .map(|_| char::from(b"ABCDEFGHJKMNPQRSTUVWabcdefghjkmnpqrstuvw0123456789"[random.below(50)]))
            .collect();
        let text = format!("{} ghp_{tail} {}", random.text(PIECES, 10), random.text(PIECES, 10));
        assert!(
            has_secret(&text) && !redact(&text).contains(&tail) && !guard::clean(&text).contains(&tail),
            "{text:?}"
        );
    });
}

#[test]
fn no_text_crashes_a_parser_or_leaves_its_wrapper() {
    check(|random| {
        let text = random.text(PIECES, 30);
        let other = random.text(PIECES, 6);
        let skill = format!("---\ndescription: d\n{text}\n---\n{other}");
        if let (Ok(before), Ok(standard)) = (SkillFile::parse(&skill), standardised(&skill, "a-skill")) {
            assert_eq!(SkillFile::parse(&standard).map(|file| file.body), Ok(before.body), "{skill:?}");
        }
        lint("a-skill", skill.as_bytes());
        simple_commands(&text)
            .into_iter()
            .flatten()
            .for_each(|command| drop((command.normal_form(), command.head())));
        drop((
            Settings::parse(&text, "p"),
            guard::risk(&text),
            guard::error_line(&text),
            Stack::named(&other).fits(Some(&other), Some(&text)),
        ));
        assert_eq!(wrap(&other, None, &text).matches("</wellworn-skill>").count(), 1, "{text:?}");
    });
}

#[test]
fn no_script_hangs_or_crashes_the_shell_parser() {
    let pieces: Vec<&str> =
        "a§ § §\n§\t§<<§<<-§E§''§\"§'§\\§$(§)§(§${§}§`§$((§#§;§|§&§>§$[§]§é".split('§').collect();
    check(|random| drop(simple_commands(&random.text(&pieces, 14))));
}

#[test]
fn a_header_that_cannot_be_mended_is_refused_and_not_exported_broken() {
    let text = "---\nname: s\ndescription: 'One\nname: two\r\t\r\r\n  three.'\n---\nBody";
    assert!(SkillFile::parse(text).is_ok());
    assert!(standardised(text, "other").is_err());
}
