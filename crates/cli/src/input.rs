//! Standard input, within a limit.

use std::io::{self, BufRead, Read};

const MAX_BYTES: u64 = 64 << 20;

fn too_large() -> io::Error {
    io::Error::other(format!("the input is over the limit of {} MB", MAX_BYTES >> 20))
}

pub fn standard() -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES { Err(too_large()) } else { Ok(bytes) }
}

/// The next line that is not blank, or `None` at the end.
pub fn line() -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    while line.trim_ascii().is_empty() {
        line.clear();
        match io::stdin().lock().take(MAX_BYTES).read_until(b'\n', &mut line)? as u64 {
            0 => return Ok(None),
            MAX_BYTES => return Err(too_large()),
            _ => {}
        }
    }
    Ok(Some(line))
}
