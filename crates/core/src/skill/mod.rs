//! The skill file: read leniently, written strictly.
//!
//! A file's text is kept verbatim. [`SkillFile`] is a reading of it, and edits touch only the
//! lines that they must.

pub mod edit;
mod frontmatter;
mod lint;
mod local_paths;
pub mod mentions;
mod on_failure;
pub mod slots;
mod standard;
mod standing;
mod yaml;

use serde::Serialize;

use crate::text;
use frontmatter::Split;
pub use lint::{Finding, Level, lint};
pub use local_paths::without_local_paths;
pub use on_failure::OnFailure;
pub use standard::standardised;
pub use standing::{Scope, State};
use yaml::Node;

pub(crate) use yaml::keys_under;

pub const MAX_FILE_BYTES: usize = 1 << 20;
pub const MAX_NAME_CHARS: usize = 64;

/// Why a file is not a skill.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatProblem {
    #[error("it is larger than the limit of 1 MB")]
    TooLarge,
    #[error("it is not UTF-8 text; save it as UTF-8")]
    NotText,
    #[error("it does not start with frontmatter between two `---` lines")]
    NoFrontmatter,
    #[error("its frontmatter is not valid YAML: {0}")]
    Yaml(String),
    #[error("its frontmatter has no `description`")]
    NoDescription,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct SkillFile {
    /// As the file has it. The library goes by the folder's name.
    #[serde(skip)]
    pub name: String,
    pub description: String,
    #[serde(flatten)]
    pub traits: Traits,
    pub body: String,
}

/// The fields that decide when a skill is offered.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, serde::Deserialize)]
pub struct Traits {
    pub triggers: Vec<String>,
    /// The commands that it must be read before, such as `git commit`.
    #[serde(default)]
    pub before: Vec<String>,
    /// The failures that it answers.
    #[serde(default)]
    pub on_failure: Vec<OnFailure>,
    pub engine: Option<String>,
    pub engine_version: Option<String>,
    pub version: Option<String>,
    pub always_on: bool,
    /// The hosts that it is limited to; empty for all.
    pub hosts: Vec<String>,
    /// The operating system that it is limited to.
    pub platform: Option<String>,
    /// Started only by name.
    pub is_manual: bool,
}

impl SkillFile {
    pub fn read(bytes: &[u8]) -> Result<SkillFile, FormatProblem> {
        SkillFile::parse(&decode(bytes)?)
    }

    pub fn parse(text: &str) -> Result<SkillFile, FormatProblem> {
        let split = Split::of(text).ok_or(FormatProblem::NoFrontmatter)?;
        let fields = split.fields()?;
        let metadata = fields.get("metadata");
        let field = |key: &str| fields.get(key).or_else(|| metadata?.get(key));
        let value = |key: &str| non_empty(field(key)?.text()?.trim().to_owned());
        let is_on =
            |key: &str| value(key).is_some_and(|word| text::among(&word.to_lowercase(), "true yes on"));
        let failure_lines = field("on_failure").map(on_failure::lines).unwrap_or_default();
        let traits = Traits {
            triggers: field("triggers").map(Node::list).unwrap_or_default(),
            before: field("before").map(Node::list).unwrap_or_default(),
            on_failure: failure_lines.into_iter().filter_map(OnFailure::parse).collect(),
            engine: field("engine").and_then(|engine| non_empty(engine.list().join(", "))),
            engine_version: value("engine_version"),
            version: value("version"),
            always_on: is_on("always_on"),
            hosts: field("hosts").map(Node::list).unwrap_or_default(),
            platform: metadata.and_then(|metadata| metadata.get("only_on")?.text()).map(str::to_owned),
            is_manual: is_on("disable-model-invocation"),
        };
        // YAML reads `description: [draft]` as a list.
        let description =
            value("description").or_else(|| non_empty(fields.get("description")?.list().join(", ")));
        Ok(SkillFile {
            name: value("name").unwrap_or_default(),
            description: description.ok_or(FormatProblem::NoDescription)?,
            traits,
            body: split.body.trim_start_matches(['\r', '\n']).to_owned(),
        })
    }

    /// A valid Agent Skills file, with our own fields under `metadata`.
    pub fn render(&self) -> String {
        let mut text = format!(
            "---\nname: {}\ndescription: {}\n",
            yaml::scalar(&self.name),
            yaml::quoted(&self.description)
        );
        let metadata = self.traits.metadata();
        if !metadata.is_empty() {
            text.push_str("metadata:\n");
            for (key, value) in &metadata {
                text.push_str(&format!("  {key}: {}\n", yaml::lines_or_quoted(value, "    ")));
            }
        }
        format!("{text}---\n\n{}\n", self.body.trim_end())
    }
}

fn non_empty(text: String) -> Option<String> {
    if text.is_empty() { None } else { Some(text) }
}

impl Traits {
    /// A host may be named by its first word, as `claude` or `Gemini`.
    pub fn is_for_host(&self, host: &str) -> bool {
        let names = |listed: &String| format!("{host}-").starts_with(&format!("{}-", text::slug(listed)));
        self.hosts.is_empty() || self.hosts.iter().any(names)
    }

    /// As `metadata` holds them: the specification allows only strings there.
    fn metadata(&self) -> Vec<(&'static str, String)> {
        let fields = [
            ("triggers", edit::list_value(&self.triggers)),
            ("before", edit::list_value(&self.before)),
            ("on_failure", OnFailure::field_value(&self.on_failure)),
            ("engine", self.engine.clone()),
            ("engine_version", self.engine_version.clone()),
            ("version", self.version.clone()),
            ("always_on", self.always_on.then(|| "true".to_owned())),
            ("hosts", edit::list_value(&self.hosts)),
            ("only_on", self.platform.clone()),
            ("disable-model-invocation", self.is_manual.then(|| "true".to_owned())),
        ];
        fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }
}

pub fn decode(bytes: &[u8]) -> Result<std::borrow::Cow<'_, str>, FormatProblem> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(FormatProblem::TooLarge);
    }
    let (text, _, had_bad_bytes) = encoding_rs::UTF_8.decode(bytes);
    if had_bad_bytes || text.contains('\0') { Err(FormatProblem::NotText) } else { Ok(text) }
}

/// Whether the Agent Skills specification allows `name`.
pub fn is_valid_name(name: &str) -> bool {
    !name.is_empty() && name.chars().count() <= MAX_NAME_CHARS && text::slug(name) == name
}

pub fn check_name(name: &str) -> crate::Result<()> {
    let rule = "use lower-case letters, digits and single hyphens, at most 64 characters";
    if is_valid_name(name) {
        Ok(())
    } else {
        Err(crate::Error::Invalid(format!("{name:?} cannot be a skill's name: {rule}")))
    }
}
