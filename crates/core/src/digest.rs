//! SHA-256 digests, markers and random ids.

use sha2::{Digest, Sha256};

/// The SHA-256 of `bytes`, in hex.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Stands for `parts` in the store without revealing them: half of their SHA-256, in hex.
pub fn marker(parts: &[&str]) -> String {
    hex::encode(&hash_parts(parts)[..16])
}

/// A short marker for the many small things that are only ever compared.
pub fn key(parts: &[&str]) -> u64 {
    u64::from_le_bytes(hash_parts(parts)[..8].try_into().expect("a digest has 32 bytes"))
}

/// The SHA-256 of several texts, which are kept apart.
pub(crate) fn hash_parts(parts: &[&str]) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part);
        hasher.update([0]);
    }
    hasher.finalize().into()
}

/// `bytes` bytes from the system's random source, in hex.
pub fn random_id(bytes: usize) -> String {
    let mut id = vec![0; bytes];
    getrandom::fill(&mut id).expect("the system has a random source");
    hex::encode(id)
}
