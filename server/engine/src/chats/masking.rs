//! Keeps the secrets that an agent can read out of the log, and so out of the feed and exports.

use berth_chat::Report;
use berth_gateway::Scrubber;
use berth_model::{Event, ToolStatus};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

#[derive(Default)]
pub struct Masking {
    secrets: Scrubber,
    /// For each stream, an event of it with no text, and what is held back in case a secret goes on.
    streams: Vec<(Event, Scrubber)>,
}

impl Masking {
    pub fn new(secrets: Scrubber) -> Self {
        Self {
            secrets,
            streams: Vec::new(),
        }
    }

    /// With `is_last`, nothing stays held back.
    pub fn reports(&mut self, reports: Vec<Report>, is_last: bool) -> Vec<Report> {
        if self.secrets.is_empty() {
            return reports;
        }
        let mut masked = Vec::new();
        for report in reports {
            self.release(&mut masked, |stream| ends(stream, &report));
            masked.extend(self.report(report));
        }
        self.release(&mut masked, |_| is_last);
        masked
    }

    fn report(&mut self, report: Report) -> Option<Report> {
        Some(match report {
            Report::Event(mut event) => match text_of(&mut event).map(std::mem::take) {
                Some(chunk) => {
                    if self.streams.iter().all(|(stream, _)| *stream != event) {
                        self.streams.push((event.clone(), self.secrets.clone()));
                    }
                    let (_, scrubber) = self.streams.iter_mut().find(|it| it.0 == event)?;
                    with_text(event, scrubber.pass(chunk.as_bytes(), false))?
                }
                None => Report::Event(self.value(event)),
            },
            Report::Request(id, subject) => Report::Request(id, self.value(subject)),
            Report::PromptEnded(stop) => Report::PromptEnded(self.value(stop)),
            Report::ModelFailed(stop) => Report::ModelFailed(self.value(stop)),
            Report::Exited(stop) => Report::Exited(self.value(stop)),
            Report::ModelRefused(stop) => Report::ModelRefused(self.value(stop)),
            Report::Cursor(_)
            | Report::ModelStreams(_)
            | Report::OptionsChanged
            | Report::Withdrawn(_)
            | Report::SessionLost => report,
        })
    }

    fn release(&mut self, masked: &mut Vec<Report>, which: impl Fn(&Event) -> bool) {
        let ended = self.streams.extract_if(.., |(stream, _)| which(stream));
        masked.extend(ended.filter_map(|(event, mut held)| with_text(event, held.pass(b"", true))));
    }

    /// Masks every text in it.
    pub fn value<T: Serialize + DeserializeOwned>(&mut self, value: T) -> T {
        let (false, Ok(mut json)) = (self.secrets.is_empty(), serde_json::to_value(&value)) else {
            return value;
        };
        self.walk(&mut json);
        // It fails only if a secret is the name of one of our variants.
        serde_json::from_value(json).unwrap_or(value)
    }

    fn walk(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => {
                *text = String::from_utf8_lossy(&self.secrets.pass(text.as_bytes(), true)).into()
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.walk(item)),
            // Approvals are decided by a call's real paths.
            Value::Object(fields) => (fields.iter_mut().filter(|(name, _)| *name != "paths"))
                .for_each(|(_, it)| self.walk(it)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

fn text_of(event: &mut Event) -> Option<&mut String> {
    match event {
        Event::Text(text) | Event::Thought(text) | Event::ToolOutput { text, .. } => Some(text),
        _ => None,
    }
}

fn with_text(mut event: Event, text: Vec<u8>) -> Option<Report> {
    *text_of(&mut event)? = String::from_utf8_lossy(&text).into();
    (!text.is_empty()).then_some(Report::Event(event))
}

fn ends(stream: &Event, report: &Report) -> bool {
    match (stream, report) {
        (_, Report::PromptEnded(_) | Report::Exited(_) | Report::ModelFailed(_)) => true,
        (Event::ToolOutput { id, .. }, Report::Event(Event::ToolUpdated(call))) => {
            call.id == *id && call.status != ToolStatus::Running
        }
        (Event::ToolOutput { .. }, _) => false,
        (Event::Text(_), Report::Event(Event::Thought(_)))
        | (Event::Thought(_), Report::Event(Event::Text(_))) => true,
        (_, report) => matches!(
            report,
            Report::Request(..) | Report::Event(Event::ToolStarted(_))
        ),
    }
}

#[cfg(test)]
mod tests;
