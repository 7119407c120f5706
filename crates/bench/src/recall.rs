//! Recall's quality on labelled prompts, through the code that hooks use.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use wellworn_core::digest;
use wellworn_core::library::Scope;
use wellworn_core::recall::{
    Audience, Conversation, Layer, Message, PromptSelection, Recall, SearchIndex, Stack, THRESHOLD,
};
use wellworn_core::search::{Card, Indexed, Segment};
use wellworn_core::settings::Settings;
use wellworn_core::skill::SkillFile;

use crate::Bench;

const FOLDS: usize = 5;
const SMALL_LIBRARIES: usize = 200;

struct LabelledQuery {
    text: String,
    relevant: Vec<String>,
}

pub fn skills(bench: &Bench) -> Result<Vec<(Card, String)>> {
    let parsed = bench.json_lines("recall/skills.jsonl")?.into_iter().filter_map(|skill| {
        let file = SkillFile::parse(skill["text"].as_str()?).ok()?;
        Some((Card::of(skill["id"].as_str()?, Scope::Project, &file), file.body))
    });
    Ok(parsed.collect())
}

fn select<'s>(
    skills: impl Iterator<Item = &'s (Card, String)>,
    queries: &[&LabelledQuery],
) -> Vec<PromptSelection> {
    let skills: Vec<_> = skills.collect();
    let indexed: Vec<Indexed> =
        skills.iter().map(|(card, body)| Indexed::of(card.clone(), body.clone())).collect();
    let bodies: HashMap<&str, &String> = skills.iter().map(|(card, body)| (&*card.name, body)).collect();
    let open = |card: &Card| {
        let (name, description, traits) = (card.name.clone(), card.description.clone(), card.traits.clone());
        Some((None, SkillFile { name, description, traits, body: bodies[&*card.name].clone() }))
    };
    let index = SearchIndex::new(vec![Layer::of(Segment::of(&indexed))]);
    let (audience, settings) = (Audience::new(None, "linux", Stack::default), Settings::default());
    let recall = Recall { index: &index, audience: &audience, settings: &settings, open: &open, now: 0 };
    queries
        .iter()
        .map(|query| {
            recall.for_prompt(&query.text, None, &mut Conversation::default(), &mut Message::new(10_000))
        })
        .collect()
}

fn percent(hits: impl Iterator<Item = f64>) -> String {
    let hits: Vec<f64> = hits.collect();
    format!("{:.1}", 100.0 * hits.iter().sum::<f64>() / hits.len() as f64)
}

fn sent(selection: &PromptSelection) -> impl Iterator<Item = &String> {
    selection.triggered.iter().chain(&selection.suggested)
}

fn report(label: &str, results: &[(&LabelledQuery, &PromptSelection)]) {
    let positives = || results.iter().filter(|(query, _)| !query.relevant.is_empty());
    let among = |query: &LabelledQuery, selection: &PromptSelection, top: usize| {
        selection.ranked.iter().take(top).filter(|ranked| query.relevant.contains(&ranked.name)).count()
            as f64
    };
    println!(
        "{label}: Hit@1 {}, Recall@5 {}, right skill sent {}",
        percent(positives().map(|(query, selection)| among(query, selection, 1))),
        percent(
            positives().map(|(query, selection)| among(query, selection, 5) / query.relevant.len() as f64)
        ),
        percent(
            positives().map(|(query, selection)| f64::from(
                sent(selection).any(|name| query.relevant.contains(name))
            ))
        ),
    );
}

/// How many get a suggestion, and how many anything at all, by a trigger too.
fn fired(selections: &[PromptSelection]) -> String {
    let share = |is_fired: fn(&PromptSelection) -> bool| {
        percent(selections.iter().map(|selection| f64::from(is_fired(selection))))
    };
    format!(
        "suggestion {}, anything {}",
        share(|selection| !selection.suggested.is_empty()),
        share(|selection| sent(selection).next().is_some())
    )
}

pub fn quality(bench: &Bench) -> Result<()> {
    let skills = skills(bench)?;
    let queries = bench.json_lines("recall/queries.jsonl")?.into_iter().map(|mut row| {
        Ok(LabelledQuery {
            text: serde_json::from_value(row["query"].take())?,
            relevant: serde_json::from_value(row["relevant"].take())?,
        })
    });
    let queries: Vec<LabelledQuery> = queries.collect::<Result<_>>()?;
    let (negatives, positives): (Vec<&LabelledQuery>, Vec<&LabelledQuery>) =
        queries.iter().partition(|query| query.relevant.is_empty());
    let all = select(skills.iter(), &[&positives[..], &negatives].concat());
    let results: Vec<_> = positives.iter().copied().zip(&all).collect();
    report(&format!("{} skills, threshold {THRESHOLD}", skills.len()), &results);
    println!("  negatives: {}", fired(&all[positives.len()..]));
    for fold in 0..FOLDS {
        let is_in_fold = |query: &LabelledQuery| {
            usize::from(digest::sha256(&query.relevant[0]).as_bytes()[0]) % FOLDS == fold
        };
        report(
            &format!("  skills of fold {fold}"),
            &results.iter().copied().filter(|(query, _)| is_in_fold(query)).collect::<Vec<_>>(),
        );
    }
    let labelled: BTreeSet<&String> = positives.iter().flat_map(|query| &query.relevant).collect();
    let kin: Vec<_> = skills.iter().filter(|(card, _)| labelled.contains(&card.name)).collect();
    let pools = [("all", skills.iter().collect()), ("the labelled", kin)];
    for ((pool_name, pool), size) in pools.iter().flat_map(|pool| [5, 15, 30].map(|size| (pool, size))) {
        let (mut present, mut absent, mut needless) = (Vec::new(), Vec::new(), Vec::new());
        for draw in 0..SMALL_LIBRARIES {
            let mut library = pool.clone();
            library.sort_by_cached_key(|(card, _)| digest::sha256(format!("{size} {draw} {}", card.name)));
            library.truncate(size);
            let (own, others): (Vec<&LabelledQuery>, Vec<&LabelledQuery>) = positives
                .iter()
                .partition(|query| library.iter().any(|(card, _)| query.relevant.contains(&card.name)));
            present.extend(own.iter().copied().zip(select(library.iter().copied(), &own)));
            absent.extend(select(library.iter().copied(), &others));
            needless.extend(select(library.iter().copied(), &negatives));
        }
        report(
            &format!("{size} of {pool_name} skills"),
            &present.iter().map(|(query, selection)| (*query, selection)).collect::<Vec<_>>(),
        );
        println!("  prompts whose skill is absent: {}; negatives: {}", fired(&absent), fired(&needless));
    }
    Ok(())
}
