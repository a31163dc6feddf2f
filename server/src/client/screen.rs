//! Prints a chat. Nothing that an agent wrote may control the terminal.

use std::{
    collections::{HashMap, HashSet},
    io::{self, IsTerminal, Write, stderr, stdout},
};

use anstream::adapter::StripStr;
use berth_model::{
    ApprovalId, Event, Notice, Phase, Step, StepStatus, Subject, ToolCall, ToolStatus,
};

use super::wording;

const SUBJECT_CHARS: usize = 200;

/// The agent's words go to standard output, and all else to standard error.
#[derive(Default)]
pub struct Screen {
    /// A control sequence may be split between chunks.
    stripper: StripStr,
    open_line: Option<Line>,
    shown_calls: HashSet<String>,
    requested_calls: HashMap<ApprovalId, ToolCall>,
    /// Agents go on to report these as failed.
    denied_calls: HashSet<String>,
    thinking: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Line {
    Answer,
    Prompt,
}

impl Screen {
    pub fn show(&mut self, event: &Event) -> io::Result<()> {
        let was_thinking =
            std::mem::replace(&mut self.thinking, matches!(event, Event::Thought(_)));
        match event {
            Event::Text(text) => self.answer(text),
            Event::Thought(_) if !was_thinking && stderr().is_terminal() => self.note("Thinking…"),
            Event::ToolStarted(call) | Event::ToolUpdated(call) => self.call(call),
            Event::Requested(approval) => {
                if let Subject::Action(action) = &approval.subject {
                    self.requested_calls
                        .insert(approval.id, action.call.clone());
                }
                Ok(())
            }
            Event::Settled { id, outcome } => match self.requested_calls.remove(id) {
                Some(call) if outcome.is_denial() => self.deny(call),
                _ => Ok(()),
            },
            Event::Steps(steps) if !steps.is_empty() => self.note(&step_list(steps)),
            // The wait that follows says so.
            Event::Notice(Notice::LimitReached { .. }) => Ok(()),
            Event::Notice(notice) => self.note(&wording::notice(notice)),
            Event::Phase(Phase::WaitingForSlot) => {
                self.note("Waiting for another agent to finish…")
            }
            Event::Phase(Phase::SettingUp) => self.note("Waiting for the project's set-up…"),
            Event::Phase(Phase::Installing { fetched: 0 }) => self.note("Installing the agent…"),
            Event::Phase(Phase::Retrying { detail }) => {
                self.note(&format!("A model request failed. Retrying… {detail}"))
            }
            Event::Phase(Phase::Waiting { cause, until }) => {
                self.note(&wording::wait(cause, *until))
            }
            Event::TurnEnded(_) => self.end_line(),
            _ => Ok(()),
        }
    }

    pub fn note(&mut self, text: &str) -> io::Result<()> {
        self.end_line()?;
        remark(text);
        Ok(())
    }

    pub fn prompt(&mut self, text: &str) -> io::Result<()> {
        self.end_line()?;
        self.open_line = Some(Line::Prompt);
        stderr().write_all(visible(text).as_bytes())
    }

    pub fn is_prompting(&self) -> bool {
        self.open_line == Some(Line::Prompt)
    }

    /// The terminal has echoed the line's end.
    pub fn line_typed(&mut self) {
        self.open_line.take_if(|line| *line == Line::Prompt);
    }

    pub fn end_line(&mut self) -> io::Result<()> {
        self.stripper = StripStr::new();
        match self.open_line.take() {
            Some(Line::Answer) => writeln!(stdout()),
            Some(Line::Prompt) => writeln!(stderr()),
            None => Ok(()),
        }
    }

    fn answer(&mut self, text: &str) -> io::Result<()> {
        if self.is_prompting() {
            self.end_line()?;
        }
        let text = strip(&mut self.stripper, text);
        if !text.is_empty() {
            self.open_line = (!text.ends_with('\n')).then_some(Line::Answer);
        }
        stdout().write_all(text.as_bytes())?;
        stdout().flush()
    }

    fn deny(&mut self, mut call: ToolCall) -> io::Result<()> {
        call.status = ToolStatus::Denied;
        self.call(&call)?;
        self.denied_calls.insert(call.id);
        Ok(())
    }

    fn call(&mut self, call: &ToolCall) -> io::Result<()> {
        if self.denied_calls.contains(&call.id) {
            return Ok(());
        }
        // Agents announce a call before its arguments have arrived.
        let is_known = call.command.is_some() || call.status != ToolStatus::Running;
        let is_new = is_known && self.shown_calls.insert(call.id.clone());
        let outcome = match (call.status, call.exit_code) {
            (ToolStatus::Running | ToolStatus::Done, _) if !is_new => return Ok(()),
            (ToolStatus::Running | ToolStatus::Done, _) => String::new(),
            (ToolStatus::Failed, Some(code)) => format!(" (exit code {code})"),
            (ToolStatus::Failed, None) => " (failed)".to_owned(),
            (ToolStatus::Denied, _) => " (denied)".to_owned(),
            (ToolStatus::Cancelled, _) => " (cancelled)".to_owned(),
            (ToolStatus::Postponed, _) => " (not run yet)".to_owned(),
        };
        let subject = match &call.command {
            Some(command) => format!("$ {command}"),
            None => call.title.clone(),
        };
        let first_line = subject.lines().next().unwrap_or_default();
        let mut line: String = first_line.chars().take(SUBJECT_CHARS).collect();
        if line.len() < subject.trim_end().len() {
            line.push('…');
        }
        for diff in &call.diffs {
            line += &format!(" +{} −{}", diff.added, diff.removed);
        }
        self.note(&format!("· {line}{outcome}"))
    }
}

fn step_list(steps: &[Step]) -> String {
    let line = |step: &Step| match step.status {
        StepStatus::Pending => format!("[ ] {}", step.text),
        StepStatus::InProgress => format!("[>] {}", step.text),
        StepStatus::Done => format!("[x] {}", step.text),
    };
    steps.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// A line on standard error. That nobody reads it is no reason to stop.
pub fn remark(text: &str) {
    let _ = writeln!(stderr(), "{}", visible(text));
}

/// Without control sequences.
pub fn stripped(text: &str) -> String {
    strip(&mut StripStr::new(), text)
}

fn strip(stripper: &mut StripStr, text: &str) -> String {
    let mut kept = String::new();
    // A sequence that is never closed takes no more than its line.
    for (index, line) in text.split('\n').enumerate() {
        if index > 0 {
            *stripper = StripStr::new();
            kept.push('\n');
        }
        let characters = stripper.strip_next(line).flat_map(str::chars);
        kept.extend(characters.filter(|character| !controls(*character)));
    }
    kept
}

/// With control characters spelled out. Stripping them could hide part of a command to approve.
fn visible(text: &str) -> String {
    let mut shown = String::new();
    for character in text.chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if controls(character) || reorders {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// The same JSON, with the control characters escaped that serde leaves as they are.
pub fn inert_json(json: &str) -> String {
    let mut inert = String::new();
    for character in json.chars() {
        match character {
            '\u{7f}'..='\u{9f}' => inert += &format!("\\u{:04x}", u32::from(character)),
            _ => inert.push(character),
        }
    }
    inert
}

fn controls(character: char) -> bool {
    character.is_control() && !matches!(character, '\n' | '\t')
}
