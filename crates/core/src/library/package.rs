//! A skill's files on disk, read into the store and written out of it.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::records::Attachment;
use super::{Content, OtherFile, Skills};
use crate::skill::MAX_FILE_BYTES;
use crate::{Error, Result, digest, files, text};

pub const SKILL_FILE: &str = "SKILL.md";
const USUAL_FILE_BYTES: usize = 8 << 10;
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
    attached: Vec<OtherFile>,
}

impl Location {
    pub fn within(folder: &Path, name: &str, is_flat: bool) -> Location {
        let file =
            if is_flat { folder.join(format!("{name}.md")) } else { folder.join(name).join(SKILL_FILE) };
        Location { file, is_flat }
    }

    pub fn of_file(file: PathBuf) -> Location {
        Location { is_flat: !file.ends_with(SKILL_FILE), file }
    }

    /// Refuses to go on if writing `content` here would go through a link.
    pub fn check_has_no_link(&self, content: &Content) -> Result<()> {
        let is_behind_a_link = |file: &PathBuf| {
            file.ancestors().take_while(|path| path.starts_with(self.entry())).any(Path::is_symlink)
        };
        if self.files_of(content).iter().any(is_behind_a_link) {
            return Err(Error::Invalid("a link is in its place, and would lead out of the folder".into()));
        }
        Ok(())
    }

    /// The file or folder that is the skill as a whole.
    pub fn entry(&self) -> &Path {
        match self.file.parent() {
            Some(folder) if !self.is_flat => folder,
            _ => &self.file,
        }
    }

    pub fn stamp(&self) -> Option<String> {
        let metadata = self.file.metadata().ok()?;
        if metadata.is_file() { Some(files::stamp(&metadata)) } else { None }
    }

    pub fn read_file(&self) -> Result<Vec<u8>> {
        let file = fs::File::open(&self.file).map_err(Error::file(&self.file))?;
        // With room for a usual skill, one call reads it.
        let mut bytes = Vec::with_capacity(USUAL_FILE_BYTES);
        // One byte past the limit is enough for the parser to refuse it.
        file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(Error::file(&self.file))?;
        Ok(bytes)
    }

    pub fn read(&self) -> Result<Package> {
        let mut package = Package::new(self.read_file()?);
        package.content.is_flat = self.is_flat;
        if !self.is_flat {
            self.read_attachments(&mut package)?;
        }
        Ok(package)
    }

    pub fn read_if_there(&self) -> Result<Option<Content>> {
        match self.stamp() {
            Some(_) => Ok(Some(self.read()?.content)),
            None => Ok(None),
        }
    }

    /// Where each of `content`'s files would be.
    pub fn files_of(&self, content: &Content) -> Vec<PathBuf> {
        content.attachments.keys().map(|name| self.entry().join(name)).chain([self.file.clone()]).collect()
    }

    /// Turns the files here from `old` into `new`, touching only those that differ.
    pub fn write(&self, old: Option<&Content>, new: &Content, skills: Skills) -> Result<()> {
        let none = BTreeMap::new();
        let old_attachments = old.map_or(&none, |old| &old.attachments);
        for (name, attachment) in &new.attachments {
            if old_attachments.get(name) != Some(attachment) {
                let path = self.entry().join(name);
                files::replace(&path, &skills.attachment(name, &attachment.digest)?)
                    .map_err(Error::file(&path))?;
                files::set_executable(&path, attachment.is_executable).map_err(Error::file(&path))?;
            }
        }
        for name in old_attachments.keys().filter(|name| !new.attachments.contains_key(*name)) {
            let path = self.entry().join(name);
            fs::remove_file(&path).map_err(Error::file(&path))?;
        }
        if old.is_none_or(|old| old.file != new.file) {
            files::replace(&self.file, &new.file).map_err(Error::file(&self.file))?;
        }
        Ok(())
    }

    fn read_attachments(&self, package: &mut Package) -> Result<()> {
        let mut folders = vec![self.entry().to_owned()];
        let mut bytes = 0;
        while let Some(folder) = folders.pop() {
            for path in files::entries(&folder) {
                if path == self.file || is_litter(&path) {
                    continue;
                }
                let metadata = path.symlink_metadata().map_err(Error::file(&path))?;
                let fits =
                    bytes + metadata.len() <= MAX_PACKAGE_BYTES && package.attached.len() < MAX_PACKAGE_FILES;
                if metadata.is_dir() {
                    folders.push(path);
                } else if metadata.is_file()
                    && fits
                    && let Some(name) = self.attachment_name(&path)
                {
                    bytes += metadata.len();
                    package.attach(OtherFile {
                        name,
                        bytes: fs::read(&path).map_err(Error::file(&path))?,
                        is_executable: files::is_executable(&metadata),
                    });
                } else {
                    package.left_out.push(path);
                }
            }
        }
        Ok(())
    }

    /// The path within the package, with forward slashes. `None` if it is not UTF-8.
    fn attachment_name(&self, path: &Path) -> Option<String> {
        let relative = path.strip_prefix(self.entry()).ok()?.to_str()?;
        Some(relative.replace(std::path::MAIN_SEPARATOR, "/"))
    }
}

/// What tools and editors leave behind.
fn is_litter(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    text::among(name, ".git node_modules __pycache__ .DS_Store")
        || name.starts_with(".tmp")
        || name.ends_with(".swp")
        || name.ends_with('~')
}

impl Package {
    pub fn new(file: Vec<u8>) -> Package {
        Package { content: Content::new(file), left_out: Vec::new(), attached: Vec::new() }
    }

    pub fn attach(&mut self, file: OtherFile) {
        let attachment =
            Attachment { digest: digest::sha256(&file.bytes), is_executable: file.is_executable };
        self.content.attachments.insert(file.name.clone(), attachment);
        self.attached.push(file);
    }

    pub fn other_files(&self) -> &[OtherFile] {
        &self.attached
    }

    /// Stores the package's other files, so that its content can become a revision.
    pub fn keep(self, skills: Skills) -> Result<Content> {
        for file in &self.attached {
            skills.save_attachment(&self.content.attachments[&file.name].digest, &file.bytes)?;
        }
        Ok(self.content)
    }
}
