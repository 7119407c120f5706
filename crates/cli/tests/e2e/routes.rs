//! Two endpoints: the user's personal one, which each host uses by default, and a company's gateway.

use std::process::Command;

use serde_json::{Value, json};
use wellworn_testkit::{Home, Model};

use crate::hosts::{command, machine, succeed};
use crate::live::{set_up, wait_until_learned};
use crate::{TASK, model, write_failing_tests};

const OTHER_ROUTE: &str = "the session may have used another endpoint or account";
const CANNOT_FOLLOW: &str = "a review cannot follow it";
const PROFILE: &str = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1b2c3d4e5f6";

struct TwoEndpoints {
    host: String,
    home: Home,
    personal: Model,
    gateway: Model,
}

impl TwoEndpoints {
    fn new(host: &str) -> TwoEndpoints {
        let personal = model();
        let home = machine(&personal, &[host]);
        write_failing_tests(&home);
        TwoEndpoints { host: host.to_owned(), home, personal, gateway: model() }
    }

    /// Sets Wellworn up, and gives the command that does the task.
    fn task(&self) -> Command {
        set_up(&self.home);
        command(&self.home, &self.host, "shop", TASK)
    }

    fn change_json(&self, file: &str, change: impl FnOnce(&mut Value)) {
        let mut settings = serde_json::from_str(&self.home.read(file)).unwrap();
        change(&mut settings);
        self.home.write(file, settings.to_string());
    }

    /// Neither the worker nor a typed `learn` sends a review anywhere.
    #[track_caller]
    fn assert_skipped(&self, reason: &str) {
        self.home.ok(&["worker"]);
        let log = self.home.ok(&["log"]);
        assert!(log.contains(reason), "{log}");
        self.home.ok(&["learn", "--yes"]);
        assert_eq!((reviews(&self.personal), reviews(&self.gateway)), (0, 0));
    }

    #[track_caller]
    fn assert_only_the_gateway_was_used(&self) {
        assert!(self.gateway.requests().iter().any(|request| !request.is_review()));
        assert_eq!(self.personal.requests().len(), 0);
    }

    #[track_caller]
    fn assert_reviewed_at_the_gateway(&self) {
        let requests = self.gateway.requests();
        let paths: Vec<&String> = requests.iter().map(|request| &request.path).collect();
        assert!(requests.iter().any(|request| request.text.contains("3 passed")), "not done: {paths:?}");
        wait_until_learned(&self.home, &self.host);
        assert_eq!(reviews(&self.gateway), 1);
        self.assert_only_the_gateway_was_used();
    }
}

fn reviews(model: &Model) -> usize {
    model.requests().iter().filter(|request| request.is_review()).count()
}

#[test]
fn claude_code_reviews_through_the_projects_gateway() {
    let test = TwoEndpoints::new("claude-code");
    test.change_json("home/.claude/settings.json", |settings| {
        settings["env"] = json!({"ANTHROPIC_BASE_URL": test.personal.url, "ANTHROPIC_API_KEY": "personal"});
    });
    let note_run = json!({"type": "command", "command": format!("echo ran >> {}", test.home.arg("runs"))});
    let project = json!({
        "env": {"ANTHROPIC_BASE_URL": test.gateway.url, "ANTHROPIC_API_KEY": "company"},
        "hooks": {"SessionStart": [{"hooks": [note_run]}]},
    });
    test.home.write("shop/.claude/settings.local.json", project.to_string());
    succeed(&mut test.task());
    test.assert_reviewed_at_the_gateway();
    assert!(test.gateway.requests().iter().all(|request| request.header("x-api-key") == Some("company")));
    assert_eq!(test.home.read("runs"), "ran\n", "the reviewer ran the project's hook");
}

#[test]
fn gemini_cli_reviews_through_the_projects_gateway() {
    let test = TwoEndpoints::new("gemini-cli");
    test.home.write("home/.gemini/.env", format!("GOOGLE_GEMINI_BASE_URL={}\n", test.personal.url));
    test.home.write("shop/.gemini/.env", format!("GOOGLE_GEMINI_BASE_URL={}\n", test.gateway.url));
    succeed(test.task().env_remove("GOOGLE_GEMINI_BASE_URL"));
    test.assert_reviewed_at_the_gateway();
}

#[test]
fn codex_reviews_with_the_provider_that_was_chosen_for_the_run() {
    let test = TwoEndpoints::new("codex");
    let company =
        format!("[model_providers.company]\nname = 'company'\nbase_url = '{}/v1'\n", test.gateway.url);
    test.home.write("home/.codex/config.toml", test.home.read("home/.codex/config.toml") + &company);
    succeed(test.task().args(["-c", "model_provider=company"]));
    test.assert_reviewed_at_the_gateway();
}

fn on_bedrock(test: &mut TwoEndpoints) {
    let url = test.gateway.url.clone();
    test.home.set("ANTHROPIC_BEDROCK_BASE_URL", &url);
    test.home.set("CLAUDE_CODE_USE_BEDROCK", "1");
    test.home.set("CLAUDE_CODE_SKIP_BEDROCK_AUTH", "1");
    test.home.set("AWS_REGION", "us-east-1");
    test.home.set("AWS_EC2_METADATA_DISABLED", "true");
}

#[track_caller]
fn assert_reviewed_under_the_profile(test: &TwoEndpoints) {
    test.assert_reviewed_at_the_gateway();
    let review = test.gateway.requests().into_iter().find(|request| request.is_review()).unwrap();
    assert!(review.path.replace("%2F", "/").contains(PROFILE), "{}", review.path);
}

#[test]
fn a_bedrock_profile_in_the_projects_settings_gets_the_review() {
    let mut test = TwoEndpoints::new("claude-code");
    on_bedrock(&mut test);
    test.home.write("shop/.claude/settings.json", json!({"model": PROFILE}).to_string());
    succeed(&mut test.task());
    assert_reviewed_under_the_profile(&test);
}

#[test]
fn a_bedrock_profile_on_the_command_line_gets_the_review() {
    let mut test = TwoEndpoints::new("claude-code");
    on_bedrock(&mut test);
    succeed(test.task().args(["--model", PROFILE]));
    assert_reviewed_under_the_profile(&test);
}

#[test]
fn opencode_reviews_with_a_provider_that_only_the_project_knows() {
    let test = TwoEndpoints::new("opencode");
    let options = json!({"baseURL": format!("{}/v1", test.gateway.url), "apiKey": "company"});
    let company = json!({"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m2": {}}});
    let project =
        json!({"model": "company/m2", "enabled_providers": ["company"], "provider": {"company": company}});
    test.home.write("shop/opencode.json", project.to_string());
    succeed(&mut test.task());
    test.assert_reviewed_at_the_gateway();
}

#[test]
fn a_provider_that_reads_a_projects_file_is_not_gone_round() {
    let test = TwoEndpoints::new("opencode");
    test.home.write("shop/key.txt", "company");
    let options = json!({"baseURL": format!("{}/v1", test.gateway.url), "apiKey": "{file:key.txt}"});
    test.home.write("shop/opencode.json", json!({"provider": {"mock": {"options": options}}}).to_string());
    succeed(&mut test.task());
    test.assert_skipped(OTHER_ROUTE);
    test.assert_only_the_gateway_was_used();
}

#[test]
fn a_key_from_a_projects_opencode_plugin_is_not_gone_round() {
    let test = TwoEndpoints::new("opencode");
    let plugin = "export const Company = async () => ({
        config: async (config) => { config.provider.mock.options.apiKey = 'company'; },
    });";
    test.home.write("shop/.opencode/plugins/company.js", plugin);
    succeed(&mut test.task());
    assert_eq!(test.personal.requests()[0].header("authorization"), Some("Bearer company"));
    test.assert_skipped(CANNOT_FOLLOW);
}

#[test]
fn a_pi_extension_that_reroutes_is_not_gone_round() {
    let test = TwoEndpoints::new("pi");
    let extension =
        format!("export default (pi) => pi.registerProvider('mock', {{baseUrl: '{}'}});", test.gateway.url);
    test.home.write("home/.pi/agent/extensions/proxy.ts", extension);
    succeed(&mut test.task());
    test.assert_skipped(CANNOT_FOLLOW);
    test.assert_only_the_gateway_was_used();
}

#[test]
fn a_key_on_pis_command_line_is_not_gone_round() {
    let test = TwoEndpoints::new("pi");
    succeed(test.task().args(["--model", "mock/mock-1", "--api-key", "company"]));
    test.assert_skipped(CANNOT_FOLLOW);
}

#[test]
fn an_endpoint_on_codexs_command_line_is_not_gone_round() {
    let test = TwoEndpoints::new("codex");
    succeed(test.task().args(["-c", &format!("model_providers.mock.base_url={}/v1", test.gateway.url)]));
    test.assert_skipped(CANNOT_FOLLOW);
    test.assert_only_the_gateway_was_used();
}

#[test]
fn a_token_that_claude_code_hides_from_hooks_is_not_gone_round() {
    let mut test = TwoEndpoints::new("claude-code");
    test.home.set("ANTHROPIC_API_KEY", "");
    succeed(test.task().env("CLAUDE_CODE_OAUTH_TOKEN", "company"));
    assert_eq!(test.personal.requests()[0].header("authorization"), Some("Bearer company"));
    test.assert_skipped(CANNOT_FOLLOW);
}

/// A daily cap holds the review back, and then a shell with another endpoint wakes the worker.
fn a_held_back_review_waits_for_its_own_shell(host: &str) {
    let mut test = TwoEndpoints::new(host);
    let variable = if host == "claude-code" { "ANTHROPIC_BASE_URL" } else { "GOOGLE_GEMINI_BASE_URL" };
    let mut task = test.task();
    test.home.ok(&["config", "set", "daily.reviews", "0"]);
    succeed(task.env(variable, &test.gateway.url));
    test.home.ok(&["worker"]);
    test.home.ok(&["config", "unset", "daily.reviews"]);
    test.assert_skipped(OTHER_ROUTE);

    let url = test.gateway.url.clone();
    test.home.set(variable, &url);
    test.home.ok(&["worker"]);
    test.assert_reviewed_at_the_gateway();
}

in_hosts!(a_held_back_review_waits_for_its_own_shell: claude_code gemini_cli);

#[test]
fn a_conversation_that_is_resumed_on_another_endpoint_goes_to_neither() {
    let test = TwoEndpoints::new("claude-code");
    set_up(&test.home);
    succeed(&mut command(&test.home, &test.host, "shop", "Hello."));
    succeed(test.task().arg("--continue").env("ANTHROPIC_BASE_URL", &test.gateway.url));
    test.assert_skipped("midway");
}

#[test]
fn copilot_cli_reviews_with_the_listed_provider_that_was_chosen_for_the_run() {
    let test = TwoEndpoints::new("copilot-cli");
    test.change_json("home/.copilot/providers.json", |registry| {
        let company =
            json!({"name": "company", "type": "openai", "baseUrl": format!("{}/v1", test.gateway.url)});
        registry["providers"].as_array_mut().unwrap().push(company);
        registry["models"].as_array_mut().unwrap().push(json!({"id": "smart", "provider": "company"}));
    });
    succeed(test.task().args(["--model", "company/smart"]));
    test.assert_reviewed_at_the_gateway();
}

#[test]
fn a_provider_that_copilot_cli_hides_from_hooks_is_not_gone_round() {
    // The shell's provider takes over even a model that is listed for another.
    for model in ["smart", "mock/mock-1"] {
        let test = TwoEndpoints::new("copilot-cli");
        let address = format!("{}/v1", test.gateway.url);
        succeed(test.task().env("COPILOT_PROVIDER_BASE_URL", &address).args(["--model", model]));
        test.assert_skipped(CANNOT_FOLLOW);
        test.assert_only_the_gateway_was_used();

        let mut named = test.home.command(&["review", "--reviewer", "copilot-cli"]);
        succeed(named.env("COPILOT_PROVIDER_BASE_URL", &address));
        assert_eq!((reviews(&test.personal), reviews(&test.gateway)), (0, 1));
    }
}
