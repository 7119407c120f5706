//! Why a request failed.

use axum::Extension;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;
use wellworn_core::{Error, guard};

pub type Result<T> = std::result::Result<T, Problem>;

#[derive(Clone, Debug)]
pub struct Problem {
    pub status: StatusCode,
    pub message: String,
}

impl Problem {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Problem {
        Problem { status, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Problem {
        Problem::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn forbidden(message: impl Into<String>) -> Problem {
        Problem::new(StatusCode::FORBIDDEN, message)
    }

    pub fn not_found(message: impl Into<String>) -> Problem {
        Problem::new(StatusCode::NOT_FOUND, message)
    }

    /// The cause is for the operator, and goes to the log.
    pub fn internal(cause: &dyn std::fmt::Display) -> Problem {
        eprintln!("error: {}", guard::clean(&cause.to_string()));
        Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "the server failed; its log has the cause")
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Problem {
        let status = match error {
            Error::NoSuchSkill(_) | Error::NoSuchProposal(_) => StatusCode::NOT_FOUND,
            Error::NameTaken(_) | Error::Conflict(_) => StatusCode::CONFLICT,
            Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::OverQuota { .. } => StatusCode::INSUFFICIENT_STORAGE,
            Error::Storage { .. } => {
                return Problem { status: StatusCode::SERVICE_UNAVAILABLE, ..Problem::internal(&error) };
            }
            _ => return Problem::internal(&error),
        };
        Problem::new(status, error.to_string())
    }
}

/// What the API answers with any status but 200.
#[derive(Serialize, JsonSchema)]
pub struct ProblemBody {
    error: String,
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let body = super::json(&ProblemBody { error: self.message.clone() });
        // The guard finds it there, and shows a page instead if a page was asked for.
        (self.status, Extension(self), body).into_response()
    }
}
