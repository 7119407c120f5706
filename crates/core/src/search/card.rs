use serde::{Deserialize, Serialize};

use super::Symptom;
use crate::skill::{Scope, State};
use crate::skill::{SkillFile, Traits};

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
    pub relies_on: Vec<crate::project::Reference>,
}

impl Card {
    pub fn of(name: &str, scope: Scope, file: &SkillFile) -> Card {
        let (description, traits) = (file.description.clone(), file.traits.clone());
        Card {
            name: name.to_owned(),
            scope,
            state: State::Active,
            generation: 0,
            description,
            traits,
            symptoms: Vec::new(),
            relies_on: Vec::new(),
        }
    }
}
