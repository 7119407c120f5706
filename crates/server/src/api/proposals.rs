//! Offering and deciding proposals.

use wellworn_core::Error;
use wellworn_core::learn::admit::Offer;
use wellworn_core::service::proposals::{self, ProposalCard};

use super::ApiCall;
use super::skills::SkillAnswer;
use crate::http::Result;

pub fn list(call: &ApiCall) -> Result<Vec<ProposalCard>> {
    Ok(proposals::pending(&call.workspace()?)?)
}

pub fn rejected(call: &ApiCall) -> Result<Vec<ProposalCard>> {
    Ok(proposals::rejected(&call.workspace()?)?)
}

pub fn offer(call: &ApiCall, offer: Offer) -> Result<ProposalCard> {
    Ok(proposals::offer(&call.workspace()?, offer)?)
}

pub fn approve(call: &ApiCall) -> Result<SkillAnswer> {
    let skill = proposals::approve(&call.workspace()?, call.name())?;
    Ok(SkillAnswer::of(skill))
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProposalEdit {
    /// A whole skill file, with its frontmatter.
    file: String,
}

pub fn edit(call: &ApiCall, body: ProposalEdit) -> Result<ProposalCard> {
    Ok(proposals::edit(&call.workspace()?, call.name(), body.file.as_bytes())?)
}

pub fn reject(call: &ApiCall) -> Result<ProposalCard> {
    Ok(proposals::reject(&call.workspace()?, call.name())?)
}

pub fn reopen(call: &ApiCall) -> Result<ProposalCard> {
    match proposals::reopen(&call.workspace()?, call.name())? {
        Some(proposal) => Ok(proposal),
        None => Err(Error::NoSuchProposal(call.name().to_owned()).into()),
    }
}
