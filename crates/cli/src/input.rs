//! Standard input, within a limit.

use std::io::{self, Read};

pub const MAX_BYTES: u64 = 64 << 20;

pub fn too_large() -> io::Error {
    io::Error::other(format!("the input is over the limit of {} MB", MAX_BYTES >> 20))
}

pub fn standard() -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES { Err(too_large()) } else { Ok(bytes) }
}
