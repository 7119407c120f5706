//! The OpenAPI file, from the operations and their handlers' types.

use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::operation::ApiOperation;
use super::operations;
use crate::http::ProblemBody;
use crate::member::DEFAULT_PROJECT;

const ERRORS: &str = "400 bad input, 401 no valid token, 403 not an administrator, 404 no such thing, \
    409 changed meanwhile or name taken, 413 over 8 MB, 503 no database.";

/// An `Option` may be left out of a body, but is always there in an answer. So each has its own generator.
struct Generators {
    bodies: SchemaGenerator,
    answers: SchemaGenerator,
}

pub fn document() -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    settings.definitions_path = "/components/schemas".into();
    let mut generators = Generators {
        bodies: settings.clone().for_deserialize().into_generator(),
        answers: settings.for_serialize().into_generator(),
    };

    let mut paths = json!({});
    for operation in operations::all() {
        let method = operation.method.as_str().to_lowercase();
        paths[operation.path][method] = describe(&operation, &mut generators);
    }
    let mut schemas = generators.answers.take_definitions(true);
    schemas.extend(generators.bodies.take_definitions(true));

    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Wellworn",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Skill learning and recall for an agent's accounts.",
        },
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": schemas,
        },
    })
}

fn describe(operation: &ApiOperation, generators: &mut Generators) -> Value {
    let answer = (operation.handler.answer_schema)(&mut generators.answers);
    let problem = generators.answers.subschema_for::<ProblemBody>();
    // The word after `/v1/`.
    let tag = operation.path.split('/').nth(2);
    let mut described = json!({
        "operationId": operation.id,
        "summary": operation.summary,
        "tags": [tag],
        "parameters": parameters(operation),
        "responses": {
            "200": {"description": "Done.", "content": json_content(answer)},
            "default": {"description": ERRORS, "content": json_content(problem)},
        },
    });
    if let Some(body_schema) = operation.handler.body_schema {
        let body = body_schema(&mut generators.bodies);
        described["requestBody"] = json!({"required": true, "content": json_content(body)});
    }
    described
}

fn parameters(operation: &ApiOperation) -> Vec<Value> {
    let mut parameters = Vec::new();
    for segment in operation.path.split('/') {
        if segment.starts_with('{') {
            let name = segment.trim_matches(['{', '}']);
            parameters
                .push(json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}));
        }
    }
    if operation.is_about_a_project() {
        parameters.push(json!({
            "name": "project",
            "in": "query",
            "description": "Any name that the host chooses.",
            "schema": {"type": "string", "default": DEFAULT_PROJECT, "minLength": 1, "maxLength": 200},
        }));
    }
    if operation.path.contains("/skills/{name}") {
        parameters.push(json!({
            "name": "id",
            "in": "query",
            "description": "The skill's `id`. With it, the call is about that skill, whichever has the name now.",
            "schema": {"type": "string"},
        }));
    }
    if matches!(operation.id, "listSkills" | "listInstanceSkills") {
        parameters
            .push(json!({"name": "all", "in": "query", "schema": {"type": "boolean", "default": false}}));
    }
    parameters
}

fn json_content(schema: Schema) -> Value {
    json!({"application/json": {"schema": schema}})
}
