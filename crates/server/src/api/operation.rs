//! One operation of the API. It takes its schemas from its handler's signature, so the two cannot differ.

use axum::http::Method;
use axum::response::Response;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::ApiCall;
use crate::http::{self, Result};

pub struct ApiOperation {
    /// Generated clients name their methods after it, so it must not change.
    pub id: &'static str,
    pub method: Method,
    pub path: &'static str,
    pub summary: &'static str,
    pub handler: Handler,
}

impl ApiOperation {
    /// `route` is a method and a path, such as `GET /v1/skills/{name}`.
    pub fn new(
        id: &'static str,
        route: &'static str,
        summary: &'static str,
        handler: Handler,
    ) -> ApiOperation {
        let (method, path) = route.split_once(' ').expect("a route is a method and a path");
        let method = method.parse().expect("a route starts with a method");
        ApiOperation { id, method, path, summary, handler }
    }

    pub fn is_for_administrators(&self) -> bool {
        self.path.starts_with("/v1/admin/")
    }

    pub fn is_about_a_project(&self) -> bool {
        !self.is_for_administrators() && !self.path.starts_with("/v1/account")
    }

    /// A recall is posted only because it has a body.
    pub fn may_write(&self) -> bool {
        !self.method.is_safe() && !self.path.starts_with("/v1/recall")
    }
}

type RunHandler = Box<dyn Fn(&ApiCall) -> Result<Response> + Send + Sync>;
type MakeSchema = fn(&mut SchemaGenerator) -> Schema;

pub struct Handler {
    pub run: RunHandler,
    pub body_schema: Option<MakeSchema>,
    pub answer_schema: MakeSchema,
}

pub fn without_body<A>(handler: fn(&ApiCall) -> Result<A>) -> Handler
where
    A: Serialize + JsonSchema + 'static,
{
    Handler {
        run: Box::new(move |call| Ok(http::json(&handler(call)?))),
        body_schema: None,
        answer_schema: SchemaGenerator::subschema_for::<A>,
    }
}

pub fn with_body<B, A>(handler: fn(&ApiCall, B) -> Result<A>) -> Handler
where
    B: DeserializeOwned + JsonSchema + 'static,
    A: Serialize + JsonSchema + 'static,
{
    Handler {
        run: Box::new(move |call| {
            let body = call.request.json()?;
            Ok(http::json(&handler(call, body)?))
        }),
        body_schema: Some(SchemaGenerator::subschema_for::<B>),
        answer_schema: SchemaGenerator::subschema_for::<A>,
    }
}
