//! `berth run`: one message, followed to the end of its turn.

use std::{
    io::{IsTerminal, Write, stdin, stdout},
    process::ExitCode,
};

use anyhow::{Context, Result, bail};
use berth_app::api;
use berth_model::{
    ChatId, Draft, Event, Field, Logged, MessageId, Problem, Stop, StopReason, WorktreeChoice,
    limits, slash::OwnCommand, validate,
};
use serde::Serialize;
use serde_json::json;

use super::{
    arguments::Run,
    connection::Connection,
    conversation::Conversation,
    exit,
    keyboard::{self, Keyboard},
    screen::{inert_json, remark},
    viewer::{Input, Viewer},
    wording,
};

pub async fn run(server: &Connection, options: Run) -> Result<ExitCode> {
    let mut chat = Conversation::open(server, &options.target).await?;
    if options.worktree {
        chat.worktree = WorktreeChoice::Always;
    }
    let draft = draft(&chat, &options).await?;
    chat.choose(&options.target).await?;
    // Such a command begins no turn that could be followed.
    let is_only_command = OwnCommand::parse(&draft.text).is_some_and(|it| it.message().is_empty());
    if options.detach || (is_only_command && draft.attachments.is_empty()) {
        chat.send(&draft).await?;
        match options.json {
            true => writeln!(stdout(), "{}", json!({ "chat": chat.id }))?,
            false => writeln!(stdout(), "{}", chat.id)?,
        }
        return Ok(ExitCode::SUCCESS);
    }
    let mut turn = Turn {
        message: draft.id,
        json: options.json,
        // All of a new chat is this message's.
        begun: !chat.exists,
        interrupted: false,
        viewer: Viewer::new(chat, Keyboard::terminal())?,
    };
    turn.viewer.chat.send(&draft).await?;
    remark(&format!("Chat: {}", turn.viewer.chat.link()));
    let ending = turn.follow().await;
    turn.viewer.screen.end_line()?;
    let Ending::Short(reason) = ending? else {
        return Ok(ExitCode::SUCCESS);
    };
    remark(&format!("berth: {reason}"));
    Ok(ExitCode::from(match turn.interrupted {
        true => exit::INTERRUPTED,
        false => exit::NOT_COMPLETED,
    }))
}

async fn draft(chat: &Conversation, options: &Run) -> Result<Draft> {
    let text = match options.prompt.as_deref() {
        None | Some("-") => {
            if stdin().is_terminal() {
                remark("Type the message, then press Enter and Ctrl-D.");
            }
            keyboard::read_all(Field::Message, limits::MESSAGE_CHARS)?
        }
        Some(text) => text.to_owned(),
    };
    validate::within(&text, limits::MESSAGE_CHARS, Field::Message)?;
    if text.trim().is_empty() && options.attach.is_empty() {
        bail!(Problem::Empty(Field::Message));
    }
    if options.attach.len() > limits::ATTACHMENTS_PER_MESSAGE {
        bail!(Problem::TooManyAttachments);
    }
    let mut attachments = Vec::new();
    for path in &options.attach {
        let upload = chat.server.upload(chat.bot.id, path).await;
        attachments.push(upload.with_context(|| format!("{} cannot be attached", path.display()))?);
    }
    Ok(Draft {
        attachments,
        max_wait_seconds: Some(options.max_wait),
        ..Draft::new(MessageId::random(), text)
    })
}

struct Turn {
    viewer: Viewer,
    message: MessageId,
    json: bool,
    /// Whether this message's turn has begun. Earlier events belong to the turns ahead of it.
    begun: bool,
    interrupted: bool,
}

enum Ending {
    Completed,
    /// With the reason.
    Short(String),
}

impl From<&Stop> for Ending {
    fn from(stop: &Stop) -> Self {
        match stop.reason {
            StopReason::Completed => Self::Completed,
            _ => Self::Short(wording::stop(stop)),
        }
    }
}

#[derive(Serialize)]
struct JsonLine<'a> {
    chat: ChatId,
    #[serde(flatten)]
    logged: &'a Logged,
}

impl Turn {
    async fn follow(&mut self) -> Result<Ending> {
        loop {
            match self.viewer.next(false, None).await? {
                Input::Events(events) => {
                    for logged in &events {
                        if let Some(ending) = self.observe(logged)? {
                            return Ok(ending);
                        }
                    }
                    if let Some(ending) = self.stranded() {
                        return Ok(ending);
                    }
                }
                Input::Interrupt if self.interrupted => {
                    return Ok(Ending::Short("Left before the turn had ended.".into()));
                }
                Input::Interrupt => self.interrupt().await?,
                Input::Line(_) | Input::Closed => {}
            }
        }
    }

    fn observe(&mut self, logged: &Logged) -> Result<Option<Ending>> {
        let short = |reason: &str| Ok(Some(Ending::Short(reason.to_owned())));
        match &logged.event {
            Event::TurnStarted(it) | Event::Steered(it) if it.id == self.message => {
                self.begun = true
            }
            Event::Queued(it) if it.id == self.message => {
                remark("The chat is busy. The message goes after the turns ahead of it.");
            }
            Event::Unqueued(id) if *id == self.message => {
                return short("The message was taken out of the queue.");
            }
            Event::Posted(it) if it.id == self.message => {
                return short("Posted, but in a discussion the agent answers only when mentioned.");
            }
            _ => {}
        }
        if !self.begun {
            return Ok(None);
        }
        if self.json {
            let chat = self.viewer.chat.id;
            let line = serde_json::to_string(&JsonLine { chat, logged })?;
            writeln!(stdout(), "{}", inert_json(&line))?;
        } else {
            self.viewer.screen.show(&logged.event)?;
        }
        Ok(match &logged.event {
            Event::TurnEnded(stop) => Some(stop.into()),
            _ => None,
        })
    }

    /// The ending to report, if no `TurnEnded` will come for this message.
    fn stranded(&self) -> Option<Ending> {
        let chat = &self.viewer.chat;
        if self.begun {
            // The message was steered into a turn just as that turn ended.
            let last = chat.state.last_stop.filter(|_| chat.state.turn.is_none())?;
            return Some(Ending::from(&Stop::from(last)));
        }
        let queued = chat
            .state
            .queue
            .iter()
            .find(|it| it.message.id == self.message)?;
        queued.held.then(|| {
            Ending::Short(format!(
                "The turn ahead did not complete, so the message waits for Send now at {}",
                chat.link()
            ))
        })
    }

    /// A turn that is not this message's is left running.
    async fn interrupt(&mut self) -> Result<()> {
        self.interrupted = true;
        let chat = &self.viewer.chat;
        if !self.begun {
            let arguments = api::remove_queued::with(chat.id, self.message);
            match chat.server.call_with_retries(arguments).await {
                Err(error) if error.downcast_ref() == Some(&Problem::NoLongerQueued) => {}
                removed => return removed,
            }
        }
        chat.stop().await
    }
}
