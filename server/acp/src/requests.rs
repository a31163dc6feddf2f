//! Requests of the agent that wait for a person.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use agent_client_protocol::v1::schema::{
    CreateElicitationResponse, ElicitationAcceptAction, ElicitationAction,
    RequestPermissionOutcome, RequestPermissionResponse, SelectedPermissionOutcome,
};
use agent_client_protocol::{self as acp, RawJsonRpcId, v1};
use berth_model::{ApprovalId, Decision, Subject};
use serde_json::{Value, json};

use crate::{Report, form};

/// Answers one request. Dropping it refuses, and so does an answer of the wrong sort.
pub struct Responder {
    id: ApprovalId,
    waiting: Weak<Mutex<Waiting>>,
}

#[derive(Default)]
pub struct Requests(Arc<Mutex<Waiting>>);

type Waiting = HashMap<ApprovalId, Request>;

struct Request {
    wire_id: RawJsonRpcId,
    offer: Offer,
    /// `None` once Berth has cancelled it, until that is reported.
    responder: Option<v1::Responder>,
}

/// The answers that a request takes.
pub enum Offer {
    Permission {
        allow: Option<String>,
        deny: Option<String>,
    },
    Form {
        schema: Value,
    },
}

impl Responder {
    /// Only the first decision counts.
    pub fn decide(&self, decision: Decision) {
        let request = self
            .waiting
            .upgrade()
            .and_then(|waiting| lock(&waiting).remove(&self.id));
        if let Some(Request {
            offer,
            responder: Some(responder),
            ..
        }) = request
        {
            respond(responder, Ok(offer.answer(decision)));
        }
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        self.decide(Decision::Deny);
    }
}

impl fmt::Debug for Responder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Responder({})", self.id)
    }
}

impl Requests {
    pub fn add(&self, subject: Subject, offer: Offer, responder: v1::Responder) -> Report {
        let id = ApprovalId::random();
        let request = Request {
            wire_id: responder.raw_id().clone(),
            offer,
            responder: Some(responder),
        };
        lock(&self.0).insert(id, request);
        Report::Request {
            id,
            subject,
            responder: Responder {
                id,
                waiting: Arc::downgrade(&self.0),
            },
        }
    }

    /// The agent no longer wants an answer.
    pub fn withdraw(&self, wire_id: &RawJsonRpcId) -> Option<ApprovalId> {
        let (id, request) = lock(&self.0)
            .extract_if(|_, request| request.wire_id == *wire_id)
            .next()?;
        if let Some(responder) = request.responder {
            respond(responder, Err(acp::Error::request_cancelled()));
        }
        Some(id)
    }

    /// ACP has a client that cancels a turn answer all its requests as cancelled.
    pub fn cancel_all(&self) {
        for request in lock(&self.0).values_mut() {
            if let Some(responder) = request.responder.take() {
                respond(responder, Ok(request.offer.answer(Decision::Cancel)));
            }
        }
    }

    pub fn take_cancelled(&self) -> Vec<ApprovalId> {
        lock(&self.0)
            .extract_if(|_, request| request.responder.is_none())
            .map(|(id, _)| id)
            .collect()
    }
}

impl Offer {
    pub fn permission(options: &Value) -> Self {
        let first = |kind: &str| {
            let option = options
                .as_array()?
                .iter()
                .find(|option| option["kind"] == kind)?;
            Some(option["optionId"].as_str()?.to_owned())
        };
        Self::Permission {
            allow: first("allow_once"),
            deny: first("reject_once"),
        }
    }

    pub fn can_be_allowed(&self) -> bool {
        !matches!(self, Self::Permission { allow: None, .. })
    }

    pub fn refuse(&self, responder: v1::Responder) {
        respond(responder, Ok(self.answer(Decision::Deny)));
    }

    fn answer(&self, decision: Decision) -> Value {
        let permission = |option: &Option<String>| {
            json!(RequestPermissionResponse::new(match option.clone() {
                Some(id) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(id)),
                None => RequestPermissionOutcome::Cancelled,
            }))
        };
        let form = |action: ElicitationAction| json!(CreateElicitationResponse::new(action));
        match (self, decision) {
            (Self::Permission { allow, .. }, Decision::Allow) => permission(allow),
            (Self::Permission { deny, .. }, Decision::Deny | Decision::Reply(_)) => {
                permission(deny)
            }
            (Self::Permission { .. }, Decision::Cancel) => permission(&None),
            (Self::Form { schema }, Decision::Reply(replies)) => {
                let content = form::content(schema, replies);
                form(ElicitationAcceptAction::new().content(content).into())
            }
            (Self::Form { .. }, Decision::Cancel) => form(ElicitationAction::Cancel),
            (Self::Form { .. }, Decision::Allow | Decision::Deny) => {
                form(ElicitationAction::Decline)
            }
        }
    }
}

pub fn respond(responder: v1::Responder, answer: Result<Value, acp::Error>) {
    if let Err(error) = responder.respond_with_result(answer) {
        tracing::debug!(%error, "the agent is gone");
    }
}

fn lock(waiting: &Mutex<Waiting>) -> MutexGuard<'_, Waiting> {
    waiting.lock().unwrap_or_else(PoisonError::into_inner)
}
