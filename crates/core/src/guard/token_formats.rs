//! Tokens that announce themselves with a prefix.

/// Groups of space-separated prefixes, each with the fewest characters that follow in a real token.
pub(super) const PREFIXES: &[(&str, usize)] = &[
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
