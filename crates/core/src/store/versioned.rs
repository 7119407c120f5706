//! JSON that outlives the program that wrote it.
//!
//! A value is stored with the version of its form: `{"version": 2, "reason": …}`. When a type gains a
//! field or changes one, raise its `VERSION` and bring the older form up to date in `upgrade`.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{DriverError, Row, Value};

/// The first release wrote no version.
const UNMARKED: u64 = 1;

pub(crate) trait Versioned: Serialize + DeserializeOwned {
    const VERSION: u64;

    /// Turns `json` from the form `version` into the next one.
    fn upgrade(_version: u64, _json: &mut serde_json::Value) {}
}

impl Value<'_> {
    pub fn versioned<T: Versioned>(value: &T) -> Value<'static> {
        #[derive(Serialize)]
        struct Marked<'v, T> {
            version: u64,
            #[serde(flatten)]
            value: &'v T,
        }
        Value::json(&Marked { version: T::VERSION, value })
    }
}

impl Row {
    pub fn versioned<T: Versioned>(&mut self) -> Result<T, DriverError> {
        let name = std::any::type_name::<T>();
        let unreadable = |_| DriverError::Damaged(format!("a column does not hold {name}"));
        let mut text = self.text()?;
        let found = serde_json::from_str::<VersionMark>(&text).map_or(UNMARKED, |mark| mark.version);
        if found > T::VERSION {
            return Err(DriverError::Unavailable(format!("a newer Wellworn wrote a {name} into it")));
        }
        if found < T::VERSION {
            let mut json = serde_json::from_str(&text).map_err(unreadable)?;
            for version in found..T::VERSION {
                T::upgrade(version, &mut json);
            }
            text = json.to_string();
        }
        crate::guard::from_stored_json(&text).map_err(unreadable)
    }
}

#[derive(serde::Deserialize)]
struct VersionMark {
    version: u64,
}
