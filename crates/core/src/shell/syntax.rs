//! As much of a script's structure as all dialects share.

/// Pipelines joined by `&&` or `||`.
#[derive(Debug, Default)]
pub(super) struct Statement {
    pub pipelines: Vec<Pipeline>,
    /// It has an `||`, so its exit code may be any pipeline's.
    pub has_fallback: bool,
    pub is_background: bool,
}

#[derive(Debug, Default)]
pub(super) struct Pipeline {
    pub stages: Vec<PipelineStage>,
    pub is_negated: bool,
}

#[derive(Debug)]
pub(super) enum PipelineStage {
    Simple(Simple),
    /// `{ ...; }`
    Group(Vec<Statement>),
    /// `( ... )`, whose folder and variables do not outlast it.
    Subshell(Vec<Statement>),
    /// The parts of a loop or a condition, which may have run any number of times.
    Branch(Vec<Statement>),
    /// The definition of a function with this name.
    Function(String, Vec<Statement>),
    /// PowerShell's `$env:NAME = value` or cmd's `set NAME=value`, as `NAME=value`.
    Export(String),
}

#[derive(Debug, Default)]
pub(super) struct Simple {
    /// As written, with any `NAME=value` in front.
    pub words: Vec<String>,
    /// Each is one word, as `2>&1`, or an operator, a space and a file.
    pub redirections: Vec<String>,
    /// It reads a here-document or another command's output, neither of which is kept.
    pub has_inline_input: bool,
}

impl Statement {
    pub fn of(stage: PipelineStage) -> Statement {
        let pipeline = Pipeline { stages: vec![stage], is_negated: false };
        Statement { pipelines: vec![pipeline], ..Statement::default() }
    }
}
