//! What the agent tells and asks its ACP client. What ACP lacks goes into `_meta.berth`.

use agent_client_protocol::{self as sdk, UntypedMessage, v1::ConnectionTo};
use serde_json::{Value, json};
use uuid::Uuid;

#[derive(Clone)]
pub struct Client {
    pub connection: ConnectionTo<sdk::Client>,
    pub session: String,
}

/// A tool call in the client's feed. It ends when dropped, as failed unless it was finished well.
pub struct ShownCall {
    client: Client,
    pub id: String,
    /// Every field sent so far, since a permission request must stand on its own.
    fields: Value,
    succeeded: bool,
}

impl Client {
    pub fn update(&self, kind: &str, mut update: Value) {
        update["sessionUpdate"] = kind.into();
        let mut params = json!({"sessionId": self.session});
        params["update"] = update;
        // Sending fails only when the connection is gone, and that ends the agent.
        let _ = self.connection.send_notification(UntypedMessage {
            method: "session/update".into(),
            params,
        });
    }

    pub fn text(&self, text: &str) {
        self.update("agent_message_chunk", json!({"content": block(text)}));
    }

    pub fn thought(&self, text: &str) {
        self.update("agent_thought_chunk", json!({"content": block(text)}));
    }

    pub fn info(&self, berth: Value) {
        self.update("session_info_update", json!({"_meta": {"berth": berth}}));
    }

    pub fn warn(&self, warning: &str) {
        self.info(json!({"warning": warning}));
    }

    pub async fn request(&self, method: &str, mut params: Value) -> Result<Value, sdk::Error> {
        params["sessionId"] = self.session.as_str().into();
        let method = method.into();
        let sent = self
            .connection
            .send_request(UntypedMessage { method, params });
        let answer = sent.block_task().await;
        let is_unanswered = match &answer {
            Ok(answer) => {
                answer["outcome"]["outcome"] == "cancelled" || answer["action"] == "cancel"
            }
            Err(error) => sdk::is_incoming_transport_closed(error),
        };
        // An unanswered request is no refusal. The cancel or the closing that comes with it ends the turn.
        if is_unanswered {
            std::future::pending::<()>().await;
        }
        answer
    }

    /// The id is our own, since models repeat theirs.
    pub fn show_call(&self, mut fields: Value) -> ShownCall {
        let id = Uuid::new_v4().simple().to_string();
        fields["toolCallId"] = id.as_str().into();
        fields["status"] = "pending".into();
        self.update("tool_call", fields.clone());
        ShownCall {
            client: self.clone(),
            id,
            fields,
            succeeded: false,
        }
    }
}

impl ShownCall {
    pub fn update(&self, mut fields: Value) {
        fields["toolCallId"] = self.id.as_str().into();
        self.client.update("tool_call_update", fields);
    }

    pub fn show_diff(&mut self, path: &str, old: Option<&[u8]>, new: &[u8]) {
        let old = old.map(String::from_utf8_lossy);
        let new = String::from_utf8_lossy(new);
        let content = json!([{"type": "diff", "path": path, "oldText": old, "newText": new}]);
        self.update(json!({"content": content}));
        self.fields["content"] = content;
    }

    pub fn begin(&self) {
        self.update(json!({"status": "in_progress"}));
    }

    pub fn output(&self, text: &str) {
        if !text.is_empty() {
            self.update(json!({"_meta": {"berth": {"output": text}}}));
        }
    }

    pub fn exit_code(&self, code: i32) {
        self.update(json!({"_meta": {"berth": {"exitCode": code}}}));
    }

    /// Anything but a clear yes is a no.
    pub async fn is_allowed(&self) -> bool {
        let options = json!([
            {"optionId": "allow", "name": "Allow", "kind": "allow_once"},
            {"optionId": "deny", "name": "Deny", "kind": "reject_once"},
        ]);
        let params = json!({"toolCall": self.fields, "options": options});
        let answer = self.client.request("session/request_permission", params);
        answer.await.is_ok_and(|answer| {
            answer["outcome"]["outcome"] == "selected" && answer["outcome"]["optionId"] == "allow"
        })
    }

    pub fn finish(mut self, succeeded: bool) {
        self.succeeded = succeeded;
    }
}

impl Drop for ShownCall {
    fn drop(&mut self) {
        self.update(json!({"status": if self.succeeded { "completed" } else { "failed" }}));
    }
}

fn block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}
