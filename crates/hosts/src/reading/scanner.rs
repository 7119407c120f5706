//! Walks once through a JSON record, and hands out its values undecoded. That takes under half of serde's time,
//! which matters for the one host that writes dozens of small fields in each row.

use jiter::{Jiter, JiterResult, Peek};

use super::Json;

/// `'a` is the record's lifetime.
pub struct JsonScanner<'a, 's> {
    record: &'a str,
    parser: Jiter<'s>,
}

impl<'a> JsonScanner<'a, '_> {
    /// What `read` makes of `record`, unless that is not valid JSON or has another shape.
    pub fn scan<T>(record: &'a str, read: impl Fn(&mut JsonScanner<'a, '_>) -> JiterResult<T>) -> Option<T> {
        let scan = |text: &str| {
            let mut scanner = JsonScanner { record, parser: Jiter::new(text.as_bytes()) };
            let value = read(&mut scanner).ok()?;
            scanner.parser.finish().ok()?;
            Some(value)
        };
        // Hosts cut text between the halves of a surrogate pair, and the parser refuses half a pair. It only
        // finds where values lie, so it may be shown another escape of the same length.
        scan(record).or_else(|| scan(&record.replace(r"\ud", r"\u0").replace(r"\uD", r"\u0")))
    }

    /// The next value, whatever it is.
    pub fn value(&mut self) -> JiterResult<Json<'a>> {
        let kind = self.parser.peek()?;
        let start = self.parser.current_index();
        self.parser.known_skip(kind)?;
        Ok(Json::exactly(&self.record[start..self.parser.current_index()]))
    }

    pub fn is_at_null(&mut self) -> JiterResult<bool> {
        Ok(self.parser.peek()? == Peek::Null)
    }

    pub fn is_at_string(&mut self) -> JiterResult<bool> {
        Ok(self.parser.peek()? == Peek::String)
    }

    /// Calls `read_field` with each key of the next object. It must take that key's value.
    pub fn object(
        &mut self,
        mut read_field: impl FnMut(&[u8], &mut Self) -> JiterResult<()>,
    ) -> JiterResult<()> {
        let mut length = self.parser.next_object_bytes()?.map(<[u8]>::len);
        while let Some(key_length) = length {
            // The parser stands behind the colon, and the key it has lent cannot outlive its next step.
            let before = &self.record.as_bytes()[..self.parser.current_index()];
            let key_end = before.iter().rposition(|byte| *byte == b'"').unwrap_or(key_length);
            read_field(&before[key_end - key_length..key_end], self)?;
            length = self.parser.next_key_bytes()?.map(<[u8]>::len);
        }
        Ok(())
    }

    /// What `read_item` makes of each item of the next list.
    pub fn list<T>(&mut self, read_item: impl Fn(&mut Self) -> JiterResult<T>) -> JiterResult<Vec<T>> {
        let mut items = Vec::new();
        let mut next = self.parser.next_array()?;
        while next.is_some() {
            items.push(read_item(self)?);
            next = self.parser.array_step()?;
        }
        Ok(items)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields(record: &str) -> Option<Vec<String>> {
        JsonScanner::scan(record, |scanner| {
            let mut fields = Vec::new();
            scanner.object(|key, scanner| {
                fields.push(format!("{}={}", String::from_utf8_lossy(key), scanner.value()?.raw()));
                Ok(())
            })?;
            Ok(fields)
        })
    }

    #[test]
    fn values_come_as_they_are_written() {
        assert_eq!(
            fields(r#" { "a" : [1, {"b":2}] ,"é":"x\n"}"#).unwrap(),
            [r#"a=[1, {"b":2}]"#, r#"é="x\n""#]
        );
        assert_eq!(
            fields(r#"{"half":"\ud83d","path":"C:\\udo"}"#).unwrap(),
            [r#"half="\ud83d""#, r#"path="C:\\udo""#]
        );
    }

    #[test]
    fn a_damaged_record_gives_nothing() {
        for record in [r#"{"a":"x"#, r#"{"a":1}}"#, r#"{"a":}"#, "[]", ""] {
            assert_eq!(fields(record), None, "{record}");
        }
    }
}
