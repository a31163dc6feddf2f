//! What `run` and `chat` share: a chat's updates, the keyboard, and the request that is being asked.

use std::collections::HashSet;

use anyhow::Result;
use berth_app::api;
use berth_model::{ApprovalId, Logged, Problem};
use futures::future::OptionFuture;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::{
    conversation::Conversation,
    events::{Events, Update},
    inquiry::Inquiry,
    keyboard::Keyboard,
    screen::Screen,
    wording,
};

pub struct Viewer {
    pub chat: Conversation,
    pub screen: Screen,
    pub keyboard: Option<Keyboard>,
    events: Option<Events>,
    interrupts: Signal,
    inquiry: Option<Inquiry>,
    /// Asked already, though the log may not show them as settled yet.
    asked: HashSet<ApprovalId>,
}

pub enum Input {
    /// The chat's state includes these events already.
    Events(Vec<Logged>),
    Line(String),
    Closed,
    Interrupt,
}

impl Viewer {
    /// Ctrl-C no longer ends the process from here on.
    pub fn new(chat: Conversation, keyboard: Option<Keyboard>) -> Result<Self> {
        Ok(Self {
            chat,
            screen: Screen::default(),
            keyboard,
            events: None,
            interrupts: signal(SignalKind::interrupt())?,
            inquiry: None,
            asked: HashSet::new(),
        })
    }

    /// Deals with requests meanwhile. Other lines are read only if `wants_line`, after `prompt`.
    pub async fn next(&mut self, wants_line: bool, prompt: Option<&str>) -> Result<Input> {
        if self.chat.exists && self.events.is_none() {
            let chat = &self.chat;
            self.events = Some(Events::after(&chat.server, chat.id, chat.seq));
        }
        loop {
            self.raise_requests()?;
            let inquiry = self.inquiry.as_ref().map(Inquiry::prompt);
            let reads = wants_line || inquiry.is_some();
            if let Some(prompt) = inquiry.as_deref().or(prompt)
                && !self.screen.is_prompting()
            {
                self.screen.prompt(prompt)?;
            }
            tokio::select! {
                biased;
                _ = self.interrupts.recv() => return Ok(Input::Interrupt),
                Some(update) = OptionFuture::from(self.events.as_mut().map(Events::next)) => match update? {
                    Update::Events(events) => {
                        events.iter().for_each(|logged| self.chat.apply(logged));
                        return Ok(Input::Events(events));
                    }
                    Update::Disconnected => self.screen.note("No connection to the server. Trying again…")?,
                    Update::Reconnected => self.screen.note("Connected again.")?,
                    Update::Stalled(problem) => self.screen.note(&format!("{} Trying again…", wording::explain(&problem.into())))?,
                    Update::Resumed => self.screen.note("The server works again.")?,
                },
                Some(line) = OptionFuture::from(self.keyboard.as_mut().map(Keyboard::line)), if reads => {
                    if let Some(input) = self.take_line(line?).await? {
                        return Ok(input);
                    }
                }
            }
        }
    }

    async fn take_line(&mut self, line: Option<String>) -> Result<Option<Input>> {
        let Some(line) = line else {
            self.keyboard = None;
            if let Some(inquiry) = self.inquiry.take() {
                self.asked.remove(&inquiry.id());
            }
            return Ok(Some(Input::Closed));
        };
        if self.keyboard.as_ref().is_some_and(Keyboard::is_terminal) {
            self.screen.line_typed();
        }
        self.screen.end_line()?;
        let Some(inquiry) = &mut self.inquiry else {
            return Ok(Some(Input::Line(line)));
        };
        if let Some(answer) = inquiry.take(&line) {
            let arguments = api::answer::with(self.chat.id, inquiry.id(), answer);
            match self.chat.server.call_with_retries(arguments).await {
                Err(error) if error.downcast_ref() != Some(&Problem::AlreadyAnswered) => {
                    return Err(error);
                }
                _ => self.inquiry = None,
            }
        }
        Ok(None)
    }

    fn raise_requests(&mut self) -> Result<()> {
        let waiting = &self.chat.state.approvals;
        let is_settled = |inquiry: &mut Inquiry| waiting.iter().all(|it| it.id != inquiry.id());
        if self.inquiry.take_if(is_settled).is_some() {
            self.screen
                .note("That was answered elsewhere, or withdrawn.")?;
        }
        for approval in waiting {
            if self.inquiry.is_some() || !self.asked.insert(approval.id) {
                continue;
            }
            let inquiry = Inquiry::new(approval.clone(), self.chat.bot.managed);
            self.screen.note(&inquiry.description())?;
            match &mut self.keyboard {
                Some(keyboard) => {
                    keyboard.forget_typed();
                    self.inquiry = Some(inquiry);
                }
                None => {
                    let link = self.chat.link();
                    self.screen
                        .note(&format!("Waiting for your answer at {link}"))?;
                }
            }
        }
        Ok(())
    }
}
