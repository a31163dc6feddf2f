//! Finding out what a service refuses in a request, when its words do not say. Every request holds
//! all tools and all messages, so one bad one would otherwise end the chat for good.

use crate::{
    message::Message,
    service::{Definition, Request, Service},
};

pub enum Culprit {
    /// Its place among the tools. Those before it are taken.
    Tool(usize),
    /// What came after the model's last answer.
    NewMessages,
    OlderMessages,
    /// Nothing that the agent can leave out.
    Unknown,
}

/// Sends small requests with parts of the refused one. The first `built_in` tools are in each.
pub async fn find(service: &Service<'_>, request: Request<'_>, built_in: usize) -> Culprit {
    let found = search(service, request, built_in).await;
    found.unwrap_or(Culprit::Unknown)
}

/// `None` if a request fails in another way, which proves nothing.
async fn search(service: &Service<'_>, request: Request<'_>, built_in: usize) -> Option<Culprit> {
    let all = request.tools;
    if is_taken(service, request, all, "").await? {
        let new = request.messages.iter().rev();
        let new = new.map_while(|message| match message {
            Message::User(input) => Some(input.text.as_str()),
            Message::Tool { text, .. } => Some(text.as_str()),
            Message::Assistant(_) => None,
        });
        let new = Vec::from_iter(new).join("\n");
        return Some(match is_taken(service, request, all, &new).await? {
            true => Culprit::OlderMessages,
            false => Culprit::NewMessages,
        });
    }
    if all.len() == built_in || !is_taken(service, request, &all[..built_in], "").await? {
        return None;
    }
    let (mut taken, mut refused) = (built_in, all.len());
    while refused - taken > 1 {
        let middle = taken.midpoint(refused);
        match is_taken(service, request, &all[..middle], "").await? {
            true => taken = middle,
            false => refused = middle,
        }
    }
    Some(Culprit::Tool(taken))
}

async fn is_taken(
    service: &Service<'_>,
    request: Request<'_>,
    tools: &[&Definition],
    text: &str,
) -> Option<bool> {
    match service.probe(Request { tools, ..request }, text).await {
        Ok(()) => Some(true),
        Err(failure) => failure.is_refusal().then_some(false),
    }
}
