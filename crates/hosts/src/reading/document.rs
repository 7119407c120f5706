//! Splits a transcript that is one JSON document into a header and its `messages`, keeping all
//! that comes before any damage.

use std::collections::BTreeMap;

use serde::Deserializer;
use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{Depth, File, OpenTranscript, recognise};

/// The keys under which hosts keep a document's messages.
pub(super) const LISTS: [&str; 2] = ["messages", "timeline"];

#[derive(Default)]
struct DocumentParts<'a> {
    header: BTreeMap<String, &'a RawValue>,
    messages: Vec<&'a RawValue>,
}

pub(super) fn read(text: &str, file: &File, depth: Depth) -> Option<OpenTranscript> {
    let mut parts = DocumentParts::default();
    let outcome = serde_json::Deserializer::from_str(text).deserialize_map(&mut parts);
    let header = serde_json::to_string(&parts.header).ok()?;
    let mut open = recognise(&serde_json::from_str(&header).ok()?, file, depth)?;
    open.feed(&header, format_args!("the header"));
    if depth != Depth::Header {
        for (index, message) in parts.messages.iter().enumerate() {
            open.feed(message.get(), format_args!("message {}", index + 1));
        }
    }
    if outcome.is_err() {
        open.recorder.damage(format_args!("it is cut off or damaged after message {}", parts.messages.len()));
    }
    Some(open)
}

impl<'de> Visitor<'de> for &mut DocumentParts<'de> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a transcript")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            if LISTS.contains(&key.as_str()) {
                map.next_value_seed(&mut *self)?;
            } else {
                self.header.insert(key, map.next_value()?);
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut messages: A) -> Result<(), A::Error> {
        while let Some(message) = messages.next_element()? {
            self.messages.push(message);
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut DocumentParts<'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}
