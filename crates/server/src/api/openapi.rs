//! The OpenAPI file, from the table of routes and `schemas.json`.

use serde_json::{Value, json};

use super::{ADMIN, ROUTES, Route};
use crate::member::DEFAULT_PROJECT;

pub fn document() -> Value {
    let mut paths = json!({});
    for route in ROUTES {
        paths[route.path][route.method.as_str().to_lowercase()] = operation(route);
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Wellworn", "version": env!("CARGO_PKG_VERSION"), "description": "Skill learning and recall for an agent's accounts."},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": serde_json::from_str::<Value>(include_str!("schemas.json")).expect("the schemas are JSON"),
        },
    })
}

fn operation(Route { path, schemas: [request, response], summary, .. }: &Route) -> Value {
    let content = |schema: &str| json!({"application/json": {"schema": {"$ref": format!("#/components/schemas/{schema}")}}});
    let segments = path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let mut parameters: Vec<Value> = segments
        .map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}))
        .collect();
    if !path.starts_with(ADMIN) && !path.starts_with("/v1/account") {
        let schema = json!({"type": "string", "default": DEFAULT_PROJECT, "minLength": 1, "maxLength": 200});
        parameters.push(json!({"name": "project", "in": "query", "description": "Any name that the host chooses.", "schema": schema}));
    }
    let mut operation = json!({
        "summary": summary,
        "tags": [path.split('/').nth(2)],
        "parameters": parameters,
        "responses": {
            "200": {"description": "Done.", "content": content(response)},
            "default": {"description": "400 bad input, 401 no valid token, 403 not an administrator, 404 no such thing, 409 changed meanwhile or name taken, 413 over 8 MB, 503 no database.", "content": content("Error")},
        },
    });
    if *request != "_" {
        operation["requestBody"] = json!({"required": true, "content": content(request)});
    }
    operation
}
