//! What one open page is told. It reads the log at its own pace, so a slow page holds up nobody.

mod repeats;

use std::{collections::HashMap, future::ready, pin::pin, sync::Arc, time::Duration};

use berth_model::{BotId, ChatId, ClientFrame, Problem, Seq, ServerFrame, Topic};
use futures::{Stream, StreamExt, future::OptionFuture, stream::BoxStream};
use repeats::Repeats;
use tokio::{
    sync::{broadcast::error::RecvError, mpsc, watch},
    time::{Instant, MissedTickBehavior, sleep_until},
};

use crate::{
    Result,
    accounts::{Accounts, Login},
    alerts::{Alerts, Viewing},
    bots::Bots,
    changes::{Change, Changes, Commit},
    chat_store::ChatStore,
    tasks::Tasks,
};

const HEARTBEAT: Duration = Duration::from_secs(ServerFrame::HEARTBEAT_SECONDS);
const SILENCE_LIMIT: Duration = Duration::from_secs(9 * ServerFrame::HEARTBEAT_SECONDS);
const RETRY_PAUSE: Duration = Duration::from_secs(2);

owner! {
    Watchers
    needs { changes: Arc<Changes>, tasks: Tasks, accounts: Arc<Accounts>, bots: Arc<Bots>, chats: Arc<ChatStore>, alerts: Arc<Alerts> }
}

struct Page {
    watchers: Arc<Watchers>,
    login: Login,
    watched: Option<Watched>,
    visible: bool,
    /// Held while a visible page shows the watched chat.
    viewing: Option<Viewing>,
    /// Whether it may know of each bot that it has heard of since rights were last checked.
    bots: HashMap<BotId, bool>,
    /// Set by a failed read. No events are sent until then, since the right to them is unchecked.
    retry_at: Option<Instant>,
    /// The page has been told of a failed read, and not yet that reads work again.
    stalled: bool,
}

struct Watched {
    chat: ChatId,
    sent: Seq,
    commits: watch::Receiver<Commit>,
}

impl Watchers {
    pub fn watch(
        self: &Arc<Self>,
        login: &Login,
        incoming: impl Stream<Item = ClientFrame> + Send + 'static,
    ) -> BoxStream<'static, ServerFrame> {
        let (outgoing, mut frames) = mpsc::channel(2);
        let page = Page {
            watchers: self.clone(),
            login: login.clone(),
            watched: None,
            visible: true,
            viewing: None,
            bots: HashMap::new(),
            retry_at: None,
            stalled: false,
        };
        self.tasks.spawn(page.serve(incoming, outgoing));
        futures::stream::poll_fn(move |context| frames.poll_recv(context)).boxed()
    }
}

impl Page {
    async fn serve(
        mut self,
        incoming: impl Stream<Item = ClientFrame>,
        outgoing: mpsc::Sender<ServerFrame>,
    ) {
        let mut incoming = pin!(incoming);
        let mut changes = self.watchers.changes.subscribe();
        let mut heartbeats = tokio::time::interval(HEARTBEAT);
        heartbeats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut heard_at = Instant::now();
        let mut repeats = Repeats::default();
        loop {
            let frame = tokio::select! {
                biased;
                _ = heartbeats.tick() => match heard_at.elapsed() < SILENCE_LIMIT {
                    true => self.check_rights().await.or(Some(ServerFrame::Heartbeat)),
                    false => return,
                },
                frame = incoming.next() => {
                    heard_at = Instant::now();
                    let Some(frame) = frame else { return };
                    let reply = self.obey(frame).await;
                    let in_view = self.watched.as_ref().filter(|_| self.visible);
                    self.viewing = in_view.map(|watched| self.watchers.alerts.view(self.login.user().id, watched.chat));
                    reply
                }
                change = changes.recv() => match change {
                    Ok(Change::Topic(topic)) => match self.may_know(topic).await {
                        Ok(may_know) => (may_know && repeats.admit(topic)).then_some(ServerFrame::Changed(topic)),
                        Err(problem) => self.stall(problem),
                    },
                    Ok(Change::Alert(user, alert)) => (user == self.login.user().id).then_some(ServerFrame::Alert(alert)),
                    Ok(Change::Disconnect(user)) if user == self.login.user().id => return,
                    Ok(Change::Disconnect(_)) => None,
                    Ok(Change::Rights) => self.check_rights().await,
                    Err(RecvError::Lagged(_)) => self.check_rights().await.or(Some(ServerFrame::Changed(Topic::Everything))),
                    Err(RecvError::Closed) => return,
                },
                topic = repeats.due() => Some(ServerFrame::Changed(topic)),
                Some(()) = OptionFuture::from(self.retry_at.map(sleep_until)) => self.retry().await,
                Some(Ok(())) = OptionFuture::from(self.watched.as_mut().map(|it| it.commits.changed())), if self.retry_at.is_none() => self.read_on().await,
                // Last, so that the retry has read the log as well.
                () = ready(()), if self.stalled && self.retry_at.is_none() => {
                    self.stalled = false;
                    Some(ServerFrame::Resumed)
                }
            };
            if let Some(frame) = frame {
                let is_last = frame == ServerFrame::SignedOut;
                if outgoing.send_timeout(frame, SILENCE_LIMIT).await.is_err() || is_last {
                    return;
                }
            }
        }
    }

    async fn obey(&mut self, frame: ClientFrame) -> Option<ServerFrame> {
        match frame {
            ClientFrame::Watch { chat, after } => {
                let mut commits = self.watchers.changes.commit_watch(chat);
                commits.mark_changed();
                self.watched = Some(Watched {
                    chat,
                    sent: after,
                    commits,
                });
                return self.check_rights().await;
            }
            ClientFrame::Unwatch => self.watched = None,
            ClientFrame::Visible(visible) => self.visible = visible,
            ClientFrame::Heartbeat => {}
            ClientFrame::Ping => return Some(ServerFrame::Pong),
        }
        None
    }

    async fn check_rights(&mut self) -> Option<ServerFrame> {
        self.bots.clear();
        match self.watchers.accounts.check_again(&self.login).await {
            Ok(login) => self.login = login,
            Err(Problem::SignedOut) => return Some(ServerFrame::SignedOut),
            Err(problem) => return self.stall(problem),
        }
        let chat = self.watched.as_ref()?.chat;
        match self.watchers.chats.open(&self.login, chat).await.err()? {
            problem @ (Problem::Internal { .. } | Problem::DiskFull) => self.stall(problem),
            problem => {
                self.watched = None;
                Some(ServerFrame::Failed { chat, problem })
            }
        }
    }

    fn stall(&mut self, problem: Problem) -> Option<ServerFrame> {
        self.retry_at.get_or_insert(Instant::now() + RETRY_PAUSE);
        let is_news = !std::mem::replace(&mut self.stalled, true);
        is_news.then_some(ServerFrame::Stalled(problem))
    }

    async fn retry(&mut self) -> Option<ServerFrame> {
        self.retry_at = None;
        if let Some(watched) = &mut self.watched {
            watched.commits.mark_changed();
        }
        self.check_rights().await
    }

    async fn may_know(&mut self, topic: Topic) -> Result<bool> {
        match topic {
            Topic::Everything | Topic::Bots => {
                self.bots.clear();
                Ok(true)
            }
            Topic::People | Topic::Preferences | Topic::Waiting => Ok(true),
            Topic::Chats(bot)
            | Topic::Agents(bot)
            | Topic::Projects(bot)
            | Topic::Environments(bot)
            | Topic::Schedules(bot)
            | Topic::Spend(bot)
            | Topic::Files(bot) => self.is_member(bot).await,
        }
    }

    async fn is_member(&mut self, bot: BotId) -> Result<bool> {
        if let Some(known) = self.bots.get(&bot) {
            return Ok(*known);
        }
        let is_member = match self.watchers.bots.require_member(&self.login, bot).await {
            Ok(_) => true,
            Err(Problem::NotFound) => false,
            Err(problem) => return Err(problem),
        };
        self.bots.insert(bot, is_member);
        Ok(is_member)
    }

    async fn read_on(&mut self) -> Option<ServerFrame> {
        let watched = self.watched.as_mut()?;
        let chat = watched.chat;
        let latest = watched.commits.borrow_and_update().clone();
        let failure = match latest {
            Commit::Streamed(chunk) if chunk.seq == watched.sent => return None,
            Commit::Streamed(chunk) if chunk.seq - 1 == watched.sent => {
                watched.sent = chunk.seq;
                return Some(ServerFrame::Events {
                    chat,
                    events: vec![chunk],
                });
            }
            Commit::Streamed(_) | Commit::Stored => None,
            Commit::Failed(problem) => Some(problem),
        };
        let chats = &self.watchers.chats;
        match chats.events(chat, watched.sent, Seq::MAX).await {
            Ok(events) if events.is_empty() => {
                failure.map(|problem| ServerFrame::Failed { chat, problem })
            }
            Ok(events) => {
                watched.sent = events.last()?.seq;
                // There may be more than one read holds.
                watched.commits.mark_changed();
                Some(ServerFrame::Events { chat, events })
            }
            Err(problem) => self.stall(problem),
        }
    }
}
