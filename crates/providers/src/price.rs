use genai_prices::{PriceRequest, UsageKey};
use wellworn_core::learn::review::Usage;

/// What `usage` costs at the model's list price, in US dollars, if the model is known.
pub fn list_price(model: &str, usage: &Usage) -> Option<f64> {
    let counts = [
        (UsageKey::INPUT_TOKENS, usage.input),
        (UsageKey::CACHE_READ_TOKENS, usage.cached),
        (UsageKey::OUTPUT_TOKENS, usage.output),
    ];
    let counts = genai_prices::Usage::from(counts.map(|(key, count)| (key, count as f64)));
    genai_prices::calculate(&PriceRequest::new(model, &counts)).ok().map(|price| price.total_price)
}
