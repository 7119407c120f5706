//! Streams a file's lines, decompressed and decoded, in bounded memory.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use super::Depth;

const MAX_LINE_BYTES: usize = 128 << 20;
/// A transcript that is one JSON document has to be held whole.
const MAX_DOCUMENT_BYTES: u64 = 1 << 30;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

pub(super) struct Lines {
    source: BufReader<Box<dyn Read>>,
    /// A line that straddles two fills of the buffer. All others are lent from the buffer itself.
    long_line: Vec<u8>,
    lent: usize,
    number: usize,
    file_bytes: u64,
    pub damage: Vec<String>,
}

impl Lines {
    pub fn open(path: &Path, depth: Depth) -> io::Result<Lines> {
        let mut file = BufReader::with_capacity(ZSTD_MAGIC.len(), std::fs::File::open(path)?);
        let file_bytes = file.get_ref().metadata()?.len();
        let bytes: Box<dyn Read> = match file.fill_buf()?.starts_with(&ZSTD_MAGIC) {
            true => Box::new(zstd::Decoder::new(file)?),
            false => Box::new(file),
        };
        let text =
            encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let capacity = if depth == Depth::Header { 16 << 10 } else { 128 << 10 };
        let source = BufReader::with_capacity(capacity, Box::new(text) as Box<dyn Read>);
        Ok(Lines { source, long_line: Vec::new(), lent: 0, number: 0, file_bytes, damage: Vec::new() })
    }

    /// The next line that is not blank, with its number.
    pub fn next(&mut self) -> io::Result<Option<(usize, Cow<'_, str>)>> {
        loop {
            if !self.advance()? {
                return Ok(None);
            }
            self.number += 1;
            if self.long_line.len() > MAX_LINE_BYTES {
                self.damage.push(format!(
                    "line {} is over the limit of {} MB",
                    self.number,
                    MAX_LINE_BYTES >> 20
                ));
            } else if !self
                .long_line
                .iter()
                .chain(&self.source.buffer()[..self.lent])
                .all(u8::is_ascii_whitespace)
            {
                break;
            }
        }
        let bytes = if self.lent == 0 { &self.long_line[..] } else { &self.source.buffer()[..self.lent] };
        let (line, had_bad_bytes) = encoding_rs::UTF_8.decode_without_bom_handling(bytes);
        if had_bad_bytes {
            self.damage.push(format!("line {} has bytes that are not UTF-8", self.number));
        }
        Ok(Some((self.number, line)))
    }

    /// Leaves the next line in the buffer's first `lent` bytes, or else in `long_line`.
    fn advance(&mut self) -> io::Result<bool> {
        self.source.consume(std::mem::take(&mut self.lent));
        self.long_line.clear();
        loop {
            let buffer = self.source.fill_buf()?;
            let end = memchr::memchr(b'\n', buffer).map(|newline| newline + 1);
            if let (Some(end), true) = (end, self.long_line.is_empty()) {
                self.lent = end;
                return Ok(true);
            }
            let taken = end.unwrap_or(buffer.len());
            if self.long_line.len() <= MAX_LINE_BYTES {
                self.long_line.extend_from_slice(&buffer[..taken]);
            }
            self.source.consume(taken);
            if end.is_some() || taken == 0 {
                return Ok(!self.long_line.is_empty());
            }
        }
    }

    pub fn rest(&mut self) -> io::Result<String> {
        self.source.consume(std::mem::take(&mut self.lent));
        let mut bytes = Vec::new();
        if self.file_bytes > MAX_DOCUMENT_BYTES
            || self.source.by_ref().take(MAX_DOCUMENT_BYTES).read_to_end(&mut bytes)? as u64
                == MAX_DOCUMENT_BYTES
        {
            return Err(io::Error::other("a transcript that is one JSON document may be at most 1 GB"));
        }
        let (text, had_bad_bytes) = encoding_rs::UTF_8.decode_without_bom_handling(&bytes);
        self.damage.extend(had_bad_bytes.then(|| "some bytes are not UTF-8".to_owned()));
        Ok(text.into_owned())
    }
}
