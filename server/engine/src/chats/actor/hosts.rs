//! Connections to hosts that the bot does not list. One answer holds for the rest of the turn,
//! since a tool such as npm opens many.

use std::collections::HashMap;

use berth_model::{Approval, ApprovalId, Event, Field, Outcome, Problem, Subject, Verdict};
use tokio::sync::oneshot;

use super::Actor;
use crate::{Result, network};

/// More hosts than this in one turn are refused without asking.
const MOST_HOSTS: usize = 50;

#[derive(Default)]
pub struct Hosts(HashMap<(String, u16), Standing>);

enum Standing {
    Asked(Vec<oneshot::Sender<bool>>),
    Answered(bool),
}

impl Actor {
    /// Dropping `allowed` refuses the connection.
    pub(super) fn connecting(&mut self, host: String, port: u16, allowed: oneshot::Sender<bool>) {
        let is_full = self.hosts.0.len() >= MOST_HOSTS;
        let subject = Subject::Host {
            host: host.clone(),
            port,
        };
        let is_refused = self.log.state().choices.access.decide(&subject, &[]) == Verdict::Refuse;
        match self.hosts.0.get_mut(&(host.clone(), port)) {
            Some(Standing::Answered(answer)) => drop(allowed.send(*answer)),
            Some(Standing::Asked(waiting)) => {
                waiting.retain(|connection| !connection.is_closed());
                waiting.push(allowed);
            }
            None if is_full => {}
            None => {
                let id = ApprovalId::random();
                self.log.push(Event::Requested(Approval { id, subject }));
                if is_refused {
                    self.log.push(Event::Settled {
                        id,
                        outcome: Outcome::Refused,
                    });
                }
                self.hosts.0.insert(
                    (host, port),
                    if is_refused {
                        Standing::Answered(false)
                    } else {
                        Standing::Asked(vec![allowed])
                    },
                );
            }
        }
    }

    pub(super) fn answer_host(&mut self, host: &str, port: u16, allowed: bool) {
        if let Some(Standing::Asked(waiting)) = self
            .hosts
            .0
            .insert((host.to_owned(), port), Standing::Answered(allowed))
        {
            for connection in waiting {
                let _ = connection.send(allowed);
            }
        }
    }

    pub(super) async fn list_host(&self, host: &str, port: u16) -> Result<()> {
        let listing = network::listing(host, port).ok_or(Problem::Malformed(Field::Host))?;
        let list = |settings: &mut berth_model::BotSettings| {
            if !settings.lists(host, port) {
                settings.hosts.push(listing);
            }
        };
        self.engine.edit_bot_settings(self.chat.bot, list).await
    }

    /// At a turn's end only the questions that background work still waits on remain.
    pub(super) fn forget_host_answers(&mut self) {
        let mut hosts = std::mem::take(&mut self.hosts.0);
        let is_asked = |host: &String, port: u16| {
            let subject = Subject::Host {
                host: host.clone(),
                port,
            };
            self.log
                .state()
                .approvals
                .iter()
                .any(|approval| approval.subject == subject)
        };
        hosts.retain(|(host, port), standing| {
            matches!(standing, Standing::Asked(waiting) if waiting.iter().any(|connection| !connection.is_closed())) && is_asked(host, *port)
        });
        self.withdraw(|subject| matches!(subject, Subject::Host { host, port } if !hosts.contains_key(&(host.clone(), *port))));
        self.hosts.0 = hosts;
    }
}
