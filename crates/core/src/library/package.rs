//! A skill's files on disk, read into the store and written out of it.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::records::Attachment;
use super::{Content, Library};
use crate::skill::MAX_FILE_BYTES;
use crate::store::params;
use crate::{Error, Result, digest, files};

pub const SKILL_FILE: &str = "SKILL.md";
const MAX_PACKAGE_BYTES: u64 = 50 << 20;
const MAX_PACKAGE_FILES: usize = 2000;

/// A flat `<name>.md`, or a package's `SKILL.md` with the folder around it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Location {
    pub file: PathBuf,
    pub is_flat: bool,
}

/// A skill's files as they were read from disk.
pub(super) struct Package {
    pub content: Content,
    /// Links, and files past the size limit.
    pub left_out: Vec<PathBuf>,
    attached: Vec<(String, Vec<u8>)>,
}

impl Location {
    pub fn within(folder: &Path, name: &str, is_flat: bool) -> Location {
        Location {
            file: if is_flat {
                folder.join(format!("{name}.md"))
            } else {
                folder.join(name).join(SKILL_FILE)
            },
            is_flat,
        }
    }

    /// The file or folder that is the skill as a whole.
    pub fn entry(&self) -> &Path {
        self.file.parent().filter(|_| !self.is_flat).unwrap_or(&self.file)
    }

    pub fn stamp(&self) -> Option<String> {
        self.file.metadata().ok().filter(fs::Metadata::is_file).map(|metadata| files::stamp(&metadata))
    }

    pub fn read_file(&self) -> Result<Vec<u8>> {
        // One byte past the limit is enough for the parser to refuse it.
        let mut file = Vec::new();
        fs::File::open(&self.file)
            .and_then(|it| it.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut file))
            .map_err(Error::file(&self.file))?;
        Ok(file)
    }

    pub fn read(&self) -> Result<Package> {
        let content =
            Content { file: self.read_file()?, attachments: BTreeMap::new(), is_flat: self.is_flat };
        let mut package = Package { content, left_out: Vec::new(), attached: Vec::new() };
        if !self.is_flat {
            self.read_attachments(&mut package)?;
        }
        Ok(package)
    }

    fn read_attachments(&self, package: &mut Package) -> Result<()> {
        let is_litter = |name: &str| {
            crate::text::among(name, ".git node_modules __pycache__ .DS_Store")
                || name.starts_with(".tmp")
                || name.ends_with(".swp")
                || name.ends_with('~')
        };
        let mut folders = vec![self.entry().to_owned()];
        let mut bytes = 0;
        while let Some(folder) = folders.pop() {
            for path in files::entries(&folder) {
                if path == self.file || path.file_name().and_then(|name| name.to_str()).is_some_and(is_litter)
                {
                    continue;
                }
                let metadata = path.symlink_metadata().map_err(Error::file(&path))?;
                let fits =
                    bytes + metadata.len() <= MAX_PACKAGE_BYTES && package.attached.len() < MAX_PACKAGE_FILES;
                let name = path
                    .strip_prefix(self.entry())
                    .ok()
                    .and_then(Path::to_str)
                    .map(|name| name.replace(std::path::MAIN_SEPARATOR, "/"));
                match name {
                    _ if metadata.is_dir() => folders.push(path),
                    Some(name) if metadata.is_file() && fits => {
                        let content = fs::read(&path).map_err(Error::file(&path))?;
                        let attachment = Attachment {
                            digest: digest::sha256(&content),
                            is_executable: files::is_executable(&metadata),
                        };
                        bytes += metadata.len();
                        package.attached.push((attachment.digest.clone(), content));
                        package.content.attachments.insert(name, attachment);
                    }
                    _ => package.left_out.push(path),
                }
            }
        }
        Ok(())
    }
}

impl Library<'_> {
    /// Stores a package's other files, so that its content can become a revision.
    pub(super) fn keep(&self, package: Package) -> Result<Content> {
        for (digest, content) in &package.attached {
            let sql = "INSERT INTO attachments (account_id, digest, content) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
            self.store.execute(sql, params![self.account, digest, &content[..]])?;
        }
        Ok(package.content)
    }

    /// Turns the files at `location` from `old` into `new`, touching only those that differ.
    pub(super) fn write_files(
        &self,
        location: &Location,
        old: Option<&Content>,
        new: &Content,
    ) -> Result<()> {
        let before = old.map(|old| &old.attachments);
        for (name, attachment) in
            new.attachments.iter().filter(|(name, it)| before.and_then(|old| old.get(*name)) != Some(it))
        {
            let sql = "SELECT content FROM attachments WHERE account_id = $1 AND digest = $2";
            let content =
                self.store.first(sql, params![self.account, &attachment.digest], |row| row.bytes())?;
            let content =
                content.ok_or_else(|| self.store.damaged(format!("the content of {name} is missing")))?;
            let path = location.entry().join(name);
            files::replace(&path, &content)
                .and_then(|()| files::set_executable(&path, attachment.is_executable))
                .map_err(Error::file(&path))?;
        }
        for name in
            before.into_iter().flat_map(BTreeMap::keys).filter(|name| !new.attachments.contains_key(*name))
        {
            let path = location.entry().join(name);
            fs::remove_file(&path).map_err(Error::file(&path))?;
        }
        if old.is_none_or(|old| old.file != new.file) {
            files::replace(&location.file, &new.file).map_err(Error::file(&location.file))?;
        }
        Ok(())
    }
}
