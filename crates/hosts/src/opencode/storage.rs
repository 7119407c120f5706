//! The layout before OpenCode 1.2: `storage/session/<project>/<id>.json`, with a file for each
//! message and part under `storage/message` and `storage/part`.

use std::path::{Path, PathBuf};

use wellworn_core::files;

use super::transcript;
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
        transcript::session(&serde_json::from_str(record)?, out);
        let Some(id) = Path::new(&out.session.id).file_name().filter(|_| out.depth != Depth::Header) else {
            return Ok(());
        };
        // An unreadable file comes out empty, and is reported as damaged.
        let read = |path: &PathBuf| files::read_text(path).unwrap_or_default();
        for message in files::entries(&self.storage.join("message").join(id)) {
            let parts =
                files::entries(&self.storage.join("part").join(message.file_stem().unwrap_or_default()));
            transcript::stored_message(&read(&message), &parts.iter().map(read).collect::<Vec<_>>(), out);
        }
        Ok(())
    }
}
