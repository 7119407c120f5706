//! Every operation of the API. To add one, write its handler and list it here.

use super::operation::{Operation, with_body, without_body};
use super::{account, admin, exchanges, proposals, recall, reviews, skills};

pub fn all() -> Vec<Operation> {
    vec![
        Operation::new(
            "recallForPrompt",
            "POST /v1/recall",
            "Get the catalogue and the skills for a prompt",
            with_body(recall::for_prompt),
        ),
        Operation::new(
            "recallForFailure",
            "POST /v1/recall/failure",
            "Get the skills that answer a failed command",
            with_body(recall::for_failure),
        ),
        Operation::new(
            "reportExchange",
            "POST /v1/exchanges",
            "Report a finished exchange; a repeat changes nothing",
            with_body(exchanges::report),
        ),
        Operation::new(
            "listSkills",
            "GET /v1/skills",
            "List skills; with `?all=true` also archived and shadowed ones",
            without_body(skills::list),
        ),
        Operation::new("createSkill", "POST /v1/skills", "Write a new skill", with_body(skills::create)),
        Operation::new("loadSkill", "GET /v1/skills/{name}", "Load a skill", without_body(skills::load)),
        Operation::new(
            "editSkill",
            "PUT /v1/skills/{name}",
            "Replace a skill's file",
            with_body(skills::edit),
        ),
        Operation::new(
            "deleteSkill",
            "DELETE /v1/skills/{name}",
            "Archive a skill",
            without_body(skills::delete),
        ),
        Operation::new(
            "changeSkill",
            "POST /v1/skills/{name}/changes",
            "Restore, undo, revert, promote, revive or hand back a skill, or set how it starts",
            with_body(skills::change),
        ),
        Operation::new(
            "getSkillHistory",
            "GET /v1/skills/{name}/history",
            "Get every revision of a skill",
            without_body(skills::history),
        ),
        Operation::new(
            "getSkillHealth",
            "GET /v1/skills/{name}/health",
            "Get a skill's outcomes, evidence and lint findings",
            without_body(skills::health),
        ),
        Operation::new(
            "reportOutcome",
            "POST /v1/skills/{name}/outcomes",
            "Say whether a skill's last use went well",
            with_body(skills::outcome),
        ),
        Operation::new(
            "listProposals",
            "GET /v1/proposals",
            "List the proposals that wait",
            without_body(proposals::list),
        ),
        Operation::new(
            "offerProposal",
            "POST /v1/proposals",
            "Propose a change on the agent's behalf; it always waits",
            with_body(proposals::offer),
        ),
        Operation::new(
            "approveProposal",
            "POST /v1/proposals/{name}/approve",
            "Approve a proposal, by name or id",
            without_body(proposals::approve),
        ),
        Operation::new(
            "rejectProposal",
            "POST /v1/proposals/{name}/reject",
            "Reject a proposal, by name or id",
            without_body(proposals::reject),
        ),
        Operation::new(
            "reopenProposal",
            "POST /v1/proposals/{name}/reopen",
            "Take back a rejection",
            without_body(proposals::reopen),
        ),
        Operation::new(
            "claimReview",
            "POST /v1/reviews/claim",
            "Claim the review that is due, to ask the model with your own key",
            without_body(reviews::claim),
        ),
        Operation::new(
            "answerReview",
            "POST /v1/reviews/{ticket}/answer",
            "Hand in the model's answer to a claimed review",
            with_body(reviews::answer),
        ),
        Operation::new(
            "retryReviews",
            "POST /v1/reviews/retry",
            "Put reviews that were parked after three failures back in the queue",
            without_body(reviews::retry),
        ),
        Operation::new(
            "getStatus",
            "GET /v1/status",
            "Get the switch, the counter, the totals and the usage",
            without_body(account::status),
        ),
        Operation::new(
            "getLog",
            "GET /v1/log",
            "Get each review, and what was skipped, dropped or erased",
            without_body(account::log),
        ),
        Operation::new(
            "forgetEvidence",
            "DELETE /v1/evidence",
            "Erase what is kept of a project's conversations",
            without_body(account::forget),
        ),
        Operation::new(
            "getAccount",
            "GET /v1/account",
            "Get your account and its projects",
            without_body(account::show),
        ),
        Operation::new(
            "setLearning",
            "PUT /v1/account/learning",
            "Switch learning on or off",
            with_body(account::set_learning),
        ),
        Operation::new(
            "setPluginNames",
            "PUT /v1/account/plugin-names/{host}",
            "Register the skill names of a host's plugins, so that no new skill takes one",
            with_body(account::set_plugin_names),
        ),
        Operation::new(
            "listTokens",
            "GET /v1/account/tokens",
            "List your API tokens",
            without_body(account::tokens),
        ),
        Operation::new(
            "issueToken",
            "POST /v1/account/tokens",
            "Make an API token",
            with_body(account::issue_token),
        ),
        Operation::new(
            "revokeToken",
            "DELETE /v1/account/tokens/{id}",
            "Revoke an API token",
            without_body(account::revoke_token),
        ),
        Operation::new(
            "getSettings",
            "GET /v1/admin/settings",
            "Get the runtime limits and provider accounts",
            without_body(admin::settings),
        ),
        Operation::new(
            "changeSettings",
            "PATCH /v1/admin/settings",
            "Change limits and provider accounts, all or none; null restores a default",
            with_body(admin::change_settings),
        ),
        Operation::new(
            "listAccounts",
            "GET /v1/admin/accounts",
            "List accounts with their usage in the last 30 days",
            without_body(admin::accounts),
        ),
        Operation::new(
            "addAccount",
            "POST /v1/admin/accounts",
            "Add an account",
            with_body(admin::add_account),
        ),
        Operation::new(
            "deleteAccount",
            "DELETE /v1/admin/accounts/{account}",
            "Delete an account and all that it has",
            without_body(admin::delete_account),
        ),
        Operation::new(
            "issueAccountToken",
            "POST /v1/admin/accounts/{account}/tokens",
            "Make an API token for an account",
            with_body(admin::issue_token),
        ),
        Operation::new(
            "inviteAccount",
            "POST /v1/admin/accounts/{account}/invitation",
            "Make a link at which an account's owner chooses a password",
            without_body(admin::invite),
        ),
        Operation::new(
            "listInstanceSkills",
            "GET /v1/admin/skills",
            "List the instance's skills",
            without_body(admin::skills),
        ),
        Operation::new(
            "putInstanceSkill",
            "PUT /v1/admin/skills/{name}",
            "Add or replace an instance skill",
            with_body(admin::put_skill),
        ),
        Operation::new(
            "deleteInstanceSkill",
            "DELETE /v1/admin/skills/{name}",
            "Delete an instance skill",
            without_body(admin::delete_skill),
        ),
        Operation::new(
            "listReviews",
            "GET /v1/admin/reviews",
            "Get the latest reviews of all accounts",
            without_body(admin::reviews),
        ),
    ]
}
