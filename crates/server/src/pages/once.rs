//! A form acts once, however often it is sent.
//!
//! Each form that is shown has a random hidden field. Say that "Make a token" is clicked twice, and that the
//! two requests reach different replicas. Both try to claim the submission in the database. One gets it,
//! makes the token and records its page. The other waits for that page, and sends the same. A reload does too.
//!
//! A form that fails has changed nothing, so it is released and can be sent again. A form whose fields were
//! changed before it was sent again is another submission.

use std::time::{Duration, Instant};

use axum::body::Body;
use axum::http::{StatusCode, header};
use axum::response::Response;
use serde::{Deserialize, Serialize};
use wellworn_core::digest;
use wellworn_core::store::{Submission, SubmissionState, Submissions};

use super::forms::ONCE_FIELD;
use crate::http::{Problem, Request, Result};

const LONGEST_WAIT: Duration = Duration::from_secs(20);
const LOOK_EVERY: Duration = Duration::from_millis(20);

/// Runs `act`, unless this form has been sent before in `session`.
pub fn run(
    submissions: Submissions,
    request: &Request,
    session: &str,
    act: impl FnOnce() -> Result<Response>,
) -> Result<Response> {
    let Some(submission) = submission(request, session) else { return act() };
    while !submissions.claim(&submission)? {
        if let Some(answer) = wait_for_answer(submissions, &submission)? {
            return Ok(answer);
        }
    }
    let (outcome, settled) = match act() {
        Ok(response) if response.status().is_success() || response.status().is_redirection() => {
            let answer = RecordedAnswer::of(response)?;
            let json = serde_json::to_vec(&answer).expect("texts serialise");
            (answer.into_response(), submissions.record_answer(&submission, json))
        }
        failure => (failure, submissions.release(&submission)),
    };
    // The sender must still hear what happened. The claim that is left keeps a repeat from acting.
    if let Err(error) = settled {
        Problem::internal(&error);
    }
    outcome
}

/// A form that changes the password or signs out ends the session that it came with. After a double click,
/// the browser takes the new cookie only from the second answer.
pub fn answer_that_ended_session(
    submissions: Submissions,
    request: &Request,
    session: &str,
) -> Result<Option<Response>> {
    let Some(submission) = submission(request, session) else { return Ok(None) };
    let answer = wait_for_answer(submissions, &submission)?;
    Ok(answer.filter(|answer| answer.headers().contains_key(header::SET_COOKIE)))
}

fn submission(request: &Request, session: &str) -> Option<Submission> {
    let once = request.field(ONCE_FIELD)?;
    Some(Submission::of(&[once, session, request.address(), &digest::sha256(&request.body)]))
}

/// `None` if it has not been sent before, or failed then.
fn wait_for_answer(submissions: Submissions, submission: &Submission) -> Result<Option<Response>> {
    let started = Instant::now();
    loop {
        match submissions.state(submission)? {
            SubmissionState::Unknown => return Ok(None),
            SubmissionState::Answered(json) => {
                let answer: RecordedAnswer =
                    serde_json::from_slice(&json).map_err(|error| Problem::internal(&error))?;
                return answer.into_response().map(Some);
            }
            SubmissionState::UnderWay if started.elapsed() < LONGEST_WAIT => std::thread::sleep(LOOK_EVERY),
            SubmissionState::UnderWay | SubmissionState::AnswerGone => {
                let message = "This form has been sent before, and its result cannot be shown again. \
                    Nothing was done this time.";
                return Err(Problem::new(StatusCode::CONFLICT, message));
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
struct RecordedAnswer {
    status: u16,
    headers: Vec<(String, String)>,
    page: String,
}

impl RecordedAnswer {
    fn of(response: Response) -> Result<RecordedAnswer> {
        let (head, body) = response.into_parts();
        let mut headers = Vec::new();
        for (name, value) in &head.headers {
            headers.push((name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned()));
        }
        let page = tokio::runtime::Handle::current()
            .block_on(axum::body::to_bytes(body, usize::MAX))
            .map_err(|error| Problem::internal(&error))?;
        Ok(RecordedAnswer {
            status: head.status.as_u16(),
            headers,
            page: String::from_utf8_lossy(&page).into_owned(),
        })
    }

    fn into_response(self) -> Result<Response> {
        let mut response = Response::builder().status(self.status);
        for (name, value) in self.headers {
            response = response.header(name, value);
        }
        response.body(Body::from(self.page)).map_err(|error| Problem::internal(&error))
    }
}
