//! JSON values that are decoded only when asked for. Most of a transcript is never needed, and a
//! field whose type a host has changed must not cost the whole record.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::marker::PhantomData;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use wellworn_core::time::Millis;

/// Any JSON value, or none. Asking for the wrong type gives an empty answer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Json<'a>(&'a str);

impl<'de: 'a, 'a> Deserialize<'de> for Json<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(|raw| Json(raw.get()))
    }
}

impl<'a> Json<'a> {
    pub fn new(json: &'a str) -> Self {
        Json(json.trim())
    }

    /// For a value with no space around it.
    pub(super) fn exactly(json: &'a str) -> Self {
        Json(json)
    }

    /// The value as it stands in the file.
    pub fn raw(self) -> &'a str {
        self.0
    }

    pub fn is_present(self) -> bool {
        !matches!(self.0, "" | "null")
    }

    pub fn is_true(self) -> bool {
        self.0 == "true"
    }

    /// A string without escapes, such as an id or a type, undecoded.
    pub fn name(self) -> &'a str {
        self.0.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or_default()
    }

    pub fn or(self, other: Self) -> Self {
        if self.is_present() { self } else { other }
    }

    pub fn int(self) -> Option<i64> {
        let number = self.0.trim_matches('"');
        number.strip_suffix(".0").unwrap_or(number).parse().ok()
    }

    /// A time in milliseconds or in ISO 8601, or else 0.
    pub fn time(self) -> Millis {
        let parse_iso = || self.name().parse().ok().map(jiff::Timestamp::as_millisecond);
        self.int().or_else(parse_iso).unwrap_or_default()
    }

    /// Its text, unless that is empty.
    pub fn string(self) -> Option<String> {
        Some(self.text().into_owned()).filter(|text| !text.is_empty())
    }

    /// A string, or the texts of a list of content blocks, a line each.
    pub fn text(self) -> Cow<'a, str> {
        match self.0.as_bytes().first() {
            Some(b'"') if !self.0.contains('\\') => Cow::Borrowed(self.name()),
            Some(b'"') => {
                let content: MessageContent<Json> = serde_json::from_str(self.0).unwrap_or_default();
                Cow::Owned(content.text)
            }
            Some(b'[') => {
                let mut texts: Vec<_> = self.items().iter().map(|block| block.get("text").text()).collect();
                texts.retain(|text| !text.is_empty());
                Cow::Owned(texts.join("\n"))
            }
            _ => Cow::Borrowed(""),
        }
    }

    pub fn items(self) -> Vec<Json<'a>> {
        self.parse().unwrap_or_default()
    }

    pub fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        if !self.is_present() {
            return None;
        }
        serde_json::from_str(self.0).ok()
    }

    /// One field of an object. Each call scans the object: for several fields, parse a struct.
    pub fn get(self, key: &str) -> Json<'a> {
        if !self.0.starts_with('{') {
            return Json::default();
        }
        serde_json::Deserializer::from_str(self.0).deserialize_map(Field(key)).unwrap_or_default()
    }

    pub fn fields(self) -> BTreeMap<String, Json<'a>> {
        self.parse().unwrap_or_default()
    }

    pub fn field_names(self) -> Vec<String> {
        self.fields().into_keys().collect()
    }
}

struct Field<'k>(&'k str);

impl<'de> Visitor<'de> for Field<'_> {
    type Value = Json<'de>;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Json<'de>, A::Error> {
        let mut found = Json::default();
        while let Some((key, value)) = map.next_entry::<Json, Json>()? {
            if key.name() == self.0 {
                found = value;
            }
        }
        Ok(found)
    }
}

/// A message's content, which is a string or a list of blocks, read in one pass.
pub struct MessageContent<B> {
    pub text: String,
    pub blocks: Vec<B>,
}

impl<B> Default for MessageContent<B> {
    fn default() -> Self {
        MessageContent { text: String::new(), blocks: Vec::new() }
    }
}

impl<'de, B: Deserialize<'de>> Deserialize<'de> for MessageContent<B> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // As bytes, because hosts cut text between the halves of a surrogate pair.
        deserializer.deserialize_bytes(ContentVisitor(PhantomData))
    }
}

struct ContentVisitor<B>(PhantomData<B>);

impl<'de, B: Deserialize<'de>> Visitor<'de> for ContentVisitor<B> {
    type Value = MessageContent<B>;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("text or a list of blocks")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<MessageContent<B>, E> {
        Ok(MessageContent { text: wellworn_core::text::decode(bytes).into_owned(), blocks: Vec::new() })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, blocks: A) -> Result<MessageContent<B>, A::Error> {
        let blocks = Vec::deserialize(serde::de::value::SeqAccessDeserializer::new(blocks))?;
        Ok(MessageContent { text: String::new(), blocks })
    }
}

/// Reads `null` as the default value.
pub fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
