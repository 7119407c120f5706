//! A tool's arguments are a Rust type, which gives its schema. The comments on the fields are what the
//! agent reads.

use anyhow::{Context, Result};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

#[derive(PartialEq)]
pub enum Access {
    Reads,
    Writes,
}

/// An entry of `tools/list`, for a tool that takes an `A`.
pub fn describe<A: JsonSchema>(name: &str, access: Access, description: &str) -> Value {
    let mut settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(remove_null_type));
    settings.meta_schema = None;
    settings.inline_subschemas = true;
    let mut schema = settings.into_generator().into_root_schema_for::<A>();
    schema.remove("title");
    // Some model APIs refuse an object without `properties`.
    schema.ensure_object().entry("properties").or_insert(json!({}));
    json!({
        "name": name,
        "description": description,
        "inputSchema": schema,
        "annotations": {"readOnlyHint": access == Access::Reads, "destructiveHint": false, "openWorldHint": false},
    })
}

/// Turns an `Option`'s `["string", "null"]` into `"string"`. Not every model API takes a list of types,
/// and the agent can leave the argument out.
fn remove_null_type(schema: &mut Schema) {
    if let Some(Value::Array(types)) = schema.get("type")
        && let [only, null] = &types[..]
        && null == "null"
    {
        schema.insert("type".into(), only.clone());
    }
}

pub fn read_arguments<A: DeserializeOwned>(arguments: &Value) -> Result<A> {
    A::deserialize(arguments).context("the arguments do not fit the tool's schema")
}
