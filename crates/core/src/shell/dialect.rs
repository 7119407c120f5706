//! The languages in which agents write shell commands.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    /// `sh`, `bash`, `zsh` and the like.
    #[default]
    Posix,
    PowerShell,
    Cmd,
}

impl Dialect {
    /// The dialect of a shell given by name or path, such as `/bin/zsh` or `pwsh.exe`.
    pub fn of_shell(program: &str) -> Option<Dialect> {
        let name = program.rsplit(['/', '\\']).next()?.to_ascii_lowercase();
        match name.trim_end_matches(".exe") {
            "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" => Some(Dialect::Posix),
            "pwsh" | "powershell" => Some(Dialect::PowerShell),
            "cmd" => Some(Dialect::Cmd),
            _ => None,
        }
    }
}
