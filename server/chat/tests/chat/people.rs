//! What people, and the server on their behalf, do to a chat.

use berth_chat::QueueChange;
use berth_chat::{Command, Input, Outage};
use berth_model::*;

use crate::{
    agent::{Kind, id},
    world::World,
};

impl World {
    pub fn someone_acts(&mut self) {
        if self.chat.as_ref().unwrap().is_ending_process() {
            return;
        }
        let state = &self.log.state;
        let queued = self.rng.choice(&state.queue).map(|it| it.message.clone());
        let approval = self.rng.choice(&state.approvals).map(|it| it.id);
        let user = id(&mut self.rng);
        let command = match (self.rng.u8(..44), queued, approval) {
            (0..=11, _, Some(approval)) => return self.answer_somehow(approval),
            (8..=15, Some(message), _) => Command::SendNow(message.id),
            (16, Some(message), _) => {
                Command::ChangeQueued(user, message.id, QueueChange::Editing(self.rng.bool()))
            }
            (17, Some(message), _) => {
                let text = self.new_text();
                if self.command(Command::ChangeQueued(
                    user,
                    message.id,
                    QueueChange::Text(text.clone()),
                )) {
                    self.retracted
                        .extend(self.messages.insert(message.id, text));
                }
                return;
            }
            (18, Some(message), _) => {
                if self.command(Command::ChangeQueued(user, message.id, QueueChange::Remove)) {
                    self.retracted.extend(self.messages.remove(&message.id));
                }
                return;
            }
            (19..=21, ..) => {
                self.is_stopping = self.command(Command::Stop) && self.chat.is_ok();
                return;
            }
            (22..=24, ..) => Command::SetAccess(self.rng.choice(Access::ALL).unwrap()),
            (25, ..) => Command::SetModel(self.new_text()),
            (26, ..) if self.rng.bool() => Command::FillsDisk,
            (26, ..) => Command::Outdate,
            (27, ..) => Command::Restart(RestartCause::WorkspaceRestarted),
            (28, ..) if self.rng.bool() => Command::SwitchOff,
            (28, ..) => Command::Quiesce,
            (29, ..) => return self.input(Input::SlotWanted),
            (30, ..) => return self.shut_down(),
            (31, ..) => {
                self.say(Command::Post);
                return;
            }
            (32, ..) => Command::RetryNow,
            (33, ..) => return self.switch_agent(),
            (34, ..) => return self.go_back(),
            (35, ..) if self.rng.bool() => {
                if self.quiesce(Command::Quiesce) && self.command(Command::Clear) {
                    self.comments.clear();
                }
                return;
            }
            (35, ..) => {
                self.say(|it| {
                    Command::Send(Message {
                        is_command: true,
                        ..it
                    })
                });
                return;
            }
            _ => return self.send(),
        };
        self.command(command);
    }

    pub fn send(&mut self) {
        self.say(Command::Send);
    }

    fn say(&mut self, command: impl FnOnce(Message) -> Command) -> bool {
        let message = Message::from(Draft::new(id(&mut self.rng), self.new_text()));
        let is_stored = self.command(command(message.clone()));
        if is_stored {
            self.messages.insert(message.id, message.text);
        }
        is_stored
    }

    /// Returns whether the chat is left with no process.
    fn quiesce(&mut self, command: Command) -> bool {
        let is_taken = self.command(command);
        self.let_process_end();
        is_taken && self.chat.is_ok()
    }

    fn let_process_end(&mut self) {
        while self
            .chat
            .as_ref()
            .is_ok_and(|chat| chat.is_ending_process())
        {
            match self.rng.u8(..8) {
                0 => self.wait(),
                _ => self.advance(),
            }
        }
    }

    fn switch_agent(&mut self) {
        let kind = self.rng.choice(Kind::ALL).unwrap();
        let switch = Command::SwitchAgent {
            name: format!("{kind:?}"),
            traits: kind.traits(),
            choices: self.log.state.choices.clone(),
        };
        if self.quiesce(Command::QuiesceForSwitch) && self.command(switch) {
            self.kind = kind;
        }
    }

    fn go_back(&mut self) {
        let chosen = self.rng.choice(&self.log.checkpoints).cloned();
        let Some((turn, kind, mut before)) = chosen.filter(|it| self.log.state.can_return_to(it.0))
        else {
            return;
        };
        if kind != self.kind {
            before = before.for_other_agent();
        }
        if self.quiesce(Command::Quiesce) && self.say(|it| Command::GoBack(turn, before, it)) {
            self.comments.clear();
        }
    }

    fn answer_somehow(&mut self, approval: ApprovalId) {
        let answer = match self.rng.u8(..6) {
            0 => Answer::AllowAlways,
            1 => Answer::Deny {
                comment: String::new(),
            },
            2 => Answer::Deny {
                comment: self.new_text(),
            },
            _ => Answer::AllowOnce,
        };
        self.answer(approval, answer);
    }

    pub fn answer(&mut self, approval: ApprovalId, answer: Answer) {
        let user = id(&mut self.rng);
        if self.command(Command::Answer(user, approval, answer.clone()))
            && let Answer::Deny { comment } = answer
            && !comment.is_empty()
        {
            self.comments.push(comment);
        }
    }

    /// The server stops in good order.
    fn shut_down(&mut self) {
        self.command(Command::Retire);
        self.let_process_end();
        self.go_down(Outage::Restart);
    }

    fn new_text(&mut self) -> String {
        format!("<{}>", self.rng.u32(..))
    }
}
