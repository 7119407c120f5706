//! What `--record` writes: a line for each played session, from which its deliveries can be judged by reading.

use serde_json::{Value, json};
use wellworn_core::evidence::Action;

use super::HookMoment;
use super::need::Need;

/// Each of `skills` comes from [`skill`].
pub(super) fn session(project: &str, host: &str, happenings: &[HookMoment], skills: &[Value]) -> Value {
    let happenings: Vec<Value> = happenings.iter().map(happening).collect();
    json!({"project": project, "host": host, "happenings": happenings, "skills": skills})
}

/// `arrival` is the position of the happening with which its body was sent.
pub(super) fn skill(draft: &Value, need: Need, arrival: Option<usize>) -> Value {
    json!({"draft": draft, "need": format!("{need:?}"), "arrival": arrival})
}

fn happening(happening: &HookMoment) -> Value {
    let call = match happening {
        HookMoment::Prompt(prompt) => return json!({"prompt": prompt}),
        HookMoment::Call(call) => call,
    };
    match &call.action {
        Action::Shell(shell) => json!({"script": shell.script, "errors": call.report.errors()}),
        Action::Read(file) => json!({"read": file}),
        Action::Edit(changes) => {
            let files: Vec<&String> = changes.iter().map(|change| &change.path).collect();
            json!({"edited": files})
        }
        Action::LoadSkill(name) => json!({"skill": name}),
        Action::Tool(name) => json!({"tool": name}),
    }
}
