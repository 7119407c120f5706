//! The word lists of `cues.toml`.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;
use toml_edit::{DocumentMut, Item};

pub(in crate::learn) static CUES: LazyLock<Cues> = LazyLock::new(Cues::read);

/// `cues.toml` says what each list is for.
pub(in crate::learn) struct Cues {
    pub fillers: CueList,
    pub openers: CueList,
    pub lasting: CueList,
    pub frequencies: CueList,
    pub henceforth: CueList,
    pub customs: CueList,
    pub wishes: CueList,
    pub orders: CueList,
    pub reproaches: CueList,
    pub objections: CueList,
    pub retractions: CueList,
    pub omissions: CueList,
    pub obligations: CueList,
    pub negations: CueList,
    pub double_negations: CueList,
    pub for_now: CueList,
    pub conditions: CueList,
    pub joiners: CueList,
    pub articles: CueList,
    pub pointers: CueList,
    pub notes_on_conduct: CueList,
    pub notes_on_facts: CueList,
    /// These three hold terms, not words.
    pub complaining: CueList,
    pub commonplace: CueList,
    pub occasions: Vec<(String, CueList)>,
    pub tree_movers: CueList,
    pub hook_runners: CueList,
    pub spoken_commands: CueList,
    pub stock_errors: CueList,
    pub cosmetic_variables: CueList,
    pub scratch_folders: CueList,
    pub narrowing_flags: CueList,
    pub file_flags: CueList,
    pub plain_flags: CueList,
    pub plain_values: CueList,
    pub output_flags: CueList,
    pub trimming_flags: CueList,
    pub sample_flags: CueList,
    pub product_flags: CueList,
    pub plain_tasks: CueList,
    pub api_clients: CueList,
    pub review_fetches: CueList,
    pub review_answers: CueList,
    pub everyones_documents: CueList,
    pub change_note_folders: CueList,
    pub top_change_note_folders: CueList,
    pub repository_fields: CueList,
    pub web_clients: CueList,
    pub local_hosts: CueList,
    pub conventions: CueList,
    pub everyones_variables: CueList,
    pub installation_endings: CueList,
    pub copulas: CueList,
    pub instruments: CueList,
    pub branch_flags: CueList,
    pub fetchers: CueList,
    pub dodges: CueList,
    pub approvals: CueList,
    pub bare_dodges: CueList,
    pub dodge_parts: CueList,
}

pub(in crate::learn) struct CueList {
    entries: FxHashSet<String>,
    /// The first word of each entry. Most words start none.
    first_words: FxHashSet<String>,
}

impl Cues {
    /// Whether `term` is a means of working, as against what is being built.
    pub fn is_about_work(&self, term: &str) -> bool {
        self.occasions.iter().any(|(_, terms)| terms.contains(term))
    }

    fn read() -> Cues {
        let document: DocumentMut = include_str!("cues.toml").parse().expect("cues.toml is valid");
        let list = |key: &str| CueList::of(&document[key]);
        let occasions = document["occasions"].as_table().expect("`occasions` is a table").iter();
        Cues {
            fillers: list("fillers"),
            openers: list("openers"),
            lasting: list("lasting"),
            frequencies: list("frequencies"),
            henceforth: list("henceforth"),
            customs: list("customs"),
            wishes: list("wishes"),
            orders: list("orders"),
            reproaches: list("reproaches"),
            objections: list("objections"),
            retractions: list("retractions"),
            omissions: list("omissions"),
            obligations: list("obligations"),
            negations: list("negations"),
            double_negations: list("double_negations"),
            for_now: list("for_now"),
            conditions: list("conditions"),
            joiners: list("joiners"),
            articles: list("articles"),
            pointers: list("pointers"),
            notes_on_conduct: list("notes_on_conduct"),
            notes_on_facts: list("notes_on_facts"),
            complaining: list("complaining").as_terms(),
            commonplace: list("commonplace").as_terms(),
            occasions: occasions
                .map(|(when, words)| (when.to_owned(), CueList::of(words).as_terms()))
                .collect(),
            tree_movers: list("tree_movers"),
            hook_runners: list("hook_runners"),
            spoken_commands: list("spoken_commands"),
            stock_errors: list("stock_errors"),
            cosmetic_variables: list("cosmetic_variables"),
            scratch_folders: list("scratch_folders"),
            narrowing_flags: list("narrowing_flags"),
            file_flags: list("file_flags"),
            plain_flags: list("plain_flags"),
            plain_values: list("plain_values"),
            output_flags: list("output_flags"),
            trimming_flags: list("trimming_flags"),
            sample_flags: list("sample_flags"),
            product_flags: list("product_flags"),
            plain_tasks: list("plain_tasks"),
            api_clients: list("api_clients"),
            review_fetches: list("review_fetches"),
            review_answers: list("review_answers"),
            everyones_documents: list("everyones_documents"),
            change_note_folders: list("change_note_folders"),
            top_change_note_folders: list("top_change_note_folders"),
            repository_fields: list("repository_fields"),
            web_clients: list("web_clients"),
            local_hosts: list("local_hosts"),
            conventions: list("conventions"),
            everyones_variables: list("everyones_variables"),
            installation_endings: list("installation_endings"),
            copulas: list("copulas"),
            instruments: list("instruments"),
            branch_flags: list("branch_flags"),
            fetchers: list("fetchers"),
            dodges: list("dodges"),
            approvals: list("approvals"),
            bare_dodges: list("bare_dodges"),
            dodge_parts: list("dodge_parts"),
        }
    }
}

impl CueList {
    /// No entry has more words than this.
    const LONGEST: usize = 4;

    fn of(item: &Item) -> CueList {
        let entries = item.as_str().expect("each list is text").split([',', '\n']).map(str::trim);
        CueList::new(entries.filter(|entry| !entry.is_empty()).map(str::to_owned).collect())
    }

    fn new(entries: FxHashSet<String>) -> CueList {
        let first_words =
            entries.iter().filter_map(|entry| entry.split(' ').next()).map(str::to_owned).collect();
        CueList { entries, first_words }
    }

    fn as_terms(&self) -> CueList {
        CueList::new(self.iter().flat_map(crate::words::terms).collect())
    }

    pub fn contains(&self, entry: &str) -> bool {
        self.entries.contains(entry)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(String::as_str)
    }

    /// The number of words in the longest entry that `words` start with.
    pub fn length_at(&self, words: &[String]) -> Option<usize> {
        if !self.first_words.contains(words.first()?) {
            return None;
        }
        (1..=words.len().min(CueList::LONGEST))
            .rev()
            .find(|length| self.contains(&words[..*length].join(" ")))
    }

    pub fn is_among(&self, words: &[String]) -> bool {
        (0..words.len()).any(|start| self.length_at(&words[start..]).is_some())
    }
}

/// Whether a sentence says not to do something.
pub(crate) fn has_negation(sentence: &str) -> bool {
    let words = plain_words(sentence);
    CUES.negations.is_among(&words) && !CUES.double_negations.is_among(&words)
}

/// Whether a sentence is limited to the present task.
pub(crate) fn is_for_now(sentence: &str) -> bool {
    CUES.for_now.is_among(&plain_words(sentence))
}

fn plain_words(sentence: &str) -> Vec<String> {
    let plain = sentence.to_lowercase().replace(['\'', '’'], "");
    crate::text::words(&plain).map(str::to_owned).collect()
}
