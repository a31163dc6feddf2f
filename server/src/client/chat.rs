//! `berth chat`: a conversation in the terminal.

use std::io::{Write, stdout};

use anyhow::Result;
use berth_model::{Draft, Event, Logged, MessageId, StopReason};

use super::{
    arguments::Target,
    connection::Connection,
    conversation::Conversation,
    keyboard::Keyboard,
    screen::stripped,
    viewer::{Input, Viewer},
    wording,
};

const HELP: &str = "\
/model [NAME]       show or choose the model
/mode [MODE]        show or choose the access mode
/reasoning [LEVEL]  show or choose the reasoning level, which the web composer shares
/stop               stop the agent, as Ctrl-C does
/quit               leave, as Ctrl-D does. A running turn goes on
All else goes to the agent, its own commands too.";

pub async fn run(server: &Connection, target: Target) -> Result<()> {
    let mut chat = Conversation::open(server, &target).await?;
    chat.choose(&target).await?;
    let keyboard = Keyboard::standard_input()?;
    let mut chat_loop = ChatLoop {
        on_terminal: keyboard.is_terminal(),
        viewer: Viewer::new(chat, Some(keyboard))?,
        unconfirmed: Vec::new(),
        own: Vec::new(),
    };
    if chat_loop.on_terminal {
        let name = &chat_loop.viewer.chat.bot.name;
        let greeting = format!("Talking to {name}. /help lists the commands, and Ctrl-D leaves.");
        chat_loop.viewer.screen.note(&greeting)?;
    }
    let outcome = chat_loop.run().await;
    let Viewer { chat, screen, .. } = &mut chat_loop.viewer;
    screen.end_line()?;
    if chat.exists {
        screen.note(&format!("Chat: {}", chat.link()))?;
    }
    outcome
}

struct ChatLoop {
    viewer: Viewer,
    on_terminal: bool,
    /// Sent from here, and not yet in the events.
    unconfirmed: Vec<MessageId>,
    own: Vec<MessageId>,
}

impl ChatLoop {
    async fn run(&mut self) -> Result<()> {
        loop {
            let state = &self.viewer.chat.state;
            let busy = state.turn.is_some() || !self.unconfirmed.is_empty();
            let prompt = (self.on_terminal && !busy).then_some("> ");
            // Piped lines take turns with the agent.
            match self.viewer.next(self.on_terminal || !busy, prompt).await? {
                Input::Events(events) => events.iter().try_for_each(|it| self.show(it))?,
                Input::Interrupt if busy || self.viewer.chat.state.is_working() => {
                    self.viewer.chat.stop().await?;
                }
                Input::Interrupt | Input::Closed => return Ok(()),
                Input::Line(line) if matches!(line.trim(), "/quit" | "/exit") => return Ok(()),
                Input::Line(line) => match self.handle_line(line).await {
                    Ok(Some(reply)) => {
                        self.viewer.screen.end_line()?;
                        writeln!(stdout(), "{}", stripped(&reply))?;
                    }
                    Ok(None) => {}
                    Err(error) if self.on_terminal => {
                        self.viewer.screen.note(&wording::explain(&error))?;
                    }
                    // Later piped lines may rely on the failed one, such as `/mode read-only`.
                    Err(error) => return Err(error),
                },
            }
        }
    }

    async fn handle_line(&mut self, line: String) -> Result<Option<String>> {
        let (word, rest) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        let chat = &mut self.viewer.chat;
        let wanted = rest.trim();
        match word.to_lowercase().as_str() {
            "" => Ok(None),
            "/help" => Ok(Some(HELP.to_owned())),
            "/model" => chat.model_menu(wanted).await.map(Some),
            "/mode" => chat.mode_menu(wanted).await.map(Some),
            "/reasoning" => chat.reasoning_menu(wanted).await.map(Some),
            "/stop" if chat.exists => chat.stop().await.map(|()| None),
            "/stop" => Ok(None),
            _ => self.send(line).await.map(|()| None),
        }
    }

    async fn send(&mut self, mut text: String) -> Result<()> {
        if let Some(keyboard) = &mut self.viewer.keyboard {
            text = keyboard.with_paste(text).await?;
        }
        let draft = Draft::new(MessageId::random(), text);
        self.viewer.chat.send(&draft).await?;
        self.unconfirmed.push(draft.id);
        self.own.push(draft.id);
        Ok(())
    }

    fn show(&mut self, Logged { event, .. }: &Logged) -> Result<()> {
        let screen = &mut self.viewer.screen;
        screen.show(event)?;
        match event {
            Event::Queued(message) if self.unconfirmed.contains(&message.id) => {
                self.unconfirmed.retain(|id| *id != message.id);
                screen.note("That goes after this turn.")?;
            }
            Event::TurnStarted(message) | Event::Steered(message) | Event::Posted(message) => {
                self.unconfirmed.retain(|id| *id != message.id);
                if !self.own.contains(&message.id) {
                    let author = message.author.as_ref().map_or("You", |it| &it.name);
                    screen.note(&format!("{author}: {}", message.text))?;
                }
            }
            Event::TurnEnded(stop) if stop.reason != StopReason::Completed => {
                screen.note(&wording::stop(stop))?;
                if self.viewer.chat.state.queue.iter().any(|it| it.held) {
                    let link = self.viewer.chat.link();
                    screen.note(&format!("What was not sent waits for Send now at {link}"))?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}
