//! Times are stored as milliseconds since the Unix epoch and shown in UTC.

pub type Millis = i64;

pub const MINUTE: Millis = 60_000;
pub const HOUR: Millis = 60 * MINUTE;
pub const DAY: Millis = 24 * HOUR;
/// A stored time may be this far ahead of a clock that is right, as when two machines share a database.
pub const CLOCK_SLACK: Millis = MINUTE;

/// The only source of the present time. A front end makes one and passes it in, so that a test can
/// move it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clock {
    ahead_by: Millis,
}

impl Clock {
    /// The system's time plus `millis`, which may be negative.
    pub fn ahead_by(millis: Millis) -> Clock {
        Clock { ahead_by: millis }
    }

    pub fn now(self) -> Millis {
        jiff::Timestamp::now().as_millisecond() + self.ahead_by
    }

    /// What this clock showed when the file system wrote down `file_time`.
    pub fn at_file_time(self, file_time: Millis) -> Millis {
        file_time + self.ahead_by
    }
}

pub fn date(time: Millis) -> String {
    format(time, "%Y-%m-%d")
}

pub fn iso(time: Millis) -> String {
    format(time, "%Y-%m-%dT%H:%M:%SZ")
}

/// For people, as in `2 Mar 2026, 09:14 UTC`.
pub fn readable(time: Millis) -> String {
    format(time, "%-d %b %Y, %H:%M UTC")
}

fn format(time: Millis, pattern: &str) -> String {
    jiff::Timestamp::from_millisecond(time).unwrap_or_default().strftime(pattern).to_string()
}

/// For `#[serde(serialize_with)]` on what scripts read.
pub fn serialize<S: serde::Serializer>(time: &Millis, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&iso(*time))
}
