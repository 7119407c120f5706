//! Times are stored as milliseconds since the Unix epoch and shown in UTC.

pub type Millis = i64;

pub fn now() -> Millis {
    jiff::Timestamp::now().as_millisecond()
}

pub fn date(time: Millis) -> String {
    format(time, "%Y-%m-%d")
}

pub fn iso(time: Millis) -> String {
    format(time, "%Y-%m-%dT%H:%M:%SZ")
}

fn format(time: Millis, pattern: &str) -> String {
    jiff::Timestamp::from_millisecond(time).unwrap_or_default().strftime(pattern).to_string()
}

/// For `#[serde(serialize_with)]` on what scripts read.
pub fn serialize<S: serde::Serializer>(time: &Millis, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&iso(*time))
}
