use serde::{Deserialize, Serialize};

use super::{CommandPattern, Symptom};
use crate::project::Reference;
use crate::skill::{Scope, SkillFile, State, Traits};

/// What recall knows of a skill without opening it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Card {
    pub name: String,
    pub scope: Scope,
    pub state: State,
    pub generation: i64,
    pub description: String,
    pub traits: Traits,
    /// The failures that it answers.
    pub symptoms: Vec<Symptom>,
    /// The commands that it must be read before.
    pub before: Vec<CommandPattern>,
    /// A person wrote or approved its `before`, so it may hold those commands.
    pub is_accepted: bool,
    pub relies_on: Vec<Reference>,
    /// Set for a skill in a host's own folder or in the repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub external: Option<ExternalPlace>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExternalPlace {
    pub file: String,
    pub is_in_repository: bool,
    /// The hosts that find it by themselves.
    pub listed_by: Vec<String>,
}

impl Card {
    pub fn of(name: &str, scope: Scope, file: &SkillFile) -> Card {
        Card {
            name: name.to_owned(),
            scope,
            state: State::Active,
            generation: 0,
            description: file.description.clone(),
            traits: file.traits.clone(),
            symptoms: Symptom::all_of(file),
            before: file.traits.before.iter().filter_map(|entry| CommandPattern::parse(entry)).collect(),
            is_accepted: false,
            relies_on: Vec::new(),
            external: None,
        }
    }

    /// Adds those that are about an error which it does not have yet.
    pub(crate) fn add_symptoms(&mut self, symptoms: &[Symptom]) {
        for symptom in symptoms {
            if !self.symptoms.iter().any(|own| own.is_same_error(symptom)) {
                self.symptoms.push(symptom.clone());
            }
        }
    }

    /// The card of an edited file, with what only the library knows of it taken from its `earlier` card.
    pub(crate) fn following(mut self, earlier: Option<Card>) -> Card {
        let Some(earlier) = earlier else { return self };
        // It may be an agent's edit, so a new command is not held until the library has looked.
        self.is_accepted = earlier.is_accepted && self.before.iter().all(|own| earlier.before.contains(own));
        if self.symptoms.is_empty() && earlier.traits.on_failure.is_empty() {
            self.symptoms = earlier.symptoms;
        }
        self.relies_on = earlier.relies_on;
        self
    }

    /// Why another tool's skill is not sent to `host`, if it is not. With no host, any host counts.
    pub fn why_left_to_others(&self, host: Option<&str>) -> Option<String> {
        if self.scope != Scope::External {
            return None;
        }
        let Some(place) = &self.external else { return Some("it is another tool's skill".into()) };
        if place.is_in_repository {
            return Some(
                "it is the repository's skill, and you have not trusted this text: `wellworn trust`".into(),
            );
        }
        let lister = place.listed_by.iter().find(|lister| host.is_none_or(|host| host == *lister))?;
        Some(format!("it is another tool's skill, which {lister} lists by itself"))
    }
}
