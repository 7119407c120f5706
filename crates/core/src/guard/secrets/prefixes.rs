//! Tokens that announce themselves with a prefix.

use std::sync::LazyLock;

use crate::literals::{LiteralHit, without_overlaps};
use crate::text::looks_random;

/// Groups of space-separated prefixes, each with the fewest characters that follow in a real token.
const PREFIXES: &[(&str, usize)] = &[
    ("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", 20),
    ("glpat- gldt- glrt- glptt- glcbt- gloas- glsa_ glc_", 16),
    ("sk- sk_ rk_live_ rk_test_ whsec_ sq0atp- sq0csp- EAAA", 16),
    ("xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxc- xoxd- xapp-", 16),
    ("AKIA ASIA ABIA ACCA LTAI", 16),
    ("AIza ya29. GOCSPX- 1//0", 24),
    ("npm_ pypi- rubygems_ dckr_pat_ dckr_oat_ CLOJARS_ oy2 cio AKCp", 24),
    ("hf_ gsk_ xai- pplx- r8_ nvapi- tvly- fw_ csk- pcsk_ lsv2_ tgp_v1_", 24),
    ("SG. xkeysib- re_ key-", 28),
    ("shpat_ shpss_ shpca_ shppa_", 24),
    ("dop_v1_ doo_v1_ dor_v1_ fo1_ fm2_ nfp_ vcp_ rnd_ HRKU- tskey- pul- dapi", 24),
    ("hvs. hvb. dp.pt. dp.st. dp.sa. ops_ AGE-SECRET-KEY-1", 24),
    ("lin_api_ ntn_ secret_ figd_ PMAK- ATATT ATBB sntrys_ sntryu_ NRAK- squ_ sqp_ CCIPAT_ bkua_", 24),
    ("sbp_ sb_secret_ pscale_tkn_ pscale_pw_ napi_ AVNS_ phx_", 16),
];

/// Each prefix with its shortest tail.
static LISTED: LazyLock<Vec<(&str, usize)>> = LazyLock::new(|| {
    let mut listed = Vec::new();
    for (group, shortest_tail) in PREFIXES {
        listed.extend(group.split(' ').map(|prefix| (prefix, *shortest_tail)));
    }
    listed
});

pub(super) fn all() -> impl Iterator<Item = &'static str> {
    LISTED.iter().map(|(prefix, _)| *prefix)
}

/// `hits` are those of [`all`], in any case.
pub(super) fn find(text: &str, mut hits: Vec<LiteralHit>) -> Vec<&str> {
    hits.retain(|hit| text[hit.start..hit.end] == *LISTED[hit.literal].0);
    let mut tokens = Vec::new();
    let mut scanned = 0;
    for hit in without_overlaps(hits) {
        let before = &text[..hit.start];
        let is_inside_word =
            before.ends_with(|c: char| c.is_ascii_alphanumeric()) && !before.ends_with("\\n");
        if hit.start < scanned || is_inside_word {
            continue;
        }
        let is_token_byte = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.+=".contains(byte);
        scanned = hit.end + text[hit.end..].bytes().take_while(is_token_byte).count();
        let tail = text[hit.end..scanned].trim_end_matches('.');
        let (_, shortest_tail) = LISTED[hit.literal];
        if tail.len() >= shortest_tail && is_generated(tail) {
            tokens.push(&text[hit.start..hit.end + tail.len()]);
        }
    }
    tokens
}

/// After a known prefix little more proof is needed: only names and stand-ins pass.
fn is_generated(tail: &str) -> bool {
    let is_name = tail.split(['-', '_', '.', '=']).all(|part| part.len() < 16 && !looks_random(part));
    let lower = tail.to_ascii_lowercase();
    let is_stand_in = ["xxxx", "your", "....", "placeholder"].iter().any(|mark| lower.contains(mark));
    looks_random(tail) || !(is_name || is_stand_in)
}
