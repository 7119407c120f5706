//! The JSON Schema of an answer, for reviewers that can be held to one.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;

use super::answer::ReviewAnswer;

/// Providers' strict modes take only a subset of JSON Schema: every key is required, with null for one
/// that is unused, and no object allows further keys. Our own reading of an answer is more lenient.
pub fn answer_schema() -> Schema {
    // As a description of what is written, an `Option` is required and may be null.
    let mut settings = SchemaSettings::draft2020_12().for_serialize();
    settings.meta_schema = None;
    settings.inline_subschemas = true;
    settings
        .with_transform(RecursiveTransform(make_strict))
        .into_generator()
        .into_root_schema_for::<ReviewAnswer>()
}

fn make_strict(schema: &mut Schema) {
    // These come from our names and comments. The prompt is what explains the fields to a model.
    schema.remove("title");
    schema.remove("description");
    if schema.get("properties").is_some() {
        schema.insert("additionalProperties".into(), false.into());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::answer_schema;

    fn assert_is_strict(schema: &Value) {
        let allowed = ["type", "enum", "items", "properties", "required", "additionalProperties"];
        for keyword in schema.as_object().unwrap().keys() {
            assert!(allowed.contains(&keyword.as_str()), "{keyword} in {schema}");
        }
        assert!(schema.get("type").is_some(), "{schema}");
        if let Some(items) = schema.get("items") {
            assert_is_strict(items);
        }
        let Some(properties) = schema["properties"].as_object() else { return };
        assert_eq!(schema["additionalProperties"], false);
        for (name, property) in properties {
            assert!(schema["required"].as_array().unwrap().contains(&name.as_str().into()), "{name}");
            assert_is_strict(property);
        }
    }

    #[test]
    fn the_schema_keeps_to_what_strict_modes_take() {
        let schema = answer_schema().to_value();
        assert_is_strict(&schema);
        let change = &schema["properties"]["changes"]["items"]["properties"];
        assert_eq!(change["action"]["enum"], serde_json::json!(["create", "patch", "archive"]));
        assert_eq!(change["description"]["type"], serde_json::json!(["string", "null"]));
    }
}
