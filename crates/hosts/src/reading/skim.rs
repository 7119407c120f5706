//! Parses the JSON of a transcript's record without reading its strings.
//!
//! Nearly all of a transcript is the text of files and outputs, with an escape in every line of it, and little
//! of that is ever wanted. `serde_json` stops at each escape to check it. This jumps from quote to quote instead,
//! and leaves a string's inside to whoever decodes it.
//!
//! It knows only what records are made of: structs, lists, options and [`Json`](super::Json). At anything
//! else, and at any damage, it gives up. `serde_json` then parses the text, and says what is wrong with it.

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{DeserializeSeed, Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Error, Result};

/// A type that asks for a newtype struct of this name is given its value's text.
pub(super) const UNDECODED: &str = "undecoded JSON";
/// It keeps the stack small.
const MAX_DEPTH: usize = 32;

pub fn parse_record<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    if let Some(mut skimmer) = Skimmer::of(text)
        && let Ok(value) = T::deserialize(&mut skimmer)
        && skimmer.peek().is_none()
    {
        return Ok(value);
    }
    serde_json::from_str(text)
}

/// The text of an object's field, which is empty if there is no such field. `None` if it gives up.
pub(super) fn field<'a>(object: &'a str, key: &str) -> Option<&'a str> {
    let mut skimmer = Skimmer::of(object)?;
    let mut found = "";
    skimmer.open(b'{')?;
    while skimmer.has_item_before(b'}')? {
        let is_wanted = skimmer.key()? == key;
        let value = skimmer.value()?;
        if is_wanted {
            found = value;
        }
    }
    Some(found)
}

/// Its methods give `None` where it gives up.
struct Skimmer<'a> {
    text: &'a str,
    position: usize,
    /// How many objects and lists are open.
    depth: usize,
    /// One has just been opened, so no comma is due.
    is_at_first_item: bool,
}

impl<'a> Skimmer<'a> {
    /// A control character is damage inside a string, and hosts write none between values.
    fn of(text: &'a str) -> Option<Skimmer<'a>> {
        let text = text.trim_end_matches(['\r', '\n']);
        let lowest_byte = text.bytes().fold(u8::MAX, u8::min);
        if lowest_byte < b' ' {
            return None;
        }
        Some(Skimmer { text, position: 0, depth: 0, is_at_first_item: false })
    }

    /// Passes over spaces, and gives the byte after them.
    fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.text.as_bytes().get(self.position)?;
            if byte != b' ' {
                return Some(byte);
            }
            self.position += 1;
        }
    }

    fn expect(&mut self, byte: u8) -> Option<()> {
        if self.peek()? != byte {
            return None;
        }
        self.position += 1;
        Some(())
    }

    fn open(&mut self, bracket: u8) -> Option<()> {
        self.expect(bracket)?;
        self.depth += 1;
        self.is_at_first_item = true;
        if self.depth <= MAX_DEPTH { Some(()) } else { None }
    }

    /// Moves on to the next item of an object or a list, or else past its `closing` bracket.
    fn has_item_before(&mut self, closing: u8) -> Option<bool> {
        let is_first = std::mem::take(&mut self.is_at_first_item);
        if self.peek()? == closing {
            self.position += 1;
            self.depth -= 1;
            return Some(false);
        }
        if !is_first {
            self.expect(b',')?;
        }
        Some(true)
    }

    /// As written. Its colon is passed over too.
    fn key(&mut self) -> Option<&'a str> {
        let key = self.string()?;
        self.expect(b':')?;
        Some(key)
    }

    /// What stands between the quotes.
    #[inline]
    fn string(&mut self) -> Option<&'a str> {
        self.expect(b'"')?;
        let bytes = self.text.as_bytes();
        let start = self.position;
        loop {
            let quote = self.position + next_quote(&bytes[self.position..])?;
            self.position = quote + 1;
            // `\"` is part of the text, and `\\"` ends it.
            let backslashes = bytes[..quote].iter().rev().take_while(|byte| **byte == b'\\').count();
            if backslashes % 2 == 0 {
                return Some(&self.text[start..quote]);
            }
        }
    }

    /// Any value, as written.
    fn value(&mut self) -> Option<&'a str> {
        let first = self.peek()?;
        let start = self.position;
        match first {
            b'"' => {
                self.string()?;
            }
            b'{' | b'[' => self.skip_items(first)?,
            _ => self.skip_word()?,
        }
        Some(&self.text[start..self.position])
    }

    fn skip_items(&mut self, bracket: u8) -> Option<()> {
        let is_object = bracket == b'{';
        self.open(bracket)?;
        while self.has_item_before(if is_object { b'}' } else { b']' })? {
            if is_object {
                self.key()?;
            }
            self.value()?;
        }
        Some(())
    }

    /// A number, `true`, `false` or `null`.
    fn skip_word(&mut self) -> Option<()> {
        let rest = &self.text.as_bytes()[self.position..];
        self.position += match rest {
            [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => 4,
            [b'f', b'a', b'l', b's', b'e', ..] => 5,
            [b'-', number @ ..] => 1 + number_length(number)?,
            _ => number_length(rest)?,
        };
        Some(())
    }
}

/// Without a sign. An exponent is left over, so the skimmer gives up at it.
fn number_length(bytes: &[u8]) -> Option<usize> {
    let count_digits = |bytes: &[u8]| {
        let digits = bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
        if digits > 0 { Some(digits) } else { None }
    };
    let whole = count_digits(bytes)?;
    match &bytes[whole..] {
        [b'.', fraction @ ..] => Some(whole + 1 + count_digits(fraction)?),
        _ => Some(whole),
    }
}

/// Most strings are keys and other short words. So the first sixteen bytes are searched as one number, which
/// is quicker than a call of `memchr`.
#[inline]
fn next_quote(bytes: &[u8]) -> Option<usize> {
    let repeated = |byte: u8| u128::from_le_bytes([byte; 16]);
    if let Some(first) = bytes.first_chunk() {
        // Each quote becomes a zero. The first zero is the first byte whose top bit is set by taking one away.
        let zeroed = u128::from_le_bytes(*first) ^ repeated(b'"');
        let marks = zeroed.wrapping_sub(repeated(1)) & !zeroed & repeated(0x80);
        if marks != 0 {
            return Some(marks.trailing_zeros() as usize / 8);
        }
    }
    memchr::memchr(b'"', bytes)
}

fn giving_up() -> Error {
    Error::custom("it cannot be skimmed")
}

impl<'de> Deserializer<'de> for &mut Skimmer<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _visitor: V) -> Result<V::Value> {
        Err(giving_up())
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        self.open(b'{').ok_or_else(giving_up)?;
        visitor.visit_map(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.open(b'[').ok_or_else(giving_up)?;
        visitor.visit_seq(self)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.peek() == Some(b'n') {
            self.skip_word().ok_or_else(giving_up)?;
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Result<V::Value> {
        if name != UNDECODED {
            return Err(giving_up());
        }
        visitor.visit_borrowed_str(self.value().ok_or_else(giving_up)?)
    }

    /// As in `serde_json`, bytes are a string or a list.
    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.peek() == Some(b'[') {
            return self.deserialize_seq(visitor);
        }
        let string = self.value().ok_or_else(giving_up)?;
        serde_json::Deserializer::from_str(string).deserialize_bytes(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.value().ok_or_else(giving_up)?;
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string byte_buf unit unit_struct tuple tuple_struct map
        enum identifier
    }
}

impl<'de> MapAccess<'de> for Skimmer<'de> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        if !self.has_item_before(b'}').ok_or_else(giving_up)? {
            return Ok(None);
        }
        let key = self.key().ok_or_else(giving_up)?;
        seed.deserialize(BorrowedStrDeserializer::new(key)).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        seed.deserialize(self)
    }
}

impl<'de> SeqAccess<'de> for Skimmer<'de> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        if !self.has_item_before(b']').ok_or_else(giving_up)? {
            return Ok(None);
        }
        seed.deserialize(self).map(Some)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reading::{Json, MessageContent};

    const RECORD: &str = r#"{"skipped":{"a":[-1.5,true,null,{},[]],"b\"":"\\"}, "id":"é \"x\\\"","inner":{"id":[1, 2],"inner":null,"content":"a\nb"},"content":[{"k":false},7]}"#;

    #[derive(Default, Deserialize)]
    #[serde(default, bound(deserialize = "'de: 'a"))]
    struct SampleRecord<'a> {
        id: Json<'a>,
        inner: Option<Box<SampleRecord<'a>>>,
        content: MessageContent<Json<'a>>,
    }

    fn shown(record: &SampleRecord) -> String {
        let inner = record.inner.as_deref().map(shown);
        format!("{} {inner:?} {} {:?}", record.id.raw(), record.content.text, record.content.blocks)
    }

    fn outcome(parsed: Result<SampleRecord>) -> String {
        parsed.map_or_else(|error| error.to_string(), |record| shown(&record))
    }

    #[test]
    fn a_whole_record_is_skimmed_to_what_parsing_gives() {
        let skimmed = SampleRecord::deserialize(&mut Skimmer::of(RECORD).unwrap()).unwrap();
        assert_eq!(shown(&skimmed), outcome(serde_json::from_str(RECORD)));
        assert_eq!(field(RECORD, "id"), Some(r#""é \"x\\\"""#));
        assert_eq!(field(RECORD, "k"), Some(""));
    }

    #[test]
    fn damage_anywhere_is_reported_as_parsing_reports_it() {
        for (cut, _) in RECORD.char_indices() {
            let (start, end) = RECORD.split_at(cut);
            let mut damaged = vec![start.to_owned(), format!("{start}{RECORD}")];
            damaged.extend(["\0", "\"", ",", "}", "]", ":"].map(|stray| format!("{start}{stray}{end}")));
            for text in damaged {
                let expected = outcome(serde_json::from_str(&text));
                // A bad escape shows only when its string is decoded.
                if !expected.starts_with("invalid escape") {
                    assert_eq!(outcome(parse_record(&text)), expected, "{text}");
                }
            }
        }
    }

    #[test]
    fn deep_nesting_is_left_to_the_full_parser() {
        let text = format!(r#"{{"deep":{}{},"id":1}}"#, "[".repeat(100_000), "]".repeat(100_000));
        assert_eq!(parse_record::<SampleRecord>(&text).unwrap().id.raw(), "1");
    }
}
