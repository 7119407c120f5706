//! Streams a file's lines, decompressed and decoded, in bounded memory.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use super::{Depth, RecordPosition};

const MAX_LINE_BYTES: u64 = 128 << 20;
/// In a file that can be read twice, a line longer than this is measured before the rest of it is kept.
const UNMEASURED_BYTES: u64 = 4 << 20;
/// A transcript that is one JSON document has to be held whole.
const MAX_DOCUMENT_BYTES: u64 = 1 << 30;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

pub(super) struct Lines {
    source: BufReader<LineSource>,
    /// A line that straddles two fills of the buffer. All others are lent from the buffer itself.
    long_line: Vec<u8>,
    lent: usize,
    /// Of the line to come.
    position: RecordPosition,
    file_bytes: u64,
    is_document: bool,
    pub damage: Vec<String>,
}

pub(super) struct NumberedLine<'a> {
    pub position: RecordPosition,
    pub text: Cow<'a, str>,
}

enum LineSource {
    /// Plain UTF-8, as hosts write it.
    Plain(File),
    Decoded(Box<dyn Read>),
}

impl Read for LineSource {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            LineSource::Plain(file) => file.read(buffer),
            LineSource::Decoded(decoder) => decoder.read(buffer),
        }
    }
}

impl LineSource {
    fn of(mut file: File) -> io::Result<LineSource> {
        let mut start = Vec::new();
        (&mut file).take(ZSTD_MAGIC.len() as u64).read_to_end(&mut start)?;
        let is_compressed = start == ZSTD_MAGIC;
        let is_plain = !is_compressed && encoding_rs::Encoding::for_bom(&start).is_none();
        // A pipe cannot rewind.
        if is_plain && file.rewind().is_ok() {
            return Ok(LineSource::Plain(file));
        }
        let whole = io::Cursor::new(start).chain(file);
        let bytes: Box<dyn Read> =
            if is_compressed { Box::new(zstd::Decoder::new(whole)?) } else { Box::new(whole) };
        let text =
            encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Ok(LineSource::Decoded(Box::new(text)))
    }
}

impl Lines {
    pub fn open(path: &Path, depth: Depth) -> io::Result<Lines> {
        let file = File::open(path)?;
        let file_bytes = file.metadata()?.len();
        let capacity = if depth == Depth::Header { 4 << 10 } else { 64 << 10 };
        Ok(Lines {
            source: BufReader::with_capacity(capacity, LineSource::of(file)?),
            long_line: Vec::new(),
            lent: 0,
            position: RecordPosition { offset: 0, line: 1 },
            file_bytes,
            is_document: false,
            damage: Vec::new(),
        })
    }

    /// Whether positions are those of lines in the file itself.
    pub fn can_seek(&self) -> bool {
        !self.is_document && matches!(self.source.get_ref(), LineSource::Plain(_))
    }

    pub fn seek(&mut self, position: RecordPosition) -> io::Result<()> {
        self.lent = 0;
        self.source.consume(self.source.buffer().len());
        let LineSource::Plain(file) = self.source.get_mut() else {
            return Err(io::ErrorKind::NotSeekable.into());
        };
        file.seek(SeekFrom::Start(position.offset))?;
        self.position = position;
        Ok(())
    }

    /// The next line that is not blank.
    pub fn next(&mut self) -> io::Result<Option<NumberedLine<'_>>> {
        let position = loop {
            let position = self.position;
            if !self.advance()? {
                return Ok(None);
            }
            self.position.line += 1;
            if self.position.offset - position.offset > MAX_LINE_BYTES {
                let limit = MAX_LINE_BYTES >> 20;
                self.damage.push(format!("line {} is over the limit of {limit} MB", position.line));
            } else if !self.bytes().iter().all(u8::is_ascii_whitespace) {
                break position;
            }
        };
        let bytes = if self.lent == 0 { &self.long_line[..] } else { &self.source.buffer()[..self.lent] };
        let (text, had_bad_bytes) = encoding_rs::UTF_8.decode_without_bom_handling(bytes);
        if had_bad_bytes {
            self.damage.push(format!("line {} has bytes that are not UTF-8", position.line));
        }
        Ok(Some(NumberedLine { position, text }))
    }

    fn bytes(&self) -> &[u8] {
        if self.lent == 0 { &self.long_line } else { &self.source.buffer()[..self.lent] }
    }

    /// Leaves the next line in the buffer's first `lent` bytes, or else in `long_line`.
    fn advance(&mut self) -> io::Result<bool> {
        self.source.consume(std::mem::take(&mut self.lent));
        self.long_line.clear();
        let start = self.position.offset;
        let most_kept = if self.can_seek() { UNMEASURED_BYTES } else { MAX_LINE_BYTES };
        loop {
            let buffer = self.source.fill_buf()?;
            let newline = memchr::memchr(b'\n', buffer);
            let taken = newline.map_or(buffer.len(), |newline| newline + 1);
            self.position.offset += taken as u64;
            if newline.is_some() && self.long_line.is_empty() {
                self.lent = taken;
                return Ok(true);
            }
            if self.long_line.len() as u64 <= most_kept {
                self.long_line.extend_from_slice(&buffer[..taken]);
            }
            self.source.consume(taken);
            if newline.is_some() || taken == 0 {
                break;
            }
        }
        let length = self.position.offset - start;
        let passed_over = length - self.long_line.len() as u64;
        if passed_over > 0 && length <= MAX_LINE_BYTES {
            self.keep_last(passed_over)?;
        }
        Ok(length > 0)
    }

    /// Goes back for the end of a long line.
    fn keep_last(&mut self, bytes: u64) -> io::Result<()> {
        let end = self.position;
        self.seek(RecordPosition { offset: end.offset - bytes, ..end })?;
        self.long_line.reserve_exact(bytes as usize);
        self.source.by_ref().take(bytes).read_to_end(&mut self.long_line)?;
        self.position = end;
        Ok(())
    }

    /// All that follows the last line, for a file that turns out to be one document.
    pub fn rest(&mut self) -> io::Result<String> {
        self.is_document = true;
        self.source.consume(std::mem::take(&mut self.lent));
        let too_large = || io::Error::other("a transcript that is one JSON document may be at most 1 GB");
        if self.file_bytes > MAX_DOCUMENT_BYTES {
            return Err(too_large());
        }
        let mut bytes = Vec::new();
        self.source.by_ref().take(MAX_DOCUMENT_BYTES).read_to_end(&mut bytes)?;
        if bytes.len() as u64 == MAX_DOCUMENT_BYTES {
            return Err(too_large());
        }
        let (text, had_bad_bytes) = encoding_rs::UTF_8.decode_without_bom_handling(&bytes);
        if had_bad_bytes {
            self.damage.push("some bytes are not UTF-8".to_owned());
        }
        Ok(text.into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_was_measured_first_comes_whole_and_so_does_the_next() {
        let long = "0123456789".repeat(UNMEASURED_BYTES as usize / 8);
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("a\n{long}\nb\n{long}")).unwrap();
        let mut lines = Lines::open(file.path(), Depth::Actions).unwrap();
        let mut offset = 0;
        for expected in ["a\n", &format!("{long}\n"), "b\n", &long] {
            let line = lines.next().unwrap().unwrap();
            assert!(line.text == expected, "line {}", line.position.line);
            assert_eq!(line.position.offset, offset);
            offset += expected.len() as u64;
        }
        assert!(lines.next().unwrap().is_none());
    }
}
