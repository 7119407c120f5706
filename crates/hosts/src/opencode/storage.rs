//! The layout before OpenCode 1.2: `storage/session/<project>/<id>.json`, with a file for each
//! message and part under `storage/message` and `storage/part`.

use std::path::{Path, PathBuf};

use wellworn_core::files;

use super::transcript::OpenCodeReader;
use crate::reading::{Depth, Reader, Recorder};

pub(super) struct SessionFile {
    storage: PathBuf,
}

impl SessionFile {
    pub fn new(path: &Path) -> SessionFile {
        let path = std::path::absolute(path).unwrap_or_default();
        SessionFile { storage: path.ancestors().nth(3).map(Path::to_owned).unwrap_or_default() }
    }
}

impl Reader for SessionFile {
    fn record(&mut self, record: &str, out: &mut Recorder) -> serde_json::Result<()> {
        let mut reader = OpenCodeReader::default();
        reader.session(&serde_json::from_str(record)?, out);
        if out.depth == Depth::Header {
            return Ok(());
        }
        let Some(session) = Path::new(&out.session.id).file_name() else { return Ok(()) };
        // An unreadable file comes out empty, and is reported as damaged.
        let read = |path: &PathBuf| files::read_text(path).unwrap_or_default();
        for message in files::entries(&self.storage.join("message").join(session)) {
            let id = message.file_stem().unwrap_or_default();
            let parts: Vec<String> =
                files::entries(&self.storage.join("part").join(id)).iter().map(read).collect();
            reader.stored_message(&id.to_string_lossy(), &read(&message), &parts, out);
        }
        reader.finish(out);
        Ok(())
    }
}
