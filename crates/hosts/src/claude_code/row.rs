//! The fields of a row that are read.

use jiter::JiterResult;
use serde::de::IgnoredAny;

use crate::reading::{Json, JsonScanner, RecordId, unknown_record};

#[derive(Default)]
pub(super) struct ClaudeRow<'a> {
    pub r#type: Json<'a>,
    pub uuid: Json<'a>,
    pub parent_uuid: Json<'a>,
    pub session_id: Json<'a>,
    pub agent_id: Json<'a>,
    pub timestamp: Json<'a>,
    pub cwd: Json<'a>,
    pub git_branch: Json<'a>,
    pub entrypoint: Json<'a>,
    pub is_meta: Json<'a>,
    pub is_sidechain: Json<'a>,
    pub is_compact_summary: Json<'a>,
    pub is_api_error_message: Json<'a>,
    pub tool_denial_kind: Json<'a>,
    pub origin: Json<'a>,
    pub prompt_source: Json<'a>,
    pub requested_model: Json<'a>,
    pub attachment: Json<'a>,
    pub message: ClaudeMessage<'a>,
}

#[derive(Default)]
pub(super) struct ClaudeMessage<'a> {
    pub role: Json<'a>,
    pub model: Json<'a>,
    pub stop_reason: Json<'a>,
    /// Its content is either this or `blocks`.
    pub text: Json<'a>,
    pub blocks: Vec<ClaudeBlock<'a>>,
}

#[derive(Default)]
pub(super) struct ClaudeBlock<'a> {
    pub r#type: Json<'a>,
    pub text: Json<'a>,
    pub id: Json<'a>,
    pub name: Json<'a>,
    pub input: Json<'a>,
    pub tool_use_id: Json<'a>,
    pub content: Json<'a>,
    pub is_error: Json<'a>,
}

impl<'a> ClaudeRow<'a> {
    pub fn parse(record: &'a str) -> serde_json::Result<ClaudeRow<'a>> {
        // The error is to say whether the record is cut off, is no JSON or is of another shape.
        let fault = || serde_json::from_str::<IgnoredAny>(record).err().unwrap_or_else(unknown_record);
        JsonScanner::scan(record, ClaudeRow::read).ok_or_else(fault)
    }

    fn read(scanner: &mut JsonScanner<'a, '_>) -> JiterResult<ClaudeRow<'a>> {
        let mut row = ClaudeRow::default();
        scanner.object(|key, scanner| {
            if key == b"message" && !scanner.is_at_null()? {
                row.message = ClaudeMessage::read(scanner)?;
                return Ok(());
            }
            let value = scanner.value()?;
            match key {
                b"type" => row.r#type = value,
                b"uuid" => row.uuid = value,
                b"parentUuid" => row.parent_uuid = value,
                b"sessionId" => row.session_id = value,
                b"agentId" => row.agent_id = value,
                b"timestamp" => row.timestamp = value,
                b"cwd" => row.cwd = value,
                b"gitBranch" => row.git_branch = value,
                b"entrypoint" => row.entrypoint = value,
                b"isMeta" => row.is_meta = value,
                b"isSidechain" => row.is_sidechain = value,
                b"isCompactSummary" => row.is_compact_summary = value,
                b"isApiErrorMessage" => row.is_api_error_message = value,
                b"toolDenialKind" => row.tool_denial_kind = value,
                b"origin" => row.origin = value,
                b"promptSource" => row.prompt_source = value,
                b"requestedModel" => row.requested_model = value,
                b"attachment" => row.attachment = value,
                _ => {}
            }
            Ok(())
        })?;
        Ok(row)
    }

    pub fn id(&self) -> RecordId<'a> {
        RecordId { id: self.uuid.name(), time: self.timestamp, time_is_kept: true }
    }

    pub fn has_block(&self, kind: &str) -> bool {
        self.message.blocks.iter().any(|block| block.r#type.name() == kind)
    }

    pub fn text(&self) -> String {
        let mut text = self.message.text.text().into_owned();
        for block in self.message.blocks.iter().filter(|block| block.r#type.name() == "text") {
            text.push('\n');
            text.push_str(&block.text.text());
        }
        text
    }
}

impl<'a> ClaudeMessage<'a> {
    fn read(scanner: &mut JsonScanner<'a, '_>) -> JiterResult<ClaudeMessage<'a>> {
        let mut message = ClaudeMessage::default();
        scanner.object(|key, scanner| {
            if key == b"content" && !scanner.is_at_string()? && !scanner.is_at_null()? {
                message.blocks = scanner.list(ClaudeBlock::read)?;
                return Ok(());
            }
            let value = scanner.value()?;
            match key {
                b"content" => message.text = value,
                b"role" => message.role = value,
                b"model" => message.model = value,
                b"stop_reason" => message.stop_reason = value,
                _ => {}
            }
            Ok(())
        })?;
        Ok(message)
    }
}

impl<'a> ClaudeBlock<'a> {
    fn read(scanner: &mut JsonScanner<'a, '_>) -> JiterResult<ClaudeBlock<'a>> {
        let mut block = ClaudeBlock::default();
        scanner.object(|key, scanner| {
            let value = scanner.value()?;
            match key {
                b"type" => block.r#type = value,
                b"text" => block.text = value,
                b"id" => block.id = value,
                b"name" => block.name = value,
                b"input" => block.input = value,
                b"tool_use_id" => block.tool_use_id = value,
                b"content" => block.content = value,
                b"is_error" => block.is_error = value,
                _ => {}
            }
            Ok(())
        })?;
        Ok(block)
    }
}
