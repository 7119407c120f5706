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
}
