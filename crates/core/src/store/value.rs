//! The values that both databases hold alike.

use std::borrow::Cow;

use super::DriverError;

#[derive(Clone, Debug)]
pub(crate) enum Value<'a> {
    Null,
    Int(i64),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
}

/// A row, whose columns are taken in order.
pub(crate) struct Row(pub(super) std::vec::IntoIter<Value<'static>>);

macro_rules! params {
    ($($value:expr),* $(,)?) => { &[$($crate::store::Value::from($value)),*] };
}
pub(crate) use params;

/// Stores an enum by the name that `strum` gives it.
macro_rules! stored_as_text {
    ($($name:ty),*) => {$(
        impl From<$name> for $crate::store::Value<'_> {
            fn from(value: $name) -> Self {
                value.to_string().into()
            }
        }
    )*};
}
pub(crate) use stored_as_text;

impl From<i64> for Value<'_> {
    fn from(number: i64) -> Self {
        Value::Int(number)
    }
}

impl From<bool> for Value<'_> {
    fn from(flag: bool) -> Self {
        Value::Int(i64::from(flag))
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Value::Text(Cow::Borrowed(text))
    }
}

impl<'a> From<&'a String> for Value<'a> {
    fn from(text: &'a String) -> Self {
        Value::Text(Cow::Borrowed(text))
    }
}

impl From<String> for Value<'_> {
    fn from(text: String) -> Self {
        Value::Text(Cow::Owned(text))
    }
}

impl<'a> From<&'a [u8]> for Value<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Value::Bytes(Cow::Borrowed(bytes))
    }
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Value::Null, Into::into)
    }
}

impl Value<'_> {
    pub fn json(value: &impl serde::Serialize) -> Value<'static> {
        serde_json::to_string(value).expect("our own types serialise").into()
    }
}

impl Row {
    pub fn optional_int(&mut self) -> Result<Option<i64>, DriverError> {
        match self.0.next() {
            Some(Value::Int(number)) => Ok(Some(number)),
            Some(Value::Null) => Ok(None),
            _ => Err(mismatch("a number")),
        }
    }

    pub fn optional_text(&mut self) -> Result<Option<String>, DriverError> {
        match self.0.next() {
            Some(Value::Text(text)) => Ok(Some(text.into_owned())),
            Some(Value::Null) => Ok(None),
            _ => Err(mismatch("text")),
        }
    }

    pub fn int(&mut self) -> Result<i64, DriverError> {
        self.optional_int()?.ok_or_else(|| mismatch("a number"))
    }

    pub fn flag(&mut self) -> Result<bool, DriverError> {
        Ok(self.int()? != 0)
    }

    pub fn text(&mut self) -> Result<String, DriverError> {
        self.optional_text()?.ok_or_else(|| mismatch("text"))
    }

    pub fn optional_bytes(&mut self) -> Result<Option<Vec<u8>>, DriverError> {
        match self.0.next() {
            Some(Value::Bytes(bytes)) => Ok(Some(bytes.into_owned())),
            Some(Value::Null) => Ok(None),
            _ => Err(mismatch("bytes")),
        }
    }

    pub fn bytes(&mut self) -> Result<Vec<u8>, DriverError> {
        self.optional_bytes()?.ok_or_else(|| mismatch("bytes"))
    }

    pub fn parsed<T: std::str::FromStr>(&mut self) -> Result<T, DriverError> {
        self.text()?.parse().map_err(|_| mismatch(std::any::type_name::<T>()))
    }

    pub fn json<T: serde::de::DeserializeOwned>(&mut self) -> Result<T, DriverError> {
        crate::guard::from_stored_json(&self.text()?).map_err(|_| mismatch(std::any::type_name::<T>()))
    }
}

fn mismatch(expected: &str) -> DriverError {
    DriverError::Damaged(format!("a column does not hold {expected}"))
}
