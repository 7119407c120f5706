//! Every operation of the API. To add one, write its handler and list it here.

use super::operation::{ApiOperation, with_body, without_body};
use super::{account, admin, exchanges, proposals, recall, reviews, skills};

pub fn all() -> Vec<ApiOperation> {
    vec![
        ApiOperation::new(
            "recallForPrompt",
            "POST /v1/recall",
            "Get the catalogue and the skills for a prompt",
            with_body(recall::for_prompt),
        ),
        ApiOperation::new(
            "recallForFailure",
            "POST /v1/recall/failure",
            "Get the skills that answer a failed command",
            with_body(recall::for_failure),
        ),
        ApiOperation::new(
            "reportExchange",
            "POST /v1/exchanges",
            "Report a finished exchange; a repeat changes nothing",
            with_body(exchanges::report),
        ),
        ApiOperation::new(
            "listSkills",
            "GET /v1/skills",
            "List skills; with `?all=true` also archived and shadowed ones",
            without_body(skills::list),
        ),
        ApiOperation::new("createSkill", "POST /v1/skills", "Write a new skill", with_body(skills::create)),
        ApiOperation::new("loadSkill", "GET /v1/skills/{name}", "Load a skill", without_body(skills::load)),
        ApiOperation::new(
            "editSkill",
            "PUT /v1/skills/{name}",
            "Replace a skill's file",
            with_body(skills::edit),
        ),
        ApiOperation::new(
            "deleteSkill",
            "DELETE /v1/skills/{name}",
            "Archive a skill",
            without_body(skills::delete),
        ),
        ApiOperation::new(
            "changeSkill",
            "POST /v1/skills/{name}/changes",
            "Restore, undo, revert, promote, revive or hand back a skill, or set how it starts",
            with_body(skills::change),
        ),
        ApiOperation::new(
            "getSkillHistory",
            "GET /v1/skills/{name}/history",
            "Get every revision of a skill",
            without_body(skills::history),
        ),
        ApiOperation::new(
            "getSkillHealth",
            "GET /v1/skills/{name}/health",
            "Get a skill's outcomes, evidence and lint findings",
            without_body(skills::health),
        ),
        ApiOperation::new(
            "reportOutcome",
            "POST /v1/skills/{name}/outcomes",
            "Say whether a skill's last use went well",
            with_body(skills::outcome),
        ),
        ApiOperation::new(
            "listProposals",
            "GET /v1/proposals",
            "List the proposals that wait",
            without_body(proposals::list),
        ),
        ApiOperation::new(
            "offerProposal",
            "POST /v1/proposals",
            "Propose a change on the agent's behalf; it always waits",
            with_body(proposals::offer),
        ),
        ApiOperation::new(
            "approveProposal",
            "POST /v1/proposals/{name}/approve",
            "Approve a proposal, by name or id",
            without_body(proposals::approve),
        ),
        ApiOperation::new(
            "rejectProposal",
            "POST /v1/proposals/{name}/reject",
            "Reject a proposal, by name or id",
            without_body(proposals::reject),
        ),
        ApiOperation::new(
            "reopenProposal",
            "POST /v1/proposals/{name}/reopen",
            "Take back a rejection",
            without_body(proposals::reopen),
        ),
        ApiOperation::new(
            "claimReview",
            "POST /v1/reviews/claim",
            "Claim the review that is due, to ask the model with your own key",
            without_body(reviews::claim),
        ),
        ApiOperation::new(
            "answerReview",
            "POST /v1/reviews/{ticket}/answer",
            "Hand in the model's answer to a claimed review",
            with_body(reviews::answer),
        ),
        ApiOperation::new(
            "retryReviews",
            "POST /v1/reviews/retry",
            "Put reviews that were parked after three failures back in the queue",
            without_body(reviews::retry),
        ),
        ApiOperation::new(
            "getStatus",
            "GET /v1/status",
            "Get the switch, the counter, the totals and the usage",
            without_body(account::status),
        ),
        ApiOperation::new(
            "getLog",
            "GET /v1/log",
            "Get each review, and what was skipped, dropped or erased",
            without_body(account::log),
        ),
        ApiOperation::new(
            "forgetEvidence",
            "DELETE /v1/evidence",
            "Erase what is kept of a project's conversations",
            without_body(account::forget),
        ),
        ApiOperation::new(
            "getAccount",
            "GET /v1/account",
            "Get your account and its projects",
            without_body(account::show),
        ),
        ApiOperation::new(
            "setLearning",
            "PUT /v1/account/learning",
            "Switch learning on or off",
            with_body(account::set_learning),
        ),
        ApiOperation::new(
            "setPluginNames",
            "PUT /v1/account/plugin-names/{host}",
            "Register the skill names of a host's plugins, so that no new skill takes one",
            with_body(account::set_plugin_names),
        ),
        ApiOperation::new(
            "listTokens",
            "GET /v1/account/tokens",
            "List your API tokens",
            without_body(account::tokens),
        ),
        ApiOperation::new(
            "issueToken",
            "POST /v1/account/tokens",
            "Make an API token",
            with_body(account::issue_token),
        ),
        ApiOperation::new(
            "revokeToken",
            "DELETE /v1/account/tokens/{id}",
            "Revoke an API token",
            without_body(account::revoke_token),
        ),
        ApiOperation::new(
            "getSettings",
            "GET /v1/admin/settings",
            "Get the runtime limits and provider accounts",
            without_body(admin::settings),
        ),
        ApiOperation::new(
            "changeSettings",
            "PATCH /v1/admin/settings",
            "Change limits and provider accounts, all or none; null restores a default",
            with_body(admin::change_settings),
        ),
        ApiOperation::new(
            "listAccounts",
            "GET /v1/admin/accounts",
            "List accounts with their usage in the last 30 days",
            without_body(admin::accounts),
        ),
        ApiOperation::new(
            "addAccount",
            "POST /v1/admin/accounts",
            "Add an account",
            with_body(admin::add_account),
        ),
        ApiOperation::new(
            "deleteAccount",
            "DELETE /v1/admin/accounts/{account}",
            "Delete an account and all that it has",
            without_body(admin::delete_account),
        ),
        ApiOperation::new(
            "issueAccountToken",
            "POST /v1/admin/accounts/{account}/tokens",
            "Make an API token for an account",
            with_body(admin::issue_token),
        ),
        ApiOperation::new(
            "inviteAccount",
            "POST /v1/admin/accounts/{account}/invitation",
            "Make a link at which an account's owner chooses a password",
            without_body(admin::invite),
        ),
        ApiOperation::new(
            "listInstanceSkills",
            "GET /v1/admin/skills",
            "List the instance's skills",
            without_body(admin::skills),
        ),
        ApiOperation::new(
            "putInstanceSkill",
            "PUT /v1/admin/skills/{name}",
            "Add or replace an instance skill",
            with_body(admin::put_skill),
        ),
        ApiOperation::new(
            "deleteInstanceSkill",
            "DELETE /v1/admin/skills/{name}",
            "Delete an instance skill",
            without_body(admin::delete_skill),
        ),
        ApiOperation::new(
            "listReviews",
            "GET /v1/admin/reviews",
            "Get the latest reviews of all accounts",
            without_body(admin::reviews),
        ),
    ]
}
